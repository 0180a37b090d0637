"""Saving and loading: every result comes back whole, from this release's files and older ones."""

import copy
import dataclasses
import enum
import functools
import importlib
import inspect
import io
import json
import pickle
import pkgutil
import re
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
import saved_results as saved
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from saved_results import (
    EXAMPLES,
    QUESTIONS,
    QUICKLY,
    answer,
    assert_identical,
    attributes,
    fitted,
    reloaded,
)
from scipy import stats

import tsbss
from tsbss._core.saving import Saveable
from tsbss._saving import archive, coding, table
from tsbss.simulate import ARMA, IID

NOT_IDENTICAL = {"own_contrast", "study", "sparse"}  # each has its own test
FILES = sorted(saved.FIXTURES.glob("v*/*.tsbss"))
REGENERATE = "run `python tests/saved_results.py`"


def edited(path, change):
    """Rewrite a file, after `change(manifest, members)`."""
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    manifest = json.loads(members.pop("tsbss.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as file:
        for name, content in {"tsbss.json": json.dumps(manifest), **members}.items():
            file.writestr(name, content)
    return path


@pytest.fixture
def path(tmp_path):
    fitted("sobi").save(tmp_path / "fit.tsbss")
    return tmp_path / "fit.tsbss"


class TestRoundTrip:
    @pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - NOT_IDENTICAL))
    def test_comes_back_whole_and_answers_alike(self, name, tmp_path):
        result = EXAMPLES[name]()
        again = reloaded(result, tmp_path)
        assert_identical(again, result)
        assert_identical(attributes(again), attributes(result))
        assert repr(again) == repr(result)
        for method, question in QUESTIONS.items():
            if hasattr(result, method):
                assert_identical(answer(question, again), answer(question, result))

    @pytest.mark.parametrize("name", sorted(EXAMPLES))
    def test_pickles_and_copies_lose_nothing(self, name, tmp_path):
        result = EXAMPLES[name]()
        twin = copy.copy(copy.deepcopy(pickle.loads(pickle.dumps(result))))
        expected = reloaded(result, tmp_path)
        assert repr(twin) == repr(result)
        assert_identical(reloaded(twin, tmp_path), expected)

    def test_the_comparison_sees_one_bit_and_a_lost_frequency(self):
        fit, days = fitted("sobi"), saved.frame().index
        nudged = fit._components._replace(mean=np.nextafter(fit.mean, 9))
        for pair in [
            (dataclasses.replace(fit, _components=nudged), fit),
            (days[[0, 1, 3]], days[:3]),
            (pd.DatetimeIndex(days, freq=None), days),
        ]:
            with pytest.raises(AssertionError):
                assert_identical(*pair)

    def test_every_question_of_a_fit(self, tmp_path):
        fit, x = tsbss.sobi(saved.frame(), lags=range(1, 4), n_components=2), saved.frame(30)
        again = reloaded(fit, tmp_path)
        for question in [
            lambda f: f.transform(x[["c", "a", "b"]]),
            lambda f: f.reconstruct(x, drop="S1"),
            lambda f: f.ascov("linear").conf_int(),
            lambda f: f.separability().table,
            lambda f: f.dimension_test(1, method="bootstrap", **QUICKLY),
            lambda f: f.ladle(**QUICKLY),
            lambda f: f.stability(method="restarts", **QUICKLY),
            lambda f: f.order_by_volatility().residuals,
            lambda f: f.forecast(2).conf_int(),
            lambda f: len(f.plot().axes),
        ]:
            assert_identical(question(again), question(fit))

    @pytest.mark.parametrize("name", saved.indexes())
    def test_any_index_labels_the_rows_or_the_columns(self, name, tmp_path):
        x = np.random.default_rng(1).standard_normal((30, 4))
        frame = pd.DataFrame(x, saved.indexes(30)[name], saved.indexes(4)[name])
        rebuilt = reloaded(tsbss.amuse(frame), tmp_path).reconstruct()
        assert_identical(rebuilt.axes, frame.axes)

    def test_other_storage_and_zones_come_back_as_the_usual_ones(self, tmp_path):
        try:
            days = pd.date_range("2020-03-01", periods=3, freq="MS", tz="dateutil/Europe/London")
        except AttributeError:
            pytest.skip("pandas 2.2 cannot read the zones of dateutil 4")
        details = {"days": days, "sparse": pd.Series([0.0, 2.0], dtype="Sparse[float]")}
        again = reloaded(saved.holding(details), tmp_path).details
        assert list(map(str, again["days"])) == list(map(str, days))
        assert str(again["days"].tz) == "Europe/London"
        assert_identical(again["sparse"], pd.Series([0.0, 2.0]))

    def test_dates_outlive_a_frequency_that_they_do_not_follow(self, path):
        def weekly(manifest, _):
            index = manifest["result"]["layout"]["parts"]["items"][0]["labels"]
            index["frequency"]["name"] = "Week"

        index = tsbss.load(edited(path, weekly)).sources.index
        assert_identical(index, pd.DatetimeIndex(saved.frame().index, freq=None))

    @given(
        st.recursive(
            st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.datetimes()
            | arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)),
            lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
            max_leaves=6,
        )
    )  # fmt: skip
    def test_any_plain_value(self, tmp_path_factory, value):
        holder = tsbss.Summary("", [value])
        assert_identical(reloaded(holder, tmp_path_factory.getbasetemp()).facts, [value])

    def test_arrays_stay_read_only(self, path):
        with pytest.raises(ValueError, match="read-only"):
            tsbss.load(path).sources.to_numpy()[0] = 0
        whitened = reloaded(EXAMPLES["whitened"](), path.parent)
        assert not whitened.matrix.flags.writeable

    def test_sources_are_stored_once_and_numpy_reads_them(self, tmp_path):
        fit = tsbss.amuse(saved.frame(20_000).reset_index(drop=True))
        sources = fit.sources.to_numpy()
        fit.save(path := tmp_path / "any name.npz")
        assert max(path.stat().st_size, len(pickle.dumps(fit))) < 1.02 * sources.nbytes
        with np.load(path, allow_pickle=False) as file:
            node = json.loads(file["tsbss.json"])["result"]["components"]["sources"]["values"]
            np.testing.assert_array_equal(file[str(node["number"])], sources)

    def test_a_fresh_process_finds_the_method_and_the_container(self, tmp_path, monkeypatch):
        EXAMPLES["polars"]().save(path := tmp_path / "fit.tsbss")
        code = "import sys, tsbss; f = tsbss.load(sys.argv[1]); print(f.estimator, type(f.sources))"
        assert b"amuse <class 'polars" in subprocess.check_output(
            [sys.executable, "-c", code, path]
        )
        monkeypatch.setitem(sys.modules, "polars", None)  # as if it were not installed
        assert isinstance(tsbss.load(path).sources, pd.DataFrame)

    def test_a_spliced_recording_keeps_its_breaks(self, tmp_path):
        mne = pytest.importorskip("mne")
        raw = mne.io.RawArray(saved.truth().x.T, mne.create_info(3, 10, "eeg"), verbose="error")
        raw.set_annotations(mne.Annotations([3, 8], [0, 1], ["EDGE boundary", "BAD blink"]))
        fit = tsbss.sobi(raw, lags=2)
        assert len(fit._components.sources.edges) == 4
        assert_identical(reloaded(fit, tmp_path), fit)


class TestOwnFunctions:
    def test_a_fit_keeps_all_that_does_without_its_contrast(self, tmp_path):
        fit = EXAMPLES["own_contrast"]()
        again = reloaded(reloaded(fit, tmp_path), tmp_path)
        assert_identical(again.transform(saved.frame()), fit.transform(saved.frame()))
        assert repr(again) == repr(fit)
        assert "No standard errors" in str(again.summary())
        for question in (lambda f: f.ascov(), QUESTIONS["ascov"], lambda f: f.stability(**QUICKLY)):
            with pytest.raises(ValueError, match="your own function.*could not be saved"):
                question(again)

    def test_a_study_keeps_its_numbers_and_the_steps_that_are_not_the_users(self, tmp_path):
        study = saved.study()
        again = reloaded(study, tmp_path)
        assert_identical(attributes(again), attributes(study))
        assert str(again.summary()) == str(study.summary())
        assert again.means["limit"].notna().sum() == 2
        for model in ("linear", "no limit"):
            assert_identical(again.refit(model, "SOBI", 50, 1), study.refit(model, "SOBI", 50, 1))
        for model, method in [("own", "SOBI"), ("linear", "own")]:
            with pytest.raises(ValueError, match="your own function.*lambda"):
                again.refit(model, method, 50, 1)

    def test_a_limit_outlives_the_model_behind_it(self, tmp_path):
        model = [ARMA(ar=[0.5], innovations=IID(stats.beta(2, 4))), IID()]
        wrapped = functools.wraps(tsbss.amuse)(lambda x: tsbss.amuse(x, lag=2))
        study = tsbss.monte_carlo(model, {"a": tsbss.amuse, "b": wrapped}, 50, 2, rng=1)
        again = reloaded(study, tmp_path)
        assert np.isfinite(again.means["limit"].iloc[0])
        assert_identical(again.means, study.means)
        assert again._design.methods["a"].function is tsbss.amuse
        for call in (lambda: again.draw("model", 50, 0), again._design.methods["b"].function):
            with pytest.raises(ValueError, match="could not be saved"):
                call()

    def test_pickle_keeps_lambdas(self):
        study, fit = EXAMPLES["study"](), EXAMPLES["own_contrast"]()
        twin = pickle.loads(pickle.dumps(study))
        assert_identical(twin.refit("own", "own", 50, 1), study.refit("own", "own", 50, 1))
        assert_identical(pickle.loads(pickle.dumps(fit)).ascov(), fit.ascov())

    def test_pickle_drops_only_a_function_that_cannot_travel(self):
        lock = threading.Lock()
        methods = {"locked": lambda x: lock and tsbss.amuse(x), "free": lambda x: tsbss.amuse(x)}
        study = tsbss.monte_carlo(saved.PROCESSES, methods, 50, 2, rng=1)
        twin = pickle.loads(pickle.dumps(study))
        assert_identical(twin.means, study.means)
        assert twin.refit("model", "free", 50, 0).converged
        assert copy.deepcopy(study).refit("model", "locked", 50, 0).converged
        with pytest.raises(ValueError, match="your own function"):
            twin.refit("model", "locked", 50, 0)


class TestBadFiles:
    def test_cut_anywhere(self, path):
        whole = path.read_bytes()
        for length in [0, 2, 39, 40, *range(100, len(whole), 331), len(whole) - 1]:
            path.write_bytes(whole[:length])
            with pytest.raises(ValueError, match="fit.tsbss: it is damaged or incomplete"):
                tsbss.load(path)

    def test_a_changed_byte_is_noticed_or_harmless(self, path):
        whole, refused = path.read_bytes(), []
        for place in range(0, len(whole), 101):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
            again = answer(tsbss.load, path)
            refused.append(isinstance(again, str))
            if not refused[-1]:
                assert_identical(again, fitted("sobi"))
        assert np.mean(refused) > 0.8

    def test_foreign(self, path):
        np.savez(stream := io.BytesIO(), x=np.eye(2))
        for content in [b"a,b\n1,2\n", pickle.dumps(fitted("sobi")), stream.getvalue()]:
            path.write_bytes(content)
            with pytest.raises(ValueError, match="not a result that tsbss saved"):
                tsbss.load(path)

    def test_newer(self, path):
        edited(path, lambda manifest, _: manifest.update(version=table.VERSION + 1, tsbss="99.0"))
        with pytest.raises(
            ValueError, match=f"saved by tsbss 99.0.*not {table.VERSION + 1}. Upgrade"
        ):
            tsbss.load(path)

    @pytest.mark.parametrize(
        "node",
        [
            {"$": "fractions.Fraction"},
            {"$": "function", "name": "math.sqrt"},
            {"$": "method", "name": "read_series"},
            {"$": "method's function", "name": "load"},
        ],
    )
    def test_only_names_in_the_table_are_built(self, path, node):
        edited(path, lambda manifest, _: manifest["result"].update(tie_test=node))
        with pytest.raises(ValueError, match="knows no"):
            tsbss.load(path)

    def test_a_missing_field_is_not_given_its_default(self, path):
        edited(path, lambda manifest, _: manifest["result"].pop("ordering"))
        with pytest.raises(ValueError, match="damaged.*its fit has the fields"):
            tsbss.load(path)

    @pytest.mark.parametrize("header", [{"descr": "|O", "shape": (1,)}, {"shape": (10**12,)}])
    def test_an_array_is_neither_unpickled_nor_trusted_for_its_size(self, path, header):
        stream = io.BytesIO()
        header = {"descr": "<f8", "fortran_order": False} | header
        np.lib.format.write_array_header_1_0(stream, header)
        edited(path, lambda _, members: members.update({"0.npy": stream.getvalue() + bytes(8)}))
        with pytest.raises(ValueError, match="damaged.*(allow_pickle|size that it states)"):
            tsbss.load(path)

    def test_bad_paths(self, tmp_path):
        for call in (tsbss.load, fitted("sobi").save):
            with pytest.raises(FileNotFoundError):
                call(tmp_path / "nowhere" / "fit.tsbss")
            with pytest.raises(OSError, match=re.escape(tmp_path.name)):
                call(tmp_path)
            with pytest.raises(TypeError, match="path must be"):
                call(io.BytesIO())

    def test_a_failed_save_leaves_the_old_file(self, path, monkeypatch):
        before, labels = path.read_bytes(), list(enum.Enum("Side", "left right middle"))
        with pytest.raises(TypeError, match="Cannot save this Fit.*Side.left"):
            tsbss.amuse(saved.frame().set_axis(labels, axis=1)).save(path)

        def full_disk(*_):
            raise OSError("No space left on device")

        monkeypatch.setattr(archive, "_write_array", full_disk)
        with pytest.raises(OSError, match="No space"):
            fitted("amuse").save(path)
        assert path.read_bytes() == before
        assert list(path.parent.iterdir()) == [path]


class TestEveryRelease:
    @pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
    def test_a_fixture_opens_and_gives_its_recorded_numbers(self, file):
        result = tsbss.load(file)
        found = saved.recorded_numbers(result, result)
        for name, expected in saved.record(file.parent.name[1:])["numbers"][file.stem].items():
            assert found[name] == pytest.approx(expected, rel=1e-7, abs=1e-10), name
        assert repr(result)
        if file.stem == "values":
            now = saved.values()
            for name, value in result.details.items():
                assert_identical(value, now[name])

    def test_no_version_has_lost_its_fixtures_or_its_migration(self):
        assert set(table.MIGRATIONS) == set(range(1, table.VERSION))
        for version in range(1, table.VERSION + 1):
            names = {file.stem for file in FILES if file.parent.name == f"v{version}"}
            assert names, f"There are no fixtures of version {version}: {REGENERATE}."
            assert names == saved.record(version)["numbers"].keys()

    def test_what_is_saved_changes_only_with_the_version(self):
        then, now = saved.record(table.VERSION)["schema"], saved.schema()
        changes = [
            f"{name}: {then.get(name, 'absent')} became {now.get(name, 'absent')}"
            for name in sorted(then.keys() | now.keys())
            if then.get(name) != now.get(name)
        ]
        remedy = f"Version {table.VERSION} of the format is not released, so just {REGENERATE}."
        if saved.is_released(table.VERSION):
            remedy = (
                f"Users have files of version {table.VERSION}. In tsbss/_saving/table.py raise "
                f"VERSION and add MIGRATIONS[{table.VERSION}], then {REGENERATE}."
            )
        assert not changes, "\n".join(["What is saved has changed.", *changes, remedy])

    def test_the_fixtures_use_every_name(self):
        files = [file for file in FILES if file.parent.name == f"v{table.VERSION}"]
        used = set().union(*map(saved.names_in, files))
        unused = {*coding.BUILDERS, *table.FUNCTIONS} - used - {"function"}
        assert not unused, f"Add an example to OTHERS in tests/saved_results.py, and {REGENERATE}."

    def test_every_public_class_is_covered(self):
        """Those that are exported, and those that a public function or method says it returns."""
        modules = [
            importlib.import_module(module.name)
            for module in pkgutil.walk_packages(tsbss.__path__, "tsbss.")
            if module.name.count(".") > 1
        ]
        ours = {
            kind
            for module in modules
            for kind in vars(module).values()
            if inspect.isclass(kind) and kind.__module__ == module.__name__
        }
        public = [getattr(tsbss, name) for name in tsbss.__all__ if name not in ("mne", "sklearn")]
        public += [thing for name, thing in vars(tsbss.simulate).items() if name[0] != "_"]
        results = {kind for kind in ours if issubclass(kind, Saveable)}
        public += [
            member for kind in results for name, member in vars(kind).items() if name[0] != "_"
        ]
        returned = " ".join(
            str(inspect.signature(f).return_annotation) for f in public if inspect.isfunction(f)
        )
        named = set(re.findall(r"\w+", returned))
        wanted = {kind for kind in results if not kind.__subclasses__()}
        wanted |= {
            kind for kind in ours if kind.__name__ in named or any(kind is p for p in public)
        }
        inputs = (Warning, tsbss.OnlineSOBI, tsbss.simulate.Process, tsbss.simulate.RandomField)
        missing = {k for k in wanted if not issubclass(k, inputs)} - (
            results & {*table.CLASSES.values()}
        )
        assert not missing, (
            "Derive each from Saveable, name it in tsbss/_saving/table.py, add an example to "
            f"tests/saved_results.py, and {REGENERATE}."
        )

    def test_names_and_fields_are_unambiguous(self):
        assert not table.CLASSES.keys() & {*coding._KINDS, "array", "function"}
        for kind in filter(dataclasses.is_dataclass, table.CLASSES.values()):
            assert len(coding.fields_of(kind)) == len(dataclasses.fields(kind)), kind

    def test_migrations_run_in_order_from_the_files_version(self, path, monkeypatch):
        def as_it_once_was(manifest, _):
            fit = manifest["result"]
            fit |= {"$": "separation", "steps": fit.pop("n_iter") + 1}

        def renamed(name, fields):
            return "fit" if name == "separation" else name, fields

        def recounted(name, fields):
            if name == "fit":
                fields["n_iter"] = fields.pop("steps") - 1
            return name, fields

        edited(path, as_it_once_was)
        monkeypatch.setattr(
            table, "MIGRATIONS", dict(enumerate([renamed, recounted], table.VERSION))
        )
        monkeypatch.setattr(table, "VERSION", table.VERSION + 2)
        assert_identical(again := tsbss.load(path), fitted("sobi"))
        assert_identical(reloaded(again, path.parent), again)

    def test_released_fixtures_are_not_rewritten(self, monkeypatch):
        monkeypatch.setattr(table, "RELEASED", table.VERSION)
        with pytest.raises(SystemExit, match="released"):
            saved.write_fixtures()
