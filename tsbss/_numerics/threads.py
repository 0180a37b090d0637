"""Sharing the cores between BLAS and our own kernels."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

_FLOATS_IN_PROGRESS = 7 * 2**26  # 3.5 GiB, which leaves room for the sum
_FEW_VALUES, _NOTHING = 2**15, nullcontext()


class _Team(NamedTuple):
    size: int
    map: Callable[..., Iterator[Any]]


_ALONE = _Team(1, map)
_team: ContextVar[_Team | None] = ContextVar("team", default=None)
_lock = threading.Lock()
_holders: list[Any] = []


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  # its own BLAS must be loaded to be found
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
def own_threads() -> Iterator[_Team]:
    """Take BLAS's threads over for `in_parallel`; idle, they would spin and slow ours.

    So OMP_NUM_THREADS and threadpoolctl limit us too, and replicates do not compete for cores.
    The threads start when first needed, and last until the outermost of these blocks ends.
    """
    if team := _team.get():
        yield team
        return
    size = min((blas.num_threads for blas in _blas().lib_controllers), default=1)
    pool = ThreadPoolExecutor(size, initializer=_team.set, initargs=(_ALONE,))
    token = _team.set(team := _Team(size, pool.map) if size > 1 else _ALONE)
    try:
        with one_blas_thread(), pool:
            yield team
    finally:
        _team.reset(token)


def threads_for(n_values: int) -> AbstractContextManager[Any]:
    """`own_threads`, unless the data are so few that no thread would be started.

    For any loop over products of moderate size. On a busy machine each would wait milliseconds for
    BLAS's other threads.
    """
    return own_threads() if n_values > _FEW_VALUES else _NOTHING


def in_parallel(task: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do `task` for each item, on the threads that BLAS was allowed."""
    sum_in_parallel(lambda item: (task(item), 0)[1], items)


def sum_in_parallel(task: Callable[[Item], Any], items: Iterable[Item], floats: int = 1) -> Any:
    """Add up `task` of each item in order, so that the number of threads does not matter.

    Of tasks that each hold many `floats` fewer run at once, so that the memory limit stays true.
    """
    items = list(items)
    if len(items) == 1:
        return task(items[0])
    total: Any = 0
    with own_threads() as team:
        at_once = max(1, min(4 * team.size, _FLOATS_IN_PROGRESS // max(floats, 1)))
        for start in range(0, len(items), at_once):
            for part in team.map(task, items[start : start + at_once]):
                total += part
                del part  # before the next is made
    return total


def shares(n: int, work: float, worth_a_thread: float, shortest: int = 1) -> list[slice]:
    """Equal parts of range(n) for `in_parallel`. Their number, a power of two, suits any team."""
    count = 1 << max(int(min(work / worth_a_thread, n / shortest)).bit_length() - 1, 0)
    return [slice(n * part // count, n * (part + 1) // count) for part in range(count)]
