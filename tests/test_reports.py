import dataclasses
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from r_reference import r_input

import tsbss
from tsbss.simulate import ARMA, IID, mixture

HOSTILE = ["<b>", "a_1&%", r"$\frac$", "#{~^}"]


@pytest.fixture(scope="module")
def fit():
    days = pd.date_range("2000", periods=2400, tz="Europe/Helsinki")
    return tsbss.sobi(pd.DataFrame(r_input("arma"), days, HOSTILE))


def notes(sources, seed=1, **options):
    return " ".join(tsbss.sobi(mixture(sources, 4000, rng=seed).x, **options).summary().notes)


def test_summary_has_estimates_errors_and_dimension(fit):
    text = str(fit.summary())
    assert f"{fit.unmixing[0, 0]:.3f}" in text
    assert f"({fit.ascov().se_unmixing[0, 0]:.3f}" in text
    assert "q = 4 of 4" in text
    assert "Every component is distinct" in text
    assert len(repr(fit).splitlines()) < 16


def test_summary_names_the_components_that_cannot_be_told_apart():
    twins = [ARMA(ar=[0.9]), ARMA(ar=[0.5]), ARMA(ar=[0.5]), IID(), IID(), IID()]
    assert "* S2 and S3 cannot be told apart" in notes(twins)
    assert "* S4, S5 and S6 cannot be told apart" in notes(twins)
    assert "* S4 and 2 not kept cannot" in notes(twins, n_components=4)
    assert "(15 in all) cannot be told apart" in notes([IID()] * 15)


def test_equal_strengths_are_not_a_tie():
    assert "Every component is distinct" in notes([ARMA(ar=[0.6]), ARMA(ar=[-0.6])])


def test_the_pairwise_test_holds_its_level():
    verdicts = ["distinct" in notes([ARMA(ar=[0.6])] * 2, seed) for seed in range(300)]
    assert 0.02 < np.mean(verdicts) < 0.09


def test_a_method_without_theory_leaves_errors_and_dimension_out(fit):
    bare = dataclasses.replace(fit, _theory=None, _tie_test=None)
    assert "standard errors" not in str(bare.summary()).lower()
    assert "dimension" not in str(bare.summary())
    with pytest.raises(ValueError, match="Fit sobi"):
        bare.ladle()


def test_names_stay_text(fit):
    page = ElementTree.fromstring(fit.summary().as_html())
    assert set(HOSTILE) <= {cell.text for cell in page.iter("th")}
    latex = fit.summary().as_latex()
    assert r"\textless{}b\textgreater{} & a\_1\&\% & \$\textbackslash{}frac\$" in latex


def test_wide_tables_are_cut_into_panels():
    x = mixture([ARMA(ar=[phi]) for phi in np.linspace(-0.9, 0.9, 30)], 3000, rng=1).x
    text = str(tsbss.sobi(x).summary())
    assert max(map(len, text.splitlines())) <= 88
    assert "X30" in text
    assert "first 12 of 30 rows" in text


def test_explained_variance_sums_to_one(fit):
    assert fit.explained_variance.sum() == pytest.approx(1)
    assert fit.explained_variance[1] == pytest.approx(
        fit.reconstruct(keep=1).var().sum() / fit.reconstruct().var().sum()
    )


def test_plots_show_the_fit(fit):
    kinds = ["sources", "autocorrelations", "loadings", "strengths"]
    figures = {kind: fit.plot(kind) for kind in kinds} | {"ladle": fit.ladle(20, rng=1).plot()}
    for figure in figures.values():
        figure.canvas.draw()
    assert_allclose(figures["sources"].axes[2].lines[0].get_ydata(), fit.sources["S3"])
    assert_allclose(
        [bar.get_height() for bar in figures["strengths"].axes[0].patches], fit.strengths
    )
    first_stem = figures["autocorrelations"].axes[0].collections[1].get_segments()[0]
    assert first_stem[1, 1] == pytest.approx(fit.sources["S1"].autocorr(), abs=1e-3)
    assert len(fit.plot(components=["S2", 0]).axes) == 2
    with pytest.raises(ValueError, match="kind must be one of"):
        fit.plot("pie")


def test_sources_are_plotted_with_their_gaps():
    x = r_input("arma")
    x[5] = np.nan
    line = tsbss.sobi([x[:900], x[900:]], missing="skip").plot().axes[0].lines[0]
    assert np.isnan(line.get_ydata()[:-1]).nonzero()[0].tolist() == [5, 900]


def test_a_row_that_decides_the_fit_is_reported():
    x = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.5]), IID("t5")], 2000, rng=1).x
    assert "One row" not in str(tsbss.sobi(x).summary())
    assert "One row" not in str(tsbss.sobi(x[:20], lags=2).summary())
    x[700] += 100 * x.std(axis=0)
    centred = x - x.mean(axis=0)
    leverage = (centred @ np.linalg.pinv(centred))[700, 700]
    assert f"One row holds {leverage:.0%}" in " ".join(tsbss.sobi(x).summary().notes)
    assert "One row" not in str(tsbss.esam_sobi(x).summary())


def test_ssa_claims_only_a_subspace():
    assert "Only the span" in tsbss.ssa(r_input("arma")).summary().notes[0]
