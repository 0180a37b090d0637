"""The descriptions of the usual parameters, which a method's docstring names in braces."""

import inspect
from collections.abc import Mapping

USUAL = {
    "{x}": """x : array, DataFrame, or a list of them
    Time in the rows and channels in the columns. A list holds segments, such as epochs or
    runs; no lagged pair crosses from one to the next.""",
    "{lags}": """lags : int or sequence of int
    All lags from 1 to this, or exactly these.""",
    "{iteration}": """init : array, optional
    An unmixing matrix to start from. The default start does not depend on the mixing.
{stopping}""",
    "{stopping}": """tol : float
    Iteration stops when no direction turns by more than this many radians.
{max_iter}""",
    "{max_iter}": """max_iter : int
    After this many iterations the fit is returned with `converged=False` and a warning.""",
    "{shared}": """n_components : int, optional
    Fit at full rank, and keep this many of the strongest components.
pca_components : int, optional
    First reduce the data to this many principal components, which depend on the units.
{missing}""",
    "{missing}": """missing : {"raise", "skip"}
    Whether a row with a missing or infinite value is an error, or a gap that no lagged pair
    spans and where the sources are NaN.""",
}
"""A text may name those that follow it."""


def filled(docstring: str | None, own: Mapping[str, str] = {}) -> str:
    """With each name replaced by its text, from `own` if it is there."""
    # Python 3.13 removes a docstring's indentation, and earlier versions keep it.
    text = inspect.cleandoc(docstring or "")
    for placeholder, description in {**USUAL, **own}.items():
        text = text.replace(placeholder, description)
    return text
