"""Start the `mirtool` command. What is set here has to come before the imports."""

import gc
import os
import sys
from importlib.util import find_spec, module_from_spec


def _defer_package(name: str) -> None:
    """Its modules can be imported, but its `__init__` runs only when one of its own names is asked for."""
    spec = find_spec(name)
    if spec and (loader := spec.loader) and name not in sys.modules:
        package = sys.modules[name] = module_from_spec(spec)

        def load(attribute: str) -> object:
            del package.__getattr__
            loader.exec_module(package)
            return getattr(package, attribute)

        vars(package)["__getattr__"] = load


def start() -> None:
    # The IR is full of reference cycles. We cut those ourselves, so Python need seldom look for any.
    gc.set_threshold(500_000, 20, 100)
    # NumPy would start a thread for each core as it loads, for linear algebra that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With the parser in the cache, the half of Lark that builds one is not needed.
    _defer_package("lark")
    from mirtool.cli.main import run

    run()


if __name__ == "__main__":
    start()
