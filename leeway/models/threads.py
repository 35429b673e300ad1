"""One thread for linear algebra, where the matrices are small.

NumPy and SciPy each keep a pool of threads. When their calls alternate, as they do in an optimizer,
the pools fight for the cores, and a fit takes three times as long as on one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread for a block, or for a function that this decorates."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
