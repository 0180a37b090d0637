"""How a table of docs/calibration.md is declared, and how an experiment is repeated.

A table is a function under `@table` that takes the runs' seeds, and yields its header and then its
rows. An experiment is a function of a generator and a design, which gives the outcomes of one run.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

Rows = Iterator[Sequence[object]]
Seeds = Iterable[int | Generator]


@dataclass
class Table:
    name: str
    function: Callable[[range], Rows]
    runs: int
    first_seed: int

    def rows(self, runs: int) -> Rows:
        return self.function(range(self.first_seed, self.first_seed + runs))


TABLES: dict[str, Table] = {}


def table(runs: int, first_seed: int = 0) -> Callable[[Any], Any]:
    """Declare a table, which goes where the page has `<!-- table: its_name -->`."""

    def declare(function: Callable[[range], Rows]) -> Callable[[range], Rows]:
        TABLES[function.__name__] = Table(function.__name__, function, runs, first_seed)
        return function

    return declare


def repeat(experiment: Callable[..., Any], seeds: Seeds, *design: Any) -> np.ndarray:
    """The outcomes, with a row for each outcome and a column for each run."""
    return np.column_stack([experiment(np.random.default_rng(seed), *design) for seed in seeds])


def percent(experiment: Callable[..., Any], seeds: Seeds, *design: Any) -> list[str]:
    """The mean of each outcome."""
    return [f"{mean:.1%}" for mean in repeat(experiment, seeds, *design).mean(axis=1)]


def paired(experiment: Callable[..., Any], seeds: Seeds, *design: Any) -> list[str]:
    """The same, with every second mean in brackets after the one before."""
    cells = percent(experiment, seeds, *design)
    return [f"{first} ({second})" for first, second in zip(cells[::2], cells[1::2], strict=True)]
