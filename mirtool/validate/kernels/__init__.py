"""Random kernels that always end, and have no undefined behaviour and no races."""
