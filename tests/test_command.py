import base64
import csv
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from r_reference import FOLDER, r_input
from scipy.io import wavfile

import tsbss
from tsbss._results.registry import REGISTRY
from tsbss.cli import main

NAMES = ["<b>", "a_1&%", "$x$", "温度"]
DAYS = pd.date_range("2020-01-01", periods=300, name="=1+1")
SERIES = pd.DataFrame(r_input("arma")[:300], DAYS, NAMES)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SERIES.to_csv("x.csv")


def analyze(line):
    try:
        return main(["analyze", *line.split()])
    except SystemExit as stop:
        return stop.code


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


def test_without_a_file_it_analyses_the_macro_data(capsys):
    assert analyze("") == 0
    assert str(tsbss.sobi(tsbss.datasets.us_macro()).summary()) in capsys.readouterr().out


def test_with_a_file(capsys):
    assert main(["analyze", str(FOLDER / "noisy.csv")]) == 0
    assert "q = 3 of 6" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "fit"),
    [
        ("--lags 3", lambda x: tsbss.sobi(x, lags=3)),
        ("--lags 1-3,7", lambda x: tsbss.sobi(x, lags=[1, 2, 3, 7])),
        ("--method AMUSE --lags 2", lambda x: tsbss.amuse(x, lag=2)),
        ("--method gfobi --columns $x$,<b>", lambda x: tsbss.gfobi(x[["$x$", "<b>"]])),
        ("--option n_components=2", lambda x: tsbss.sobi(x, n_components=2)),
        ("--option whitening=lagged", lambda x: tsbss.sobi(x, whitening="lagged")),
    ],
)
def test_it_gives_what_the_library_gives(options, fit, capsys):
    assert analyze(f"x.csv {options} --sources s.csv") == 0
    expected = fit(SERIES)
    assert str(expected.summary()) in capsys.readouterr().out
    sources = tsbss.read_series("s.csv")
    assert_allclose(sources, expected.sources, atol=1e-8)
    assert sources.index.equals(DAYS)


def test_a_method_is_offered_once_it_is_registered(monkeypatch, capsys):
    monkeypatch.setitem(REGISTRY, "novel", replace(tsbss.amuse.estimator, name="novel"))
    assert main(["methods"]) == 0
    listed = capsys.readouterr().out
    assert "novel: AMUSE" in listed
    assert "tssdr" not in listed
    assert analyze("x.csv --method novel") == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("x.csv --method sob", "amuse, asobi"),
        ("x.csv --lags 3-1", "1-4,12"),
        ("x.csv --lags 500", "Use lags below 300"),
        ("x.csv --method fastica --lags 2", "fastica has no lags"),
        ("x.csv --option tol=small", "tol must be a number"),
        ("x.csv --columns <b>,z", "--columns takes names"),
        ("x.csv --columns <b>", "The series has one column"),
        ("x.csv --encoding ascii", "with --encoding"),
        ("x.csv --encoding klingon", "encoding must be"),
        ("x.csv --colour", "unrecognized"),
        ("gap.csv", "Pass --missing skip"),
    ],
)
def test_a_mistake_is_one_line(line, cause, capsys):
    SERIES.replace(SERIES.iloc[5, 1], np.nan).to_csv("gap.csv")
    assert analyze(line) in (1, 2)
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("--sources x.csv", "overwrite the input"),
        ("--sources soft.csv", "overwrite the input"),
        ("--sources here/x.csv", "overwrite the input"),
        ("--report hard.html", "overwrite the input"),
        ("--sources s.csv --report twin.html", "links to one file"),
        ("--sources s.csv --report absent/r.html", "no folder"),
        ("--sources s.xlsx", "must end in .csv"),
        ("--sources s.wav", "needs a WAV file"),
    ],
)
def test_a_bad_output_is_found_before_the_fit(output, cause, tmp_path, capsys):
    os.symlink("x.csv", "soft.csv")
    os.symlink(".", "here")
    os.symlink("s.csv", "twin.html")
    os.link("x.csv", "hard.html")
    before = sorted(os.listdir()), (tmp_path / "x.csv").read_bytes()
    assert analyze(f"x.csv --lags 500 {output}") == 1  # the fit would refuse these lags
    assert cause in capsys.readouterr().err
    assert (sorted(os.listdir()), (tmp_path / "x.csv").read_bytes()) == before


def test_a_failure_while_writing_changes_no_file(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("The disk is full.")

    monkeypatch.setattr("tsbss.cli._analyze.page", fail)
    (tmp_path / "s.csv").write_text("old")
    assert analyze("x.csv --sources s.csv --report r.html") == 1
    assert (tmp_path / "s.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["s.csv", "x.csv"]


def test_the_report_is_one_page_with_names_as_text(tmp_path):
    SERIES.assign(flat=1).to_csv("x.csv")
    assert analyze("x.csv --report r.html") == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<b>" not in page
    assert set(NAMES) <= set(map(unescape, re.findall("<th>(.*?)</th>", page)))
    assert "<h2>Signal dimension</h2>" in page
    assert "'flat' is constant" in unescape(page)
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert [link.split(",")[0] for link in links] == ["data:image/svg+xml;base64"] * 5
    plots = [ElementTree.fromstring(base64.b64decode(link.split(",")[1])) for link in links]
    assert set(NAMES) <= {text for plot in plots for text in plot.itertext()}


def test_other_methods_report_no_dimension(tmp_path):
    assert analyze("x.csv --method gfobi --report r.html") == 0
    assert "dimension" not in (tmp_path / "r.html").read_text("utf-8")


def test_a_spreadsheet_finds_no_formula_in_the_sources():
    labels = pd.Index([f"@row{n}" for n in range(300)], name="=ä")
    SERIES.set_axis(labels).to_csv("x.csv")
    assert analyze("x.csv --sources s.csv") == 0
    with open("s.csv", encoding="utf-8-sig") as file:
        assert [row[0] for row in csv.reader(file)][:2] == ["'=ä", "'@row0"]


def test_sound_in_gives_sounds_out():
    seconds = np.arange(4000) / 8000
    tones = np.column_stack([np.sin(2 * np.pi * 220 * seconds), np.sin(2 * np.pi * 1500 * seconds)])
    wavfile.write("mix_S2.wav", 8000, (tones @ [[9000, 7000], [-6000, 8000]]).astype("i2"))
    assert analyze("mix_S2.wav --sources out.wav") == 0
    rates, sounds = zip(*(wavfile.read(f"out_S{j}.wav") for j in (1, 2)), strict=True)
    assert rates == (8000, 8000)
    assert np.abs(np.corrcoef(tones.T, sounds)[:2, 2:]).max(axis=1).min() > 0.9999
    assert analyze("mix_S2.wav --sources mix.wav") == 1  # its second sound would be the input


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_summary_compiles_in_latex(tmp_path):
    x = SERIES.set_axis(["<b>", "a_1&%", r"[\end{x}]--`", 'Δλ−"ä"'], axis=1)
    body = tsbss.sobi(x).summary().as_latex()
    page = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "s.tex").write_text(page, "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "s.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-500:]


def test_help_needs_no_numerical_library():
    code = "import sys, tsbss.cli; tsbss.cli.parser(); print('numpy' in sys.modules)"
    assert python(code, PYTHONPATH=os.pathsep.join(sys.path)) == "False"


def test_a_fit_imports_none_of_the_slow_libraries():
    code = "import sys, numpy, tsbss; tsbss.sobi(numpy.random.default_rng(1).random((99, 3)))\n"
    slow = {"arch", "statsmodels", "sklearn", "matplotlib", "scipy.stats", "scipy.signal"}
    assert python(code + f"print(sorted({slow} & set(sys.modules)))") == "[]"


def test_kernels_work_where_nothing_can_be_cached():
    code = """
import numba.core.caching, numpy
numba.core.caching.CacheImpl._locator_classes = []  # as if no folder were writable
from tsbss._numerics.loading import _centre as centre
print(centre(numpy.array([[1.0, 3.0]])), centre.stats.cache_path)
"""
    assert python(code) == "[2.] None"
