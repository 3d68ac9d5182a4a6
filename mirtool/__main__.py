"""Start the `mirtool` command. What is set here has to come before the imports."""

import gc
import os


def start() -> None:
    # The IR is full of reference cycles. We cut those ourselves, so Python need seldom look for any.
    gc.set_threshold(500_000, 20, 100)
    # NumPy would start a thread for each core as it loads, for linear algebra that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from mirtool.cli.main import run

    run()


if __name__ == "__main__":
    start()
