"""An example of everything that can be saved, and the fixtures of each version of the format.

`python tests/saved_results.py` writes the fixtures of the current version, if it is unreleased.
"""

import dataclasses
import datetime as dt
import inspect
import json
import shutil
import sys
import warnings
import zipfile
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, cached_property, partial
from pathlib import Path
from types import MethodType
from uuid import UUID

import numpy as np
import pandas as pd
from dateutil.relativedelta import MO

import tsbss
from tsbss import simulate
from tsbss._methods import registered
from tsbss._saving import coding, table
from tsbss.simulate import ARMA, GARCH, IID, SV

FIXTURES = Path(__file__).parent / "saved" / "results"
N = 120
PROCESSES = [ARMA(ar=[0.8], innovations="exponential"), ARMA(ma=[-0.7]), GARCH(0.6, 0.3)]
OWN_CONTRAST = (lambda z: z**4 / 4, lambda z: z**3, lambda z: 3 * z**2)


def truth(n=N):
    return simulate.mixture(PROCESSES, n, rng=1)


def frame(n=N):
    days = pd.date_range("2020-03-01", periods=n, tz="Europe/Helsinki", unit="us", name="day")
    return pd.DataFrame(truth(n).x, days, ["a", "b", "c"])


def noisy():
    rng = np.random.default_rng(2)
    return truth().sources @ rng.uniform(size=(3, 7)) + 0.2 * rng.standard_normal((N, 7))


def fields():
    return simulate.image_mixture(
        [simulate.RandomField([0.8, 0.1]), simulate.RandomField([0, -0.6])], (9, 8), rng=1
    )


def tensors():
    return simulate.tensor_mixture([PROCESSES[:2], PROCESSES[1:]], N, rng=1)


def sets(n=N):
    return simulate.multiset_mixture([(1, 1)] * 2, n, rng=1)


def study():
    return tsbss.monte_carlo(
        {
            "linear": [ARMA(ar=[0.7], innovations=IID("t", df=9)), ARMA(ma=[-0.5])],
            "own": lambda n, rng: simulate.mixture(PROCESSES, n, rng=rng),
            "no limit": [SV(0.9, 0.3), GARCH(0.1, 0.8, innovations="t3")],
        },
        {"SOBI": partial(tsbss.sobi, lags=2), "own": lambda x: tsbss.amuse(x)},
        n=[50, 80],
        repetitions=2,
        rng=1,
    )


def indexes(n=4):
    days = pd.date_range("2020-10-23", periods=n, unit="us", name="when")
    holidays = pd.offsets.CDay(weekmask="Mon Tue Wed Thu Sun", holidays=["2020-10-27"])
    steps = ["ME", "W-WED", "QS-FEB", "90min", "bh", holidays]
    steps += [pd.DateOffset(months=2), pd.DateOffset(months=1, day=1, weekday=MO(2))]
    return {
        "range": pd.RangeIndex(5, 5 + 2 * n, 2, name=("a", 1)),
        "seconds": pd.Index(np.arange(n, dtype=np.float32) / 7),
        "zone": pd.DatetimeIndex(days.tz_localize("Europe/Helsinki").as_unit("s"), freq="D"),
        "hours in a zone": pd.date_range(
            "2020-10-25 02:00", periods=n, freq="h", tz="EET", unit="ns"
        ),
        "offset": pd.DatetimeIndex(
            days.tz_localize(dt.timezone(dt.timedelta(hours=5, minutes=45))), freq="D"
        ),
        "UTC": days.tz_localize("UTC"),
        **{
            f"step {k}": pd.date_range(days[0], periods=n, freq=s, unit="us")
            for k, s in enumerate(steps)
        },
        "quarters": pd.period_range("1999Q3", periods=n, freq="Q-NOV"),
        "durations": pd.timedelta_range(0, periods=n, freq="4ms", unit="ms"),
        "dates": pd.Index(days.date),
        "text": pd.Index([f"<é {k}>" for k in range(n - 1)] + [None]),
        "nullable text": pd.Index([f"t{k}" for k in range(n - 1)] + [None], dtype="string"),
        "nullable": pd.Index([*range(n - 1), None], dtype="Int16"),
        "categorical": pd.CategoricalIndex(np.resize(["b", "a"], n), ["z", "b", "a"], True),
        "intervals": pd.interval_range(0.0, periods=n, closed="left"),
        "levels": pd.MultiIndex.from_arrays(
            [["u"] * n, days.tz_localize("Asia/Tokyo")], names=["who", None]
        ),
        "tuples": pd.Index([("a", k) for k in range(n)], tupleize_cols=False),
        "mixed": pd.Index([1, "1", (1, "a"), *np.arange(n - 3) + 0.5], dtype=object),
    }


def values():
    """One of every kind. Released fixtures are compared with these, so only add to them."""
    moment = pd.Timestamp("2020-10-25 01:30:00.000000001", tz="UTC").tz_convert("Europe/Helsinki")
    return indexes() | {
        "numbers": [None, True, 2**80, -0.0, float("nan"), float("-inf"), 1 - 2j, Decimal("0.10")],
        "numpy": [np.float32(0.1), np.uint64(2**63), np.True_, np.str_("a"), np.complex64(1j)],
        "numpy times": [np.datetime64("2020-02"), np.timedelta64(3, "ns")],
        "collections": [(), {1: {2}, ("$",): frozenset("a")}, range(1, 9, 2), b"\xff", "\ud800"],
        "names": [UUID(int=7), Path("runs/1.csv")],
        "pandas": [pd.NA, pd.NaT, moment, pd.Timedelta(1), pd.Period("2020-03"), pd.Interval(0, 1)],
        "times": [dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC), dt.time(4, 5), dt.timedelta(-1, 2, 3)],
        "arrays": [np.zeros((0, 2)), np.array(1.5), np.eye(2, dtype=np.float16), np.array(["ab"])],
        "series": pd.Series([True, None], ["x", "y"], "boolean", name=3),
        "frame": pd.DataFrame([[1, "a", 0.5]], [7], ["same", "same", 2]).astype({2: "Float32"}),
    }


# How to call each method, by the kind of its answer, unless it is named.
CALLS = {
    "vector": lambda method: method(frame()),
    "image": lambda method: method(fields().x),
    "tensor": lambda method: method(tensors().x),
    "time-varying": lambda method: method(frame()),
    "convolutive": lambda method: method(frame(400).iloc[:, :2], window=16),
    "multi-set": lambda method: method(sets().x),
    "misa": lambda method: method(sets().x, [(1, 1)] * 2),
    "jisa": lambda method: method(sets().x, [(1, 1)] * 2),
    "isa": lambda method: method(frame(), [2, 1]),
    "pls": lambda method: method(*sets().x, method="regression", n_components=2),
    "csp": lambda method: method(np.split(truth().x, 10), ["left", "right"] * 5),
    "spoc": lambda method: method(np.split(truth().x, 10), np.arange(10.0)),
    **dict.fromkeys(
        ["joint_ica", "mcca_jica", "group_ica", "tensor_ica"],
        lambda method: method({"u": noisy(), "v": noisy()[::-1] + noisy()}, n_components=2),
    ),
    "nss_td_jd": lambda method: method(frame(), blocks=3, lags=2),
    "tensor_nss_td_jd": lambda method: method(tensors().x, blocks=3, lags=2),
    "factor_analysis": lambda method: method(noisy(), n_components=2),
    "pica": lambda method: method(noisy(), n_components=2),
    "nmf": lambda method: method(np.abs(noisy()), n_components=2),
    "sobium": lambda method: method(frame(), n_sources=3),
    "tssdr": lambda method: method(frame()["a"].shift(1).bfill() ** 2, frame(), lags=3),
    "reference_ica": lambda method: method(frame(), truth().sources[:, 0]),
}


@cache
def fitted(name):
    record = registered()[name]
    call = CALLS.get(name) or CALLS.get(record.answer)
    assert call, f"Add a call of {name} to CALLS in tests/saved_results.py."
    with warnings.catch_warnings(action="ignore", category=tsbss.ConvergenceWarning):
        return call(record.function)  # the series are short


def holding(details):
    return dataclasses.replace(fitted("amuse"), _details=details)


def gappy():
    x = frame()
    x.iloc[5, 1] = np.nan
    return tsbss.sobi([x[:70][::-1], x[70:]], lags=3, method="ffdiag", missing="skip")


def from_polars():
    import polars as pl

    x = pl.DataFrame(truth().x, ["a", "b", "c"])
    return tsbss.amuse(x.with_columns(day=frame().index.tz_localize(None).to_numpy()))


def from_xarray():
    import xarray as xr

    coordinates = {"time": np.arange(N) / 10, "place": ["a", "b", "c"], "run": 3}
    return tsbss.amuse(
        xr.DataArray(truth().x.T, coordinates, ("place", "time"), "v", {"unit": "V"})
    )


# With every method's fit, these use every name of the format.
OTHERS = {
    "segments": gappy,
    "polars": from_polars,
    "xarray": from_xarray,
    "complex": lambda: tsbss.jade(truth().x + 1j * truth().x[::-1]),
    "chosen_contrasts": lambda: tsbss.fastica(frame(), contrast="auto", method="deflation"),
    "own_contrast": lambda: tsbss.fastica(frame(), contrast=OWN_CONTRAST),
    "ordered": lambda: fitted("sobi").order_by_volatility(alpha=0.9, garch=True),
    "predictors": lambda: fitted("tssdr").select(),
    "diagonalization": lambda: tsbss.joint_diagonalize(tsbss.autocovariances(frame(), lags=2)),
    "whitened": lambda: tsbss.whiten(frame()),
    "location": lambda: tsbss.hettmansperger_randles(frame()),
    "sandwich": lambda: fitted("sobi").ascov(),
    "closed_form": lambda: fitted("sobi").ascov("gaussian"),
    "skewed": lambda: fitted("fobi").ascov("iid"),
    "test": lambda: fitted("sobi").dimension_test(1),
    "column_tests": lambda: tsbss.volatility_test(frame()),
    "dimension": lambda: fitted("sobi").estimate_dimension(),
    "canonical_dimension": lambda: fitted("cca").estimate_dimension(),
    "ladle": lambda: fitted("amuse").ladle(n_resamples=10, rng=1),
    "model_order": lambda: tsbss.model_order(noisy()),
    "separability": lambda: fitted("sobi").separability(),
    "grouping": lambda: fitted("amuse").subspaces(),
    "stability": lambda: fitted("amuse").stability(n_resamples=10, rng=1),
    "forecast": lambda: fitted("sobi").forecast(3),
    "summary": lambda: fitted("sobi").summary(),
    "study": study,
    "mixture": lambda: truth(20),
    "outliers": lambda: simulate.with_outliers(truth(20), rng=1),
    "drifting": lambda: simulate.drifting_mixture(PROCESSES, 20, rng=1),
    "fields": fields,
    "room": lambda: simulate.room_mixture(truth(60).sources[:, :2], reverberation=20, rng=1),
    "tensors": tensors,
    "sets": lambda: sets(20),
    "online": lambda: tsbss.OnlineSOBI(lags=2).partial_fit(frame()).result(),
    "sparse": lambda: holding({"sparse": pd.Series([0.0, 2.0], dtype="Sparse[float]")}),
    "values": lambda: holding(values()),
}
EXAMPLES = {name: partial(fitted, name) for name in registered()} | {
    name: cache(make) for name, make in OTHERS.items()
}


QUICKLY = {"n_resamples": 4, "rng": 1}
QUESTIONS = {
    "summary": lambda r: r.summary(),
    "reconstruct": lambda r: r.reconstruct(),
    "ascov": lambda r: r.ascov("bootstrap", **QUICKLY),
}


def answer(question, result):
    try:
        with warnings.catch_warnings(action="ignore", category=tsbss.ConvergenceWarning):
            return question(result)
    except (ValueError, TypeError) as refusal:
        return str(refusal)


def reloaded(result, folder):
    result.save(folder / "result.tsbss")
    return tsbss.load(folder / "result.tsbss")


def assert_identical(a, b):
    """The same types, labels, bits and order in memory, all the way down."""
    assert type(a) is type(b)
    if isinstance(a, pd.Index):
        assert getattr(a, "freq", None) == getattr(b, "freq", None)
        pd.testing.assert_index_equal(a, b, exact=True, check_exact=True)
        assert list(map(type, a[:9])) == list(map(type, b[:9]))
    elif isinstance(a, pd.DataFrame | pd.Series):
        same = pd.testing.assert_frame_equal if a.ndim == 2 else pd.testing.assert_series_equal
        same(a, b, check_exact=True)
        assert_identical(a.axes, b.axes)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
        assert a.flags.f_contiguous >= b.flags.f_contiguous
    elif hasattr(a, "equals"):  # polars and xarray
        assert getattr(a, "identical", a.equals)(b)
    elif isinstance(a, Mapping):
        assert_identical(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_identical(*pair)
    elif dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_identical(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, partial | MethodType):
        assert_identical(a.__reduce__(), b.__reduce__())
    else:
        assert a is b or repr(a) == repr(b)


def attributes(result):
    """Every public attribute that the result has."""
    names = [field.name for field in dataclasses.fields(result)]
    members = inspect.getmembers(type(result), lambda m: isinstance(m, property | cached_property))
    found = {}
    for name in sorted({*names, *dict(members)} - {"W", "A", "S"}):
        try:
            found |= {} if name.startswith("_") else {name: getattr(result, name)}
        except (AttributeError, ValueError):  # such as the volatility of a fit that is not ordered
            continue
    return found


def numbers(value):
    """A few numbers that depend on all of those in a value, and on their order."""
    if isinstance(value, pd.DataFrame):
        value = value.select_dtypes("number")
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers(item)]
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray | np.number | int | float):
        flat = np.ravel(value)
        if flat.dtype.kind in "biufc":
            flat = flat[np.isfinite(flat)] * 1.0
            weights = np.linspace(1, 2, len(flat))
            return [len(flat), float((flat.real + flat.imag) @ weights)]
    return []


def recorded_numbers(result, loaded):
    """Of its attributes. Of a question only that it is answered, since inference may improve."""
    answered = {
        f"{name}()": []
        for name, question in QUESTIONS.items()
        if hasattr(loaded, name) and not isinstance(answer(question, loaded), str)
    }
    return {name: some for name, v in attributes(result).items() if (some := numbers(v))} | answered


def names_in(path):
    """The names of the format that a file uses, methods apart."""
    names = set()

    def note(node):
        names.add(node["name"] if node.get("$") == "function" else node.get("$"))

    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("tsbss.json"), object_hook=note)
    return names - {None}


def schema():
    """All that files depend on: each name's fields, and each method's options."""
    return {
        **{name: sorted(coding.fields_of(builder)) for name, builder in coding.BUILDERS.items()},
        **{f"function {name}": [] for name in table.FUNCTIONS},
        **{
            f"method {name}": sorted(inspect.signature(method.function).parameters)
            for name, method in sorted(registered().items())
        },
    }


def record(version):
    path = FIXTURES / f"v{version}" / "record.json"
    return json.loads(path.read_text()) if path.exists() else {"schema": {}, "numbers": {}}


def is_released(version):
    """Marked so, or written by an earlier release than this one."""
    writer = record(version).get("tsbss", tsbss.__version__)
    return version <= table.RELEASED or writer != tsbss.__version__


def write_fixtures():
    """Keep each example that brings a name, of a class or other kind, that none before it has."""
    if is_released(table.VERSION):
        sys.exit(f"Version {table.VERSION} is released, and its files stay. See docs/saving.md.")
    results = {name: make() for name, make in EXAMPLES.items()}
    folder, seen, recorded = FIXTURES / f"v{table.VERSION}", set(), {}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, result in results.items():
        result.save(path := folder / f"{name}.tsbss")
        if (names := names_in(path) | {type(result)}) <= seen:
            path.unlink()
        else:
            seen, recorded[name] = seen | names, recorded_numbers(result, tsbss.load(path))

    def lines(entries):
        return ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())

    (folder / "record.json").write_text(
        f'{{"tsbss": "{tsbss.__version__}",\n"schema": {{\n{lines(schema())}\n}},\n'
        f'"numbers": {{\n{lines(recorded)}\n}}}}\n'
    )


if __name__ == "__main__":
    write_fixtures()
