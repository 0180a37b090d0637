"""The limiting covariance of a method under a model, for comparing methods without data."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import ConvergenceWarning, require_memory, warn
from tsbss._core.options import Seed, check_choice, check_integer
from tsbss._core.sample import Sample
from tsbss._inference.bootstrap import matched
from tsbss._inference.covariance import Covariance
from tsbss._inference.error_estimates import sandwich_error
from tsbss._methods import registered
from tsbss._methods.known_models import (
    UNITS_NOTE,
    check_mixing,
    check_sources,
    closed_form,
    true_estimate,
)
from tsbss._numerics.arrays import Indices
from tsbss._results.public import frozen
from tsbss._results.solution import Estimator, Solution
from tsbss._theory.equations import IIDTheory, Theory
from tsbss._theory.errors import SampledError
from tsbss._theory.independent import FastICATheory
from tsbss._theory.limits import as_linear, exact_limit
from tsbss._theory.second_order import SecondOrder
from tsbss.simulate import IID, Process

_PIECES = 10
_TIE_LEVEL = 1e-6  # a pair that the path barely tells apart gives no usable limit either


def limiting_covariance(
    estimator: str | Callable[..., Any],
    sources: Sequence[Process],
    *,
    mixing: ArrayLike | None = None,
    n: int = 1_000_000,
    rng: Seed = None,
    **options: Any,
) -> Covariance:
    """The limit of the covariance of √T Ŵ and √T Â, for independent sources of known laws.

    It is exact for AMUSE, SOBI and aSOBI when each source is IID, or ARMA with IID innovations,
    and for FOBI, JADE and FastICA when each is IID. Otherwise the method is fitted to one long
    simulated path, and the sandwich covariances of its ten parts are averaged; their spread gives
    `monte_carlo_error`. Sources that the method cannot separate are refused, and so are those
    without a fourth moment.

    Parameters
    ----------
    estimator : str or function
        Such as "sobi", `tsbss.sobi` or `functools.partial(tsbss.sobi, lags=4)`.
    sources : sequence of processes
        From `tsbss.simulate`. The components S1, S2, ... are these, in this order and sign.
    mixing : array, optional
        An invertible p x p matrix; the identity by default. `limiting_md2` does not depend on it.
    n : int
        The length of the simulated path, if one is needed.
    rng : int or numpy.random.Generator, optional
        For that path.
    **options
        The estimator's own. A choice that it makes from the data is made on the simulated path.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA
    >>> sources = [ARMA(ar=[0.6]), ARMA(ar=[0.4]), ARMA(ar=[0.2])]
    >>> for method in ("symmetric", "deflation"):
    ...     limit = tsbss.limiting_covariance("sobi", sources, lags=10, method=method)
    ...     print(method, round(limit.limiting_md2, 1))
    symmetric 75.1
    deflation 61.6
    """
    method, options = _resolved(estimator, options)
    p = check_sources(sources)
    _require_fourth_moments(sources)
    matrix = check_mixing(mixing, p)
    n = check_integer("n", n, 100 * _PIECES * p)

    @functools.cache
    def long_fit() -> tuple[Sample, Solution]:
        require_memory(3 * n * p, f"A path of {n:,} values of {p} sources", "Use a smaller n.")
        stream = np.random.default_rng(rng)
        path = Sample.centring(np.array([source.sample(n, stream) for source in sources]).T)
        return path, method.solve(path, **options)

    solution = _pilot(method, options, p) or long_fit()[1]
    theory, label = solution.theory, f"{method.title}, closed form"
    if theory is None or not method.equivariant:
        raise ValueError(
            f"{method.title} has no asymptotic theory. Fit it to a long simulated mixture, and use "
            'ascov(method="bootstrap").'
        )
    if isinstance(theory, SecondOrder) and (exact := exact_limit(theory, sources)):
        return closed_form(label, exact[0], matrix, exact[1])
    laws = [s.noise for s in as_linear(sources) if s.is_white and isinstance(s.noise, IID)]
    if isinstance(theory, IIDTheory) and len(laws) == p and "alphas" not in solution.details:
        if isinstance(theory, FastICATheory) and theory.found is not None:
            theory = theory.strongest_first(laws)
        return closed_form(label, theory.iid_limit(laws), matrix, np.arange(p))

    fitted, theory, order = _fitted_sources(method, *long_fit(), sources)
    if isinstance(theory, IIDTheory) and len(laws) == p:  # the path only chose the contrasts
        return closed_form(label, theory.iid_limit([laws[i] for i in order]), matrix, order)
    if not isinstance(theory, SecondOrder):
        _warn_of_sixth_moments(method, sources)
    error, spread = _simulated_limit(theory, fitted)
    label, notes = f"{method.title}, simulated", (UNITS_NOTE, f"From a path of {n:,} observations.")
    truth = true_estimate(matrix, order)
    return Covariance(label, 1, error, truth, monte_carlo_error=spread, _notes=notes)


def _pilot(method: Estimator, options: dict[str, Any], p: int) -> Solution | None:
    """A method states its theory when it is run; one step on a little noise is enough for that.

    None if the theory depends on the data, or the options do not suit so short a series.
    """
    noise = Sample.centring(np.random.default_rng(0).standard_normal((p, 200 + 2 * p)).T)
    hurry = {"max_iter": 1} if "max_iter" in inspect.signature(method.solve).parameters else {}
    try:
        solution = method.solve(noise, **options | hurry)
    except ValueError:
        return None
    return None if solution.chosen else solution


def _fitted_sources(
    method: Estimator, path: Sample, solution: Solution, sources: Sequence[Process]
) -> tuple[Sample, Theory, Indices]:
    """The path's components, strongest first with the true signs, and which source each one is."""
    assert solution.theory is not None
    gain, rows = matched(solution.ordered()[0] @ solution.whitening.matrix)
    order = rows.argsort()
    fitted = path.project_in_place(gain[order])
    tied = np.argwhere(np.triu(~(solution.theory.tie_pvalues(fitted) < _TIE_LEVEL), 1))
    if len(tied):
        i, j = sorted(order[tied[0]])
        raise ValueError(
            f"{method.title} cannot separate sources {i} and {j}, {sources[i]!r} and "
            f"{sources[j]!r}, even with {path.n:,} observations. Use another method or other "
            "options; if they differ only slightly, raise n."
        )
    if not solution.rotation.converged:
        raise ValueError(f"{method.title} did not converge on the simulated path; raise max_iter.")
    return fitted, solution.theory, order


def _simulated_limit(theory: Theory, fitted: Sample) -> tuple[SampledError, float]:
    """Draws of √T E, and the standard error of the sum of their off-diagonal variances."""
    draws, variances = [], []
    for values in np.array_split(fitted.values, _PIECES):
        piece = Sample.centring(values / values.std(axis=0, ddof=1))
        draws.append(sandwich_error(theory, piece, limiting=True).draws * np.sqrt(piece.n))
        # The sandwich corrects its faster cosines upward only, which on average is a few percent
        # too much. Extrapolating their squares to frequency 0 takes that out.
        trend = np.vander(np.linspace(0, 1, len(draws[-1])) ** 2, 2, increasing=True)
        variances.append(np.tensordot(np.linalg.pinv(trend)[0], draws[-1] ** 2, 1))
    pooled = np.concatenate(draws)
    pooled *= np.sqrt(np.mean(variances, axis=0).clip(0) / (pooled**2).mean(axis=0).clip(1e-300))
    totals = [variance.sum() - variance.trace() for variance in variances]
    return SampledError(pooled), float(np.std(totals, ddof=1) / np.sqrt(_PIECES))


def _warn_of_sixth_moments(method: Estimator, sources: Sequence[Process]) -> None:
    if heavy := [source for source in sources if not source._has_moment(6)]:
        warn(
            f"{heavy[0]!r} has no finite sixth moment. If {method.title} uses fourth powers, its "
            "limit can be infinite, and the simulated value then only grows with n.",
            ConvergenceWarning,
        )


def _resolved(estimator: Any, options: dict[str, Any]) -> tuple[Estimator, dict[str, Any]]:
    while isinstance(estimator, functools.partial) and not estimator.args:
        estimator, options = estimator.func, estimator.keywords | options
    if isinstance(estimator, str):
        methods = {name: m for name, m in registered().items() if isinstance(m, Estimator)}
        method: Any = methods[check_choice("estimator", estimator, sorted(methods))]
    else:
        method = getattr(estimator, "estimator", None)
    if not isinstance(method, Estimator):
        raise TypeError(
            "estimator must be one of the package's estimators, its name, or a functools.partial "
            f"of it with keywords; got {estimator!r}."
        )
    parameters = inspect.signature(method.solve).parameters.values()
    own = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    if unknown := options.keys() - own:
        raise TypeError(
            f"limiting_covariance takes the options of {method.name} itself ({', '.join(own)}); "
            f"got {min(unknown)!r}."
        )
    # The options are read twice, and a start is for the mixed data rather than for the sources.
    return method, {name: frozen(value) for name, value in options.items() if name != "init"}


def _require_fourth_moments(sources: Sequence[Process]) -> None:
    for number, source in enumerate(sources):
        if not source._has_moment(4):
            raise ValueError(
                f"sources must have finite fourth moments, or the estimate does not converge at "
                f"the rate √T; source {number}, {source!r}, has none. Use lighter tails."
            )
