"""The protocol of section 4: split, add noise, fit and score, over noise levels and repeats."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import TypeAlias

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator

from leeway.channel import dependence
from leeway.data.rows import Rows
from leeway.data.types import Codes, ColumnLike, Table, TableLike, Value
from leeway.errors import listing
from leeway.experiments.sample import Sample
from leeway.methods import Factory, OnCleanRows
from leeway.models.base import NoisyClassifier
from leeway.models.naive_bayes import LeewayClassifier
from leeway.noise import Matrix, NoiseModel, Random, Uniform
from leeway.noise.declared import ColumnNoise, NoiseLike

Family: TypeAlias = Callable[[float, int], NoiseLike]
"""Noise that follows a sweep: a function from a level t and a seed to a noise model."""

Methods: TypeAlias = Mapping[str, Factory | OnCleanRows]
Extra: TypeAlias = Callable[[BaseEstimator], float]

PAPER_LEVELS = tuple(step / 20 for step in range(21))
"""The paper's grid: t from 0 to 1 in steps of 0.05."""

MEASURES = ("accuracy", "log_loss", "table_error")

_SETTINGS = list(LeewayClassifier().get_params())


def model_u(t: float, seed: int = 0) -> NoiseModel:
    """Model U (Eq. 36) as a family.

    Parameters
    ----------
    t : float
        The noise level.
    seed : int
        Not used, since Model U has nothing to draw.

    Examples
    --------
    >>> model_u(0.3).matrix(2).tolist()
    [[0.7, 0.3], [0.3, 0.7]]
    """
    return Uniform(t)


def model_r(t: float, seed: int = 0) -> NoiseModel:
    """Model R (Eq. 37) as a family: each repeat draws its own matrices.

    Parameters
    ----------
    t : float
        The noise level.
    seed : int
        Chooses the matrices.

    Examples
    --------
    >>> model_r(0.3, seed=1).matrix(3).diagonal().round(2).tolist()
    [0.7, 0.7, 0.7]
    """
    return Random(t, seed)


MODELS: dict[str, Family] = {"U": model_u, "R": model_r}
"""The paper's two families, by their letters."""


def next_class(order: Iterable[Value]) -> Family:
    """Return the family that moves a share t of each class to the one after it in ``order``.

    Parameters
    ----------
    order : iterable
        The classes. The last moves to the first.

    Examples
    --------
    >>> grades = ["low", "mid", "high"]
    >>> next_class(grades)(0.25, 0).matrix(grades)[:, 0].tolist()  # where "low" goes
    [0.75, 0.25, 0.0]
    """
    return partial(_shift, list(order))


def _shift(order: list[Value], t: float, seed: int = 0) -> NoiseModel:
    stay = np.eye(len(order))
    return Matrix(pd.DataFrame((1 - t) * stay + t * np.roll(stay, 1, axis=0), order, order))


def singular_levels(data: pd.DataFrame | pd.Series) -> list[float]:
    """Return the levels t = 1 - 1/K at which Model U erases a column of K values.

    Parameters
    ----------
    data : DataFrame or Series
        Columns of categories.

    Examples
    --------
    >>> singular_levels(pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 2, 3]}))
    [0.5, 0.75]
    """
    sizes = {
        len(cells.astype("category").cat.categories) for _, cells in pd.DataFrame(data).items()
    }
    return [(size - 1) / size for size in sorted(sizes) if size > 1]


def information(X: pd.DataFrame, y: pd.Series) -> pd.Series:
    """Return each column's mutual information with the class, in bits.

    Parameters
    ----------
    X, y : DataFrame and Series
        The columns, and the class.

    Examples
    --------
    >>> X = pd.DataFrame({"copy": [0, 0, 1, 1], "coin": [0, 1, 0, 1]})
    >>> information(X, X["copy"]).round(2).to_dict()
    {'copy': 1.0, 'coin': 0.0}
    """
    sample = Sample.read(X, y)
    nats = [dependence(t.table) / max(t.table.sum(), 1) for t in sample.counts.columns]
    return pd.Series(nats, [column.name for column in sample.columns]) / np.log(2)


def sweep(
    X: TableLike,
    y: ColumnLike,
    methods: Methods,
    noise_levels: Iterable[float] | None = None,
    *,
    feature_noise: Family | ColumnNoise = None,
    label_noise: Family | ColumnNoise = None,
    test_noise: Family | ColumnNoise = None,
    repeats: int = 10,
    seed: int = 0,
    train_share: float = 2 / 3,
    tables: bool = True,
    extras: Mapping[str, Extra] | None = None,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """Score every method at every noise level, on the same noisy samples.

    Each repeat shuffles and splits the rows afresh. Its random numbers depend on ``seed`` and the
    repeat alone, so no result depends on which other levels or methods were asked for.

    Parameters
    ----------
    X, y : table, and labels
        The clean data. Rows without a label are left out. Measurements are binned as in a fit,
        and noise then moves them between bins.
    methods : mapping from name to factory
        A factory returns an unfitted classifier; see `leeway.methods`. It is given those of
        ``feature_noise``, ``label_noise``, ``test_noise``, ``noise_level``, ``classes`` and
        ``random_state`` that it has parameters for, so `leeway.LeewayClassifier` is told the noise
        and ``lambda: CategoricalNB()`` is not. Estimators from other libraries see each column and
        the labels as integer codes.
    noise_levels : iterable of float, optional
        By default the paper's: from 0 to 1 in steps of 0.05.
    feature_noise, label_noise, test_noise : family or noise, optional
        The noise added to the training features, the training labels and the test features.
        A family, such as `model_u`, follows the level; anything else stays fixed.
    repeats, seed : int
    train_share : float
        The share of the rows to train on. The rest are the test rows.
    tables : bool
        Whether to measure ``table_error``.
    extras : mapping from name to function, optional
        More columns, each a number read from the fitted estimator.
    n_jobs : int
        Repeats to run at once, on joblib's current backend.

    Returns
    -------
    DataFrame
        A row for each ``noise_level``, ``method`` and ``repeat``. ``accuracy`` and ``log_loss``
        (in nats, with probabilities floored at 1e-15) are against the true test labels; classes
        that tie share the credit. ``table_error`` is the total variation distance from the clean
        training rows' P(X | C), averaged over columns and rows. It is NaN for an estimator
        without ``conditional``, as is ``log_loss`` without ``predict_proba``.

    Examples
    --------
    >>> from leeway import datasets, methods
    >>> rivals = methods.pick("traditional", "LEEWAY")
    >>> results = sweep(*datasets.load_nursery(), rivals, [0.9], feature_noise=model_u, repeats=2)
    >>> summarize(results).round(1).loc[0.9].to_dict()
    {'traditional': 0.0, 'LEEWAY': 0.9}
    """
    levels = PAPER_LEVELS if noise_levels is None else list(dict.fromkeys(map(float, noise_levels)))
    _check_plan(methods, levels, repeats, seed)
    sample = Sample.read(X, y)
    if not 0 < (n_train := round(train_share * len(sample.labels))) < len(sample.labels):
        raise ValueError(
            f"train_share={train_share:g} of {len(sample.labels):,} labelled rows leaves none to "
            "train on or none to test."
        )
    noise = {"feature_noise": feature_noise, "label_noise": label_noise}
    noise["test_noise"] = 0 if test_noise is None else test_noise
    evaluate = partial(_evaluate, tables=tables, extras=list((extras or {}).values()))
    run = partial(_run_repeat, sample, n_train, dict(methods), levels, noise, evaluate, seed)
    scores = np.stack(Parallel(n_jobs)(delayed(run)(repeat) for repeat in range(repeats)), axis=2)
    names, columns = ["noise_level", "method", "repeat"], [*MEASURES, *(extras or {})]
    index = pd.MultiIndex.from_product([levels, list(methods), range(repeats)], names=names)
    return pd.DataFrame(scores.reshape(len(index), -1), index, columns).reset_index()


def summarize(
    results: pd.DataFrame, measure: str = "accuracy", statistic: str = "mean"
) -> pd.DataFrame:
    """Return one statistic of a sweep's repeats, as noise levels by methods.

    Parameters
    ----------
    results : DataFrame
        What `sweep` returned.
    measure : str
        One of its columns.
    statistic : str
        Such as ``"mean"``, ``"std"`` or ``"min"``.

    Examples
    --------
    >>> results = pd.DataFrame({"noise_level": 0.2, "method": "mine", "accuracy": [0.5, 0.75]})
    >>> summarize(results).to_dict()
    {'mine': {0.2: 0.625}}
    """
    keys = [results["noise_level"], results["method"]]
    grouped = results[measure].groupby(keys).agg(statistic)
    grouped = grouped.mask(results[measure].isna().groupby(keys).any())  # a lost repeat must show
    return grouped.unstack()[list(results["method"].unique())].rename_axis(columns=None)


def _check_plan(methods: Methods, levels: Sequence[float], repeats: int, seed: int) -> None:
    if not methods or not levels:
        raise ValueError("A sweep needs at least one method and one noise level.")
    if not np.isfinite(levels).all():
        raise ValueError(f"noise_levels must be finite numbers, got {listing(levels, 30)}.")
    for name, value, least in [("repeats", repeats, 1), ("seed", seed, 0)]:
        if not isinstance(value, Integral) or value < least:
            raise ValueError(f"{name} must be a whole number, {least} or more, got {value!r}.")
    for name, method in methods.items():
        if not callable(method.factory if isinstance(method, OnCleanRows) else method):
            raise ValueError(
                f"Method {name!r} must be a function or class that makes an estimator, such as "
                f"lambda: {type(method).__name__}(...)."
            )


def _run_repeat(
    sample: Sample,
    n_train: int,
    methods: Methods,
    levels: Sequence[float],
    noise: Mapping[str, Family | ColumnNoise],
    evaluate: Callable[..., list[float]],
    seed: int,
    repeat: int,
) -> Table:
    """Return one repeat's scores, shaped (n_levels, n_methods, n_measures)."""
    generator = np.random.default_rng([seed, repeat])
    model_seed, train_seed, test_seed, fit_seed = generator.integers(2**31, size=4).tolist()
    train, test = map(sample.take, np.split(generator.permutation(len(sample.labels)), [n_train]))
    scores: list[list[float]] = []
    for t in levels:
        now = {key: n(t, model_seed) if callable(n) else n for key, n in noise.items()}
        if not scores or callable(noise["feature_noise"]) or callable(noise["label_noise"]):
            seen = train.corrupt(now["feature_noise"], now["label_noise"], train_seed)
        if not scores or callable(noise["test_noise"]):
            asked = test.corrupt(now["test_noise"], None, test_seed)
        told = {**now, "noise_level": t, "classes": train.classes.values, "random_state": fit_seed}
        spared = {**told, "feature_noise": None, "label_noise": None, "noise_level": 0.0}
        scores += [
            evaluate(_make(method.factory, spared), train, asked, train)
            if isinstance(method, OnCleanRows)
            else evaluate(_make(method, told), seen, asked, train)
            for method in methods.values()
        ]
    return np.reshape(scores, (len(levels), len(methods), -1))


def _make(factory: Factory, told: Mapping[str, object]) -> BaseEstimator:
    """Call a factory with what it asks for, leaving alone what a ``partial`` has fixed."""
    wanted = inspect.signature(factory).parameters.keys() - getattr(factory, "keywords", {}).keys()
    return factory(**{key: value for key, value in told.items() if key in wanted})


class _Swept(LeewayClassifier):
    """The same classifier, for samples that are read and counted once for all the methods."""

    def learn(self, sample: Sample) -> Iterable[Table]:
        """Fit, and return each column's P(X | C)."""
        return self._solve(sample.counts)._solutions.conditionals

    def _read_new(self, X: TableLike | Rows) -> Rows:
        return X if isinstance(X, Rows) else super()._read_new(X)


def _evaluate(
    estimator: BaseEstimator,
    train: Sample,
    test: Sample,
    clean: Sample,
    tables: bool,
    extras: list[Extra],
) -> list[float]:
    """Fit, and return the `MEASURES` and the extras."""
    named = isinstance(estimator, NoisyClassifier) or any(
        isinstance(part, NoisyClassifier) for part in estimator.get_params().values()
    )
    if type(estimator) is LeewayClassifier:
        estimator = _Swept(**{name: getattr(estimator, name) for name in _SETTINGS})
        found = estimator.learn(train)
        rows, truth = test.cells
    else:
        estimator.fit(*(train.named if named else train.numbered))
        found = (estimator.conditional(column.name).to_numpy() for column in train.columns)
        rows, truth = test.named if named else test.numbered
    if hasattr(estimator, "predict_proba"):
        order = train.classes.find(estimator.classes_) if named else estimator.classes_
        chances = np.zeros((len(train.classes.values), len(truth)))
        chances[order] = estimator.predict_proba(rows).T
        scores = _score(chances, test.labels)
    else:
        scores = [np.mean(estimator.predict(rows) == np.asarray(truth)), np.nan]
    measured = tables and hasattr(estimator, "conditional")
    error = _table_error(found, clean, order) if measured else np.nan
    return [*scores, error, *(extra(estimator) for extra in extras)]


def _score(chances: Table, labels: Codes) -> list[float]:
    """Return the accuracy and log loss of probabilities shaped (n_classes, n_rows)."""
    own = chances[labels, np.arange(len(labels))]
    best = chances.max(axis=0) - 1e-9  # so that rounding never decides a tie
    accuracy = np.mean((own >= best) / (chances >= best).sum(axis=0))
    return [accuracy, -np.log(np.maximum(own, 1e-15)).mean()]


def _table_error(found: Iterable[Table], clean: Sample, order: list[int]) -> float:
    gaps, rows = 0.0, 0.0
    for table, tally in zip(found, clean.counts.columns, strict=True):
        counts = tally.table[order]
        gaps += np.abs(table * counts.sum(axis=1, keepdims=True) - counts).sum() / 2
        rows += tally.table.sum()
    return gaps / rows
