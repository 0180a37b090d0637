"""Which of a fit's numbers go into each kind of plot."""

from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from tsbss._core.options import Selection, check_choice
from tsbss._core.sample import Sample
from tsbss._results.arguments import panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tsbss._results.fit import Fit

Kind = Literal["sources", "autocorrelations", "loadings", "strengths", "volatility", "candidates"]


def draw(fit: "Fit", kind: str, components: Selection | None) -> "Figure":
    from tsbss._plots import components as plots

    check_choice("kind", kind, get_args(Kind))
    if kind == "candidates":
        candidates = _candidates(fit, components)
        title = f"{fit._method.title}: the choice of {candidates.index.name or 'candidate'}"
        return plots.plot_candidates(candidates, title)
    if components is None and kind in ("loadings", "strengths"):  # one panel holds them all
        components = fit.labels
    chosen, part = panels(components, fit.labels)
    title = f"{fit._method.title} {kind}{part}"
    labels, full = [fit.labels[place] for place in chosen], fit._components

    if kind == "strengths":
        return plots.plot_strengths(fit.strengths[chosen], labels, title)
    if kind == "loadings":
        standardised = fit.mixing[:, chosen] / np.where(full.scales > 0, full.scales, 1)[:, None]
        if full.sources.is_complex:
            standardised, title = abs(standardised), f"{title} (moduli)"
        return plots.plot_loadings(standardised, fit.channels, labels, title)
    if kind == "volatility":
        residuals, volatilities = fit._volatilities(chosen)
        line, behind = (fit._layout.restore(v, labels) for v in (volatilities, np.abs(residuals)))
        title += ": conditional standard deviation (grey: absolute residuals)"
        return plots.plot_series(line, labels, title, behind)
    values = fit._sources_at(fit._shown[chosen]).values
    if full.sources.is_complex:
        values = np.ascontiguousarray(values).view(float)
        labels = [f"{part} {label}" for label in labels for part in ("Re", "Im")]
    if kind == "sources":
        return plots.plot_series(fit._layout.restore(values, labels), labels, title)
    if full.sources.is_complex:
        values = values / np.maximum(values.std(axis=0, ddof=1), 1e-100)
    sources = Sample(values, full.sources.edges, np.zeros(len(labels)))
    reach = max(24, 2 * max(fit._details.get("lags", [0])))
    lags = np.arange(1, min(reach, sources.longest - 1) + 1)
    # The band allows for volatility clustering, as the robust dimension test does.
    squares = Sample(values**2, sources.edges, sources.mean).own_autocovariances(lags)
    bands = 1.96 * np.sqrt(squares / sources.count_pairs(lags)[:, None])
    return plots.plot_autocorrelations(
        lags, sources.own_autocovariances(lags), bands, labels, title
    )


def _candidates(fit: "Fit", components: Selection | None) -> pd.DataFrame:
    candidates = fit._details.get("candidates")
    if not isinstance(candidates, pd.DataFrame):
        raise ValueError(
            f'kind="candidates" needs a fit that chose an option from the data, and this '
            f'{fit._method.title} fit did not. Try esobi, or gsobi with weight="auto".'
        )
    if components is not None:
        raise ValueError('components does not apply to kind="candidates"; leave it out.')
    return candidates
