"""What the report computes: shares with their intervals, the classifier, and cross-validation."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from leeway import LeewayClassifier, LeewayWarning, methods, noise, survey
from leeway.channel import RANK_TOLERANCE, dependence
from leeway.data.folds import deal
from leeway.errors import NoiseMismatchWarning
from leeway.uncertainty import corrected_accuracy

from .dataset import Dataset
from .labels import Review
from .specs import Declared
from .words import blame

MAX_VALIDATED = 200_000  # cases; more would narrow an accuracy's interval by a fifth of a point
LIMITS = ["estimate", "lower", "upper"]

#: Noise that people add for their privacy. Nobody is to be listed as having answered wrongly.
_SURVEYS = noise.Warner | noise.ForcedResponse | noise.UnrelatedQuestion
_PRIVATE = _SURVEYS | noise.RandomizedResponse | noise.Redraw


class Report:
    """What there is to say about a user's rows. Only with a class is there a `model`."""

    def __init__(
        self, data: Dataset, declared: Declared, method: str, level: float, seed: int = 0
    ) -> None:
        self.data, self.declared, self.level = data, declared, level
        self.notes: list[str] = []
        self.contradicted: set[str | None] = set()  # columns that their noise could not have made
        self.review = Review(data, "estimate", seed) if declared.estimates else None
        if self.review and self.review.model.corrected_:
            self.declared = replace(declared, labels=self.review.as_noise())
        if data.target:
            self.model = self._fit(method, "auto", list(data.X))
            self.contradicted.update(self.model.report_.query("mismatch").index)
        self.overall = pd.concat({name: self._shares(name) for name in data.rows}, names=["column"])
        self.by_class = cache(self._by_class)
        labels = declared.labels
        if labels and not isinstance(labels, _PRIVATE) and data.target not in self.contradicted:
            matrix = labels.matrix(data.y.cat.categories)
            if np.linalg.matrix_rank(matrix, RANK_TOLERANCE) == len(matrix):
                self.review = Review(data, labels, seed)

    @contextmanager
    def _noting(self, column: str | None = None) -> Iterator[None]:
        """Turn the library's warnings into notes; mark a `column` that contradicts its noise."""
        with blame(self.data.sheet.source), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LeewayWarning)
            yield
        for warning in caught:
            if warning.category is NoiseMismatchWarning:
                self.contradicted.update([column] if column else [])
            elif issubclass(warning.category, LeewayWarning):
                self.notes.append(f"{column or 'The classifier'}: {warning.message}")

    def _fit(self, method: str, alpha: float | str, names: list[str]) -> LeewayClassifier:
        features = {name: one for name, one in self.declared.features.items() if name in names}
        weights, reading = self.data.weighting
        model = LeewayClassifier(
            features, self.declared.labels, None, method, alpha, weights=reading
        )
        with self._noting():
            return model.fit(self.data.rows[names], self.data.y, weights)

    def noise_of(self, name: str) -> noise.NoiseModel | None:
        """Return a column's noise, be it a feature or the class."""
        return (
            self.declared.labels if name == self.data.target else self.declared.features.get(name)
        )

    def _shares(self, name: str, by: pd.Series | None = None) -> pd.DataFrame:
        """Return a column's shares, as recorded and as recovered. Neither is smoothed."""
        data, model, values = self.data, self.noise_of(name), self.data.columns[name].values
        if isinstance(model, noise.Random):  # whose matrix depends on the column's name
            matrix = model.matrix(values, None if name == data.target else name)
            model = noise.Matrix(pd.DataFrame(matrix, values, values))
        design: dict = {"clusters": data.design.get("groups")} | data.design
        design.pop("groups", None)
        prevalence = partial(survey.prevalence, data.rows[name], by=by, level=self.level, **design)
        with self._noting(name):
            recorded = shares = prevalence()
            if isinstance(model, noise.Compatibility):
                lower, upper = self.model.prior_interval(self.level)
                limits = {"estimate": self.model.class_prior_, "lower": lower, "upper": upper}
                shares = self._unclustered(pd.DataFrame(limits))
            elif model:
                shares = prevalence(noise=model)
        shares = pd.concat([recorded["estimate"].rename("recorded"), shares], axis=1)
        shares = shares[shares.index.get_level_values(-1).isin(values)]
        return shares.rename_axis(["value"] if by is None else ["class", "value"])

    def _by_class(self, name: str) -> pd.DataFrame:
        """Return a column's unsmoothed shares in each true class."""
        if self.declared.labels is None:
            return self._shares(name, self.data.y)
        return self._table(self._fit("mle", 0, [name]), name)

    def _table(self, model: LeewayClassifier, name: str) -> pd.DataFrame:
        frames = [model.recorded(name), model.conditional(name), *model.interval(name, self.level)]
        table = pd.concat([frame.stack() for frame in frames], axis=1, keys=["recorded", *LIMITS])
        return self._unclustered(table).rename_axis(["class", "value"])

    def _unclustered(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Blank a classifier's limits if rows came in clusters, which it does not allow for."""
        return (
            frame if self.data.held_together is None else frame.assign(lower=np.nan, upper=np.nan)
        )

    def classes(self) -> pd.DataFrame:
        """Return each class's cases and its share."""
        shares = self.overall.loc[self.data.target].rename(columns={"estimate": "recovered"})
        shares.insert(
            0, "rows", pd.Series(self.data.copies).groupby(self.data.y, observed=False).sum()
        )
        return shares.rename_axis("class")

    def tables(self) -> pd.DataFrame:
        """Return every P(value | class) of the classifier, which smooths them."""
        tables = {name: self._table(self.model, name) for name in self.data.X}
        return pd.concat(tables, names=["column"]).rename(columns={"estimate": "recovered"})

    @cached_property
    def signal(self) -> pd.DataFrame:
        """Each column's noise and what it leaves, noisy columns first and then by information."""
        frame = pd.DataFrame({"noise": "none", "epsilon": np.inf}, self.data.X.columns)
        for name, own in self.declared.features.items():
            epsilon = own.epsilon(self.data.columns[name].values, name)
            frame.loc[name] = [self.declared.written[name], epsilon]
        if self.data.target:
            model, prior = self.model, self.model.class_prior_[:, None]
            nats = [dependence(prior * model.conditional(name).to_numpy()) for name in frame.index]
            frame["signal"], frame["information"] = model.report_["signal"], nats / np.log(2)
            frame["status"] = model.report_["status"]
            frame = frame.iloc[np.argsort(-frame["information"].round(9), kind="stable")]
        return frame.iloc[np.argsort(frame["noise"] == "none", kind="stable")].rename_axis("column")

    def cross_validate(self, folds: int, seed: int) -> pd.DataFrame:
        """Score the model and two baselines on held-out cases, which are as noisy as the rest."""
        rows, fold = _draw(self.data, folds, seed)
        X, y = self.data.X.iloc[rows], self.data.y.iloc[rows]
        weights = self.data.design.get("weights", np.ones(len(self.data.rows)))[rows]
        models = {
            "corrected": clone(self.model).set_params(test_noise="same"),
            "traditional naive Bayes": methods.traditional(),
        }
        guesses = {name: np.empty(len(y), object) for name in [*models, "commonest class"]}
        with blame("folds"), warnings.catch_warnings(action="ignore"):  # the full fit gave them
            for held in (fold == k for k in np.unique(fold)):
                train, test = (X[~held], y[~held], weights[~held]), X[held]
                commonest = np.bincount(train[1].cat.codes, train[2]).argmax()
                guesses["commonest class"][held] = y.cat.categories[commonest]
                for name, model in models.items():
                    guesses[name][held] = (
                        model.set_params(weights="sampling").fit(*train).predict(test)
                    )
        scores = {name: self._score(y, guess, weights) for name, guess in guesses.items()}
        frame = pd.DataFrame.from_dict(
            scores, "index", columns=["agreement", "accuracy", *LIMITS[1:]]
        )
        if self.data.target in self.contradicted:
            frame[["accuracy", "lower", "upper"]] = np.nan
        frame.insert(0, "rows", len(y))
        return self._unclustered(frame).rename_axis("method")

    def _score(self, y: pd.Series, guesses: np.ndarray, weights: np.ndarray) -> list[float]:
        guessed, labels = pd.Categorical(guesses, dtype=y.dtype), self.declared.labels
        with self._noting(self.data.target):
            limits = corrected_accuracy(y, guessed, labels, self.level, weights, "sampling")
        return [float(np.average(y.array == guessed, weights=weights)), *limits]


def simulate(data: Dataset, declared: Declared, seed: int) -> Dataset:
    """Pass clean rows through the declared noise."""
    rows = noise.corrupt(data.rows, declared.features, seed)
    if declared.labels:
        rows[data.target] = noise.corrupt(rows[data.target], declared.labels, seed)
    return replace(data, rows=rows)


def _draw(data: Dataset, folds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of labelled cases drawn at random, and the fold of each."""
    labels = data.y.cat.codes.to_numpy()
    ends = np.cumsum(data.copies * (labels >= 0) * (data.design.get("weights", 1) > 0))
    cases = np.random.default_rng(seed).choice(ends[-1], min(ends[-1], MAX_VALIDATED), False)
    rows = np.searchsorted(ends, np.sort(cases), "right")
    if (units := data.held_together) is None:
        return rows, deal(labels[rows], np.ones(len(rows), int), folds, seed).argmax(axis=0)
    each = np.ones(units.max() + 1, int)
    return rows, deal(each, each, folds, seed).argmax(axis=0)[units[rows]]
