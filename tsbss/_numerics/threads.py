"""Sharing the cores between BLAS and our own kernels."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")

_FLOATS_IN_PROGRESS = 7 * 2**26  # 3.5 GiB, which leaves room for the sum

_lock = threading.Lock()
_holders: list[Any] = []
_budget = ContextVar("threads", default=0)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small products run faster on one thread, and round the same way for any `n_jobs`.

    The limit is the whole process's, so the first to come sets it and the last to go lifts it.
    """
    with _lock:
        _holders.append(_holders[0] if _holders else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()


@contextmanager
def own_threads() -> Iterator[int]:
    """Take BLAS's threads over for `in_parallel`; idle, they would spin and slow ours.

    So OMP_NUM_THREADS and threadpoolctl limit us too, and replicates do not compete for cores.
    """
    allowed = _budget.get() or min(
        (pool.num_threads for pool in _blas().lib_controllers), default=1
    )
    token = _budget.set(allowed)
    try:
        with one_blas_thread():
            yield allowed
    finally:
        _budget.reset(token)


def in_parallel(task: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do `task` for each item, on the threads that BLAS was allowed."""
    sum_in_parallel(lambda item: (task(item), 0)[1], items)


def sum_in_parallel(task: Callable[[Item], Any], items: Iterable[Item], floats: int = 1) -> Any:
    """Add up `task` of each item in order, so that the number of threads does not matter.

    Tasks that each hold many `floats` get fewer threads, so that the memory limit stays true.
    """
    items = list(items)
    if len(items) == 1:
        return task(items[0])
    total: Any = 0
    with own_threads() as allowed:
        n_threads = max(1, min(allowed, _FLOATS_IN_PROGRESS // max(floats, 1)))
        with ThreadPoolExecutor(n_threads) as pool:
            apply = pool.map if n_threads > 1 else map
            for start in range(0, len(items), 4 * n_threads):  # few results are held at a time
                for part in apply(task, items[start : start + 4 * n_threads]):
                    total += part
                    del part  # before the next is made
    return total
