"""The two jobs of a fuzzer's workers: try a batch of kernels, and shrink one that fails."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirtool.analysis.cfg.cycles import Cycles
from mirtool.validate.faults import Compiler, Fault, Outcome
from mirtool.validate.kernels.generator import random_kernel
from mirtool.validate.kernels.graphs import skeleton
from mirtool.validate.kernels.kernel import Kernel
from mirtool.validate.kernels.shrink import sweep
from mirtool.validate.kernels.writer import function_text, instruction_count, module_text

NAME = "kernel"
_RUNS = (0, 1, 2, 3, 5)  # Small numbers twice, the code's constants, random bits, and limits.


class Finding(NamedTuple):
    compiler: Compiler
    kernel: Kernel
    fault: Fault
    seed: int
    number: int  # Of the kernel that it was shrunk from.
    is_shrunk: bool = False
    may_slip: bool = False  # Shrinking has turned it into another fault before.

    @property
    def text(self) -> str:
        return module_text([function_text(self.kernel, NAME)])

    @property
    def size(self) -> int:
        return instruction_count(function_text(self.kernel))

    @property
    def kind(self) -> str:
        """Of a miscompile, the hardest thing that is left in the kernel."""
        if self.fault.symptom != "miscompile":
            return f"{self.fault.symptom} {self.fault.gist}".strip()
        cycles = [*Cycles(skeleton(self.kernel.graph))]
        if cycles:
            return "loop" if all(cycle.is_reducible for cycle in cycles) else "irreducible cycle"
        if any(len(block.successors) > 1 for block in self.kernel.blocks):
            return "branch"
        used = [each.operation for block in self.kernel.blocks for each in block.statements]
        plain = ("copy", "store", "load", "load.shared", "zext", "sext", "trunc", "bitcast")
        return max(used, key=lambda each: (each.name not in plain, each.family != "basic", each.name)).name


class Batch(NamedTuple):
    outcomes: list[Outcome]
    findings: list[Finding]


def _outcomes(compiler: Compiler, kernels: Sequence[Kernel], runs: Sequence[int]) -> Iterator[Outcome]:
    """They share one llc, unless that fails."""
    names = [f"k{k}" for k in range(len(kernels))]
    found = compiler.outcomes(module_text(map(function_text, kernels, names)), runs) if kernels else iter(())
    if not isinstance(found, str):
        yield from found
    elif found in names or len(kernels) == 1:
        index = names.index(found) if found in names else 0
        others = _outcomes(compiler, [*kernels[:index], *kernels[index + 1 :]], runs)
        yield from ("crash" if k == index else next(others) for k in range(len(kernels)))
    else:
        for half in (kernels[: len(kernels) // 2], kernels[len(kernels) // 2 :]):
            yield from _outcomes(compiler, half, runs)


def _fault(compiler: Compiler, kernel: Kernel, outcome: Outcome) -> Fault | None:
    found = compiler.first_fault(
        module_text([function_text(kernel, NAME)]), [NAME], is_crash=outcome == "crash"
    )
    return found[1] if found else None


def search(compiler: Compiler, seed: int, numbers: range, deadline: float) -> Batch:
    """A kernel that fails only in company is undecided."""
    kernels, batch = [random_kernel(seed, number) for number in numbers], Batch([], [])
    for number, kernel, outcome in zip(numbers, kernels, _outcomes(compiler, kernels, _RUNS), strict=True):
        if outcome != "passed":  # Code that never ends is undecided, but an earlier stage may show the fault.
            fault, is_hidden = _fault(compiler, kernel, outcome), outcome == "undecided"
            batch.findings.extend(
                [Finding(compiler, kernel, fault, seed, number, may_slip=is_hidden)] if fault else []
            )
            outcome = "undecided" if not fault else "counterexample" if is_hidden else outcome
        batch.outcomes.append(outcome)
        if time.monotonic() > deadline:
            break
    return batch


def shrink(finding: Finding, deadline: float) -> list[Finding]:
    """One sweep. Asking for the pass at every step is slow, so that is done only once it has changed.

    The second result, if there is one, is the other fault that it changed to.
    """
    compiler, fault = finding.compiler, finding.fault
    wanted: Outcome = "counterexample" if fault.symptom == "miscompile" else "crash"
    runs = [fault.run] if fault.run in _RUNS else _RUNS
    up_to_pass = compiler._replace(flags=(*compiler.flags, *fault.stop))

    def first_failing(kernels: Sequence[Kernel]) -> int | None:
        if time.monotonic() > deadline:
            raise TimeoutError
        for index, outcome in enumerate(_outcomes(compiler, kernels, runs)):
            is_failing = outcome == wanted or (
                finding.may_slip and outcome == "undecided" and wanted != "crash"
            )
            if is_failing and (
                not finding.may_slip or fault.is_like(_fault(up_to_pass, kernels[index], wanted))
            ):
                return index
        return None

    kernel, is_done = finding.kernel, True
    try:
        for kernel in sweep(finding.kernel, first_failing):  # noqa: B007 - The last is the result.
            pass
    except TimeoutError:
        is_done = False
    if kernel == finding.kernel:
        return [finding._replace(is_shrunk=is_done)]
    found = _fault(compiler, kernel, wanted)
    if found and fault.is_like(found):
        return [finding._replace(kernel=kernel, fault=found)]
    careful = finding._replace(may_slip=True, is_shrunk=finding.may_slip)
    return (
        [careful, careful._replace(kernel=kernel, fault=found)]
        if found and not finding.may_slip
        else [careful]
    )


def cpu_seconds() -> tuple[float, float]:
    """Those of this process, and those of its llc's."""
    times = os.times()
    return times.user + times.system, times.children_user + times.children_system
