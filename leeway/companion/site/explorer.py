"""Every number that the explorer page can show. Its script only looks them up and draws them."""

import json
import warnings
from itertools import product

import pandas as pd
from sklearn.model_selection import train_test_split

from leeway import LeewayClassifier, LeewayWarning, experiments, methods, noise, plots
from leeway.datasets import load_nursery

#: Whether each scenario has noise in the features, and in the labels.
SCENARIOS = {"features": (True, False), "labels": (False, True), "both": (True, True)}

#: Which of Model R's matrices are drawn. A test holds this draw inside Figure 4's bands.
_DRAW = 16


def families(column: pd.Series) -> dict[str, experiments.Family]:
    """Return the noise families on offer for a column, by the page's names for them."""
    return experiments.MODELS | {"next": experiments.next_class(column.cat.categories)}


def numbers(levels: tuple[float, ...] = experiments.PAPER_LEVELS) -> dict[str, object]:
    """Train on one split of Nursery, for each scenario, noise model and level."""
    X, y = load_nursery()
    y = y.cat.remove_categories("recommend").dropna()  # its two rows make no table
    X, X_test, y, y_test = train_test_split(X.loc[y.index], y, train_size=2 / 3, random_state=0)
    clean = methods.traditional().fit(X, y)

    def describe(model: LeewayClassifier) -> dict[str, object]:
        tables = {column: model.conditional(column).to_numpy().T for column in X}
        percent = {c: (100 * table).round().astype(int).tolist() for c, table in tables.items()}
        return {"accuracy": round(model.score(X_test, y_test), 4), "percent": percent}

    def frame(scenario: str, model: str, t: float) -> dict[str, object]:
        in_features, in_labels = SCENARIOS[scenario]
        on_features = {c: families(X[c])[model](t, _DRAW) for c in X} if in_features else 0
        on_labels = families(y)[model](t, _DRAW) if in_labels else 0
        seen = noise.corrupt(X, on_features, 1), noise.corrupt(y, on_labels, 2)
        told: dict = {"feature_noise": on_features, "label_noise": on_labels, "test_noise": 0}
        fits = {
            methods.TRADITIONAL: methods.traditional().fit(*seen),
            methods.PAPER: LeewayClassifier(method="paper", alpha=1, **told).fit(*seen),
            methods.BAYES: LeewayClassifier(**told).fit(*seen),
        }
        status = {name: fit.report_["status"].to_dict() for name, fit in fits.items()}
        return {name: describe(fit) for name, fit in fits.items()} | {"status": status}

    with warnings.catch_warnings(action="ignore", category=LeewayWarning):  # the status tells
        frames = {
            f"{scenario} {model}": [frame(scenario, model, t) for t in levels]
            for scenario, model in product(SCENARIOS, families(y))
        }
    return {
        "levels": levels,
        "classes": list(clean.classes_),
        "values": {column: list(X[column].cat.categories) for column in X},
        "styles": {m: plots.style(m) for m in (methods.TRADITIONAL, methods.PAPER, methods.BAYES)},
        "clean": describe(clean),
        "frames": frames,
    }


def script() -> str:
    """Return the numbers as an element of the page."""
    data = json.dumps(numbers(), separators=(",", ":"), allow_nan=False)
    return f'<script type="application/json" id="explorer-numbers">{data}</script>'
