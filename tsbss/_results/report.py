"""What a fit says about itself: the brief printout and the full summary."""

from typing import TYPE_CHECKING

import numpy as np

from tsbss._core.saving import NotSavedError
from tsbss._core.summary import Summary, Table, format_pvalue
from tsbss._core.summed import SourceMoments
from tsbss._inference.block_ties import tie_notes
from tsbss._inference.covariance import MOST_PRINTED, unmixing_table
from tsbss._inference.ties import LEVEL, tied_groups
from tsbss._numerics.arrays import Array, Indices
from tsbss._results.wording import (
    count_components,
    count_observations,
    with_convergence,
    with_settings,
)
from tsbss._theory.second_order import SecondOrder

if TYPE_CHECKING:
    from tsbss._results.fit import Fit

_SUBSPACE_ONLY = (
    "Only the span of the stationary sources is determined, not each component, and its dimension "
    "has not been tested. A source whose memory is long for the blocks looks like one that changes."
)


def brief(fit: "Fit") -> Summary:
    k, shown = len(fit.labels), fit.labels[:MOST_PRINTED]
    strengths = [["", *shown], ["", *(f"{value:.4g}" for value in fit.strengths[:MOST_PRINTED])]]
    tables = [Table("Strengths" + f", first {MOST_PRINTED} of {k}" * (k > MOST_PRINTED), strengths)]
    if len(fit.channels) <= MOST_PRINTED:
        tables.append(unmixing_table(fit._estimate, fit.labels, None))
    return Summary(title_of(fit), facts_of(fit), tables)


def full(fit: "Fit") -> Summary:
    theory, ties = fit._theory, fit._tie_pvalues
    groups = [] if ties is None else tied_groups(ties)
    tied = np.isin(fit._shown, np.concatenate([[], *groups]))
    labels = [label + "*" * bool(mark) for label, mark in zip(fit.labels, tied, strict=True)]
    columns = {
        "strength": [f"{value:#.4g}" for value in fit.strengths],
        "variance": [f"{share:.1%}" for share in fit.explained_variance],
    }
    notes = []
    has_sources = not isinstance(fit._components.sources, SourceMoments)
    if isinstance(theory, SecondOrder):
        dimension = fit.estimate_dimension(method="robust" if has_sources else "classical")
        pvalues = dimension.table["pvalue"].to_numpy()[fit._shown]
        columns["noise p-value"] = [
            format_pvalue(pvalue) if rank <= dimension.q else ""  # the search stops there
            for rank, pvalue in zip(fit._shown, pvalues, strict=True)
        ]
        notes.append(
            f"{dimension.conclusion()} A noise p-value tests that the component and all weaker "
            "ones are white noise."
        )
        if not has_sources:
            notes.append(
                "The classical test finds too many signals if the noise clusters in volatility. "
                "The robust test, which does not, needs the sources in memory."
            )
    if ties is not None:
        notes += _tie_notes(fit, groups)
    elif fit._method.name == "ssa":
        notes.append(_SUBSPACE_ONLY)
    se = None
    if not has_sources:
        notes.append(
            "This fit holds only moments, so it has no standard errors and does not say which "
            "components can be told apart. For those, fit a stretch of the data in memory."
        )
    elif theory is not None:
        se, note = _standard_errors(fit)
        notes.append(note)
    if has_sources and "robust_location" not in fit._details:
        notes += _outlier_notes(fit._components.sources.values)
    rows = [["", *columns], *map(list, zip(labels, *columns.values(), strict=True))]
    tables = [Table("Components", rows), unmixing_table(fit._estimate, labels, se)]
    return Summary(title_of(fit), facts_of(fit), tables, notes)


def _standard_errors(fit: "Fit") -> tuple[Array | None, str]:
    try:
        errors = fit.ascov()
    except NotSavedError:
        return None, "No standard errors: they need your own contrast, which was not saved."
    given = ", taking the principal components as given" if fit._reduced else ""
    note = f"Standard errors: sandwich, with {errors.df:g} degrees of freedom{given}."
    return errors.se_unmixing, note


def _outlier_notes(sources: Array) -> list[str]:
    """One wild row can decide every moment, and the tests of ties do not show it."""
    n, p = sources.shape
    whitened = sources @ np.linalg.pinv(sources.conj().T @ sources, hermitian=True)
    leverage = np.vecdot(sources, whitened).real.max()
    if leverage < max(0.25, (3 * p + 40) / n):  # the second is far beyond Gaussian chance
        return []
    return [
        f"One row holds {leverage:.0%} of the variance of some combination of the channels, and "
        'may decide the fit. If it is an error, make it NaN and pass missing="skip", or see '
        "esam_sobi."
    ]


def title_of(fit: "Fit") -> str:
    return with_settings(fit._method.title, fit._details)


def facts_of(fit: "Fit") -> list[str]:
    sources = fit._components.sources
    channels = f"{len(fit.channels)} {'complex ' * sources.is_complex}channels"
    size = count_observations(sources, fit._layout, channels)
    size += f"; {count_components(len(fit.labels), sources.p)}"
    return with_convergence(size, fit.converged, fit.n_iter)


def _tie_notes(fit: "Fit", groups: list[Indices]) -> list[str]:
    places = np.full(fit._components.sources.p, len(fit.labels))  # past the labels, if not shown
    places[fit._shown] = range(len(fit.labels))
    notes = tie_notes([np.sort(places[group]) for group in groups], fit.labels, "* ")
    test = f"pairwise tests at an overall level of {LEVEL}"
    if notes and fit._method.uses == ("non-Gaussianity",):
        notes.append(
            f"{fit._method.title} cannot separate two or more Gaussian sources, and may miss "
            "those that are only skewed. If they are autocorrelated, try sobi; if skewed, fastica "
            "with an odd contrast."
        )
    if notes:
        return [
            *notes,
            f"Rows marked * are not identifiable one by one ({test})"
            + (", and their standard errors cannot be relied on." if fit._theory else "."),
        ]
    return [f"Every component is distinct from the others ({test})."]
