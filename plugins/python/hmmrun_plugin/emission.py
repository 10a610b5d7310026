"""A Distribution for all the states and columns of one observed node."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .column import Column, Mask
from .distribution import SUPPORTS, Array, Distribution, Refusal, sized

# So many rows at once keep numpy's temporary arrays in cache.
PIECE = 8192


class Emission:
    """Parameters are [parameter][state][column], and then coefficients [state][column][regressor].

    Statistics are [state][column][statistic].
    """

    def __init__(self, distribution: Distribution, setup: dict[str, Any]) -> None:
        regressors = setup.get("regressors") or []
        if regressors and distribution.regressed not in distribution.parameters:
            reason = f"the family {distribution.name} takes no inputs or lags: no parameter is regressed"
            raise Refusal("KIND_UNSPECIFIED", reason)
        self.distribution, self.regressors = distribution, len(regressors)
        self.states: int = setup["states"]
        self.columns = [Column(distribution, column, regressors) for column in setup["columns"]]
        self.inside, self.complaint = SUPPORTS[distribution.support]
        pairs = self.states * len(self.columns)
        own = np.arange(len(distribution.parameters) * pairs).reshape(-1, pairs).T
        coefficients = own.size + np.arange(pairs * self.regressors).reshape(pairs, self.regressors)
        # For each state and column, where its parameters and coefficients lie.
        self.places = np.hstack([own, coefficients]).reshape(self.states, len(self.columns), -1)

    def layout(self) -> dict[str, Any]:
        shape = [len(self.columns)] if len(self.columns) > 1 else []
        parameters: list[dict[str, Any]] = [
            {
                "name": name,
                "shape": shape,
                "constraint": "real" if kind == "location" else kind,
                "units": [column.scale for column in self.columns] if kind == "location" else None,
            }
            for name, kind in self.distribution.parameters.items()
        ]
        if self.regressors:
            units = [unit for column in self.columns for unit in column.units[column.own :]]
            parameters.append(
                {
                    "name": "coefficients",
                    "shape": [*shape, self.regressors],
                    "constraint": "real",
                    "units": units,
                }
            )
        return {
            "parameters": parameters,
            "statistics": self.states * sum(column.statistics for column in self.columns),
            "discrete": self.distribution.support == "counts",
        }

    def pairs(self) -> Iterator[tuple[int, int, Column, Any]]:
        """Yields each state and column, with the place of their parameters."""
        for state in range(self.states):
            for c, column in enumerate(self.columns):
                yield state, c, column, self.places[state, c]

    def cells(self, rows: Array, c: int) -> Array:
        """Returns a column with the regressors under it."""
        return np.vstack([rows[c], rows[len(self.columns) :]]) if self.regressors else rows[c : c + 1]

    def pieces(self, rows: Array, c: int, gaps: bool) -> Iterator[tuple[Any, Array]]:
        """Yields indices that together select the rows that are whole, each with its cells."""
        for start in range(0, rows.shape[1], PIECE):
            cells = self.cells(rows[:, start : start + PIECE], c)
            if gaps:
                whole = np.flatnonzero(~np.isnan(cells).any(axis=0))
                yield start + whole, cells[:, whole]
            else:
                yield slice(start, start + PIECE), cells

    def check(self, rows: Array) -> None:
        observed = rows[: len(self.columns)]
        outside = np.argwhere((~self.inside(observed) & ~np.isnan(observed)).T)
        if len(outside):
            raise Refusal("KIND_CELL", self.complaint, row=int(outside[0, 0]), column=int(outside[0, 1]))

    def start(self, params: Array, held: Mask, rows: Array, weights: Array) -> None:
        for k, c, column, place in self.pairs():
            cells = self.cells(rows, c)
            whole = ~np.isnan(cells).any(axis=0)
            params[place] = column.start(cells, weights[k] * whole, params[place], held[place])

    def collapsed(self, params: Array) -> list[bool]:
        return [
            any(column.spread(params[place]) <= column.floor for column, place in zip(self.columns, places))
            for places in self.places
        ]

    def log_likelihood(self, params: Array, result: Array, rows: Array, gaps: bool) -> None:
        result[:] = 0
        for k, c, column, place in self.pairs():
            for piece, cells in self.pieces(rows, c, gaps):
                result[k, piece] += column.log_density(cells, params[place])

    def accumulate(self, params: Array, stats: Array, rows: Array, gaps: bool, weights: Array) -> None:
        stats = stats.reshape(self.states, len(self.columns), -1)
        for k, c, column, place in self.pairs():
            p = params[place]
            neighbours = column.neighbours(p)
            for piece, cells in self.pieces(rows, c, gaps):
                stats[k, c] += column.accumulate(cells, weights[k, piece], p, neighbours)

    def maximize(self, params: Array, held: Mask, stats: Array) -> None:
        stats = stats.reshape(self.states, len(self.columns), -1)
        for k, c, column, place in self.pairs():
            params[place] = column.maximize(params[place], held[place], stats[k, c])

    def sample(self, params: Array, rows: Array, states: Array, seed: int) -> None:
        if not self.distribution.sample:
            raise Refusal("KIND_UNSUPPORTED", "")
        generator = np.random.default_rng(seed)
        for k, c, column, place in self.pairs():
            chosen = np.flatnonzero(states == k)
            given = column.given(rows[len(self.columns) :, chosen], params[place])
            rows[c, chosen] = sized(
                self.distribution.sample(generator, len(chosen), *given), len(chosen), "sample"
            )

    def moments(self, params: Array, means: Array, variances: Array, rows: Array) -> None:
        if not self.distribution.moments:
            raise Refusal("KIND_UNSUPPORTED", "")
        for i, (_, _, column, place) in enumerate(self.pairs()):
            given = column.given(rows[len(self.columns) :], params[place])
            means[i], variances[i] = self.distribution.moments(*given)

    def cdf(self, params: Array, result: Array, rows: Array) -> None:
        if not self.distribution.cdf:
            raise Refusal("KIND_UNSUPPORTED", "")
        for i, (_, c, column, place) in enumerate(self.pairs()):
            x = np.floor(rows[c]) if self.distribution.support == "counts" else rows[c]
            inside = self.inside(x)
            result[i] = np.where(np.isnan(x), np.nan, x > 0)  # every support reaches past zero
            given = column.given(rows[len(self.columns) :, inside], params[place])
            result[i, inside] = sized(self.distribution.cdf(x[inside], *given), int(inside.sum()), "cdf")
