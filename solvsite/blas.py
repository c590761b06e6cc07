"""BLAS on one thread: the last bits of a matrix product depend on the thread count, and results must not."""

from functools import cache
from typing import Any


def one_blas_thread() -> Any:
    """Set the limit. Used in a `with` block, it is lifted afterwards."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    import numpy  # noqa: F401  (loads BLAS, so that the limit reaches it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
