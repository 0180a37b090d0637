"""Spatial filters for epochs: CSP contrasts the power of classes, and SPoC follows a target."""

from typing import Any

import numpy as np
import pandas as pd

from tsbss._core.epochs import read_epochs, read_labels, read_target
from tsbss._core.inputs import Data
from tsbss._core.options import MAX_ITER, TOL, Missing, check_number, check_stopping
from tsbss._core.sample import Sample
from tsbss._methods.block_moments import block_moments, first_singular, inverse_root
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import Rotation, eigenbasis, symmetric
from tsbss._numerics.oblique import filtered, pham
from tsbss._numerics.threads import own_threads
from tsbss._numerics.whitening import Whitening, shortest_rows
from tsbss._results.arguments import check_n_components
from tsbss._results.assembly import assemble
from tsbss._results.registry import REGISTRY, register
from tsbss._results.solution import Solution
from tsbss._results.spatial_filters import PowerFit


@register(
    "CSP",
    uses=("non-stationarity", "a response"),
    answer="supervised",
    problem="MDU",
    assumes="epochs whose sources' variances depend on their class",
)
def csp(
    epochs: Data,
    labels: Any,
    /,
    *,
    regularization: float = 0.0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_components: int | None = None,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> PowerFit:
    """Common spatial patterns: the sources whose variance differs most between classes of epochs.

    The model is x_t = mean + A z_t in every epoch, with uncorrelated sources z whose variances
    depend on the class, no two in proportion. Each epoch is centred, and a class's covariance pools
    its epochs' rows. Two classes are diagonalised exactly, and more by Pham's criterion, with equal
    weights. A component's strength is half of the log of its mean variance over the classes less
    the mean of its log variances: 0 if they are equal, and as large for a fall as for a rise.

    Parameters
    ----------
    epochs : list of arrays or DataFrames
        Each is time by channels, of any length, and usually filtered to one band.
    labels : sequence
        The class of each epoch, in the same order.
    regularization : float
        From 0 to 1. A covariance C becomes (1 - r) C + r I trace(C) / rank, which steadies the
        filters when there are few epochs for the channels. The channels must then share a unit.
    tol, max_iter
        For more than two classes: the step at which iteration stops, and the most iterations.
    {shared}

    References
    ----------
    Section III-A2 of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks. On centred epochs the sources agree with those of MNE's `CSP`.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng, labels = np.random.default_rng(1), ["left", "right"] * 20
    >>> scales = {"left": [3, 1, 1], "right": [1, 2, 1]}
    >>> mixing = rng.standard_normal((3, 3))
    >>> epochs = [rng.normal(0, scales[label], (200, 3)) @ mixing.T for label in labels]
    >>> fit = tsbss.csp(epochs, labels, n_components=2)
    >>> fit.md_index(mixing) < 0.1, fit.features(epochs[:5]).shape
    (True, (5, 2))
    """
    check_number("regularization", regularization, 0, 1, closed=True)
    check_stopping(tol, max_iter)
    sample, layout, cuts = read_epochs(epochs, missing, pca_components)
    check_n_components(n_components, sample.p)
    codes, classes = read_labels(labels, len(cuts) - 1)
    with own_threads():
        whitening, lengths, covariances = _epoch_moments(sample, cuts, regularization)
        members = codes == np.arange(len(classes))[:, None]
        pooled = np.tensordot(
            members * lengths / (members @ (lengths - 1))[:, None], covariances, 1
        )
        shrunk = _shrunk(pooled, whitening, regularization)
        if (singular := first_singular(shrunk)) is not None:
            raise ValueError(
                f"The epochs of class {classes.tolist()[singular]!r} have too few rows, or a "
                "channel or combination of channels that is constant in each of them. Pass "
                "regularization=0.1, say, or pca_components."
            )
        rotation = _contrast(shrunk, tol, max_iter)
        options = {"regularization": regularization, "tol": tol, "max_iter": max_iter}
        solution = Solution(whitening, rotation, details=_details(regularization))
        fit = assemble(REGISTRY["csp"], options, sample, layout, solution, missing, n_components)
    power = pd.DataFrame(filtered(pooled, solution.ordered()[0])[1].T, classes)
    return PowerFit(**vars(fit), _power_title="Variance in each class", _power=power)


@register(
    "SPoC",
    uses=("non-stationarity", "a response"),
    answer="supervised",
    problem="MDU",
    assumes="epochs whose sources' variances follow a target",
)
def spoc(
    epochs: Data,
    target: Any,
    /,
    *,
    regularization: float = 0.0,
    n_components: int | None = None,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> PowerFit:
    """Source power comodulation: the sources whose variance in an epoch follows a target.

    The model is x_t = mean + A z_t in every epoch, with uncorrelated sources z. With C_e the
    covariance of epoch e about its own mean, and y_e the standardised target, the filters solve
    mean(y_e C_e) w = λ mean(C_e) w. So λ is the covariance of a source's relative power with the
    target, and sources with the same λ are not separated. The strength is |λ|; `power` has the
    signs, and the correlations.

    Parameters
    ----------
    epochs : list of arrays or DataFrames
        Each is time by channels, of any length, and usually filtered to one band.
    target : sequence of numbers
        One for each epoch, in the same order.
    regularization : float
        As for `csp`.
    {shared}

    References
    ----------
    Section III-A2 of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks. On centred epochs the sources agree with those of MNE's `SPoC`.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> target, mixing = rng.uniform(1, 9, 60), rng.standard_normal((3, 3))
    >>> epochs = [rng.normal(0, [y**0.5, 1, 1], (200, 3)) @ mixing.T for y in target]
    >>> fit = tsbss.spoc(epochs, target, n_components=1)
    >>> print(fit.md_index(mixing) < 0.1, fit.power.loc["correlation", "S1"] > 0.9)
    True True
    """
    check_number("regularization", regularization, 0, 1, closed=True)
    sample, layout, cuts = read_epochs(epochs, missing, pca_components)
    check_n_components(n_components, sample.p)
    y = read_target(target, len(cuts) - 1)
    with own_threads():
        whitening, lengths, covariances = _epoch_moments(sample, cuts, regularization)
        covariances *= (lengths / (lengths - 1))[:, None, None]
        means = np.tensordot([y**0, y], covariances, 1) / len(y)
        plain, weighted = _shrunk(means, whitening, regularization)
        root = inverse_root(plain, "every epoch")
        found = eigenbasis(root @ weighted @ root.T)
        rotation = found._replace(filters=found.filters @ root, strengths=np.sqrt(found.strengths))
        options = {"regularization": regularization}
        solution = Solution(whitening, rotation, details=_details(regularization))
        fit = assemble(REGISTRY["spoc"], options, sample, layout, solution, missing, n_components)
        variances = filtered(covariances, solution.ordered()[0])[1]
    relative = variances / variances.mean(axis=1, keepdims=True)
    slopes = relative @ y / len(y)
    correlations = slopes / np.maximum(relative.std(axis=1), 1e-9)  # 0 where the power is constant
    power = pd.DataFrame([correlations, slopes], ["correlation", "slope"])
    return PowerFit(**vars(fit), _power_title="Power against the target", _power=power)


def _epoch_moments(
    sample: Sample, cuts: Indices, regularization: float
) -> tuple[Whitening, Indices, Array]:
    """Regularisation penalises a filter's length, so it must put no weight on what never varies."""
    whitening, lengths, _, covariances = block_moments(sample, cuts)
    if regularization:
        whitening = whitening._replace(matrix=shortest_rows(whitening))
    return whitening, lengths, covariances


def _contrast(covariances: Array, tol: float, max_iter: int) -> Rotation:
    """Diagonalise the classes' covariance matrices."""
    root = inverse_root(covariances.mean(axis=0), "every epoch")
    white = root @ covariances @ root.T
    if len(white) == 2:
        found = eigenbasis(white[0])
    else:
        start = symmetric(white - np.eye(len(root)), start=None, tol=1e-3, max_iter=20).filters
        found = pham(white, np.ones(len(white)), start=start, tol=tol, max_iter=max_iter)
    variances = filtered(white, found.filters)[1]
    gaps = np.log(variances.mean(axis=1)) - np.log(variances).mean(axis=1)
    return found._replace(filters=found.filters @ root, strengths=np.maximum(gaps, 0) / 2)


def _shrunk(covariances: Array, whitening: Whitening, weight: float) -> Array:
    """Matrices of the white series, each moved toward a multiple of the channels' identity."""
    if not weight:
        return covariances
    inverse, matrix = whitening.inverse, whitening.matrix
    levels = np.tensordot(covariances, inverse.T @ inverse) / len(matrix)
    return (1 - weight) * covariances + weight * levels[:, None, None] * (matrix @ matrix.T)


def _details(regularization: float) -> dict[str, float]:
    return {"regularization": float(regularization)} if regularization else {}
