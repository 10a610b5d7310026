"""Fits one state of one column from the log-density alone.

The M-step is a Newton step in free coordinates (log for a positive parameter, logit for a
probability). Its statistics are the weight, the gradient and the Hessian of the weighted
log-likelihood, by central differences: all are sums over rows.

Throughout, p holds the family's parameters and then a coefficient for each regressor, and cells
holds the column's values and then the regressors', as [column][row].
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .distribution import SUPPORTS, Array, Distribution, Refusal, sized

Mask = NDArray[np.bool_]

DIFFERENCE = 1e-4
LONGEST_STEP = 1.0
NEGLIGIBLE_WEIGHT = 1e-8
START_ROWS = 4000
LEAST_CHANCE = 1e-12


class Column:
    def __init__(self, distribution: Distribution, column: dict[str, float], regressors: list[Any]) -> None:
        self.distribution, self.regressors = distribution, regressors
        self.center, self.scale = column["center"], column["scale"]
        self.own = len(distribution.parameters)
        kinds = np.array([*distribution.parameters.values(), *["real"] * len(regressors)])
        self.positive, self.probability = kinds == "positive", kinds == "probability"
        self.location = kinds == "location"
        self.units = np.where(self.location, self.scale, 1.0)
        self.size = len(kinds)
        self.statistics = 1 + self.size + self.size**2
        self.least = np.full(self.size, 1e-100)  # of a positive parameter
        self.centers = np.array([regressor["center"] for regressor in regressors], dtype=np.float64)
        # A coefficient turns about its regressor's centre, or one far from zero would swamp the step.
        self.pivot = np.zeros((self.size, self.size))
        if regressors:
            self.target = list(distribution.parameters).index(distribution.regressed)
            self.least[self.target] = 1e-300  # at zero, which may be far from any row
            scales = np.array([regressor["scale"] for regressor in regressors])
            self.units[self.own :] = self.units[self.target] / scales
            self.pivot[self.target, self.own :] = self.centers / scales
        # No state may be narrower than this, or it could sit on one value with unbounded likelihood.
        # It is the spread of rounding to the column's resolution, within bounds.
        rounding = min(column["resolution"] / 12**0.5, 0.03 * self.scale)
        self.floor = max(rounding, 1e-6 * self.scale, 1e-9 * abs(self.center))

    def given(self, regressors: Array, p: Array) -> list[Any]:
        """Returns the family's parameters at some values of the regressors."""
        parameters = list(p[: self.own])
        if len(regressors):
            value, shift = p[self.target], p[self.own :] @ regressors
            if self.positive[self.target]:
                parameters[self.target] = value * np.exp(shift)
            elif self.probability[self.target]:
                parameters[self.target] = 1 / (1 + (1 / value - 1) * np.exp(-shift))
            else:
                parameters[self.target] = value + shift
        return parameters

    def log_density(self, cells: Array, p: Array) -> Array:
        x = cells[0]
        return sized(self.distribution.log_density(x, *self.given(cells[1:], p)), len(x), "log_density")

    def moved(self, p: Array, step: Array) -> Array:
        """Returns p after a step in free coordinates."""
        step = step - self.pivot @ step
        scaled = p * np.exp(step)
        chance = np.clip(scaled / (scaled + 1 - p), LEAST_CHANCE, 1 - LEAST_CHANCE)
        positive = np.clip(scaled, self.least, 1 / self.least)
        moved = np.where(self.positive, positive, np.where(self.probability, chance, p + step * self.units))
        return np.where(step == 0, p, moved)

    def neighbours(self, p: Array) -> list[Array]:
        """Returns p ± each axis, then p ± each sum of two axes."""
        axes = DIFFERENCE * np.eye(self.size)
        directions = [*axes, *(a + b for a, b in combinations(axes, 2))]
        return [self.moved(p, sign * direction) for direction in directions for sign in (1, -1)]

    def accumulate(self, cells: Array, weights: Array, p: Array, neighbours: list[Array]) -> Array:
        here = self.log_density(cells, p)

        def change(q: Array) -> float:
            terms = (self.log_density(cells, q) - here) * weights
            total = terms.sum()
            return float(total if np.isfinite(total) else terms[np.isfinite(terms)].sum())

        ahead, behind = np.array([change(q) for q in neighbours]).reshape(-1, 2).T
        gradient = (ahead - behind)[: self.size] / (2 * DIFFERENCE)
        curvature = (ahead + behind) / DIFFERENCE**2
        hessian = np.diag(curvature[: self.size])
        for (i, j), both in zip(combinations(range(self.size), 2), curvature[self.size :], strict=True):
            hessian[i, j] = hessian[j, i] = (both - curvature[i] - curvature[j]) / 2
        return np.concatenate([[weights.sum()], gradient, hessian.ravel()])

    def directions(self, held: Mask) -> Array:
        """Returns, as columns, the steps that move no held entry."""
        directions: Array = (np.eye(self.size) + self.pivot * held[:, None])[:, ~held]
        return directions

    def newton(self, stats: Array, held: Mask) -> Array:
        """Returns a step that points uphill, since each curvature is taken as negative."""
        step, free = np.zeros(self.size), self.directions(held)
        if stats[0] > NEGLIGIBLE_WEIGHT and free.size:
            gradient, hessian = stats[1 : 1 + self.size], stats[1 + self.size :].reshape(self.size, -1)
            curvatures, axes = np.linalg.eigh(free.T @ hessian @ free)
            axes = free @ axes
            step = axes @ (axes.T @ gradient / np.maximum(abs(curvatures), 1e-9 * stats[0]))
        return step / max(1.0, float(abs(step).max()) / LONGEST_STEP)

    def shortened(self, p: Array, held: Mask, step: Array, good: Callable[[Array], bool]) -> Array:
        self.check_reach(self.moved(p, step))
        for halvings in range(20):
            if good(q := np.where(held, p, self.moved(p, step / 2**halvings))):
                return q
        return p

    def check_reach(self, p: Array) -> None:
        """Refuses regressors that push the value at zero to its bound, where the fit would stall."""
        shifts = abs(self.centers * p[self.own :])
        if shifts.sum() < 20:
            return
        ends = [self.least[self.target], 1 / self.least[self.target], LEAST_CHANCE, 1 - LEAST_CHANCE]
        if p[self.target] in ends:
            far = self.regressors[int(shifts.argmax())]
            reason = (
                f"{far['name']} lies too far from zero for {self.distribution.regressed}, which is the value "
                f"where all inputs are zero; subtract about {far['center']:.4g} from that column"
            )
            raise Refusal("KIND_ATTRIBUTE", reason, attribute="inputs")

    def maximize(self, p: Array, held: Mask, stats: Array) -> Array:
        return self.shortened(p, held, self.newton(stats, held), lambda q: self.spread(q) > self.floor / 2)

    def start(self, cells: Array, weights: Array, p: Array, held: Mask) -> Array:
        """Searches each axis in strides, then takes Newton steps, on a thinned sample."""
        used = np.flatnonzero(weights > 0)
        used = used[:: max(1, len(used) // START_ROWS)]
        cells, weights = cells[:, used], weights[used]
        mean = np.average(cells[0], weights=weights) if len(used) else self.center
        p = np.where(held, p, self.location * mean + self.positive * 1.0 + self.probability * 0.5)
        if not len(used):
            return p

        def score(q: Array) -> float:
            return float(np.fmax(self.log_density(cells, q), -1e100) @ weights)

        def better(q: Array) -> bool:
            return score(q) > score(p) and self.spread(q) > self.floor / 2

        for stride in (16, 8, 4, 4, 2, 2, 1, 1):
            for axis in np.eye(self.size)[: self.own][~held[: self.own]]:
                best = max((self.moved(p, sign * stride * axis) for sign in (1, -1)), key=score)
                p = best if better(best) else p
        for _ in range(50):
            step = self.newton(self.accumulate(cells, weights, p, self.neighbours(p)), held)
            if abs(step).max() < 1e-3:
                break
            p = self.shortened(p, held, step, better)
        return p

    def spread(self, p: Array) -> float:
        """Returns the standard deviation, or that of a Gaussian with the same peak density."""
        if self.distribution.support == "counts":
            return np.inf
        typical = self.given(self.centers, p)
        if self.distribution.moments:
            return float(np.sqrt(self.distribution.moments(*typical)[1]))
        x = self.center + self.scale * np.sinh(np.linspace(-8, 8, 257))
        x = x[SUPPORTS[self.distribution.support][0](x)]
        while len(x) > 2:
            logs = np.fmax(sized(self.distribution.log_density(x, *typical), len(x), "log_density"), -np.inf)
            peak = int(logs.argmax())
            if logs[peak] == -np.inf:
                return 0.0
            if not 0 < peak < len(x) - 1:
                break  # a density may be unbounded at an end of its support
            if logs[peak] - max(logs[peak - 1], logs[peak + 1]) < 1e-3:
                return float(np.exp(-logs[peak]) / np.sqrt(2 * np.pi))
            if x[peak + 1] - x[peak - 1] < 1e-4 * self.floor:
                return 0.0
            x = np.linspace(x[peak - 1], x[peak + 1], 65)
        return np.inf
