"""SOBI with its lags, or its criterion, chosen for efficiency: eSOBI and aSOBI."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions, check_choice, check_number
from tsbss._core.sample import Sample
from tsbss._inference.efficiency import compare_second_order
from tsbss._methods.steps import rough_sobi, white_noise_level
from tsbss._numerics.arrays import Indices
from tsbss._numerics.contrasts import Autocorrelations
from tsbss._numerics.diagonalization import symmetric
from tsbss._numerics.orthogonal import maximize
from tsbss._results.estimator import estimator
from tsbss._results.registry import SECOND_ORDER
from tsbss._results.solution import Solution
from tsbss._theory.second_order import SecondOrder

_POWERS = pd.Index([1.5, 2, 2.5, 3, 4, 5, 6], name="power")
_LAG_SETS: list[Sequence[int]] = [
    *(range(1, last + 1) for last in (12, 1, 2, 3, 5, 8, 20, 50)),
    [*range(1, 11), *range(12, 21, 2)],
    [*range(5, 11), *range(12, 21, 2), *range(25, 51, 5)],
    range(2, 21, 2),
    [1, 2, 3, 5, 7, 11, 13, 17, 19],
]
_PILOT_TOL = 1e-3


@estimator(
    "aSOBI",
    uses=("autocorrelation",),
    assumes="as SOBI; the differences lie mostly at a few lags",
    inference=SECOND_ORDER,
)
def asobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    power: float | Literal["auto"] = 4,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """SOBI that stresses the lags at which the autocorrelations are large.

    The model is SOBI's. A component's strength is Σ |autocorrelation|^power over the lags, so lags
    that hold only sampling noise do less harm.

    Parameters
    ----------
    {x}
    {lags}
    power : float or "auto"
        Above 1; 2 gives SOBI. "auto" takes the power from 1.5 to 6 with the least estimated
        `limiting_md2`. The table is `details["candidates"]`, and `plot("candidates")` draws it.
    {iteration}
    {shared}

    References
    ----------
    Due to Miettinen (2015). Computed as in equation 10 of Pan, Matilainen, Taskinen and Nordhausen
    (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[0.6]), ARMA(ar=[0.4]), ARMA(ar=[0.2])], n=20_000, rng=1)
    >>> tsbss.asobi(sample.x, power="auto").md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags)
    white = x.whiten(lags)
    start = white.start_from(init)
    if start is None:
        start = rough_sobi(white.autocovariances, _PILOT_TOL)
    details: dict[str, Any] = {"lags": lags}
    if isinstance(power, str):
        check_choice("power", power, ["auto"])
        theories = [SecondOrder(lags, power=candidate) for candidate in _POWERS]
        table = compare_second_order(_POWERS, theories, x.project(start @ white.whitening.matrix))
        power, details["candidates"] = float(table["chosen"].idxmax()), table
    power = check_number("power", power, 1, 50)
    contrast = Autocorrelations(white.autocovariances, power)
    rotation = maximize(contrast, start, tol=tol, max_iter=max_iter)
    chosen = {"power": power}
    return Solution(
        white.whitening, rotation, SecondOrder(lags, power=power), details | chosen, chosen
    )


@estimator(
    "eSOBI",
    uses=("autocorrelation",),
    assumes="as SOBI; the best lags are unknown",
    inference=SECOND_ORDER,
)
def esobi(
    x: Sample,
    /,
    *,
    lag_sets: Iterable[Lags] | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Symmetric SOBI on the set of lags with the least estimated `limiting_md2`.

    The limits are those of autoregressions fitted to the sources, summed over the pairs that can be
    told apart. They are in `details["candidates"]`, and `plot("candidates")` draws them. The chosen
    set is `details["lags"]`; standard errors and tests take it as given.

    Parameters
    ----------
    {x}
    lag_sets : sequence of lag sets, optional
        Each is an integer, for all lags up to it, or a sequence. By default they are R's twelve,
        from lag 1 alone to lags 1 to 50, less any that reach beyond a quarter of the series.
    {stopping}
    {shared}

    References
    ----------
    After Taskinen et al. (2016), as section 3.1 of Pan, Matilainen, Taskinen and Nordhausen (2022),
    A review of second-order blind identification methods, describes it.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> x = mixture([ARMA(ar=[0.6]), ARMA(ar=[0.4]), ARMA(ar=[0.2])], n=20_000, rng=1).x
    >>> tsbss.esobi(x, lag_sets=[12, [1], [2, 4]]).details["lags"]
    array([1])
    """
    sets = _checked_sets(x, lag_sets)
    every_lag = np.unique(np.concatenate(sets))
    white = x.whiten(every_lag)
    stacks = [white.autocovariances[every_lag.searchsorted(lags)] for lags in sets]
    best, details = 0, {}
    if len(sets) > 1:
        # Lags that hold only noise hardly disturb the fourth power, so one pilot serves all sets.
        pilot = Autocorrelations(white.autocovariances, power=4)
        rough = rough_sobi(pilot.matrices, _PILOT_TOL)
        start = maximize(pilot, rough, tol=_PILOT_TOL, max_iter=50).filters
        names = pd.Index(map(_describe, sets), name="lags")
        sources = x.project(start @ white.whitening.matrix)
        table = compare_second_order(names, [SecondOrder(lags) for lags in sets], sources)
        best, details = int(table["chosen"].argmax()), {"candidates": table}
    lags, noise_level = sets[best], white_noise_level(len(sets[best]), x.p, x.n)
    rotation = symmetric(
        stacks[best], start=None, tol=tol, max_iter=max_iter, noise_level=noise_level
    )
    details = {"lags": lags, **details}
    return Solution(white.whitening, rotation, SecondOrder(lags), details, {"lag_sets": [lags]})


def _checked_sets(x: Sample, lag_sets: Any) -> list[Indices]:
    if lag_sets is None:
        lag_sets = [lags for lags in _LAG_SETS if max(lags) <= max(x.longest // 4, 1)]
    is_list = isinstance(lag_sets, Iterable) and not isinstance(lag_sets, str)
    if not is_list or not len(lag_sets := list(lag_sets)):
        raise (ValueError if is_list else TypeError)(
            f"lag_sets must be a list of lag sets, such as [12, [1, 2, 5]]; got {lag_sets!r}."
        )
    return [x.lags(lags, name="lag_sets") for lags in lag_sets]


def _describe(lags: Indices) -> str:
    """Such as '1..10, 12, 14'."""
    runs = np.split(lags, np.flatnonzero(np.diff(lags) != 1) + 1)
    return ", ".join(f"{r[0]}..{r[-1]}" if len(r) > 2 else ", ".join(map(str, r)) for r in runs)
