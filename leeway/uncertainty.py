"""A classifier's accuracy, with its interval, when the test labels are noisy too."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from leeway.channel import Channel
from leeway.data.counts import Counts, check_classes, check_size
from leeway.data.domain import categorical
from leeway.data.partitions import count_table
from leeway.data.rows import read_column
from leeway.data.types import ColumnLike, Table, Value, Weighting
from leeway.errors import NoiseMismatchWarning, warn
from leeway.noise.declared import NoiseLike, as_model
from leeway.solvers.intervals import audit_shares, mean_interval, z_score
from leeway.solvers.labels import LabelNoise

__all__ = ["Estimate", "corrected_accuracy", "z_score"]


class Estimate(NamedTuple):
    """A point estimate with its confidence limits.

    Parameters
    ----------
    estimate : float
        NaN if the data cannot give one.
    lower, upper : float
        The confidence limits.

    Examples
    --------
    >>> from leeway.uncertainty import corrected_accuracy
    >>> found = corrected_accuracy([1] * 740 + [0] * 260, [1] * 1000, 0.2)
    >>> round(found.lower, 2), round(found.upper, 2)
    (0.85, 0.94)
    """

    estimate: float
    lower: float
    upper: float


def corrected_accuracy(
    recorded: ColumnLike,
    predicted: ColumnLike,
    label_noise: NoiseLike,
    level: float = 0.95,
    sample_weight: ColumnLike | None = None,
    weights: Weighting = "auto",
) -> Estimate:
    """Estimate accuracy against the true labels, from test labels that are noisy.

    The labels' noise must be independent of the predictions given the true class, so use rows
    that the model was not trained on. If the labels contradict their noise there is no estimate:
    it is NaN, between 0 and 1, with a warning.

    Parameters
    ----------
    recorded, predicted : array-like of shape (n_rows,)
        The noisy test labels, and the model's predictions. Unlabelled rows are left out.
    label_noise : noise model or float
        The noise in ``recorded``, as P(observed | true).
    level : float
        The confidence level of the interval.
    sample_weight, weights
        As in `leeway.LeewayClassifier`.

    Examples
    --------
    With a fifth of the labels flipped, 74% agreement means 90% accuracy:

    >>> from leeway.uncertainty import corrected_accuracy
    >>> round(corrected_accuracy([1] * 740 + [0] * 260, [1] * 1000, 0.2).estimate, 3)
    0.9
    """
    model, guesses = as_model(label_noise, "label_noise"), read_column(predicted, "predicted")
    counts = count_table(pd.DataFrame({"predicted": guesses}), recorded, sample_weight)
    check_classes(counts.columns[0].values, "predicted")
    if not counts.columns[0].table.any():
        raise ValueError("There are no labels to score.")
    counts = counts.effective(weights)
    domain = categorical(None, counts.labels, [*model.values, *counts.columns[0].values])
    table = _confusion(counts, domain.values)
    labels = LabelNoise.declared(model, domain, domain.values, table.sum(axis=0), "mle")
    channel = labels.channel
    if labels.contradicted_by(table.T):
        warn(
            "These labels could not have come from label_noise: they agree with the predictions, "
            "or with each other, more often than it allows. Check the noise.",
            NoiseMismatchWarning,
        )
        return Estimate(np.nan, 0.0, 1.0)
    scores = channel.inverse.matrix  # scores[c, c'] is unbiased for "the true class is c"
    estimate = float(np.clip((scores * table).sum() / table.sum(), 0, 1))
    squares, extra = (
        _confusion(counts.power(2), domain.values),
        _variance_from_audit(channel, table),
    )
    limits = mean_interval(scores.reshape(1, -1), table.ravel(), level, squares.ravel(), extra)
    if not channel.identified[table.any(axis=1)].all():
        return Estimate(estimate, 0.0, 1.0)
    return Estimate(estimate, min(limits[0].item(), estimate), max(limits[1].item(), estimate))


def _confusion(counts: Counts, classes: list[Value]) -> Table:
    """Return the counts as ``table[predicted, recorded]``."""
    check_size(len(classes), [len(classes)])
    return counts.for_classes(classes).columns[0].on(classes).T


def _variance_from_audit(channel: Channel, table: Table) -> float:
    """The variance that an estimated matrix adds to the accuracy."""
    if channel.audit is None:
        return 0.0
    by_true_class = np.maximum(channel.inverse(table), 0).T / table.sum()
    shift = by_true_class @ channel.inverse.matrix  # [true, recorded]: one audited case's effect
    shares, cases = audit_shares(channel.audit)
    variances = (shift**2 * shares).sum(axis=1) - (shift * shares).sum(axis=1) ** 2
    return float((variances / cases).sum())
