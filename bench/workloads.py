"""The models that the benchmark times. Each has every parameter written, so it can draw its own data."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

Attributes = dict[str, object]


class Raw(str):
    """HCL that goes into a spec as it is."""


@dataclass(frozen=True)
class Workload:
    name: str
    latents: dict[str, Attributes]
    family: str
    emission: Attributes
    observed: Attributes = field(default_factory=dict)
    kind: str = "chain"
    sequences: int = 1
    rows: int = 1_000_000
    gaps: float = 0.0  # the share of cells that are blanked

    @property
    def columns(self) -> list[str]:
        named = self.observed.get("columns")
        return list(named) if isinstance(named, list) else ["x"]

    def write(self, folder: Path) -> Path:
        """Write the spec, and any large tables beside it."""

        def body(attributes: Attributes) -> str:
            return "".join(f"{_line(name, value, folder)}\n" for name, value in attributes.items())

        parents = Raw("[" + ", ".join(f"latent.{name}" for name in self.latents) + "]")
        latents = "".join(f'latent "{self.kind}" "{name}" {{\n{body(own)}}}\n' for name, own in self.latents.items())
        spec = folder / "spec.hcl"
        spec.write_text(
            f'data {{\npath = "data.csv"\nsequence = "id"\n}}\nmodel "m" {{\n{latents}'
            f'observed "x" {{\n{body({"given": parents} | self.observed)}'
            f'emission "{self.family}" {{\n{body(self.emission)}}}\n}}\n}}\n'
        )
        return spec


def _line(name: str, value: object, folder: Path) -> str:
    if isinstance(value, Raw):
        return f"{name} {value}" if name == "duration" else f"{name} = {value}"
    if isinstance(value, np.ndarray) and value.size > 5000:
        np.save(folder / f"{name}.npy", value)
        return f'{name} = npy("{name}.npy")'
    return f"{name} = {json.dumps(value.tolist() if isinstance(value, np.ndarray) else value)}"


rng = np.random.default_rng(0)


def chain(k: int) -> Attributes:
    transition = 0.85 * np.eye(k) + 0.15 * rng.dirichlet(np.full(k, 4.0), k)
    return {"states": k, "initial": np.full(k, 1 / k), "transition": transition}


def columns(d: int) -> Attributes:
    return {"columns": [f"x{i}" for i in range(d)]}


def gaussian(covariance: str, *shape: int) -> Attributes:
    """Unit Gaussians at random places, so some overlap; the last of shape counts the columns."""
    d = shape[-1]
    means = rng.normal(scale=3 / np.sqrt(d), size=shape)
    if covariance == "diag":
        return {"covariance": covariance, "means": means, "variances": np.ones(shape)}
    return {"covariance": covariance, "means": means, "covariances": np.ones((*shape, 1)) * np.eye(d)}


def symbols(k: int, n: int) -> Attributes:
    table = 0.9 * rng.dirichlet(np.full(n, 0.2), k) + 0.1 / n
    return {"symbols": [f"s{i}" for i in range(n)], "probabilities": table}


def beside_peers() -> Iterator[Workload]:
    """Models that hmmlearn or scikit-learn can fit too."""
    yield Workload("one sequence, 4 overlapping states", {"z": chain(4)}, "gaussian", gaussian("diag", 4, 1))
    yield Workload("8 states, 4 columns", {"z": chain(8)}, "gaussian", gaussian("diag", 8, 4), columns(4), sequences=800)
    full = gaussian("full", 12, 12)
    yield Workload("12 states, full 12 by 12", {"z": chain(12)}, "gaussian", full, columns(12), sequences=100, rows=250_000)
    yield Workload("24 states, 2,000 symbols", {"z": chain(24)}, "multinomial", symbols(24, 2000), sequences=500, rows=500_000)
    yield Workload("160 states, 400 symbols", {"z": chain(160)}, "multinomial", symbols(160, 400), sequences=10, rows=40_000)
    short = gaussian("diag", 3, 2)
    yield Workload("25,000 short sequences", {"z": chain(3)}, "gaussian", short, columns(2), sequences=25_000, rows=500_000)
    mixed = gaussian("diag", 6, 4, 10) | {"components": 4, "weights": np.full((6, 4), 0.25)}
    yield Workload("4 Gaussians in each of 6 states", {"z": chain(6)}, "gmm", mixed, columns(10), sequences=100, rows=150_000)
    weights: Attributes = {"states": 12, "weights": np.full(12, 1 / 12)}
    mixture = gaussian("full", 12, 8)
    yield Workload("mixture of 12, full 8 by 8", {"z": weights}, "gaussian", mixture, columns(8), "mixture", rows=500_000)


def kinds() -> Iterator[Workload]:
    """Each kind of model, and each family."""
    plain = gaussian("diag", 4, 1) | {"means": np.arange(4.0) * 2.5}

    def variant(name: str, latent: Attributes, observed: Attributes | None = None, sequences: int = 1) -> Workload:
        return Workload(name, {"z": chain(4) | latent}, "gaussian", plain, observed or {}, sequences=sequences)

    yield variant("chain", {})
    yield Workload("mixture", {"z": {"states": 4, "weights": np.full(4, 0.25)}}, "gaussian", plain, kind="mixture")
    yield variant("stationary start", {"initial": "stationary"})
    yield variant("labels", {"labels": "label"})
    yield variant("terminal", {"terminal": np.full(4, 0.01), "transition": 0.19 / 4 + 0.8 * np.eye(4)}, sequences=10_000)
    onward = 0.96 * np.eye(4) + 0.04 * np.eye(4, k=1)
    onward[3, 3] = 1
    yield variant("left to right", {"initial": np.eye(4)[0], "transition": onward}, sequences=10_000)
    tables = np.array([chain(4)["transition"] for _ in range(2)])
    yield variant("symbol input", {"inputs": ["s"], "input_symbols": Raw('{ s = ["a", "b"] }'), "transition": tables})
    yield variant("numeric input", {"inputs": ["u"], "coefficients": 0.3 * (1 - np.eye(4))})
    yield variant("durations", {"transition": (1 - np.eye(4)) / 3, "duration": Raw('"poisson" { rates = [4, 6, 8, 10] }')})
    yield Workload("2 lags", {"z": chain(4)}, "gaussian", plain | {"coefficients": np.full((4, 2), 0.2)}, {"lags": 2})
    mealy: Attributes = {"given": Raw("[latent.z.previous, latent.z]")}
    yield Workload("Mealy", {"z": chain(4)}, "gaussian", gaussian("diag", 4, 4, 1), mealy)
    three = {name: chain(3) for name in "abc"}
    yield Workload("factorial, 3 by 3 by 3", three, "gaussian", gaussian("diag", 3, 3, 3, 2), columns(2))
    follower = chain(4) | {"given": Raw("[latent.a.previous]"), "transition": tables}
    yield Workload("coupled, 2 by 4", {"a": chain(2), "b": follower}, "gaussian", gaussian("diag", 2, 4, 1))
    level: Attributes = {"dimension": 4, "transition": 0.9 * np.linalg.qr(rng.normal(size=(4, 4)))[0], "noise": np.eye(4)}
    level |= {"initial_mean": np.zeros(4), "initial_covariance": np.eye(4)}
    sensors: Attributes = {"loadings": rng.normal(size=(2, 4)), "noise": np.eye(2)}
    yield Workload("linear, 4 dimensions", {"z": level}, "linear", sensors, columns(2), "linear")
    yield Workload("full 4 by 4, 5% missing", {"z": chain(4)}, "gaussian", gaussian("full", 4, 4), columns(4), gaps=0.05)
    rising = np.array([2.0, 6, 14, 30])
    families: dict[str, Attributes] = {
        "multinomial": symbols(4, 20),
        "binomial": {"trials": 20, "probabilities": rising / 35},
        "poisson": {"rates": rising},
        "negative_binomial": {"means": rising, "sizes": np.full(4, 10)},
        "student_t": {"locations": rising, "scales": np.ones(4), "degrees": np.full(4, 5)},
        "gamma": {"shapes": rising, "rates": np.ones(4)},
        "beta": {"alphas": rising, "betas": rising[::-1]},
        "lognormal": {"log_means": np.log(rising), "log_sds": np.full(4, 0.3)},
        "von_mises": {"means": np.arange(4) * 1.5 - 2, "concentrations": np.full(4, 6)},
    }
    for family, emission in families.items():
        yield Workload(family, {"z": chain(4)}, family, emission)
