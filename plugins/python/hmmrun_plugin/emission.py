"""A Distribution for all the states and columns of one observed node."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .column import Column, Mask
from .distribution import SUPPORTS, Array, Distribution, Refusal, sized

# So many rows at once keep numpy's temporary arrays in cache.
PIECE = 8192


class Emission:
    """Parameters are [parameter][state][column], and statistics [state][column][statistic]."""

    def __init__(self, distribution: Distribution, setup: dict[str, Any]) -> None:
        if setup.get("regressors"):
            raise Refusal("KIND_UNSPECIFIED", f"the family {distribution.name} takes no inputs or lags")
        self.distribution = distribution
        self.states: int = setup["states"]
        self.columns = [Column(distribution, column) for column in setup["columns"]]
        self.shape = (len(distribution.parameters), self.states, len(self.columns))
        self.inside, self.complaint = SUPPORTS[distribution.support]

    def layout(self) -> dict[str, Any]:
        parameters = [
            {
                "name": name,
                "shape": [len(self.columns)],
                "constraint": "real" if kind == "location" else kind,
                "units": [column.scale for column in self.columns] if kind == "location" else None,
            }
            for name, kind in self.distribution.parameters.items()
        ]
        return {
            "parameters": parameters,
            "statistics": self.states * sum(column.statistics for column in self.columns),
            "discrete": self.distribution.support == "counts",
        }

    def cells(self) -> Iterator[tuple[int, int, Column]]:
        for state in range(self.states):
            for c, column in enumerate(self.columns):
                yield state, c, column

    def pieces(self, x: Array, gaps: bool) -> Iterator[Any]:
        """Yields indices that together select the cells that are present."""
        for start in range(0, len(x), PIECE):
            piece = slice(start, start + PIECE)
            yield start + np.flatnonzero(~np.isnan(x[piece])) if gaps else piece

    def check(self, rows: Array) -> None:
        outside = np.argwhere((~self.inside(rows) & ~np.isnan(rows)).T)
        if len(outside):
            raise Refusal("KIND_CELL", self.complaint, row=int(outside[0, 0]), column=int(outside[0, 1]))

    def start(self, params: Array, held: Mask, rows: Array, weights: Array) -> None:
        for k, c, column in self.cells():
            present = ~np.isnan(rows[c])
            x = rows[c, present]
            params[:, k, c] = column.start(x, weights[k, present], params[:, k, c], held[:, k, c])

    def collapsed(self, params: Array) -> list[bool]:
        return [
            any(column.spread(params[:, k, c]) <= column.floor for c, column in enumerate(self.columns))
            for k in range(self.states)
        ]

    def log_likelihood(self, params: Array, result: Array, rows: Array, gaps: bool) -> None:
        result[:] = 0
        for k, c, column in self.cells():
            for piece in self.pieces(rows[c], gaps):
                result[k, piece] += column.log_density(rows[c, piece], params[:, k, c])

    def accumulate(self, params: Array, stats: Array, rows: Array, gaps: bool, weights: Array) -> None:
        stats = stats.reshape(self.states, len(self.columns), -1)
        for k, c, column in self.cells():
            p = params[:, k, c]
            neighbours = column.neighbours(p)
            for piece in self.pieces(rows[c], gaps):
                stats[k, c] += column.accumulate(rows[c, piece], weights[k, piece], p, neighbours)

    def maximize(self, params: Array, held: Mask, stats: Array) -> None:
        stats = stats.reshape(self.states, len(self.columns), -1)
        for k, c, column in self.cells():
            params[:, k, c] = column.maximize(params[:, k, c], held[:, k, c], stats[k, c])

    def sample(self, params: Array, rows: Array, states: Array, seed: int) -> None:
        if not self.distribution.sample:
            raise self.lacks("sampler")
        generator = np.random.default_rng(seed)
        for k, c, _ in self.cells():
            chosen = np.flatnonzero(states == k)
            draws = self.distribution.sample(generator, len(chosen), *params[:, k, c])
            rows[c, chosen] = sized(draws, len(chosen), "sample")

    def moments(self, params: Array, means: Array, variances: Array) -> None:
        if not self.distribution.moments:
            raise self.lacks("moments")
        for i, (k, c, _) in enumerate(self.cells()):
            means[i], variances[i] = self.distribution.moments(*params[:, k, c])

    def cdf(self, params: Array, result: Array, rows: Array) -> None:
        if not self.distribution.cdf:
            raise self.lacks("CDF")
        for i, (k, c, _) in enumerate(self.cells()):
            x = np.floor(rows[c]) if self.distribution.support == "counts" else rows[c]
            inside = self.inside(x)
            result[i] = np.where(np.isnan(x), np.nan, x > 0)  # every support reaches past zero
            chances = self.distribution.cdf(x[inside], *params[:, k, c])
            result[i, inside] = sized(chances, int(inside.sum()), "cdf")

    def lacks(self, part: str) -> Refusal:
        return Refusal("KIND_UNSUPPORTED", f"the family {self.distribution.name} has no {part}")
