"""Cycles, uniformity and temporal divergence in LLVM IR and Machine IR. `mirtool.api` is the Python API."""

__version__ = "0.1.0"
