"""How precisely each of FastICA's contrasts finds a source of a known law."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from tsbss._core.layout import component_labels
from tsbss._methods.contrast_option import Contrast, read_contrasts
from tsbss._numerics.functions import Function
from tsbss._numerics.quadrature import Rule
from tsbss._theory.independent import NEGLIGIBLE, degree_of, one_unit_limits
from tsbss.simulate import IID


def fastica_alphas(
    sources: Sequence[IID], *, contrast: Contrast | Literal["auto"] | list[Contrast] = "auto"
) -> pd.DataFrame:
    """The limiting variance α of deflation FastICA, for each source and contrast.

    If the source z is found first, with the contrast G and g = G', the weight of each other source
    in its estimate has the variance α / T, where

        α = (var g(z) - (E z g(z))²) / (E z g(z) - E g'(z))².

    So deflation does best with each source's least α, and with the sources in increasing order of
    it. α is infinite for a source that the contrast cannot tell from a Gaussian one, and where
    g(z) has no variance. From data, `fastica` estimates the same table.

    Parameters
    ----------
    sources : sequence of IID
        From `tsbss.simulate`. They are the rows S1, S2, ... of the table.
    contrast : "auto", a contrast, or a list of contrasts
        The columns: names or functions as for `fastica`, and by default all three names.

    References
    ----------
    Agrees with `alphas` in R's BSSasymp, whose table is the transpose.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID
    >>> tsbss.fastica_alphas([IID("uniform"), IID("exponential")]).round(2)
        logcosh   exp  cube
    S1     0.69  0.71  0.43
    S2     3.14  3.94  5.00
    """
    if not (isinstance(sources, Sequence) and all(isinstance(s, IID) for s in sources)):
        raise TypeError(f'sources must be a list of IID, such as [IID("t5")]; got {sources!r}.')
    names, functions = read_contrasts(contrast)
    table = np.array([_alphas(source, functions) for source in sources])
    return pd.DataFrame(table.reshape(-1, len(names)), component_labels(len(sources)), names)


def _alphas(source: IID, functions: list[Function]) -> list[float]:
    if source._is_normal:
        return [np.inf] * len(functions)
    law, rule = source._law, None
    if hasattr(law, "pdf"):
        low, high = ((end - source._mean) / source._sd for end in law.support())
        rule = Rule.for_density(source._density, low, high)
    limits = [(rule and _by_rule(rule, g)) or _adaptively(source, g) for g in functions]
    return [noise / signal**2 if abs(signal) > NEGLIGIBLE else np.inf for noise, signal in limits]


def _by_rule(rule: Rule, function: Function) -> tuple[float, float] | None:
    """α's numerator and the root of its denominator, if the fixed rule can be trusted with them."""
    z = rule.nodes
    with np.errstate(all="ignore"):
        slope = function.slope(z)
        means = rule.means(np.vstack([slope, z * slope, slope**2, function.bend(z)]))
    if means is None:
        return None
    mean, own, energy, bend = means
    return energy - mean**2 - own**2, own - bend


def _adaptively(source: IID, function: Function) -> tuple[float, float]:
    order = 2 * degree_of(function)
    if order > 2 and not source._has_moment(order):
        return np.inf, 1.0
    return one_unit_limits(source, function)
