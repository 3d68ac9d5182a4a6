"""The generator keeps its promises, and so does the shrinker."""

from collections import Counter
from itertools import islice
from random import Random

from random_ir import random_kernel

from mirtool import api
from mirtool.validate.kernels import generator, writer
from mirtool.validate.kernels.shrink import sweep
from mirtool.validate.reduce import flaws_of
from mirtool.validate.verify import reference

TARGET = api.TargetOptions(cpu="gfx1030")


def flaws(function):
    """A NaN that is stored has undefined bits."""
    api.uniformity(function)  # It refuses what is not in SSA form.
    found = {flaw for run in islice(reference(function, TARGET, 32), 6) for flaw in flaws_of(run)}
    has_floats = any(value.type.kind == "float" for value in function.values.values())
    return found - {"undefined result"} if has_floats else found


def test_kernels_end_and_have_no_undefined_behaviour_and_no_races():
    assert {number: found for number in range(80) if (found := flaws(random_kernel(number)))} == {}


def test_a_kernel_depends_only_on_its_two_numbers():
    texts = [api.random_kernel(*pair) for pair in ((1, 2), (2, 1), (1, 3), (1, 2))]
    assert len(set(texts)) == 3 and texts[0] == texts[3]


def test_all_that_is_hard_turns_up_and_is_also_left_out():
    seen = Counter()
    for number in range(300):
        function = random_kernel(number)
        result, text = api.uniformity(function), api.random_kernel(0, number)
        forks = [block for block in function.blocks if len(block.successors) > 1]
        features = {
            "irreducible": any(not cycle.is_reducible for cycle in result.cycles),
            "shared header": any(sum(b in c for b in c.header.predecessors) > 1 for c in result.cycles),
            "several exits": any(len(cycle.exit_blocks) > 1 for cycle in result.cycles),
            "both kinds of branch": len({*map(result.is_divergent, forks)}) == 2,
            "temporal": bool(result.temporal_uses),
        }
        words = ("phi i1", "switch", "ballot", "readfirstlane", "alloca", "add i16", "add i64", "num-vgpr")
        seen.update(name for name, is_there in (features | {w: w in text for w in words}).items() if is_there)
    assert len(seen) == 13 and max(seen.values()) < 240, seen


def test_no_edit_spoils_a_kernel():
    rng = Random(0)
    for number in range(12):
        steps = sweep(
            generator.random_kernel(0, number), lambda tried: rng.choice((None, None, len(tried) - 1))
        )
        for kernel in islice(steps, 0, 60, 12):
            assert not flaws(api.parse(writer.module_text([writer.function_text(kernel)])).function()), number


def test_shrinking_leaves_little_but_what_fails():
    def first_failing(kernels):
        return next((k for k, each in enumerate(kernels) if "phi i1" in writer.function_text(each)), None)

    kernels = (generator.random_kernel(0, number) for number in range(100))
    large = next(k for k in kernels if first_failing([k]) == 0 and len(writer.function_text(k)) > 4000)
    *_, small = sweep(large, first_failing)
    assert first_failing([small]) == 0 and writer.instruction_count(writer.function_text(small)) <= 12
