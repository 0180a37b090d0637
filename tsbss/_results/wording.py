"""The pieces of a summary that results of every shape share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tsbss._core.layout import Layout
from tsbss._core.sample import Sample
from tsbss._core.summary import Table, format_lags
from tsbss._core.summed import SourceMoments


def with_settings(title: str, details: Mapping[str, Any]) -> str:
    """The method's name, with those of its details that fit on a line."""
    settings = []
    for name, value in details.items():
        words = name.replace("_", " ")
        if name.endswith("lags"):
            settings.append(words.removesuffix("lags") + format_lags(value))
        elif isinstance(value, str | int):
            settings.append(str(value) if name == "method" else f"{words} {value}")
        elif isinstance(value, float):
            settings.append(f"{words} {value:.{12 if name == 'forgetting' else 4}g}")
    return f"{title} ({'; '.join(settings)})" if settings else title


def count_observations(sources: Sample, layout: Layout, of: str) -> str:
    """Such as '990 observations of 4 channels in 2 segments (10 incomplete left out)'."""
    size = f"{sources.n:,} observations of {of}"
    if sources.n_segments > 1:
        size += f" in {sources.n_segments:,} segments"
    n_incomplete = 0 if layout.complete is None else len(layout.complete) - sources.n
    if isinstance(sources, SourceMoments):
        n_incomplete = sources.n_incomplete
    if n_incomplete:
        size += f" ({n_incomplete:,} incomplete left out)"
    if isinstance(sources, SourceMoments) and sources.effective_n != sources.n:
        size += f", worth {sources.effective_n:,.0f} after forgetting"
    return size


def with_convergence(size: str, converged: bool, n_iter: int) -> list[str]:
    """The first lines of a summary."""
    if converged:
        return [size + f"; converged in {n_iter} iterations" * (n_iter > 1)]
    return [size, f"NOT CONVERGED after {n_iter} iteration{'s' * (n_iter != 1)}: raise max_iter."]


def count_components(k: int, rank: int) -> str:
    """Such as '2 components of 4'."""
    return f"{k} component{'s' * (k > 1)}" + f" of {rank}" * (k < rank)


def table_of(title: str, cells: pd.DataFrame, corner: str = "") -> Table:
    """From a frame of formatted cells."""
    body = ([str(label), *row] for label, row in cells.iterrows())
    return Table(title, [[corner, *map(str, cells.columns)], *body])
