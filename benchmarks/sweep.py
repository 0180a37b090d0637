"""Every registered method and follow-up, at many shapes, through every interface.

It writes one row for each to sweep.csv, with time, peak memory, accuracy and the ratio to the
fastest peer, and prints a digest. A call that outlasts its patience is recorded as such.
"""

import argparse
import contextlib
import csv
import io
import signal
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import harness
import matplotlib
import numpy as np
import pandas as pd
from harness import duration, installed, print_row, r_seconds, seconds
from speed_ica import picard, scikit_learn
from speed_second_order import python_peers

import tsbss
from tsbss import simulate
from tsbss.cli import main
from tsbss.simulate import ARMA, GARCH, IID
from tsbss.sklearn import BSSTransformer

PATIENCE = 5  # seconds for one call
COLUMNS = ["method", "shape", "step", "seconds", "peak_mb", "error", "peer", "peer_seconds"]
COLUMNS += ["peer_error", "ratio", "remark"]


class Shape(NamedTuple):
    n: int
    p: int
    signals: int | None = None
    epoch: int | None = None
    with_peers: bool = False


SHAPES = {
    "small": Shape(200, 2, with_peers=True),
    "usual": Shape(6_000, 7, with_peers=True),
    "ten times": Shape(60_000, 7, with_peers=True),
    "mostly noise": Shape(3_000, 16, signals=3),
    "short epochs": Shape(12_000, 6, epoch=40),
    "long": Shape(1_000_000, 3),
    "wide": Shape(25_000, 256),
}
R_CALLS = {
    "amuse": "AMUSE(x)",
    "fobi": "FOBI(x)",
    "kjade": "k_JADE(x, 1, maxiter = 5000)",
    "nss_sd": "NSS.SD(x)",
    "pvc": "PVC(x)",
    "sobi": "SOBI(x, 1:12, maxiter = 5000)",
    "esobi": "eSOBI(x, maxiter = 5000)",
} | {
    name.lower().replace(".", "_"): f"{name}(x, maxiter = 5000)"
    for name in [
        "aSOBI",
        "JADE",
        "NSS.JD",
        "NSS.TD.JD",
        "gSOBI",
        "vSOBI",
        "FixNA",
        "gFOBI",
        "gJADE",
    ]
}


def peers_of(name: str) -> dict[str, Callable[[Any], Any]]:
    from sklearn.decomposition import PCA

    return {
        "sobi": python_peers(12),
        "fastica": {"scikit-learn": scikit_learn},
        "infomax": {"picard": picard} if installed("picard") else {},
        "pca": {"scikit-learn": lambda x: PCA().fit_transform(x) is None},
    }.get(name, {})


def sources_for(uses: str, shape: Shape) -> list[simulate.Process]:
    """Sources that differ in the first statistic that a method uses, and then noise."""
    steps = np.linspace(0, 1, shape.signals or shape.p)
    if uses.startswith("volatility"):
        signals: list[Any] = [GARCH(0.3 - 0.2 * u, 0.55 + 0.25 * u) for u in steps]
    elif uses.startswith("non-Gauss"):
        signals = [IID("gennorm", beta=0.9 + u if u < 0.5 else 8 * u) for u in steps]
    else:
        signals = [ARMA(ar=[0.85 - 1.5 * u, -0.3 * (j % 2)]) for j, u in enumerate(steps)]
    return signals + [IID()] * (shape.p - len(signals))


def problem(name: str, answer: str, uses: str, shape: Shape) -> tuple[Callable[[], Any], Any, Any]:
    """The call that fits this method to data of its own kind, those data, and the true mixing."""
    method, (n, p), rng = getattr(tsbss, name), shape[:2], 2027 + shape.n + shape.p
    sources = sources_for(uses, shape)
    if answer == "multi-set":
        sizes = [2] * (p // 2 - 1) + [1] * (2 + p % 2)
        if name == "isa":
            sample = simulate.multiset_mixture(sizes, n, rng=rng)
            return partial(method, sample.x[0], sizes), sample.x, sample.mixing
        structure = [(size,) * 3 for size in (sizes if name in ("misa", "jisa") else [1] * p)]
        sample = simulate.multiset_mixture(structure, n, rng=rng)
        sets = slice(2 if name in ("cca", "pls") else 3)
        call = partial(method, sample.x[sets], *[structure] * (name in ("misa", "jisa")))
        if name.endswith("ica"):
            return partial(call, n_components=min(max(1, (p - 1) // 2), 5)), sample.x, None
        return call, sample.x, sample.mixing[sets]
    if answer == "image":
        fields = [simulate.RandomField(ar) for ar in np.linspace([0.8, -0.4], [-0.5, 0.7], p)]
        sample = simulate.image_mixture(fields, [round(n**0.5)] * 2, rng=rng)
    elif answer == "tensor":
        side = max(2, round(p**0.5))
        cells = np.reshape(sources_for(uses, Shape(n, side * side)), (side, side))
        sample = simulate.tensor_mixture(cells, n, rng=rng)
    elif answer == "convolutive":
        sounds = simulate.mixture([simulate.SV(0.995, 0.15)] * p, n, rng=rng).sources
        x = simulate.room_mixture(sounds, reverberation=16, rng=rng).x
        return partial(method, x), x, None
    elif uses.startswith("non-stationarity"):
        sample = simulate.block_mixture(sources, n, rng=rng)
    else:
        sample = simulate.mixture(sources, n, rng=rng)
    x, first = sample.x, sample.sources.reshape(len(sample.x), -1)[:, 0]
    if name in ("csp", "spoc"):
        epochs = np.array_split(x, n // (shape.epoch or max(50, 2 * p)))
        power = np.array([part.var() for part in np.array_split(first, len(epochs))])
        return (
            partial(method, epochs, power > np.median(power) if name == "csp" else power),
            x,
            None,
        )
    if answer == "supervised":
        return partial(method, *((first**2, x) if name == "tssdr" else (x, first > 0))), x, None
    if name == "nmf":
        x = np.maximum(sample.sources, 0) @ np.abs(sample.mixing).T
        return partial(method, x, n_components=min(p, 5)), x, None
    if shape.epoch and answer != "image" and name != "nss_sd":
        x = np.array_split(x, n // shape.epoch)
    options = {"n_sources": p} if name == "sobium" else {}
    return partial(method, x, **options), x, sample.mixing


def follow_ups(fit: Any, x: Any, folder: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    def plot() -> None:
        figure = fit.plot()
        figure.canvas.draw()
        matplotlib.pyplot.close(figure)

    steps = {
        "summary": lambda: str(fit.summary()),
        "ascov": lambda: fit.ascov().se_unmixing,
        "dimension_test": lambda: fit.dimension_test(1),
        "estimate_dimension": lambda: fit.estimate_dimension(),
        "ladle": lambda: fit.ladle(20, rng=1, progress=False),
        "transform": lambda: fit.transform(x),
        "plot": plot,
        "save": lambda: fit.save(folder / "fit.tsbss"),
    }
    return ((step, call) for step, call in steps.items() if hasattr(fit, step))


def interfaces(name: str, x: Any, folder: Path) -> dict[str, Callable[[], Any]]:
    frame = pd.DataFrame(x, pd.date_range("2000", periods=len(x), freq="h")).add_prefix("c")
    frame.to_csv(folder / "x.csv")

    def command() -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if main(["analyze", str(folder / "x.csv"), "--method", name]):
                raise ValueError("The command refused.")

    return {
        "fit, DataFrame": lambda: getattr(tsbss, name)(frame).sources,
        "fit, transformer": lambda: BSSTransformer(name).fit_transform(x),
        "command, with the summary": command,
    }


def measure(call: Callable[[], Any]) -> tuple[dict[str, Any], Any]:
    def patiently() -> Any:
        signal.alarm(PATIENCE)
        try:
            return call()
        finally:
            signal.alarm(0)

    try:
        elapsed, value = seconds(patiently)
        tracemalloc.start()
        if elapsed < 0.3:  # tracing a long call would take longer still
            patiently()
        peak = tracemalloc.get_traced_memory()[1] or np.nan
    except TimeoutError:
        return {"remark": f"over {PATIENCE} s"}, None
    except ValueError as error:
        return {"remark": f"refused: {str(error)[:70]}"}, None
    finally:
        tracemalloc.stop()
    remark = "" if getattr(value, "converged", True) else "not converged"
    return {
        "seconds": float(f"{elapsed:.3g}"),
        "peak_mb": round(peak / 1e6, 2),
        "remark": remark,
    }, value


def error_of(fit: Any, mixing: Any) -> float | None:
    """The MD index, or for several sets the joint ISI."""
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        score = partial(tsbss.md_index, fit) if isinstance(fit, np.ndarray) else None
        return round((score or getattr(fit, "joint_isi", None) or fit.md_index)(mixing), 4)
    return None


def beside_peers(name: str, x: Any, mixing: Any, ours: float, with_r: bool) -> dict[str, Any]:
    times: dict[str, Any] = {peer: seconds(partial(f, x)) for peer, f in peers_of(name).items()}
    if with_r and name in R_CALLS:
        times["R"] = r_seconds(R_CALLS[name], x, ("JADE", "tsBSS", "BSSasymp"), 2 * PATIENCE)
    timed = {peer: result for peer, result in times.items() if not isinstance(result, str)}
    if not timed:
        return {"peer": times.get("R", "")}
    peer, (elapsed, unmixing) = min(timed.items(), key=lambda item: item[1][0])
    figures = {"peer_seconds": float(f"{elapsed:.3g}"), "ratio": round(elapsed / ours, 1)}
    return {"peer": peer, "peer_error": error_of(unmixing, mixing), **figures}


def rows_of(method: Any, label: str, with_r: bool, folder: Path) -> Iterator[dict[str, Any]]:
    name, shape = method.Index, SHAPES[label]
    if method.answer == "convolutive" and shape.p > 16:  # no room has so many microphones
        return
    call, x, mixing = problem(name, method.answer, method.uses, shape)
    row, fit = measure(call)
    if fit is not None and shape.with_peers:
        row |= beside_peers(name, x, mixing, row["seconds"], with_r)
    yield row | {"step": "fit", "error": error_of(fit, mixing)}
    # The follow-ups are shared, so SOBI stands for the others away from the usual shape.
    if fit is not None and (label == "usual" or name == "sobi"):
        steps = dict(follow_ups(fit, x, folder))
        if method.answer == "vector" and not shape.epoch and shape.n * shape.p < 10**6:
            steps |= interfaces(name, x, folder)
        for step, follow_up in steps.items():
            row = measure(follow_up)[0]
            if "seconds" in row or row["remark"].startswith("over"):
                yield row | {"step": step}


def sweep(arguments: argparse.Namespace, folder: Path) -> Iterator[dict[str, Any]]:
    for method in tsbss.methods().filter(regex=arguments.only, axis=0).itertuples():
        with contextlib.suppress(ValueError):  # compile first
            problem(method.Index, method.answer, method.uses, Shape(2000, 4))[0]()
        for label in arguments.shapes:
            for row in rows_of(method, label, not arguments.no_r, folder):
                yield {"method": method.Index, "shape": label} | row


def report(table: pd.DataFrame) -> None:
    """A row for each shape, and one for each fit that is not twice as fast as its peer."""
    fits = table[table["step"] == "fit"].fillna({"remark": ""}).astype({"remark": str})
    heads = ["Shape", "Fits", "Median time", f"Over {PATIENCE} s", "Refused", "Not converged"]
    print_row([*heads, "With a peer", "Median ratio"], header=True)
    for label, rows in fits.groupby("shape", sort=False):
        shape, ratios = SHAPES[str(label)], rows["ratio"].dropna()
        counts = [rows["remark"].str.startswith(word).sum() for word in ("over", "refused", "not")]
        against = [len(ratios), f"{ratios.median():.1f}x"] if len(ratios) else ["", ""]
        typical = rows["seconds"].fillna(np.inf)[~rows["remark"].str.startswith("refused")].median()
        time = duration(typical) if typical < PATIENCE else f"over {PATIENCE} s"
        print_row([f"{shape.n:,} x {shape.p}, {label}", len(rows), time, *counts, *against])
    excess = (fits["error"] - fits["peer_error"]).max() + 0.0001  # both are rounded
    print(f"\nNo fit's MD exceeds its peer's by more than {excess:.4f}. These are under 2x:")
    print_row(["Method", "Shape", "tsbss", "Fastest peer", "Ratio"], header=True)
    for row in fits[fits["ratio"] < 2].sort_values("ratio").to_dict("records"):
        shape, peer = SHAPES[row["shape"]], f"{row['peer']} {duration(row['peer_seconds'])}"
        times = [duration(row["seconds"]), peer, f"{row['ratio']:.1f}x"]
        print_row([f"`{row['method']}`", f"{shape.n:,} x {shape.p}", *times])


def _out_of_patience(*_: object) -> None:
    raise TimeoutError


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default=".", help="a pattern for the methods' names")
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--no-r", action="store_true")
    parser.add_argument("--out", default=Path(__file__).with_suffix(".csv"))
    arguments = parser.parse_args()
    harness.SECONDS_PER_TIMING, harness.LONG = 0.05, 1.5
    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _out_of_patience)
    with tempfile.TemporaryDirectory() as name, open(arguments.out, "w", 1, newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(sweep(arguments, Path(name)))
    report(pd.read_csv(arguments.out))
