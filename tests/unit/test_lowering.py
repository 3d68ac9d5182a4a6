"""The lowering, judged by the simulator on random shaders."""

import difflib

import pytest
from random_mir import Shader

from mirtool import api
from mirtool.syntax.edits import Edits
from mirtool.validate.verify import verify

SEEDS = range(25)


def function_of(text):
    return api.parse(text).function()


@pytest.mark.parametrize("seed", SEEDS)
def test_each_lane_stores_what_it_did_and_nothing_is_left_to_lower(seed):
    before = Shader(seed).text
    after = api.lower(api.parse(before))
    assert verify(function_of(before), function_of(after), runs=4).outcome == "passed"
    assert not api.lint(function_of(after))
    assert api.lower(api.parse(after)) == after


def test_the_shaders_do_need_lowering():
    functions = [function_of(Shader(seed).text) for seed in SEEDS]
    broken = [
        function for function in functions if verify(function, function, runs=4).outcome == "counterexample"
    ]
    assert len(broken) > len(SEEDS) * 0.8
    assert all(api.lint(function) for function in broken)


@pytest.mark.parametrize("seed", SEEDS[:5])
def test_the_diff_is_a_patch_from_the_input_to_the_result(seed):
    file = api.parse(Shader(seed).text)
    edits = Edits(file.source)
    api.lower_into(edits, file.function(), api.TargetOptions())
    whole = [sign + text for sign, text in edits.diff(context=10**4)[3:]]
    assert (
        list(difflib.restore((f"{line[0]} {line[1:]}" for line in whole), 1)) == file.source.text.splitlines()
    )
    assert [line[1:] for line in whole if line[0] != "-"] == edits.apply().splitlines()
