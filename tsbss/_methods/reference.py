"""ICA with references: only the components that resemble given signals."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import MAX_ITER, TOL, Missing, check_choice, check_stopping
from tsbss._core.response import read_references
from tsbss._methods.steps import white_rows
from tsbss._numerics.arrays import Array
from tsbss._numerics.functions import ABSOLUTE, CONTRASTS
from tsbss._numerics.nearest_components import nearest_components
from tsbss._numerics.threads import threads_for
from tsbss._results.assembly import assemble
from tsbss._results.reference import ReferenceFit
from tsbss._results.registry import REGISTRY, register
from tsbss._results.solution import Solution
from tsbss._theory.independent import FastICATheory


@register(
    "ICA-R",
    uses=("non-Gaussianity", "a response"),
    answer="supervised",
    assumes="as FastICA, with a rough reference for each wanted source",
    inference=("sandwich", "iid"),
)
def reference_ica(
    x: Data,
    references: Any,
    /,
    *,
    contrast: Literal["logcosh", "exp", "cube"] = "logcosh",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> ReferenceFit:
    """Extract the independent component that is nearest to each reference signal.

    The model is that of `fastica`. Components are found one at a time, each by climbing in
    non-Gaussianity from a reference's regression on what is left of the data. They are paired with
    the references so that the absolute correlations have the largest sum, and the search stops once
    nothing left could raise it. A reference only starts the search and chooses among its results,
    so a rough one, such as a train of pulses, does not bias the component. If a climb ends near a
    Gaussian direction, the rest are found strongest first, as by `fastica(method="deflation")`.

    The components come in the references' order, each positively correlated with its own. Those
    correlations are the strengths, and `correlations` has them all.

    Parameters
    ----------
    {x}
    references : array, Series or DataFrame, or a list of them
        A column of numbers or booleans for each reference, at the same times as x and in the same
        segments. If both have an index they are matched by it.
    contrast : {"logcosh", "exp", "cube"}
        As for `fastica`.
    tol : float
        Iteration stops when no direction turns by more than this many radians.
    max_iter : int
        After this many iterations for one component, the fit has `converged=False` and warns.
    pca_components : int, optional
        First reduce the data to this many principal components, which depend on the units.
    missing : {"raise", "skip"}
        Whether a missing or infinite value is an error. If not, one in x is a gap, and a reference
        is compared with the components where it is known.

    References
    ----------
    The aim is that of ICA-R in section III-A1 of Silva et al. (2016), Blind source separation
    for unimodal and multimodal brain networks; what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("laplace"), IID("exponential")], n=5000, rng=1)
    >>> fit = tsbss.reference_ica(sample.x, sample.sources[:, 1] > 0)
    >>> tsbss.sir(fit.sources, sample.sources[:, [1]]) > 20
    True
    """
    function = CONTRASTS[check_choice("contrast", contrast, CONTRASTS)]
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing)
    sample = sample.reduced_to(pca_components)
    table = read_references(references, layout, missing)

    with threads_for(sample.values.size):
        whitening = sample.whiten().whitening
        white = white_rows(sample, whitening)
        if table.shape[1] > len(white):
            raise ValueError(
                f"references has {table.shape[1]} columns, but x holds only {len(white)} "
                "components. Pass x first, and no more references than that."
            )
        standard = _standardised(table)
        targets = _correlations(standard, white)
        found, rows = nearest_components(white, targets, function, tol=tol, max_iter=max_iter)
        # `assemble` sorts by strength, and the theory needs the order of finding kept.
        in_order = found._replace(strengths=-np.arange(len(white)))
        theory = FastICATheory((function,) * len(white), ABSOLUTE, np.arange(len(white)))
        options = {"contrast": contrast, "tol": tol, "max_iter": max_iter}
        solution = Solution(whitening, in_order, theory, {"contrast": contrast})
        fit = assemble(REGISTRY["reference_ica"], options, sample, layout, solution, missing)

    full = fit._components
    correlations = _correlations(standard, full.sources.values.T)
    own, strengths = correlations[np.arange(len(rows)), rows], np.zeros(len(white))
    strengths[rows] = np.abs(own)
    for row in rows[own < 0]:
        for columns in (full.unmixing.T, full.mixing, full.sources.values, correlations):
            columns[:, row] *= -1
    parts: dict[str, Any] = vars(fit) | {
        "_shown": rows,
        "_components": full._replace(strengths=strengths),
    }
    return ReferenceFit(**parts, _references=table.columns, _correlations=correlations)


def _standardised(references: pd.DataFrame) -> Array:
    """k x T, each row of mean 0 and length 1 where it is known, and NaN elsewhere."""
    rows = references.to_numpy().T.copy()
    for name, row in zip(references.columns, rows, strict=True):
        known = row[~np.isnan(row)]
        if len(known) < 3 or not (extent := known.max() - known.min()):
            raise ValueError(
                f"references must vary, but {name!r} is constant or almost all missing. Drop it."
            )
        mean = known.mean()
        deviations = (known - mean) / extent  # so that any unit can be squared
        row[:] = (row - mean) / (extent * np.sqrt(deviations @ deviations))
    return rows


def _correlations(references: Array, series: Array) -> Array:
    """Of `_standardised` references with the rows of a standardised series, where known."""
    correlations = references @ series.T / (series.shape[1] - 1) ** 0.5
    for i in np.flatnonzero(np.isnan(correlations[:, 0])):
        known = ~np.isnan(references[i])
        part = series[:, known]
        correlations[i] = part @ references[i, known] / (part.std(axis=1) * known.sum() ** 0.5)
    return correlations
