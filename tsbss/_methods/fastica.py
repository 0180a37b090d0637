"""Separation by non-Gaussianity on the orthogonal maximiser: FastICA and EFICA."""

from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.options import MAX_ITER, TOL, SharedOptions, check_choice
from tsbss._core.sample import Sample
from tsbss._methods.contrast_option import Contrast, offers_choice, read_contrasts
from tsbss._methods.steps import white_rows
from tsbss._numerics.arrays import Array
from tsbss._numerics.functions import ABSOLUTE, LOG_COSH, SQUARE, Function
from tsbss._numerics.non_gaussianity import (
    NonGaussianity,
    least_gaussian,
    one_by_one,
    one_unit_terms,
    refined_by_pairs,
)
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.independent import FastICATheory, gaussian_tie_pvalues

_PILOT_TOL = 1e-3


@estimator(
    "FastICA",
    uses=("non-Gaussianity",),
    assumes="independent sources, at most one Gaussian",
    inference=("sandwich", "iid"),
)
def fastica(
    x: Sample,
    /,
    *,
    contrast: Contrast | Literal["auto"] | list[Contrast] = "logcosh",
    method: Literal["symmetric", "deflation", "squared"] = "symmetric",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate independent sources by making each as far from Gaussian as possible.

    At most one source may be Gaussian; the order of time plays no part. A component's strength is
    |mean G(z) - E G(normal)|, where the normal law has the mean square of z. It is maximised by
    steps that never lower it, rather than by the fixed-point iteration, which can cycle or stall.

    Parameters
    ----------
    {x}
    contrast : {"logcosh", "exp", "cube"}, or the functions (G, G', G'')
        G is log cosh z, -exp(-z² / 2) or z⁴ / 4. For deflation it may be a list of these, or
        "auto" for all three. Each component then gets the contrast with the least estimated
        limiting variance α, and they are found in increasing order of α. The strengths are 1 / α,
        and the table of α is `details["alphas"]`. A list of one contrast chooses only the order.
    method : {"symmetric", "deflation", "squared"}
        Maximise the sum of the strengths, each in turn from the strongest, or the sum of their
        squares, which gives the clearly non-Gaussian sources more say.
    {iteration}
    {shared}

    References
    ----------
    After Hyvärinen and Oja (2000); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("laplace"), IID("normal")], n=5000, rng=1)
    >>> tsbss.fastica(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    check_choice("method", method, ("symmetric", "deflation", "squared"))
    adaptive = offers_choice(contrast)
    if adaptive and method != "deflation":
        raise ValueError(
            f'contrast may be a list or "auto" only with method="deflation"; got {method=}. Give '
            "one name, or your own G, G' and G'' as a tuple."
        )
    names, functions = read_contrasts(contrast)
    white = x.whiten()
    y, start = white_rows(x, white.whitening), white.start_from(init)
    outer = SQUARE if method == "squared" else ABSOLUTE
    details: dict[str, Any] = {"method": method, "contrast": "chosen" if adaptive else names[0]}
    first_tol = max(tol, _PILOT_TOL) if method == "deflation" else tol
    objective = NonGaussianity(y, functions[0], outer)
    rotation = least_gaussian(objective, start, tol=first_tol, max_iter=max_iter)
    theory = FastICATheory((functions[0],) * len(y), outer)
    if method == "deflation":
        merits = (
            _precisions(rotation.filters @ y, functions)
            if adaptive
            else rotation.strengths[:, None]
        )
        order = np.argsort(-merits.max(axis=1), kind="stable")
        chosen = [functions[best] for best in merits[order].argmax(axis=1)]
        rotation = one_by_one(y, rotation.filters[order], chosen, tol=tol, max_iter=max_iter)
        if adaptive:
            rotation = rotation._replace(strengths=merits[order].max(axis=1))
            ranks = pd.RangeIndex(1, len(y) + 1, name="found")
            details["alphas"] = 1 / pd.DataFrame(merits[order], ranks, names)
        found = np.argsort(-rotation.strengths, kind="stable")
        theory = FastICATheory(tuple(chosen[row] for row in found), outer, found)
    return Solution(white.whitening, rotation, theory, details)


def _precisions(z: Array, functions: list[Function]) -> Array:
    """1 / α, with a row for each component and a column for each contrast."""
    return np.column_stack([one_unit_terms(z, function).precision for function in functions])


@estimator(
    "EFICA",
    uses=("non-Gaussianity",),
    assumes="as FastICA; best for generalised Gaussian sources",
)
def efica(
    x: Sample,
    /,
    *,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """FastICA, refined so as to be nearly efficient for generalised Gaussian sources.

    At most one source may be Gaussian. After symmetric FastICA each component gets the score of the
    density exp(-|z|^β) that suits it, or keeps tanh if that is more precise, as it can be for
    skewed sources. Either of a pair can then estimate their leakage alone. One final step combines
    the two estimates with the weights that have the least variance, so the sources are no longer
    exactly uncorrelated. A component's strength is 1 / α, the precision of its own estimates.

    Parameters
    ----------
    {x}
    {iteration}
    {shared}

    References
    ----------
    After Koldovský, Tichavský and Oja (2006); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("laplace"), IID("normal")], n=5000, rng=1)
    >>> tsbss.efica(sample.x).md_index(sample.mixing) < 0.05
    True
    """
    return solve_efica(x, init, tol=tol, max_iter=max_iter)


def solve_efica(x: Sample, init: ArrayLike | None, *, tol: float, max_iter: int) -> Solution:
    """The body of `efica`, which is also a step of `combi` and `efws`."""
    white = x.whiten()
    y = white_rows(x, white.whitening)
    objective = NonGaussianity(y, LOG_COSH)
    pilot = least_gaussian(objective, white.start_from(init), tol=tol, max_iter=max_iter)
    filters, precisions = refined_by_pairs(y, pilot.filters)
    rotation = pilot._replace(filters=filters, strengths=precisions)
    return Solution(white.whitening, rotation, tie_test=gaussian_tie_pvalues)
