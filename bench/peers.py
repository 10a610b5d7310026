"""hmmlearn and scikit-learn, set to a workload's parameters and to plain maximum likelihood."""

from __future__ import annotations

import logging
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hmmlearn import hmm
from sklearn.mixture import GaussianMixture
from workloads import Workload

ITERATIONS = 5

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


def fastest(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(work: Workload, data: Path, repeats: int) -> tuple[dict[str, float], float]:
    """Return the seconds of an iteration, a score and a decoding, and the log-likelihood."""
    table = pd.read_csv(data)
    x = table[work.columns].to_numpy()
    if work.family == "multinomial":
        x = table["x"].str[1:].astype(int).to_numpy()[:, None]
    if work.kind == "mixture":
        return _mixture(work, x, repeats)
    lengths = table.groupby("id", sort=False).size().to_numpy()
    model = _chain(work)
    seconds = {
        "iteration": fastest(lambda: _chain(work).fit(x, lengths), repeats) / ITERATIONS,
        "score": fastest(lambda: model.score(x, lengths), repeats),
        "decode": fastest(lambda: model.decode(x, lengths), repeats),
    }
    return seconds, model.score(x, lengths)


def _chain(work: Workload) -> Any:
    latent, emission = work.latents["z"], work.emission
    options = {"n_iter": ITERATIONS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    spread = emission.get("variances", emission.get("covariances"))
    if work.family == "multinomial":
        model = hmm.CategoricalHMM(latent["states"], **options)
        model.emissionprob_ = emission["probabilities"]
    elif work.family == "gmm":
        model = hmm.GMMHMM(latent["states"], n_mix=emission["components"], covariance_type="diag", **options)
        model.weights_, model.means_, model.covars_ = (np.array(p) for p in (emission["weights"], emission["means"], spread))
        # Its own set-up clusters the data even when nothing is to be initialised, which is no part of an iteration.
        model.n_features = len(work.columns)
        model._init = lambda *_: (model._init_covar_priors(), model._fix_priors_shape())
    else:
        model = hmm.GaussianHMM(latent["states"], covariance_type=emission["covariance"], **options)
        model.means_, model.covars_ = emission["means"], spread
    model.startprob_, model.transmat_ = latent["initial"], latent["transition"]
    return model


def _mixture(work: Workload, x: np.ndarray, repeats: int) -> tuple[dict[str, float], float]:
    weights, means = work.latents["z"]["weights"], work.emission["means"]
    precisions = np.linalg.inv(np.asarray(work.emission["covariances"]))
    start = {"weights_init": weights, "means_init": means, "precisions_init": precisions, "init_params": "random_from_data"}
    model = GaussianMixture(len(precisions), max_iter=ITERATIONS, tol=0, reg_covar=0, **start)
    iteration = fastest(lambda: model.fit(x), repeats) / (ITERATIONS + 1)  # it closes with one more E-step
    model.weights_, model.means_, model.precisions_cholesky_ = weights, means, np.linalg.cholesky(precisions)
    seconds = {
        "iteration": iteration,
        "score": fastest(lambda: model.score(x), repeats),
        "decode": fastest(lambda: model.predict(x), repeats),
    }
    return seconds, model.score(x) * len(x)
