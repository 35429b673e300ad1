"""What the report computes: shares with their intervals, the classifier, and cross-validation."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from leeway import LeewayClassifier, LeewayWarning, noise, survey
from leeway.channel import RANK_TOLERANCE, dependence
from leeway.errors import NoiseMismatchWarning
from leeway.uncertainty import corrected_accuracy

from .dataset import Dataset
from .labels import Review, review
from .specs import Declared
from .words import InputError, some

MAX_TABLE_CELLS = 2_000_000
MAX_VALIDATED = 200_000  # cases; more would narrow an accuracy's interval by a fifth of a point
OPEN = 0.999  # an interval this wide rules nothing out
LIMITS = ["estimate", "lower", "upper"]


class Report:
    """What there is to say about a user's rows. Without a class there is no `model`."""

    def __init__(
        self, data: Dataset, declared: Declared, method: str, level: float, seed: int = 0
    ) -> None:
        self.data, self.declared, self.level = data, declared, level
        self.review = _review_labels(data, declared, seed)
        if self.review and declared.estimates and self.review.model.corrected_:
            self.declared = replace(declared, labels=self.review.as_noise())
        self.notes: list[str] = []
        self.contradicted: set[str] = set()  # columns that could not have come from their noise
        self.model = self._fit(method, "auto", list(data.X)) if data.target else None
        if self.model:
            self.contradicted.update(self.model.report_.query("mismatch").index)
        overall = {name: self._shares(name) for name in data.rows}
        if self.review and declared.estimates and not self.review.model.corrected_:
            self._allow_for_any_noise(overall[data.target], self.review.as_noise())
        if data.target in self.contradicted and not declared.estimates:
            self.review = None
        self.overall = pd.concat(overall, names=["column"])
        self.by_class = cache(self._by_class)

    @contextmanager
    def noting(self, column: str | None = None) -> Iterator[None]:
        """Turn the library's warnings into notes; mark a `column` that contradicts its noise."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LeewayWarning)
            yield
        for warning in caught:
            if warning.category is NoiseMismatchWarning:
                self.contradicted.update([column] if column else [])
            elif issubclass(warning.category, LeewayWarning):
                self.notes.append(str(warning.message))

    def _fit(self, method: str, alpha: float | str, names: list[str]) -> LeewayClassifier:
        data, declared = self.data, self.declared
        y = data.y
        cells = len(y.cat.categories) * sum(len(data.values(name)) for name in names)
        if cells > MAX_TABLE_CELLS:
            raise InputError(
                f"The tables would hold {cells:,} probabilities (classes times values); the limit "
                f"is {MAX_TABLE_CELLS:,}. Leave out columns of many values with ignore."
            )
        features = {name: one for name, one in declared.features.items() if name in names}
        weights, reading = data.weighting
        model = LeewayClassifier(features, declared.labels, None, method, alpha, weights=reading)
        with self.noting():
            return model.fit(data.rows[names], y, weights)

    def _shares(self, name: str, by: pd.Series | None = None, times: int = 1) -> pd.DataFrame:
        """Return a column's shares, recorded and unsmoothed, from `times` as many such rows."""
        data = self.data
        model = self.declared.labels if name == data.target else self.declared.features.get(name)
        if isinstance(model, noise.Random):  # whose matrix depends on the column's name
            values = data.values(name)
            matrix = model.matrix(values, None if name == data.target else name)
            model = noise.Matrix(pd.DataFrame(matrix, values, values))
        counts = data.counts
        if times > 1:
            counts = times * (np.ones(len(data.rows), int) if counts is None else counts)
        prevalence = partial(
            survey.prevalence, by=by, counts=counts, weights=data.weights, level=self.level
        )
        with self.noting(name):
            recorded = shares = prevalence(data.rows[name])
            if isinstance(model, noise.Compatibility) and self.model:
                lower, upper = self.model.prior_interval(self.level)
                shares = lower.to_frame("lower").assign(
                    upper=upper, estimate=self.model.class_prior_
                )
            elif model:
                shares = prevalence(data.rows[name], model)
        shares = pd.concat([recorded["estimate"].rename("recorded"), shares[LIMITS]], axis=1)
        shares = shares[shares.index.get_level_values(-1).isin(data.values(name))]
        return shares.rename_axis(["value"] if by is None else ["class", "value"])

    def _allow_for_any_noise(self, shares: pd.DataFrame, most: noise.NoiseModel) -> None:
        """Stretch the classes' intervals over every reading, from clean labels to the limit."""
        data = self.data
        for model in (None, most):
            with self.noting():
                reading = survey.prevalence(
                    data.y, model, counts=data.counts, weights=data.weights, level=self.level
                )
            shares["lower"] = np.minimum(shares["lower"], reading["lower"].reindex(shares.index))
            shares["upper"] = np.maximum(shares["upper"], reading["upper"].reindex(shares.index))

    def _by_class(self, name: str) -> pd.DataFrame:
        """Return a column's unsmoothed shares in each true class."""
        if self.declared.labels is None:
            return self._shares(name, self.data.y)
        return _table(self._fit("mle", 0, [name]), name, self.level)

    def rows_to_halve(self, name: str, value: str) -> int | None:
        """Return how many more such cases would halve an overall share's interval, if any would."""
        if name == self.data.target and isinstance(self.declared.labels, noise.Compatibility):
            return 3 * self.data.cases
        share = self.overall.loc[name, value]
        contradicted = set(self.contradicted)  # imagined rows contradict nothing
        for times in (3, 4, 5, 6, 8, 12, 16, 32, 64):
            larger = self._shares(name, times=times).loc[value]
            self.contradicted = set(contradicted)
            if larger["upper"] - larger["lower"] <= 0.52 * (share["upper"] - share["lower"]):
                return (times - 1) * self.data.cases
        return None

    def doubts(self) -> list[str]:
        """Return every reason to distrust a result."""
        notes = list(dict.fromkeys(self.notes))
        if self.contradicted:
            notes.append(
                f"The counts in {some(sorted(self.contradicted))} could not have come from the "
                "declared noise: some values are rarer than that noise alone would make them. "
                "Check feature_noise and label_noise, and the values under What was read."
            )
        blank = self.overall.query(f"upper - lower > {OPEN}").index.unique("column")
        if lost := [name for name in blank if name not in self.contradicted]:
            notes.append(f"Noise, or a lack of cases, erases some or all shares of {some(lost)}.")
        return notes

    def label_epsilon(self) -> str:
        """Write the privacy of one label, which a compatibility matrix does not fix."""
        labels = self.declared.labels
        if labels is None or isinstance(labels, noise.Compatibility):
            return "unknown"
        return f"{labels.epsilon(self.data.y.cat.categories):.2f}".replace("inf", "∞")

    def classes(self) -> pd.DataFrame:
        """Return each class's cases and its share."""
        shares = self.overall.loc[self.data.target].rename(columns={"estimate": "recovered"})
        cases = pd.Series(1 if self.data.counts is None else self.data.counts, self.data.y.index)
        shares.insert(0, "rows", cases.groupby(self.data.y, observed=False).sum().astype(int))
        return shares.rename_axis("class")

    def tables(self) -> pd.DataFrame:
        """Return every P(value | class) of the classifier, which smooths them."""
        assert self.model
        tables = {name: _table(self.model, name, self.level) for name in self.data.X}
        return pd.concat(tables, names=["column"]).rename(columns={"estimate": "recovered"})

    @cached_property
    def signal(self) -> pd.DataFrame:
        """Each column's noise and what it leaves, noisy columns first and then by information."""
        frame = pd.DataFrame({"noise": "none", "epsilon": np.inf}, self.data.X.columns)
        for name, declared in self.declared.features.items():
            epsilon = declared.epsilon(self.data.values(name), name)
            frame.loc[name] = [self.declared.written[name], epsilon]
        if model := self.model:
            frame["signal"] = model.report_["signal"]
            frame["information"] = [_information(model, name) for name in frame.index]
            frame["status"] = model.report_["status"]
            frame = frame.iloc[np.argsort(-frame["information"].round(9), kind="stable")]
        return frame.iloc[np.argsort(frame["noise"] == "none", kind="stable")].rename_axis("column")

    def cross_validate(self, folds: int, seed: int) -> pd.DataFrame:
        """Score the model and two baselines on held-out cases, which are as noisy as the rest."""
        rows = _draw(self.data, seed)
        X, y = self.data.X.iloc[rows], self.data.y.iloc[rows]
        weights = np.ones(len(y)) if self.data.weights is None else self.data.weights[rows]
        fold = np.arange(len(y)) % folds  # dealt out class by class
        models = {
            "corrected": clone(self.model).set_params(test_noise="same", weights="sampling"),
            "traditional naive Bayes": LeewayClassifier(
                method="paper", alpha=1, weights="sampling"
            ),
        }
        guesses = {name: np.empty(len(y), object) for name in [*models, "commonest class"]}
        with warnings.catch_warnings(action="ignore"):  # the fit to every row has given them
            for held in (fold == k for k in np.unique(fold)):
                train, labels, test = X[~held], y[~held], X[held]
                commonest = np.bincount(labels.cat.codes, weights[~held]).argmax()
                guesses["commonest class"][held] = y.cat.categories[commonest]
                for name, model in models.items():
                    guesses[name][held] = model.fit(train, labels, weights[~held]).predict(test)
        scores = {name: self._score(y, guess, weights) for name, guess in guesses.items()}
        frame = pd.DataFrame(scores.values(), pd.Index(list(scores), name="method"))
        if self.data.target in self.contradicted:
            frame[["accuracy", "lower", "upper"]] = np.nan
        return frame

    def _score(self, y: pd.Series, guesses: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        guessed = pd.Categorical(guesses, dtype=y.dtype)
        with self.noting(self.data.target):
            limits = corrected_accuracy(
                y, guessed, self.declared.labels, self.level, weights, "sampling"
            )
        agreement = float(np.average(y.array == guessed, weights=weights))
        return {
            "rows": len(y),
            "agreement": agreement,
            **dict(zip(["accuracy", *LIMITS[1:]], limits)),
        }


def simulate(data: Dataset, declared: Declared, seed: int) -> Dataset:
    """Pass clean rows through the declared noise."""
    rows = noise.corrupt(data.rows, declared.features, seed)
    if declared.labels:
        rows[data.target] = noise.corrupt(rows[data.target], declared.labels, seed)
    return replace(data, rows=rows)


def _review_labels(data: Dataset, declared: Declared, seed: int) -> Review | None:
    """Look for wrong labels, unless none is noisy or their noise leaves nothing to go by."""
    if declared.estimates:
        return review(data, "estimate", seed)
    labels, classes = declared.labels, data.values(data.target) if data.target else []
    if labels is None or np.linalg.matrix_rank(labels.matrix(classes), RANK_TOLERANCE) < len(
        classes
    ):
        return None
    return review(data, labels, seed)


def _information(model: LeewayClassifier, name: str) -> float:
    """Return the mutual information of a column and the class, in bits."""
    joint = model.class_prior_[:, None] * model.conditional(name).to_numpy()
    return dependence(joint) / np.log(2)


def _table(model: LeewayClassifier, name: str, level: float) -> pd.DataFrame:
    frames = [model.recorded(name), model.conditional(name), *model.interval(name, level)]
    table = pd.concat([frame.stack() for frame in frames], axis=1, keys=["recorded", *LIMITS])
    return table.rename_axis(["class", "value"])


def _draw(data: Dataset, seed: int) -> np.ndarray:
    """Return the rows of labelled cases drawn at random, ordered by class."""
    labels = data.y.cat.codes.to_numpy()
    usable = (labels >= 0) & (True if data.weights is None else data.weights > 0)
    ends = np.cumsum(usable * (1 if data.counts is None else data.counts)).astype(int)
    cases = np.random.default_rng(seed).choice(ends[-1], min(ends[-1], MAX_VALIDATED), False)
    rows = np.searchsorted(ends, cases, "right")
    return rows[np.argsort(labels[rows], kind="stable")]
