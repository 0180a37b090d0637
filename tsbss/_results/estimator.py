"""The decorator that turns a function of a clean sample into a public estimator."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Unpack

import numpy as np
import pandas as pd

from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import check_stopping
from tsbss._core.recording import is_recording, loaded, summed
from tsbss._core.sample import Sample
from tsbss._core.summed import Summed, refuse_without_sources
from tsbss._numerics.threads import threads_for
from tsbss._results.arguments import check_n_components
from tsbss._results.assembly import assemble
from tsbss._results.fit import Fit
from tsbss._results.moment_fit import MomentFit
from tsbss._results.option_docs import USUAL
from tsbss._results.public import made_public
from tsbss._results.registry import Declared, enter
from tsbss._results.solution import Estimator, Solution

Options = ParamSpec("Options")

_DEFAULTS = {"n_components": None, "pca_components": None, "missing": "raise"}

_LARGE_DOC = """
    A Dask array, or a memory map of more than 1 GiB as float64, is read in one pass. Its fit
    has lazy sources and the classical dimension test, but no standard errors."""
_TOO_LARGE = "Use sobi or amuse, which read them in pieces, or fit a stretch, x[start:stop]."


def estimator(
    title: str,
    *,
    takes_complex: bool = False,
    moments_only: bool = False,
    **declared: Unpack[Declared],
) -> Callable[
    [Callable[Concatenate[Sample, Options], Solution]], Callable[Concatenate[Data, Options], Fit]
]:
    """Register a method, and give it input checks, labels, order, signs and warnings.

    The method's last parameter is `**shared: Unpack[SharedOptions]`, which shows type checkers the
    options that are handled here. Its docstring takes their descriptions from `option_docs`.
    A method that `takes_complex` data gets them as a complex sample; the others refuse them.
    A method that is `moments_only` calls `whiten` once and never looks at the rows, so it can take
    data that are not in memory.
    """

    def decorate(
        solve: Callable[Concatenate[Sample, Options], Solution],
    ) -> Callable[Concatenate[Data, Options], Fit]:
        docs = {"{x}": USUAL["{x}"] + _LARGE_DOC * moments_only}
        public = made_public(solve, lambda x, given: _fit(record, x, given), _DEFAULTS, docs, Fit)
        record = Estimator(
            name=solve.__name__,
            title=title,
            function=public,
            solve=solve,
            takes_complex=takes_complex,
            moments_only=moments_only,
            **declared,
        )
        enter(record)
        return public

    return decorate


def _fit(method: Estimator, x: Data, options: dict[str, Any]) -> Fit:
    n_components, pca_components, missing = map(options.pop, _DEFAULTS)
    if "tol" in options:
        check_stopping(options["tol"], options["max_iter"])
    sample, layout = _read(method, x, options, missing)
    check_n_components(n_components, sample.p)
    sample = sample.reduced_to(pca_components)

    with threads_for(layout.n_rows * layout.n_channels):
        solution = method.solve(sample, **options)
        fit = assemble(method, options, sample, layout, solution, missing, n_components)
    return fit._linked_to(x) if type(fit) is MomentFit and not isinstance(x, Summed) else fit


def _read(method: Estimator, x: Any, options: dict[str, Any], missing: str) -> tuple[Any, Layout]:
    """A `Sample`, or its stand-in if the data stay where they are."""
    if type(x) in (np.ndarray, pd.DataFrame):  # spares a small fit the questions below
        return read_sample(x, missing, takes_complex=method.takes_complex)
    if method.moments_only and is_recording(x):
        x = summed(x, missing)
    if not isinstance(x, Summed):
        x = loaded(x, method.title, _TOO_LARGE)
        return read_sample(x, missing, takes_complex=method.takes_complex)
    if options.get("whitening") == "lagged" and options["n_sources"] == "auto":
        refuse_without_sources('The robust test behind n_sources="auto"', "Give n_sources.")
    return x, x.layout
