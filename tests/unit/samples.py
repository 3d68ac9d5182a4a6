"""The project's own inputs, for tests that want any text at all."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = sorted(
    path
    for folder in (
        "examples",
        "tests/lit/syntax",
        "tests/lit/uniformity",
        "tests/lit/lowering",
        "tests/lit/sinking",
        "tests/lit/kernels",
    )
    for path in (ROOT / folder).glob("*.*")
    if path.suffix in (".ll", ".mir")
)
