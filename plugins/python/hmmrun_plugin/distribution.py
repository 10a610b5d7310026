"""What an author writes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Support: TypeAlias = Literal["reals", "positives", "non_negatives", "proportions", "counts"]
# A location is a real number in the units of the data.
Constraint: TypeAlias = Literal["location", "real", "positive", "probability"]


@dataclass(frozen=True)
class Distribution:
    """One value in one state. Each function takes the parameters last, as floats, in order.

    States, several columns, missing cells, fixed parameters, starting values and the M-step
    are supplied. The functions are called from several threads.
    """

    name: str
    support: Support
    parameters: dict[str, Constraint]
    # (x, *parameters), with all constants. x is an array of values in the support.
    log_density: Callable[..., Array]
    version: str = ""
    summary: str = ""
    # (generator, count, *parameters) gives that many draws.
    sample: Callable[..., Array] | None = None
    # (*parameters) gives the mean and the variance.
    moments: Callable[..., tuple[float, float]] | None = None
    # (x, *parameters), for an array of values in the support.
    cdf: Callable[..., Array] | None = None
    # The parameter that inputs and lags move: they add to it, to its log if it is positive, or to its
    # logit if it is a probability. Each function may then get it as an array, with a value for each row.
    regressed: str = ""


# For each support: which values lie in it, and what is wrong with the others.
SUPPORTS: dict[Support, tuple[Callable[[Array], NDArray[np.bool_]], str]] = {
    "reals": (np.isfinite, "is not finite"),
    "positives": (lambda x: (x > 0) & (x < np.inf), "is not positive"),
    "non_negatives": (lambda x: (x >= 0) & (x < np.inf), "is negative"),
    "proportions": (lambda x: (x > 0) & (x < 1), "is not strictly between 0 and 1"),
    "counts": (lambda x: (x >= 0) & (x < np.inf) & (x == np.floor(x)), "is not a count: 0, 1, 2, …"),
}


class Refusal(Exception):
    """An answer that is an error, with the fields of the protocol's Error message."""

    def __init__(self, kind: str, reason: str, **place: str | int) -> None:
        self.fields = {"kind": kind, "reason": reason, **place}


def sized(values: Array, count: int, source: str) -> Array:
    """Returns an author's result, which numpy would otherwise broadcast in silence."""
    if np.shape(values) != (count,):
        raise ValueError(f"{source} returned the wrong length: shape {np.shape(values)} for {count} values")
    return np.asarray(values, dtype=np.float64)
