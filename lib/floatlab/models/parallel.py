"""Trying several versions of a model side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from floatlab.models.llama import BLAS_THREADS
from floatlab.progress_bar import progress_bar

Item = TypeVar("Item")
Found = TypeVar("Found")


def two_at_a_time(work: Callable[[Item], Found], items: Sequence[Item]) -> list[Found]:
    """`[work(item) for item in items]` on two cores, with a progress bar.

    NumPy lets another thread run while it computes. More than two would need more memory,
    since each holds its own version of the model.
    """
    # The limit is the whole process's. Set here, it stays when one thread finishes its model.
    with threadpool_limits(BLAS_THREADS, "blas"):
        pool = ThreadPoolExecutor(1)
        try:
            # This thread takes every other item, and so reuses the memory that it already has.
            odd = pool.map(work, items[1::2])
            return [next(odd) if i % 2 else work(x) for i, x in enumerate(progress_bar(items))]
        finally:
            pool.shutdown(cancel_futures=True)  # after an error or an interrupt, start no more
