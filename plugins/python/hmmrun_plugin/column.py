"""Fits one state of one column from the log-density alone.

The M-step is a Newton step in free coordinates (log for a positive parameter, logit for a
probability). Its statistics are the weight, the gradient and the Hessian of the weighted
log-likelihood, by central differences: all are sums over rows.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from .distribution import SUPPORTS, Array, Distribution, sized

Mask = NDArray[np.bool_]

DIFFERENCE = 1e-4
LONGEST_STEP = 1.0
NEGLIGIBLE_WEIGHT = 1e-8
START_ROWS = 4000


class Column:
    def __init__(self, distribution: Distribution, column: dict[str, float]) -> None:
        self.distribution = distribution
        self.center, self.scale = column["center"], column["scale"]
        kinds = np.array(list(distribution.parameters.values()))
        self.positive, self.probability = kinds == "positive", kinds == "probability"
        self.location = kinds == "location"
        self.units = np.where(self.location, self.scale, 1.0)
        self.size = len(kinds)
        self.statistics = 1 + self.size + self.size**2
        # No state may be narrower than this, or it could sit on one value with unbounded likelihood.
        # It is the spread of rounding to the column's resolution, within bounds.
        rounding = min(column["resolution"] / 12**0.5, 0.03 * self.scale)
        self.floor = max(rounding, 1e-6 * self.scale, 1e-9 * abs(self.center))

    def log_density(self, x: Array, p: Array) -> Array:
        return sized(self.distribution.log_density(x, *p), len(x), "log_density")

    def moved(self, p: Array, step: Array) -> Array:
        """Returns p after a step in free coordinates."""
        scaled = p * np.exp(step)
        chance = np.clip(scaled / (scaled + 1 - p), 1e-12, 1 - 1e-12)
        positive = np.clip(scaled, 1e-100, 1e100)
        moved = np.where(self.positive, positive, np.where(self.probability, chance, p + step * self.units))
        return np.where(step == 0, p, moved)

    def neighbours(self, p: Array) -> list[Array]:
        """Returns p ± each axis, then p ± each sum of two axes."""
        axes = DIFFERENCE * np.eye(self.size)
        directions = [*axes, *(a + b for a, b in combinations(axes, 2))]
        return [self.moved(p, sign * direction) for direction in directions for sign in (1, -1)]

    def accumulate(self, x: Array, weights: Array, p: Array, neighbours: list[Array]) -> Array:
        here = self.log_density(x, p)

        def change(q: Array) -> float:
            terms = (self.log_density(x, q) - here) * weights
            total = terms.sum()
            return float(total if np.isfinite(total) else terms[np.isfinite(terms)].sum())

        ahead, behind = np.array([change(q) for q in neighbours]).reshape(-1, 2).T
        gradient = (ahead - behind)[: self.size] / (2 * DIFFERENCE)
        curvature = (ahead + behind) / DIFFERENCE**2
        hessian = np.diag(curvature[: self.size])
        for (i, j), both in zip(combinations(range(self.size), 2), curvature[self.size :], strict=True):
            hessian[i, j] = hessian[j, i] = (both - curvature[i] - curvature[j]) / 2
        return np.concatenate([[weights.sum()], gradient, hessian.ravel()])

    def newton(self, stats: Array, held: Mask) -> Array:
        """Returns a step that points uphill, since each curvature is taken as negative."""
        step, free = np.zeros(self.size), ~held
        if stats[0] > NEGLIGIBLE_WEIGHT and free.any():
            gradient, hessian = stats[1 : 1 + self.size], stats[1 + self.size :].reshape(self.size, -1)
            curvatures, axes = np.linalg.eigh(hessian[free][:, free])
            step[free] = axes @ (axes.T @ gradient[free] / np.maximum(abs(curvatures), 1e-9 * stats[0]))
        return step / max(1.0, float(abs(step).max()) / LONGEST_STEP)

    def shortened(self, p: Array, step: Array, good: Callable[[Array], bool]) -> Array:
        for halvings in range(20):
            if good(q := self.moved(p, step / 2**halvings)):
                return q
        return p

    def maximize(self, p: Array, held: Mask, stats: Array) -> Array:
        return self.shortened(p, self.newton(stats, held), lambda q: self.spread(q) > self.floor / 2)

    def start(self, x: Array, weights: Array, p: Array, held: Mask) -> Array:
        """Searches each axis in strides, then takes Newton steps, on a thinned sample."""
        used = np.flatnonzero(weights > 0)
        used = used[:: max(1, len(used) // START_ROWS)]
        x, weights = x[used], weights[used]
        mean = np.average(x, weights=weights) if len(x) else self.center
        p = np.where(held, p, self.location * mean + self.positive * 1.0 + self.probability * 0.5)
        if not len(x):
            return p

        def score(q: Array) -> float:
            return float(np.fmax(self.log_density(x, q), -1e100) @ weights)

        def better(q: Array) -> bool:
            return score(q) > score(p) and self.spread(q) > self.floor / 2

        for stride in (16, 8, 4, 4, 2, 2, 1, 1):
            for axis in np.eye(self.size)[~held]:
                best = max((self.moved(p, sign * stride * axis) for sign in (1, -1)), key=score)
                p = best if better(best) else p
        for _ in range(50):
            step = self.newton(self.accumulate(x, weights, p, self.neighbours(p)), held)
            if abs(step).max() < 1e-3:
                break
            p = self.shortened(p, step, better)
        return p

    def spread(self, p: Array) -> float:
        """Returns the standard deviation, or that of a Gaussian with the same peak density."""
        if self.distribution.support == "counts":
            return np.inf
        if self.distribution.moments:
            return float(np.sqrt(self.distribution.moments(*p)[1]))
        x = self.center + self.scale * np.sinh(np.linspace(-8, 8, 257))
        x = x[SUPPORTS[self.distribution.support][0](x)]
        while len(x) > 2:
            logs = np.fmax(self.log_density(x, p), -np.inf)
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
