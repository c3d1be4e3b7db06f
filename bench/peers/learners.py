"""Vowpal Wabbit, river and LightGBM beside the adaptive strategy, on CSV files that have a column `label`.

    python bench/peers/learners.py http://127.0.0.1:8080 clicks.csv churn.csv

Each row is forecast before it is learned. A peer's loss is that of its best setting in hindsight, and its
time is that of one run with its first. Needs numpy, pandas, vowpalwabbit, river and lightgbm.
"""
import json
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import vowpalwabbit
from numpy.typing import NDArray
from river import linear_model, optim, preprocessing

from timing import quickest

# A run returns the probability that it gave to each row's label.
Run = Callable[[], NDArray]


def vowpal_wabbit(rows: pd.DataFrame, labels: NDArray, folder: Path) -> Iterator[Run]:
    """Its own driver reads a text file and writes forecasts. Two classes only."""
    if labels.max() != 1:
        return
    numbers = rows.select_dtypes("number")
    standard = rows.assign(**((numbers - numbers.mean()) / numbers.std().replace(0, 1)).round(4))

    def run(path: Path, setting: str) -> NDArray:
        vowpalwabbit.Workspace(f"--quiet --loss_function logistic --link logistic -d {path} -p {folder / 'out'} {setting}").finish()
        chances = pd.read_csv(folder / "out", header=None)[0].to_numpy()
        return np.where(labels == 1, chances, 1 - chances)

    def token(column: int, value: float | str) -> str:
        if isinstance(value, str):
            return f"c{column}={value.encode().hex()}"
        return f"c{column}:{value}" if value and not pd.isna(value) else ""

    for name, table in (("raw", rows), ("standard", standard)):
        with (folder / name).open("w") as file:
            for label, row in zip(labels, table.itertuples(index=False)):
                print(2 * label - 1, "|", *filter(None, map(token, range(len(row)), row)), file=file)
        for setting in ("", "-b 22 -l 0.1", "-b 22 -l 2", "-b 22 --coin", *(f"-b 22 --ftrl --ftrl_alpha {alpha} --ftrl_beta 1" for alpha in (0.03, 0.1, 0.4))):
            yield partial(run, folder / name, setting)


def river(rows: pd.DataFrame, labels: NDArray, _: Path) -> Iterator[Run]:
    """A running scaler and softmax regression, on rows already parsed. More than two classes only."""
    if labels.max() < 2:
        return
    records = pd.get_dummies(rows, dtype=float).fillna(0).to_dict("records")

    def run(rate: float) -> NDArray:
        scaler, model = preprocessing.StandardScaler(), linear_model.SoftmaxRegression(optim.SGD(rate))
        given = np.empty(len(labels))
        for i, (record, label) in enumerate(zip(records, labels.tolist())):
            scaler.learn_one(record)
            scaled = scaler.transform_one(record)
            given[i] = model.predict_proba_one(scaled).get(label, 1 / (labels.max() + 1))
            model.learn_one(scaled, label)
        return given

    yield from (partial(run, rate) for rate in (0.01, 0.05, 0.2))


def boosted(rows: pd.DataFrame, labels: NDArray, _: Path) -> Iterator[Run]:
    """Refitted on all past rows each time they grow by a quarter, with its number of trees chosen on the latest fifth."""
    if len(rows) > 20_000:
        return
    classes = int(labels.max()) + 1
    table = np.column_stack([cells if cells.dtype.kind in "if" else pd.factorize(cells)[0] for _, cells in rows.items()])
    categories = [j for j, kind in enumerate(rows.dtypes) if kind.kind not in "if"]

    def run(leaves: int) -> NDArray:
        settings = {"objective": "multiclass", "num_class": classes, "num_leaves": leaves, "min_data_in_leaf": 5, "lambda_l2": 1, "feature_fraction": 0.5, "verbose": -1}
        given, known = np.full(len(labels), 1 / classes), 40

        def part(start: int, stop: int) -> lightgbm.Dataset:
            return lightgbm.Dataset(table[start:stop], labels[start:stop], categorical_feature=categories)

        while known < len(labels):
            cut, ahead = 4 * known // 5, slice(known, 5 * known // 4)
            trial = lightgbm.train(settings, part(0, cut), 300, [part(cut, known)], callbacks=[lightgbm.early_stopping(20, verbose=False)])
            chances = lightgbm.train(settings, part(0, known), trial.best_iteration).predict(table[ahead])
            given[ahead] = (known * chances[np.arange(len(chances)), labels[ahead]] + 1 / classes) / (known + 1)
            known = ahead.stop
        return given

    yield from (partial(run, leaves) for leaves in (4, 16))


def adaptive(body: bytes) -> bytes:
    request = urllib.request.Request(f"{sys.argv[1]}/predict?label=label", body, {"Content-Type": "text/csv", "Cache-Control": "no-cache"})
    with urllib.request.urlopen(request) as reply:
        return reply.read()


def mean_loss(given: NDArray) -> float:
    return float(-np.log(np.maximum(given, 1e-9)).mean())


def compare(path: Path) -> None:
    rows = pd.read_csv(path)
    labels = pd.factorize(rows.pop("label"), sort=True)[0]
    ours, reply = quickest(partial(adaptive, path.read_bytes()))
    print(f"{path.name}\n  {'adaptive':14} loss {json.loads(reply)['loss'] / len(rows):.5f} {ours:8.3f} s", flush=True)
    for peer in (vowpal_wabbit, river, boosted):
        with tempfile.TemporaryDirectory() as folder:
            if runs := list(peer(rows, labels, Path(folder))):
                seconds, first = quickest(runs[0], 1)
                loss = min(map(mean_loss, [first, *(run() for run in runs[1:])]))
                print(f"  {peer.__name__:14} loss {loss:.5f} {seconds:8.3f} s   {seconds / ours:.1f} x", flush=True)


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        compare(Path(argument))
