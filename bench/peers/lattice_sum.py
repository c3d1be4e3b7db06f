"""The exact two-class regret as a compiled sum over a lattice, timed beside /regret.

    python bench/peers/lattice_sum.py http://127.0.0.1:8080

Needs numpy and numba. The features must be whole numbers from 0 up.
"""
import math

import numba
import numpy as np
from numpy.typing import NDArray

from timing import post, quickest, report

DESIGNS = {
    "5 doses, 1,000 rounds": ([[1, dose] for dose in range(5)], 200),
    "2 x 2 main effects, 240 rounds": ([[1, a, b] for a in (0, 1) for b in (0, 1)], 60),
    "3 doses and squares, 2 sexes": ([[1, dose, dose * dose, sex] for dose in range(3) for sex in (0, 1)], 12),
}


@numba.njit(fastmath=True)
def sequence_counts(strides: NDArray, rounds: int, size: int) -> NDArray:
    """The number of label sequences with each statistic, by its place in a box."""
    binomials = np.ones(rounds + 1)
    for k in range(rounds):
        binomials[k + 1] = binomials[k] * (rounds - k) / (k + 1)
    counts = np.zeros(size)
    counts[0] = 1
    for stride in strides:
        for place in np.flatnonzero(counts)[::-1]:
            for k in range(1, rounds + 1):
                counts[place + k * stride] += counts[place] * binomials[k]
    return counts


@numba.njit(fastmath=True)
def newton_step(rows: NDArray, rounds: int, statistic: NDArray, weights: NDArray, system: NDArray) -> tuple[float, float]:
    """Returns the log likelihood and the Newton decrement, and leaves the step in the last column of system."""
    size, value = len(weights), 0.0
    system[:] = 0
    for i in range(size):
        value += statistic[i] * weights[i]
        system[i, size], system[i, i] = statistic[i], 1e-12
    for cell in range(len(rows)):
        logit = 0.0
        for i in range(size):
            logit += rows[cell, i] * weights[i]
        odds = math.exp(-abs(logit))
        value -= rounds * (max(logit, 0) + math.log(1 + odds))
        mean = (1 if logit > 0 else odds) / (1 + odds)
        for i in range(size):
            system[i, size] -= rounds * mean * rows[cell, i]
            for j in range(size):
                system[i, j] += rounds * odds / (1 + odds) ** 2 * rows[cell, i] * rows[cell, j]
    decrement = 0.0
    for i in range(size):  # Gauss-Jordan elimination
        inverse = 1 / system[i, i]
        decrement += system[i, size] ** 2 * inverse
        for j in range(i + 1, size + 1):
            system[i, j] *= inverse
            for other in range(size):
                if other != i:
                    system[other, j] -= system[other, i] * system[i, j]
    return value, decrement


@numba.njit(fastmath=True)
def best_log_likelihoods(rows: NDArray, rounds: int, statistics: NDArray) -> NDArray:
    """Each fit starts from the last, unless that ran off to infinity. Long steps are shortened."""
    size = rows.shape[1]
    best, weights, system = np.empty(len(statistics)), np.zeros(size), np.empty((size, size + 1))
    for n in range(len(statistics)):
        for steps in range(200):
            value, decrement = newton_step(rows, rounds, statistics[n], weights, system)
            if decrement < 1e-10:
                break
            longest = 1.0
            for i in range(size):
                longest = max(longest, abs(system[i, size]) * min(decrement, 1))
            for i in range(size):
                weights[i] += system[i, size] / longest
        best[n] = value + decrement / 2
        if steps > 12:
            weights[:] = 0
    return best


def regret(rows: NDArray, rounds: int) -> float:
    box = rounds * rows.sum(0) + 1
    counts = sequence_counts(np.ravel_multi_index(rows.T, box), rounds, box.prod())
    # Swapping the classes mirrors the box, so its first half is enough.
    places = np.flatnonzero(counts[: (len(counts) + 1) // 2])
    copies = np.where(2 * places == len(counts) - 1, 1, 2)
    statistics = np.stack(np.unravel_index(places, box), 1).astype(float)
    return math.log(copies @ np.exp(np.log(counts[places]) + best_log_likelihoods(rows.astype(float), rounds, statistics)))


for name, (features, each) in DESIGNS.items():
    theirs, value = quickest(lambda: regret(np.array(features), each))
    ours, reply = quickest(lambda: post("/regret", {"features": features, "counts": [each] * len(features), "method": "exact"}))
    report(name, ours, theirs, abs(reply["regret"] - value))
