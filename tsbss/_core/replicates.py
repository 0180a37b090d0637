"""The driver of everything that is repeated on random data."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np

from tsbss._core.errors import ConvergenceWarning, warn
from tsbss._core.options import Seed, is_integer
from tsbss._numerics.threads import one_blas_thread

Value = TypeVar("Value")

_BATCHES_PER_JOB, _TAIL = 3, 16
_BATCH_SECONDS = 0.25
_FIRST_BATCH = {"threads": 8, "processes": 1}
_SECONDS_BEFORE_PROGRESS = 2


@dataclass(frozen=True)
class Failure:
    """A replicate that raised."""

    message: str


@dataclass(frozen=True)
class Replicates(Generic[Value]):
    """The values of the replicates that succeeded, in order, and how many did not."""

    values: list[Value]
    n_failed: int


def root_entropy(rng: Seed) -> int:
    """The one number from which all the streams of a run derive."""
    return int.from_bytes(np.random.default_rng(rng).bytes(16), "little")


def stream(entropy: int, *key: int) -> np.random.Generator:
    """The random stream of one replicate, the same whichever worker asks and in whatever order."""
    # This is SeedSequence(entropy, spawn_key=key), whose own splitting into words is slow.
    parts = (int(n).to_bytes(4 * max(1, (int(n).bit_length() + 31) // 32), "little") for n in key)
    words = np.frombuffer(b"".join([entropy.to_bytes(16, "little"), *parts]), "<u4")
    return np.random.Generator(np.random.PCG64(words.astype(np.uint32)))


def replicate(
    task: Callable[[np.random.Generator], Value],
    n: int,
    *,
    rng: Seed,
    n_jobs: int,
    progress: bool,
    label: str,
) -> Replicates[Value]:
    """Run `task` on n independent streams. Failures are counted and announced."""
    entropy = root_entropy(rng)

    def attempt(number: int) -> Value | Failure:
        try:
            return task(stream(entropy, number))
        except (ValueError, ArithmeticError) as error:
            return Failure(str(error))

    outcomes = list(run(attempt, range(n), n_jobs=n_jobs, progress=progress, label=label))
    values = [outcome for outcome in outcomes if not isinstance(outcome, Failure)]
    if len(values) < n:
        cause = next(outcome.message for outcome in outcomes if isinstance(outcome, Failure))
        report = f"{label}: {n - len(values)} of {n} replicates failed. The first said: {cause}"
        if not values:
            raise ValueError(report)
        warn(report, ConvergenceWarning)
    return Replicates(values, n - len(values))


def run(
    task: Callable[[int], Value],
    numbers: range,
    *,
    n_jobs: int,
    progress: bool,
    label: str,
    prefer: Literal["threads", "processes"] = "threads",
) -> Iterator[Value]:
    """`task` of each number, in order. A configured joblib backend overrides `prefer`."""
    from tqdm import tqdm

    if not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a positive integer, or -1 for all cores; got {n_jobs!r}.")
    bar = tqdm(
        total=numbers.stop,
        initial=numbers.start,
        desc=label,
        disable=not progress,
        delay=_SECONDS_BEFORE_PROGRESS,
        leave=False,
    )
    with bar, one_blas_thread():
        alone = ([task(number)] for number in numbers)
        for batch in alone if n_jobs == 1 else _shared_out(task, numbers, n_jobs, prefer):
            bar.update(len(batch))
            yield from batch


def _shared_out(
    task: Callable[[int], Value], numbers: range, n_jobs: int, prefer: str
) -> Iterator[list[Value]]:
    """Batches that are long enough to be worth sending, and short enough to lose little."""
    from joblib import Parallel, delayed, effective_n_jobs

    n_parts, size = _BATCHES_PER_JOB * effective_n_jobs(n_jobs), _FIRST_BATCH[prefer]
    shortest = 1 + len(numbers) // (_TAIL * n_parts)

    def batches() -> Iterator[range]:  # joblib asks for each one only shortly before it is run
        rest = numbers
        while rest:
            # They shrink toward the end, so that the workers finish together.
            batch = rest[: min(size, max(len(rest) // n_parts, shortest))]
            rest = rest[len(batch) :]
            yield batch

    parallel = Parallel(n_jobs, prefer=prefer, return_as="generator", batch_size=1)
    for values, seconds in parallel(delayed(_run_batch)(task, batch) for batch in batches()):
        size = 1 + int(len(values) * min(_BATCH_SECONDS / max(seconds, 1e-9), 16))
        yield values


def _run_batch(task: Callable[[int], Value], numbers: range) -> tuple[list[Value], float]:
    start = time.perf_counter()
    with one_blas_thread():
        return [task(number) for number in numbers], time.perf_counter() - start
