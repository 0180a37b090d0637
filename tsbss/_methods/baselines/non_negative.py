"""Non-negative matrix factorisation."""

import numpy as np

from tsbss._core.errors import warn_unconverged
from tsbss._core.inputs import Data
from tsbss._core.options import Missing
from tsbss._core.sample import Sample
from tsbss._inference.model_order import principal_axes
from tsbss._numerics.arrays import Array
from tsbss._numerics.non_negative import non_negative_factors, non_negative_weights
from tsbss._results.fit import Fit
from tsbss._results.noisy import read_noisy
from tsbss._results.non_negative import NonNegativeFit, require_non_negative
from tsbss._results.registry import REGISTRY, register
from tsbss._results.separation import Components


@register(
    "NMF",
    uses=("non-negativity",),
    answer="mixing-only",
    equivariant=False,
    noisy=True,
    assumes="non-negative sources and mixing, with many zeros",
)
def nmf(
    x: Data,
    /,
    *,
    n_components: int | None = None,
    tol: float = 1e-4,
    max_iter: int = 5000,
    missing: Missing = "raise",
) -> Fit:
    """Approximate non-negative data by x_t ≈ A s_t in least squares, with A and s non-negative.

    The order of time plays no part. The factors are unique only if enough of their entries are 0,
    which `stability("restarts")` checks. The sources have variance 1 and are not centred, and a
    component's strength is the variance that it alone would give the channels. There is no
    unmixing matrix: `transform` solves a non-negative least-squares problem for each row.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        Time in the rows and channels in the columns, with no negative value. A list holds segments.
    n_components : int, optional
        By default the rank of x if that is below p, and otherwise the k at which the eigenvalues of
        the covariance matrix fall by the largest ratio, which can miss weak sources.
    tol : float
        Iteration stops when the projected gradient has fallen to this share of its first size.
    {max_iter}
    {missing}

    References
    ----------
    The model of Lee and Seung (1999), fitted by alternating coordinate descent with momentum.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> bursts = np.random.default_rng(1).standard_normal((1000, 2)).clip(0)
    >>> mixing = np.array([[1, 0], [0, 1], [1, 2], [3, 1]])
    >>> tsbss.nmf(bursts @ mixing.T, n_components=2).md_index(mixing) < 0.01
    True
    """
    options = {"n_components": n_components, "tol": tol, "max_iter": max_iter}
    sample, layout = read_noisy(x, missing, options)
    axes, variances = principal_axes(sample)
    rows = np.add(sample.values, sample.mean, order="C")
    require_non_negative(rows, layout, slack=1e-14 * np.abs(sample.mean))  # centring rounds
    np.maximum(rows, 0, out=rows)
    k = n_components or _count_by_gap(variances, int(np.count_nonzero(axes.scales)))

    rough, patterns, n_iter = non_negative_factors(rows, k, tol, max_iter)
    weights = non_negative_weights(rows, patterns, rough > 0)  # just as `transform` finds them
    spreads = weights.std(axis=0, ddof=1)
    strengths = (patterns**2).sum(axis=0) * spreads**2
    order = np.argsort(-strengths, kind="stable")
    mixing = (patterns * spreads)[:, order]
    sources = Sample(np.asfortranarray((weights / spreads)[:, order]), sample.edges, np.zeros(k))
    if n_iter == max_iter:
        warn_unconverged("NMF", n_iter)
    return NonNegativeFit(
        converged=n_iter < max_iter,
        n_iter=n_iter,
        _method=REGISTRY["nmf"],
        _options=options,
        _chosen={"n_components": k},
        _components=Components(
            np.linalg.pinv(mixing), mixing, strengths[order], sources, 0 * sample.mean, axes.scales
        ),
        _shown=np.arange(k),
        _layout=layout,
        _missing=missing,
        _reduced=False,
        _theory=None,
        _tie_test=None,
        _details={"order": "given" if n_components else "by the eigenvalue gap"},
        _data=rows,
    )


def _count_by_gap(variances: Array, n_varying: int) -> int:
    """The rank if it is not full, and otherwise where the eigenvalues fall by the largest ratio."""
    if len(variances) < max(n_varying, 2):
        return len(variances)
    return 1 + int((variances[:-1] / variances[1:]).argmax())
