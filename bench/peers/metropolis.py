"""The Bayesian mixture by random-walk Metropolis, as the forecasting paper computes it, timed beside /predict.

    python bench/peers/metropolis.py http://127.0.0.1:8080

Needs numpy and numba. The difference that it prints is nearly all the peer's own error.
"""
import math

import numba
import numpy as np
from numpy.typing import NDArray

from timing import post, quickest, report

STEPS, BURN_IN = 3000, 500

# Rounds, features, classes, a, and the deviation of the true weights. Large weights make the classes separable.
PROBLEMS = {
    "a coin": (200, 1, 2, 1.0, 1),
    "6 parameters": (150, 6, 2, 0.2, 1),
    "9 parameters, 4 classes": (100, 3, 4, 1.0, 1),
    "10 parameters, nearly separable": (150, 5, 3, 0.1, 3),
    "6 parameters, separable, short": (40, 3, 3, 0.01, 100),
    "20 parameters": (300, 20, 2, 0.5, 0.5),
}


@numba.njit(fastmath=True, inline="always")
def softmax(weights: NDArray, rows: NDArray, t: int, out: NDArray) -> None:
    top, total = -1e300, 0.0
    for k in range(len(out)):
        logit = 0.0
        for i in range(rows.shape[1]):
            logit += weights[k, i] * rows[t, i]
        out[k], top = logit, max(top, logit)
    for k in range(len(out)):
        out[k] = math.exp(out[k] - top)
        total += out[k]
    for k in range(len(out)):
        out[k] /= total


@numba.njit(fastmath=True)
def forecasts(rows: NDArray, labels: NDArray, classes: int, a: float) -> NDArray:
    """One chain runs through all the rounds, and tunes its step during each burn-in."""
    state, trial = np.zeros((classes, rows.shape[1])), np.zeros((classes, rows.shape[1]))
    out, probabilities, width = np.zeros((len(rows), classes)), np.empty(classes), 1.0
    for t in range(len(rows)):
        level = -1e300  # The first proposal is always taken, and burn-in forgets it.
        for step in range(STEPS):
            proposed = 0.0
            for k in range(classes):
                for i in range(rows.shape[1]):
                    trial[k, i] = state[k, i] + width * np.random.standard_normal()
                    proposed -= a * trial[k, i] ** 2
            for past in range(t):
                softmax(trial, rows, past, probabilities)
                proposed += math.log(probabilities[labels[past]] + 1e-300)
            taken = proposed > level - np.random.exponential()
            if taken:
                state, trial, level = trial, state, proposed
            if step < BURN_IN:
                width *= 1.02 if taken else 0.992
            else:
                softmax(state, rows, t, probabilities)
                for k in range(classes):
                    out[t, k] += probabilities[k] / (STEPS - BURN_IN)
    return out


random = np.random.default_rng(0)
forecasts(np.ones((1, 1)), np.zeros(1, int), 2, 1.0)  # Compile it.
for name, (rounds, features, classes, a, deviation) in PROBLEMS.items():
    rows = np.c_[np.ones(rounds), random.normal(size=(rounds, features - 1)).round(3)]
    labels = (rows @ random.normal(0, deviation, (features, classes)) + random.gumbel(size=(rounds, classes))).argmax(1)
    theirs, wanted = quickest(lambda: forecasts(rows, labels, classes, a), runs=1)
    ours, reply = quickest(lambda: post("/predict", {"strategy": "bayes", "a": a, "classes": classes, "features": rows.tolist(), "labels": labels.tolist()}))
    report(name, ours, theirs, np.abs(reply["forecasts"] - wanted).max())
