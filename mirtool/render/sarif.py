"""`lint`'s findings as SARIF 2.1.0, which code review tools read."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from mirtool import __version__
from mirtool.analysis.kernels.places import own_location
from mirtool.ir.model import Instruction
from mirtool.ir.source import encode
from mirtool.render.json_format import Json


def _message(text: str) -> Json:
    """Brackets would start a link, and braces a placeholder."""
    return {
        "text": text.translate(
            {ord(c): new for c, new in zip("[]{}", ("\\[", "\\]", "{{", "}}"), strict=True)}
        )
    }


def _location(instruction: Instruction) -> Json:
    """A file below the working folder gets a relative address, which is what a repository's host can
    match."""
    place = None if instruction.function.is_machine else own_location(instruction)
    path = Path(
        os.path.abspath(os.path.join(place.folder, place.file) if place else instruction.function.source.name)
    )
    uri = (
        quote(encode(path.relative_to(Path.cwd()).as_posix()))
        if path.is_relative_to(Path.cwd())
        else path.as_uri()
    )
    region = {"startLine": place.line if place else instruction.line}
    region |= {"startColumn": place.column} if place and place.column else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def sarif_result(
    rule: str, is_certain: bool, remarks: Sequence[tuple[Instruction, str]], remedy: str
) -> Json:
    """The first remark is the finding itself."""
    (instruction, problem), *notes = remarks
    return {
        "ruleId": rule,
        "level": "error" if is_certain else "warning",
        "message": _message(f"{problem[:1].upper()}{problem[1:]}. Fix: {remedy}."),
        "locations": [_location(instruction)],
        "relatedLocations": [
            {"id": number, **_location(each), "message": _message(text)}
            for number, (each, text) in enumerate(notes)
        ],
    }


def sarif_text(results: Iterable[Json]) -> str:
    found = [*results]
    rules = [{"id": rule} for rule in dict.fromkeys(each["ruleId"] for each in found)]
    run = {"tool": {"driver": {"name": "mirtool", "version": __version__, "rules": rules}}, "results": found}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"
