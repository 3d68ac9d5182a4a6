"""Write a command's output to a file, and lose nothing that was there."""

import os
import shutil
import stat
from contextlib import suppress

from mirtool.cli import console
from mirtool.ir.source import InputError, Source, encode


def write_file(path: str, text: str, made_from: Source | None = None) -> None:
    """`-` is stdout. If `made_from` is this same file, it must still be as we read it."""
    if path == "-":
        return console.show_file(text)
    try:
        old = os.stat(path) if os.path.exists(path) else None
        if old and (not stat.S_ISREG(old.st_mode) or _names_open_stream(path)):
            with open(path, "ab") as stream:
                stream.write(encode(text))
        elif old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise InputError("cannot write it: it is read-only", Source("", path))
        else:
            _replace(os.path.realpath(path), encode(text), old, made_from)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", Source("", path)) from error


def _names_open_stream(path: str) -> bool:
    """As /dev/stdout does. Whoever opened the file behind it has chosen whether to empty that."""
    for _ in range(8):
        folder = os.path.realpath(os.path.dirname(path) or ".")
        if folder == "/dev/fd" or (folder.startswith("/proc/") and folder.endswith("/fd")):
            return True
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return False


def _replace(target: str, data: bytes, old: os.stat_result | None, made_from: Source | None) -> None:
    """The new text goes to a draft first, so that a failure leaves the old file whole."""
    draft = f"{target}.{os.getpid()}.tmp"
    try:
        with open(draft, "xb") as stream:
            stream.write(data)
        if old and made_from:
            _check_unchanged(target, made_from)
        if old and old.st_nlink > 1:  # Renaming would part it from its other names.
            with open(target, "r+b") as stream:
                stream.write(data)
                stream.truncate()
            return
        if old:
            shutil.copymode(target, draft)
            with suppress(OSError, AttributeError):
                os.chown(draft, old.st_uid, old.st_gid)
        os.replace(draft, target)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def _check_unchanged(target: str, source: Source) -> None:
    if os.path.exists(source.name) and os.path.samefile(source.name, target):
        with open(target, "rb") as stream:
            if stream.read() != encode(source.saved):
                raise InputError(
                    "it was changed while mirtool ran, so it is left alone", source, hint="run it again"
                )
