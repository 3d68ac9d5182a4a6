"""No damaged input gives a traceback. To fuzz for longer, run this file: test_mutations.py SECONDS [SEED]"""

import random
import re
import resource
import sys
import time
from contextlib import suppress

from commands import mirtool
from random_mir import Shader
from samples import ROOT, SAMPLES

from mirtool import api

CORPUS = [
    path.read_bytes()
    for path in (*SAMPLES, ROOT / "tests/lit/logs/passes.test", ROOT / "examples/search.log")
]
CORPUS = [re.sub(rb"(?m)^ *[;#] (?:CHECK|RUN).*\n", b"", text) for text in CORPUS] + [Shader(3).text.encode()]
TOKEN = re.compile(rb"[%@!$#]?[\w.-]+|\s+|.", re.S)
ODDITIES = [
    b"\0",
    b"\xff",
    b'"',
    b"{",
    b"}",
    b"(",
    b")",
    b"\n",
    b"\r",
    b"9" * 5000,
    "²".encode(),
    b"-",
    b"%0",
    b"{0}",
]
COMMANDS = [
    *(
        ["uniformity", "-mtriple=amdgcn", "--format", format]
        for format in ("text", "llvm", "json", "annotated", "dot")
    ),
    *(["cycles", "--format", format] for format in ("llvm", "json", "annotated")),
    ["uniformity", "--summary"],
    ["lower-divergence"],
    ["lower-divergence", "--diff"],
    ["safe-to-sink"],
    ["lint"],
    ["lint", "--format", "sarif"],
    ["inspect"],
    ["inspect", "--format", "json", "--workgroup-size", "64,2"],
]


def mutate(text, rng):
    is_by_line = rng.random() < 0.3
    pieces = text.splitlines(keepends=True) if is_by_line else TOKEN.findall(text)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(pieces)), rng.choice(pieces)
        alike = [piece for piece in pieces if piece[:1] == pieces[at][:1]] or [other]
        change = rng.choice(
            [
                [],
                [other],
                [rng.choice(alike)],
                [rng.choice(alike)],
                [pieces[at], other],
                [rng.choice(ODDITIES)],
            ]
        )
        pieces[at : at + rng.choice((1, 1, 1, 3))] = change
    mutant = b"".join(pieces)
    return mutant[: rng.randrange(len(mutant))] if rng.random() < 0.03 else mutant


def try_mutant(seed, simulated=0.05):
    """The exit status of one random command on one mutant. Some mutants are run too."""
    rng = random.Random(seed)
    text = mutate(original := rng.choice(CORPUS), rng)
    line = ["--line", rng.randint(1, text.count(b"\n") + 1)]
    pointed = [
        ["explain", "-", *line],
        ["explain", "-", "--format", "json", "--witness", *line],
        ["safe-to-sink", *line, "--to", "bb.2"],
    ]
    result = mirtool(*rng.choice(COMMANDS + pointed), stdin=text)
    assert result.exit_code in (0, 1, 2) and (result.exit_code != 2 or "rror: " in result.stderr), seed
    if rng.random() < simulated:
        with suppress(api.InputError):
            pairs = [pair for pair in api.pairs(api.parse(original), api.parse(text)) if all(pair)]
            changed = [(old, new) for old, new in pairs if old.text != new.text] or pairs
            for pair in changed[:1]:
                api.verify(*(each.parse() for each in rng.sample(pair, 2)), runs=4)
        command = "bisect" if b"IR Dump" in text else "simulate"
        assert mirtool(command, stdin=text).exit_code <= 3, seed
    return result.exit_code


def test_mutants_get_an_answer_or_an_error():
    statuses = [try_mutant(seed) for seed in range(600)]
    assert statuses.count(0) > 100 and statuses.count(2) > 100


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    seed, end = int(sys.argv[2]) if sys.argv[2:] else 1000, time.process_time() + float(sys.argv[1])
    while (started := time.process_time()) < end:
        try:
            try_mutant(seed := seed + 1, simulated=1)
        except Exception as error:
            frame = error.__traceback__
            while frame.tb_next:
                frame = frame.tb_next
            print(
                f"seed {seed}: {frame.tb_frame.f_code.co_filename}:{frame.tb_lineno}: {error!r:.200}",
                flush=True,
            )
        if time.process_time() - started > 5:
            print(f"seed {seed}: slow", flush=True)
    print(f"last seed: {seed}")
