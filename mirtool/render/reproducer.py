"""Write a fault of llc as a file that can go into a bug report: a RUN line, the code, and the evidence."""

import hashlib
import re
import shlex

from mirtool.render import values
from mirtool.render.bisection import bisection_text
from mirtool.render.json_format import Json
from mirtool.validate.faults import Compiler, Fault
from mirtool.validate.fuzz import Tally
from mirtool.validate.hunting import NAME, Finding

_STALE = re.compile(r"^(?:; ModuleID|source_filename) .*\n+", re.M)


def _comments(text: str) -> str:
    return "".join(f"; {line}".rstrip() + "\n" for line in text.splitlines())


def fault_text(fault: Fault) -> str:
    if fault.symptom == "miscompile":
        return f"{fault.culprit} miscompiles it"
    return f"llc {'crashes' if fault.symptom == 'crash' else 'does not end'} in '{fault.culprit}'"


def reproducer(
    text: str, function: str, fault: Fault, compiler: Compiler, name: str, origin: str, seed: int = 0
) -> str:
    """The evidence comes from bisecting this very file. It follows the code, so its line numbers hold."""
    flags = shlex.join(compiler.command_flags(text)).replace("%", "%%")
    head = [
        f"RUN: llc {flags} %s -o -",
        f"{fault_text(fault)}. {origin}",
        f"To check that: mirtool bisect FILE{f' --seed={seed}' * bool(seed)} -- {flags}",
    ]
    code = _comments("\n".join(head)) + "\n" + _STALE.sub("", text).strip() + "\n"
    if fault.symptom != "miscompile":
        return code + f"\n{_comments(fault.message)}" * bool(fault.message)
    compilation = compiler.compile(code, name)
    result = compilation.bisect(function, seed=seed)
    compilation.command[0] = "llc"  # Its path means nothing to the reader of a report.
    return f"{code}\n{_comments(bisection_text(result, compilation))}"


def file_name(finding: Finding) -> str:
    """Only the same kernel with the same flags gets the same."""
    digest = hashlib.sha256(repr((finding.text, finding.compiler.flags, finding.compiler.target)).encode())
    words = (
        re.sub(r"[\W_]+", "-", part.lower()).strip("-")[:60] for part in (finding.fault.culprit, finding.kind)
    )
    return f"{'.'.join(words)}.{digest.hexdigest()[:8]}.ll"


def tally_text(tally: Tally, findings: int) -> str:
    counts = f"{tally.failures.total()} failed, {tally.undecided} undecided"
    return f"{values.count(tally.kernels, 'kernel')}, {counts}, {values.count(findings, 'finding')}"


def summary_text(tally: Tally, saved: dict[str, Finding], seconds: float) -> str:
    share = tally.llc_seconds / (tally.llc_seconds + tally.own_seconds or 1)
    speed = f"{tally.kernels / seconds:.1f} kernels a second, {share:.0%} of the CPU time in llc"
    lines = [f"{tally_text(tally, len(saved))} in {seconds:.0f} s ({speed})"]
    for symptom, culprit in dict.fromkeys(finding.fault[:2] for finding in saved.values()):
        lines.append(
            f"{symptom}: {culprit}, {values.count(max(tally.failures[symptom, culprit], 1), 'kernel')}"
        )
        lines += [
            f"  {path}: {finding.kind}, {values.count(finding.size, 'instruction')}"
            + ", not fully shrunk" * (not finding.is_shrunk)
            for path, finding in saved.items()
            if finding.fault[:2] == (symptom, culprit)
        ]
    return values.lines(lines)


def finding_fields(path: str, finding: Finding, tally: Tally) -> Json:
    return {
        "file": path,
        "name": NAME,
        "symptom": finding.fault.symptom,
        "pass": finding.fault.culprit,
        "kind": finding.kind,
        "instructions": finding.size,
        "shrunk": finding.is_shrunk,
        "flags": finding.compiler.command_flags(finding.text),
        "kernel": finding.number,
        "failures": max(tally.failures[finding.fault[:2]], 1),
    }
