"""Dealing rows into folds."""

import numpy as np

from leeway.data.types import Codes


def deal(classes: Codes, copies: Codes, n_folds: int, seed: int = 0) -> Codes:
    """Return how many of each row's ``copies`` each fold holds, shaped (n_folds, n_rows).

    The rows go round like cards, class by class, so a class may be of any size. Further copies
    of a row fall at random: were they shared out evenly, one fold would give another's labels away.
    """
    generator = np.random.default_rng(seed)
    folds = generator.multinomial(np.maximum(copies - 1, 0), np.full(n_folds, 1 / n_folds)).T
    rows = generator.permutation(np.flatnonzero(copies))
    rows = rows[np.argsort(classes[rows], stable=True)]
    folds[np.arange(len(rows)) % n_folds, rows] += 1
    return folds
