"""The memory limits under a cap on memory, and the time that Ctrl-C takes. For Linux.

Each job runs in a process of its own. `python benchmarks/stress.py memory jade` runs the memory
jobs whose names hold "jade", small and past the limit. `brink` runs them just below the limit,
which needs 10 GB free; `interrupt` runs the others. The exit status is 1 if any row fails.
"""

import multiprocessing
import os
import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from harness import duration, print_row

import tsbss
from tsbss._core import errors
from tsbss.simulate import ARMA

QUICK = 2.0  # seconds of CPU for a refusal, and of waiting after Ctrl-C
OVERRUN = 1.5  # of the peak over what the limit's check counted
OVERRUN_AT_BRINK = 1.1  # the same, where fixed costs no longer matter
PATIENCE = 60.0  # seconds of CPU, after which a job is stopped if its peak has long stood still
BEFORE_INTERRUPT = 3.0  # seconds of CPU

latest_input: dict[tuple[int, ...], np.ndarray] = {}


def noise(*shape: int) -> np.ndarray:
    if shape not in latest_input:
        latest_input.clear()
        latest_input[shape] = np.random.default_rng(1).laplace(size=shape)
    return latest_input[shape]


def hurried(name: str, *data: Any, **options: Any) -> Any:
    """One iteration needs the memory of all."""
    return getattr(tsbss, name)(*data, max_iter=1, **options)


# For each limit: a job of some size, a size of about 200 MiB, and one past the limit.
LIMITS: dict[str, tuple[Callable[[int], Any], int, int]] = {
    "sobi, lags": (lambda k: hurried("sobi", noise(2 * k + 200, 100), lags=k), 1000, 60_000),
    "gfobi, lags": (lambda k: hurried("gfobi", noise(2 * k + 400, 300), lags=k), 120, 3500),
    "jade, channels": (lambda p: hurried("jade", noise(10 * p, p)), 64, 500),
    "gjade, channels": (lambda p: hurried("gjade", noise(10 * p, p), lags=2), 64, 500),
    "kjade, channels": (lambda p: hurried("kjade", noise(3 * p, p)), 170, 500),
    "nss_jd, blocks": (lambda k: hurried("nss_jd", noise(4 * k + 200, 100), blocks=k), 700, 18_000),
    "nss_td_jd, blocks": (lambda k: hurried("nss_td_jd", noise(80 * k, 60), blocks=k), 200, 4200),
    "wasobi, order": (lambda k: hurried("wasobi", noise(20 * k, 30), order=k), 90, 500),
    "tfs, times": (lambda k: hurried("tfs", noise(40 * k, 50), n_times=k), 200, 15_000),
    "tv_sobi, channels": (lambda p: hurried("tv_sobi", noise(20 * p, p)), 200, 1100),
    "sobium, channels": (lambda p: hurried("sobium", noise(2000, p), n_sources=p), 26, 70),
    "mcca, sets": (lambda k: hurried("mcca", list(noise(k, 300, 50))), 30, 220),
    "iva, sets": (lambda k: hurried("iva", list(noise(k, 40 * k, 30))), 12, 125),
    "tensor_gjade, mode": (lambda p: hurried("tensor_gjade", noise(200, p, 2), lags=2), 64, 300),
    "frequency_domain_ica, rows": (
        lambda k: hurried("frequency_domain_ica", noise(5000 * k, 2)),
        100,
        6000,
    ),
    "cov_unmixing, channels": (
        lambda p: tsbss.amuse(noise(1000, p)).ascov().cov_unmixing,
        60,
        300,
    ),
    "bootstrap, resamples": (
        lambda k: tsbss.amuse(noise(200, 100)).ascov("bootstrap", n_resamples=k, progress=False),
        500,
        30_000,
    ),
    "forecast, horizon": (lambda k: tsbss.amuse(noise(500, 4)).forecast(k).mean, 10**6, 10**8),
}


def study(repetitions: int) -> Any:
    models = {"AR": [ARMA(ar=[a]) for a in (0.8, 0.3, -0.5)]}
    return tsbss.monte_carlo(
        models, {"SOBI": tsbss.sobi}, n=[5000], repetitions=repetitions, n_jobs=2, progress=False
    )


def resampled(question: str, size: int, *arguments: Any) -> Any:
    ask = getattr(tsbss.sobi(noise(400 * size, size)), question)
    return ask(*arguments, n_resamples=20_000, n_jobs=2, progress=False)


# For each engine, a job that runs for long at the size given, and in no time at a size of 4.
LONG: dict[str, tuple[Callable[[int], Any], int]] = {
    "sobi: moments": (lambda p: tsbss.sobi(noise(3000 * p, p), lags=40 * p), 64),
    "sobi: Jacobi": (lambda p: tsbss.sobi(noise(8 * p, p)), 500),
    "sobi: summary": (lambda p: hurried("sobi", noise(2000 * p, p), lags=p).summary(), 100),
    "sobi: uwedge": (lambda p: tsbss.sobi(noise(8 * p, p), method="uwedge"), 300),
    "jade": (lambda p: tsbss.jade(noise(20 * p, p)), 80),
    "jade, complex": (lambda p: tsbss.jade(noise(20 * p, 2 * p).view(complex)), 56),
    "gjade": (lambda p: tsbss.gjade(noise(1000 * p, p)), 40),
    "gsobi": (lambda p: tsbss.gsobi(noise(2000 * p, p)), 64),
    "fastica": (lambda p: tsbss.fastica(noise(1000 * p, p) + noise(p, 1000 * p).T), 128),
    "infomax": (lambda p: tsbss.infomax(noise(1000 * p, p) + noise(p, 1000 * p).T), 128),
    "wasobi": (lambda p: tsbss.wasobi(noise(100 * p, p)), 128),
    "esam_sobi": (lambda p: tsbss.esam_sobi(noise(3000 * p, p)), 128),
    "iva": (lambda p: tsbss.iva(list(noise(8, 1000 * p, p))), 30),
    "mcca": (lambda p: tsbss.mcca(list(noise(10, 40 * p, p))), 100),
    "sobium": (lambda p: tsbss.sobium(noise(2000, p), n_sources=p + 2), 30),
    "nmf": (lambda p: tsbss.nmf(np.abs(noise(2000 * p, p)), n_components=p // 2), 64),
    "tensor_gjade": (lambda p: tsbss.tensor_gjade(noise(100 * p, p, p)), 40),
    "frequency_domain_ica": (
        lambda p: tsbss.frequency_domain_ica(noise(1500 * p * p, p), tol=1e-6),
        16,
    ),
    "order_by_volatility": (
        lambda p: tsbss.amuse(noise(20_000 * p, p)).order_by_volatility().forecast(5),
        30,
    ),
    "bootstrap on threads": (lambda p: p > 4 and resampled("ascov", p, "bootstrap"), 64),
    "ladle on threads": (lambda p: p > 4 and resampled("ladle", p), 64),
    "monte_carlo on processes": (lambda k: study(k), 10**6),
}


class Counting:
    """A limit that remembers the largest number of bytes that was set against it."""

    __array_ufunc__ = None  # so that NumPy's numbers leave the comparison to this class
    limit, largest = errors.MEMORY_LIMIT, 0.0

    def __lt__(self, asked: float) -> bool:
        self.largest = max(self.largest, asked)
        return self.limit < asked

    def __floordiv__(self, unit: int) -> int:  # for the refusal's message
        return self.limit // unit


def status(field: str) -> int:
    """In bytes."""
    with open("/proc/self/status") as lines:
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def prepared(job: Callable[[int], Any], room: int) -> Counting:
    """Load the job's kernels, cap the memory that it may add, and start counting."""
    warnings.simplefilter("ignore")
    job(4)
    cap = status("VmSize") + room
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    errors.MEMORY_LIMIT = Counting()
    return errors.MEMORY_LIMIT


def measure_memory(name: str, parent: Connection) -> None:
    """The peak is found at a small size, where that is quick, and set against what was counted."""
    job, below, past = LIMITS[name]
    limit = prepared(job, room=Counting.limit)
    before = status("VmRSS")
    job(below)
    counted, peak = limit.largest, status("VmHWM") - before
    signal.setitimer(signal.ITIMER_PROF, 15 * QUICK)  # ends a job that was not refused
    for _ in range(2):  # the second time, the data are at hand
        start = time.process_time()
        try:
            job(past)
            outcome = "ran"
        except (ValueError, MemoryError) as error:
            outcome = "refused" if "the limit is" in str(error) else repr(error)[:60]
    parent.send((counted, peak, outcome, time.process_time() - start))


def run_until_level(job: Callable[[int], Any], size: int) -> str:
    """Run a job to its end, or until its peak is old; say which."""
    began, peak, peaked = time.process_time(), 0, 0.0

    def tick(*_: Any) -> None:
        nonlocal peak, peaked
        spent = time.process_time() - began
        if status("VmHWM") > 1.01 * peak:
            peak, peaked = status("VmHWM"), spent
        if spent > max(PATIENCE, 2 * peaked):
            raise TimeoutError(f"stopped at {spent:.0f} s, level since {peaked:.0f} s")

    signal.signal(signal.SIGPROF, tick)
    signal.setitimer(signal.ITIMER_PROF, 0.5, 0.5)
    try:
        job(size)
        return f"finished in {time.process_time() - began:.0f} s"
    except TimeoutError as stop:
        return str(stop)
    except MemoryError:
        return "out of memory"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def measure_brink(name: str, parent: Connection) -> None:
    """Step down from past the limit, where refusals are quick, until a size is let through."""
    job, _, size = LIMITS[name]
    limit = prepared(job, room=2 * Counting.limit)  # so that an overrun can be measured
    before = status("VmRSS")
    while True:
        limit.largest = 0.0
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        try:
            outcome = run_until_level(job, size)
            break
        except ValueError:
            if limit.largest <= limit.limit:
                raise
        # No count grows faster than the fifth power of the size, so this does not overshoot.
        size = min(size - 1, round(size * (0.95 * limit.limit / limit.largest) ** (1 / 5)))
    given = sum(x.nbytes for x in latest_input.values())
    parent.send((size, limit.largest, status("VmHWM") - before - given, outcome))


def run_until_interrupted(name: str, parent: Connection) -> None:
    """Also find the longest stretch of CPU time in which a signal would have had to wait."""
    warnings.simplefilter("ignore")
    os.setsid()
    job, size = LONG[name]
    job(4)
    times, began = [time.thread_time()], time.process_time()
    patience, announced = time.monotonic() + 5 * BEFORE_INTERRUPT, False

    def tick(*_: Any) -> None:
        nonlocal announced
        times.append(time.thread_time())
        due = time.process_time() > began + BEFORE_INTERRUPT or time.monotonic() > patience
        if due and not announced:
            announced = True
            parent.send("running")

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        while True:
            job(size)
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
        parent.send(np.diff([*times, time.thread_time()]).max())


def started(target: Callable[[str, Connection], None], name: str) -> tuple[Any, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=target, args=(name, theirs))
    child.start()
    theirs.close()
    return child, ours


def memory_row(name: str) -> tuple[list[str], bool]:
    child, pipe = started(measure_memory, name)
    counted, peak, outcome, seconds = pipe.recv()
    child.join()
    cells = [f"{counted / 2**20:,.0f} MiB", f"{peak / counted:.2f}", outcome, duration(seconds)]
    return cells, peak < OVERRUN * counted and outcome == "refused" and seconds < QUICK


def brink_row(name: str) -> tuple[list[str], bool]:
    child, pipe = started(measure_brink, name)
    size, counted, peak, outcome = pipe.recv()
    child.join()
    shares = (counted / Counting.limit, peak / Counting.limit, peak / counted)
    cells = [f"{size:,}", *(f"{share:.2f}" for share in shares), outcome]
    return cells, peak < OVERRUN_AT_BRINK * counted and outcome != "out of memory"


def interrupt_row(name: str) -> tuple[list[str], bool]:
    child, pipe = started(run_until_interrupted, name)
    pipe.recv()
    start = time.monotonic()
    os.killpg(child.pid, signal.SIGINT)  # as a terminal does, to the workers too
    deaf, returned = pipe.recv(), time.monotonic() - start
    child.join()
    exited = time.monotonic() - start
    return list(map(duration, (deaf, returned, exited))), max(deaf, returned) < QUICK


TABLES = {
    "memory": (LIMITS, memory_row, ["Counted", "Peak / counted", "Past the limit", "After"]),
    "brink": (
        LIMITS,
        brink_row,
        ["Size", "Counted / limit", "Peak / limit", "Peak / counted", "Run"],
    ),
    "interrupt": (LONG, interrupt_row, ["Longest deaf stretch", "Ctrl-C to prompt", "To exit"]),
}


def main(table: str = "", *words: str) -> bool:
    failed = False
    for kind, (jobs, row, header) in TABLES.items():
        if table in kind:
            print_row([kind.capitalize(), *header, "Verdict"], True)
            for name in jobs:
                if any(word in name for word in words or [""]):
                    try:
                        cells, passed = row(name)
                    except EOFError:
                        cells, passed = ["the process died"], False
                    print_row([name, *cells, "ok" if passed else "FAILED"])
                    failed |= not passed
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
