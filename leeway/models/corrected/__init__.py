"""Any classifier, corrected for label noise that nobody need know: section 3.2 read backwards.

A `learner` predicts every row from the other `folds`; by default it is a `committee`. From those
predictions `matrix` estimates the noise, and `evidence` decides whether to correct for it.
"""

from contextlib import nullcontext
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.parallel import Parallel
from sklearn.utils.validation import check_is_fitted

from leeway.channel import Channel, check_dense, normalize
from leeway.data.counts import count_labels
from leeway.data.rows import read_labels, read_weights
from leeway.data.types import Cells, Codes, ColumnLike, Seed, Table, TableLike, Weighting
from leeway.errors import NoiseMismatchWarning, check_probability, warn
from leeway.models.base import agreement
from leeway.models.corrected import evidence, folds, matrix
from leeway.models.corrected.committee import MEMBERS, Committee
from leeway.models.corrected.learner import Learner, prepare
from leeway.models.naive_bayes import LeewayClassifier
from leeway.models.threads import one_thread
from leeway.models.training import Training
from leeway.noise.declared import NoiseLike

SMALL = 100
"""With fewer rows, the default leaves out its trees and its kernel."""

MAX_PROBABILITIES = 20_000_000
"""Rows times classes. The default estimator, which is several models, takes a quarter of it."""

TRACE = 1e-6
"""The doubt that is left in labels that were taken as they are. It keeps the suspects in order."""

_TOO_PREDICTABLE = """\
The labels could not have come from the declared noise: they are more predictable than it allows. \
Check the noise level and the matrix's orientation, or use label_noise="estimate"."""


class CorrectedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of the true classes, from labels whose noise is estimated or declared.

    Every row is predicted by a model that did not see it, and one decision is taken: the labels
    are noisy if even the surest rows are wrong at a steady rate. If so, every output is corrected
    for the estimated matrix. If not, every output takes the labels as they are.

    The estimate assumes that a wrong label depends on the true class alone, that each class is
    recorded as itself more than as any other, and that some rows of each class are unmistakable.

    Parameters
    ----------
    estimator : classifier or pipeline, optional
        Anything with ``predict_proba``, on any input that it takes. Under estimated noise, its
        predicted classes change only if that does clearly better on held-out rows. The default
        blends naive Bayes, a linear model, a forest, boosted trees and a kernel, by held-out
        likelihood. It takes numbers, categories, missing cells or a sparse matrix.
    label_noise : "estimate", noise model, float or None
        Noise that is known is given as to `leeway.LeewayClassifier`.
    cv : int, splitter or list of (train, test)
        The folds, which must hold out every row once.
    random_state : int or numpy.random.Generator, optional
        Seeds the folds, and the estimator unless it has its own seed.
    n_jobs, verbose : int, optional
        How many folds joblib runs at once, and how much it says of their progress.
    weights : {"auto", "counts", "sampling"}
        As in `leeway.LeewayClassifier`. Counts are cases that were each labelled afresh, so they
        are shared among the folds.

    Attributes
    ----------
    summary_ : str
        What was done, and how far the `suspects` can be trusted.
    corrected_ : bool
        The decision.
    noise_status_ : {"estimated", "declared", "not found"}
        Where ``label_noise_`` came from.
    label_noise_ : DataFrame
        The matrix that was undone: P(recorded | true), indexed ``[observed, true]``, as
        `leeway.noise.Matrix` takes it. Without a correction it is the identity.
    noise_limit_ : DataFrame
        The noise that the labels could hold, if all overlap between classes is counted as noise.
        With a correction it is ``label_noise_``.
    true_label_proba_ : array of shape (n_rows, n_classes)
        P(true class | row, recorded label) for the training rows, those without a label included.
    class_prior_
        The true classes' shares, in the order of ``classes_``.
    estimator_
        The fitted copy of ``estimator``. It knows the classes that it saw as 0, 1, 2, ..., and
        was fitted to the recorded labels, or to the rows' true classes if that did clearly better.
    blend_ : Series
        For the default, the weight that each model earned.

    Examples
    --------
    >>> from leeway import CorrectedClassifier, datasets, noise
    >>> X, y = datasets.load_mushroom()
    >>> recorded = noise.corrupt(y, 0.2, random_state=0)
    >>> model = CorrectedClassifier(random_state=0).fit(X[::4], recorded[::4])
    >>> model.label_noise_.round(1).to_numpy().tolist(), model.noise_status_
    ([[0.8, 0.2], [0.2, 0.8]], 'estimated')
    >>> worst = model.suspects().head(100)
    >>> bool((worst["likely"] == y[worst.index]).all())
    True
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        label_noise: NoiseLike | Literal["estimate"] = "estimate",
        cv: folds.Splitter = 5,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        weights: Weighting = "auto",
    ) -> None:
        self.estimator = estimator
        self.label_noise = label_noise
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.weights = weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = LeewayClassifier() if self.estimator is None else self.estimator
        tags.input_tags = get_tags(inner).input_tags
        return tags

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
    ) -> Self:
        """Learn the noise and the true classes.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns), or whatever ``estimator`` takes
        y : array-like of shape (n_rows,)
            The recorded labels. Rows without one teach nothing.
        sample_weight : array-like of shape (n_rows,), optional
            Counts or sampling weights; see ``weights``.
        groups : array-like of shape (n_rows,), optional
            Rows with the same entry are held out together. Use it if a case has several rows, or
            its copies will vouch for its label.

        Examples
        --------
        >>> X, y = [[0], [0], [1], [1]] * 5, ["a", "a", "b", "b"] * 5
        >>> CorrectedClassifier().fit(X, y, groups=[n // 2 for n in range(20)]).noise_status_
        'not found'
        """
        X, size = folds.indexable(X)
        if not size:
            raise ValueError("X is empty: it has 0 rows while a minimum of 1 is required.")
        labels, weights = read_labels(y, size), read_weights(sample_weight, size)
        training = self._settle(labels, weights)
        codes, classes = training.classes.positions(labels), training.classes.values
        # Nothing can be estimated of a class that was declared, but never recorded.
        used = np.flatnonzero((training.labels.totals > 0) | (self.label_noise != "estimate"))
        if size * len(used) > (most := MAX_PROBABILITIES // (4 if self.estimator is None else 1)):
            raise ValueError(
                f"{size:,} rows by {len(used):,} classes exceed the limit of {most:,}. Estimate "
                "the noise on a sample, and give it to LeewayClassifier as label_noise."
            )
        given = (codes >= 0) * (1.0 if weights is None else weights)
        are_counts = training.counts.row_scale(self.weights) is None
        copies = np.maximum(given.round() * are_counts, 1).astype(int)
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        taught = np.where(given > 0, codes, -1)
        origin, share, splits = folds.split(self.cv, X, taught, copies, groups, seed)

        recorded, rows = 1.0 * np.equal.outer(codes, used), training.scale * given[origin] * share
        estimator = Committee(rows.sum() < SMALL, seed)
        if self.estimator is not None:
            estimator = prepare(self.estimator, weights is not None, seed)
        names, parallel = [classes[k] for k in used], Parallel(self.n_jobs, verbose=self.verbose)
        learner = Learner(estimator, folds.take(X, origin), rows, names, parallel)
        with one_thread() if self.estimator is None else nullcontext():
            pieces, limit = self._learn(learner, recorded[origin] * rows[:, None], splits, training)

        true = np.zeros_like(recorded)
        np.add.at(true, origin, share[:, None] * pieces)
        if not self.corrected_:
            true[codes >= 0] = (recorded + TRACE * (true - recorded))[codes >= 0]
        self._codes, self._classes = codes, training.classes
        self._to_all_classes = np.eye(len(classes))[used]
        indexes = (data.index for data in (X, y) if isinstance(data, pd.DataFrame | pd.Series))
        self._index = next(indexes, pd.RangeIndex(size))
        self.true_label_proba_ = true @ self._to_all_classes
        self.class_prior_ = np.average(self.true_label_proba_, axis=0, weights=given)
        self._describe(limit, used)
        return self

    def _learn(
        self, learner: Learner, counts: Table, splits: folds.Splits, training: Training
    ) -> tuple[Table, Table]:
        """Decide, and fit. Return P(true class | row, label) if there is noise, and its limit.

        ``counts`` hold each row's weight, under its recorded label.
        """
        labels, identity = np.sign(counts), np.eye(counts.shape[1])
        predictions, estimates = learner.held_out(labels, splits), self.label_noise == "estimate"
        declared = limit = identity if estimates else training.labels.channel.matrix
        # The suspects are ranked by the likeliest noise, even if it is too unsure to be applied.
        applied = likeliest = matrix.for_matrix(predictions, counts, declared)
        if estimates and len(identity) > 1:
            uncorrected = applied(predictions)
            limit = matrix.of_surest(uncorrected, counts)
            likeliest = matrix.estimate(predictions, counts, limit)
            chosen = evidence.choose_matrix(uncorrected, counts, splits, likeliest.matrix, limit)
            if chosen is not None:
                applied = likeliest = matrix.for_matrix(predictions, counts, chosen)
                limit = chosen
        proba, corrected = likeliest(predictions), not np.array_equal(applied.matrix, identity)
        if training.labels.contradicted_by(counts.T @ identity[proba.argmax(axis=1)]):
            warn(_TOO_PREDICTABLE, NoiseMismatchWarning)

        def true_classes(held_out: Table) -> Table:
            true = matrix.posterior(applied(held_out), counts, applied.matrix)
            return true * labels.sum(axis=1, keepdims=True)

        # The user's estimator keeps its own classes, unless correcting its predictions, or else
        # refitting it to the true classes, does clearly better.
        refits = keeps_classes = False
        if corrected and self.estimator is not None:
            rival = learner.refitted(labels, splits, true_classes) if len(splits) > 2 else proba
            usual = predictions[0] if estimates else proba
            gain, refit = (evidence.sure_gain(p, usual, counts, declared) for p in (proba, rival))
            refits, keeps_classes = refit > max(gain, 0), estimates and max(gain, refit) <= 0
        self._fitted = learner.fit(true_classes(predictions) if refits else labels)
        as_fitted = self.estimator is not None and (refits or not corrected)
        self._correction = None if as_fitted else applied
        self.corrected_, self._keeps_classes = corrected, keeps_classes
        return matrix.posterior(proba, counts, likeliest.matrix), limit

    def _settle(self, labels: Cells, weights: Table | None) -> Training:
        """Fix the classes, and read any declared noise over them."""
        noise = self.label_noise
        if isinstance(noise, str) and noise != "estimate":
            raise ValueError(f"label_noise must be 'estimate', None or noise, got {noise!r}.")
        counts, declared = count_labels(labels, weights), None if isinstance(noise, str) else noise
        training = Training.settle(counts, label_noise=declared, weights=self.weights)
        check_dense(len(training.classes.values))
        if training.labels.channel.signal == 0:
            raise ValueError(
                "label_noise is singular: it records different mixtures of classes alike, so no "
                "classifier can tell them apart. Check it, or merge those classes."
            )
        return training

    def _describe(self, limit: Table, used: Codes) -> None:
        """Set the attributes that name the classes, the columns and the models."""
        classes = pd.Index(self._classes.values, tupleize_cols=False)
        full, axes = np.eye(len(classes)), (classes.rename("observed"), classes.rename("true"))
        full[np.ix_(used, used)] = limit
        self.classes_, self.noise_limit_ = classes.to_numpy(), pd.DataFrame(full, *axes)
        self.label_noise_ = pd.DataFrame(full if self.corrected_ else np.eye(len(full)), *axes)
        found = "estimated" if self.corrected_ else "not found"
        self.noise_status_ = found if self.label_noise == "estimate" else "declared"
        self.estimator_, self.summary_ = self._fitted.model, self._summary()
        model = self.estimator_.naive if isinstance(self.estimator_, Committee) else self.estimator_
        for name in ("n_features_in_", "feature_names_in_", "blend_"):
            self.__dict__.pop(name, None)
            if hasattr(model, name):
                setattr(self, name, getattr(model, name))
        if isinstance(self.estimator_, Committee) and self._correction:
            weights = self._correction.weights.reshape(2, -1).sum(axis=0)
            self.blend_ = pd.Series(weights, MEMBERS[: len(weights)], name="weight", copy=True)

    def _summary(self) -> str:
        limit, recorded = self.noise_limit_.to_numpy(), self.label_noise_ @ self.class_prior_
        true = normalize(Channel.dense(limit).inverse(recorded.to_numpy()).clip(0))
        wrong = 1 - limit.diagonal() @ true
        share = "under 1%" if wrong < 0.01 else f"about {wrong:.0%}"
        if not self.corrected_:
            return (
                "No noise was declared or found, so the labels are taken as they are and the "
                f"suspects are only a ranking. Noise could still be hiding in {share} of labels."
            )
        chances = self.suspects(0.5)["probability_wrong"]
        return (
            f"Every output is corrected for {self.noise_status_} noise in {share} of the labels; "
            f"of the first {len(chances):,} suspects, expect {chances.sum():,.0f} to be wrong, or "
            "fewer if the model cannot tell the classes apart."
        )

    def predict_proba(self, X: TableLike) -> Table:
        """Return P(true class | row), shaped (n_rows, n_classes), in the order of ``classes_``.

        Parameters
        ----------
        X : rows of the kind that `fit` was given

        Examples
        --------
        >>> model = CorrectedClassifier(random_state=0).fit([[0], [1]] * 10, ["a", "b"] * 10)
        >>> model.predict_proba([[1]]).round().tolist()
        [[0.0, 1.0]]
        """
        check_is_fitted(self)
        predictions = self._fitted(X)
        proba = self._correction(predictions) if self._correction else predictions[0]
        if self._keeps_classes:  # the estimator's own choice stays just ahead
            own = np.arange(len(proba)), predictions[0].argmax(axis=1)
            proba[own] = proba.max(axis=1) + 1e-9
            proba = normalize(proba)
        return proba @ self._to_all_classes

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's most probable true class.

        Parameters
        ----------
        X : rows of the kind that `fit` was given

        Examples
        --------
        >>> model = CorrectedClassifier(random_state=0).fit([[0], [1]] * 10, ["a", "b"] * 10)
        >>> model.predict([[1]]).tolist()
        ['b']
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> float:
        """Return the share of labelled rows whose prediction equals ``y``.

        If ``y`` is noisy, see `leeway.uncertainty.corrected_accuracy`.

        Parameters
        ----------
        X : rows of the kind that `fit` was given
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Examples
        --------
        >>> model = CorrectedClassifier(random_state=0).fit([[0], [1]] * 10, ["a", "b"] * 10)
        >>> model.score([[0], [1]], ["a", "a"])
        0.5
        """
        return agreement(self.predict_proba(X).argmax(axis=1), self._classes, y, sample_weight)

    def suspects(self, at_least: float = 0.0) -> pd.DataFrame:
        """List the labelled training rows, most doubtful first, by their index in X or y.

        The columns are the ``recorded`` label, the ``likely`` true class, and the recorded label's
        ``probability_wrong``, which is ``at_least`` this much. Check them before you change them.

        Parameters
        ----------
        at_least : float
            From 0 to 1.

        Examples
        --------
        >>> X, y = [[0], [1]] * 10, ["b", "b"] + ["a", "b"] * 9
        >>> model = CorrectedClassifier(label_noise=0.1, random_state=0).fit(X, y)
        >>> model.suspects(at_least=0.5)["likely"].to_dict()
        {0: 'a'}
        """
        check_is_fitted(self)
        check_probability(at_least, "at_least")
        wrong = 1 - self.true_label_proba_[np.arange(len(self._codes)), self._codes]
        order = np.argsort(-wrong, stable=True)
        rows = order[(self._codes[order] >= 0) & (wrong[order] >= at_least)]
        columns = {
            "recorded": self.classes_[self._codes[rows]],
            "likely": self.classes_[self.true_label_proba_[rows].argmax(axis=1)],
            "probability_wrong": wrong[rows],
        }
        return pd.DataFrame(columns, self._index[rows])
