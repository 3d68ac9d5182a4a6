"""Masking and remembering shapes must give just what the grammars give."""

import os
import re
import subprocess
import sys

import pytest
from lark import Lark
from lark.common import ParserConf
from lark.parsers import lalr_analysis
from samples import ROOT, SAMPLES

from mirtool import api, cache
from mirtool.syntax import shapes
from mirtool.syntax.grammar import grammar_path, load_parser
from mirtool.syntax.llvm.shapes import llvm_shapes
from mirtool.syntax.mir.shapes import mir_shapes


@pytest.mark.parametrize("name", ["llvm", "mir"])
def test_the_grammar_has_no_conflicts(name):
    rules = Lark.open(grammar_path(name), parser="lalr", lexer="basic").rules
    # Lark only raises on a shift/reduce conflict when it is strict.
    analyzer = lalr_analysis.LALR_Analyzer(ParserConf(rules, {}, ["start"]), strict=True)
    analyzer.compute_lalr()
    assert analyzer.parse_table.states


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_parsing_an_instruction_itself_gives_its_remembered_shape(path):
    functions = list(api.read(path).functions())
    assert functions
    for function in functions:
        reader = mir_shapes() if function.is_machine else llvm_shapes()
        for instruction in function.instructions():
            (direct,) = reader.parse(f" {instruction.text}").shapes
            words = reader.word_pattern.findall(f"\n {instruction.text}")
            assert direct.template.format(*words) == instruction.text
            assert (direct.opcode, direct.type) == (instruction.opcode, instruction.shape.type)
            twin = api.Instruction(direct, tuple(words), instruction.block, instruction.line)
            if all(result.slot >= 0 for result in direct.written):
                assert (twin.operands, twin.memory, twin.flags) == (
                    instruction.operands,
                    instruction.memory,
                    instruction.flags,
                )
            assert [words[slot] for slot in direct.read_slots] == [
                instruction.words[slot] for slot in instruction.shape.read_slots
            ]
            assert [(o.kind, o.type, o.template.format(*words)) for o in direct.operands] == [
                (o.kind, o.type, o.template.format(*instruction.words)) for o in instruction.shape.operands
            ]


def test_remembered_statements_read_as_new_ones_do(monkeypatch):
    def read():
        functions = (function for path in SAMPLES for function in api.read(path).functions())
        return [
            (each.line, each.text, each.words, each.opcode) for f in functions for each in f.instructions()
        ]

    fresh = read()
    monkeypatch.setattr(shapes, "_LARGE", 0)
    assert read() == read() == fresh


@pytest.mark.parametrize("name", ["llvm", "mir"])
def test_the_lexer_gives_the_tokens_that_larks_own_does(name):
    lark, ours = Lark.open(grammar_path(name), parser="lalr", lexer="basic"), load_parser(name, None).lexer
    functions = (function for path in SAMPLES for function in api.read(path).functions())
    texts = [each.text for f in functions if f.is_machine == (name == "mir") for each in f.instructions()]
    texts += [each.pattern.value for each in lark.terminals if each.pattern.type == "str"]
    assert len(texts) > 500
    for text in texts:
        wanted = [(token.type, str(token), token.start_pos, token.end_pos) for token in lark.lex(text)]
        assert [
            (token.type, str(token), token.start_pos, token.end_pos) for token in ours.tokens(text)
        ] == wanted


def test_a_name_may_end_as_a_list_of_live_ins_starts():
    body = """
    liveins: $vgpr0, $sgpr0_sgpr1:0x0F ; A comment.
    %my_liveins:vgpr_32 = COPY $vgpr0
    %1:vgpr_32 = COPY %my_liveins
"""
    function = api.parse(f"---\nname: f\nbody: |\n  bb.0.liveins:{body}...\n").function()
    assert [*function.values] == ["%my_liveins", "%1"]
    assert [each.name for each in function.live_ins[function.entry]] == ["$vgpr0", "$sgpr0_sgpr1"]


@pytest.mark.parametrize(
    ("listed", "wanted"),
    [
        ("$vgpr0 $vgpr1", "5:21: unexpected '$vgpr1'"),
        ("$vgpr0, vgpr1", "5:22: unexpected 'vgpr1'"),
        ("$vgpr0, %1", "5:22: unexpected '%1'"),
        ("$vgpr0,", "5:5: a register is missing from this list"),
    ],
)
def test_a_fault_among_live_ins_is_pointed_at(listed, wanted):
    with pytest.raises(api.InputError, match=re.escape(wanted)):
        api.parse(f"---\nname: f\nbody: |\n  bb.0:\n    liveins: {listed}\n...\n").function()


def test_a_cached_pattern_is_the_compiled_one(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text = r"(?i)(?P<word>[a-zä]++)(\d)?(?<!9)(?P<rest>.*)"
    cache.long_pattern.__wrapped__(text)
    wanted = re.compile(text)
    monkeypatch.setattr(re, "compile", None)
    monkeypatch.setattr(re, "_compile", None)
    loaded = cache.long_pattern.__wrapped__(text)
    monkeypatch.undo()
    found, other = loaded.match("Äb1 x"), wanted.match("Äb1 x")
    assert loaded == wanted
    assert (found.groups(), found.groupdict(), found.lastgroup) == (other.groups(), other.groupdict(), "rest")


def test_only_the_first_start_imports_what_builds_a_parser(tmp_path):
    def start():
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "mirtool",
            "uniformity",
            ROOT / "examples/count.mir",
        ]
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
        return done.stdout, "lark.load_grammar" in done.stderr

    (first, builds), (second, builds_again) = start(), start()
    assert "DIVERGENT" in first and (first, builds, builds_again) == (second, True, False)


def test_a_cached_parser_parses_as_a_new_one_does(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    new = load_parser("mir", None)
    monkeypatch.setattr(Lark, "__init__", None)
    line = "%1:_(s32) = G_ADD %0, %0"
    assert load_parser("mir", None).parse(line) == new.parse(line)


def test_a_grammar_loads_where_no_cache_can_be_written(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert load_parser("mir", None).parse("S_ENDPGM 0").children


def test_a_damaged_cache_is_replaced(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    load_parser("mir", None)
    (file,) = (tmp_path / "mirtool").iterdir()
    file.write_bytes(file.read_bytes()[:500])
    assert load_parser("mir", None).parse("S_ENDPGM 0").children


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, such as Debian 12's, matches those wrongly. An atomic group does the same job."""
    files = [*(ROOT / "mirtool").rglob("*.py"), *(ROOT / "grammars").iterdir()]
    assert [path.name for path in files if re.search(r"(?<!\\)\)[*+?]\+", path.read_text())] == []
