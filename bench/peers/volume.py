"""The integral in the two-class asymptotic formula by SciPy, timed beside /regret.

    python bench/peers/volume.py http://127.0.0.1:8080

Needs numpy and SciPy 1.15 or later.
"""
import itertools
import math

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, special, stats

from timing import post, quickest, report


def main_effects(*levels: int) -> list[list[int]]:
    cells = itertools.product(*map(range, levels))
    return [[1] + [int(at == level) for at, count in zip(cell, levels) for level in range(1, count)] for cell in cells]


DESIGNS = {
    "5 doses, to 1e-6": ([[1, dose] for dose in range(5)], 1e-6),
    "2 x 2 main effects, to 1e-6": (main_effects(2, 2), 1e-6),
    "4 x 2 x 2 main effects, to 1e-3": (main_effects(4, 2, 2), 1e-3),
    "6 x 2 main effects, to 1e-3": (main_effects(6, 2), 1e-3),
}


def root_determinant(weights: NDArray, rows: NDArray, shares: NDArray) -> NDArray:
    """The integrand, at each row of weights."""
    variances = shares / (2 + 2 * np.cosh(np.clip(weights @ rows.T, -700, 700)))
    squares = np.einsum("ci,cj->cij", rows, rows)
    return np.sqrt(np.linalg.det(np.tensordot(variances, squares, 1)).clip(0))


def by_sobol_points(rows: NDArray, shares: NDArray, tolerance: float) -> float:
    """Importance sampling from Student's t, on independently scrambled sequences that double until their scatter is small."""
    size, freedom, width, block = rows.shape[1], 3, 3, 1024
    engines = [stats.qmc.Sobol(size + 1, rng=seed) for seed in range(8)]
    student, totals, blocks = stats.multivariate_t(np.zeros(size), width**2, freedom), np.zeros(len(engines)), 0
    while blocks == 0 or 2 * stats.sem(totals) > tolerance * totals.mean():
        more = max(blocks, 1)
        for (i, engine), _ in itertools.product(enumerate(engines), range(more)):
            uniform = engine.random(block).clip(1e-12)
            points = width * special.ndtri(uniform[:, :-1]) / np.sqrt(special.chdtri(freedom, uniform[:, -1:]) / freedom)
            totals[i] += np.mean(root_determinant(points, rows, shares) / student.pdf(points))
        blocks += more
    return totals.mean() / blocks


def log_volume(features: NDArray, shares: NDArray, tolerance: float) -> float:
    # The volume is the same in any coordinates, so take those with a round information at zero.
    rows = features @ np.linalg.inv(np.linalg.cholesky(features.T * shares @ features)).T
    size = rows.shape[1]
    if size > 3:
        return math.log(by_sobol_points(rows, shares, tolerance))
    half = integrate.cubature(root_determinant, [0] + [-75] * (size - 1), [75] * size, rtol=tolerance, args=(rows, shares))
    return math.log(2 * half.estimate)


for name, (features, tolerance) in DESIGNS.items():
    counts = 5 + np.arange(len(features)) % 4
    theirs, value = quickest(lambda: log_volume(np.array(features, float), counts / counts.sum(), tolerance))
    ours, reply = quickest(lambda: post("/regret", {"features": features, "counts": counts.tolist(), "method": "asymptotic", "tolerance": tolerance}))
    report(name, ours, theirs, abs(reply["log_volume"] - value))
