"""Input past a limit is refused, and many classes need no classes-by-classes array."""

import numpy as np
import pandas as pd
import pytest

from leeway import LeewayClassifier, LeewayNetwork, noise
from leeway.uncertain import UncertainClassifier


@pytest.mark.parametrize("estimator", [LeewayClassifier, LeewayNetwork])
def test_many_classes_without_label_noise(estimator):
    y = np.arange(100_000)  # an array of classes by classes would take 80 GB
    X = np.column_stack([y % 2, y % 3])
    found = estimator(0.1, test_noise=0).fit(X, y).predict(X[:20])
    assert (X[found] == X[:20]).all()


def test_too_many_matrix_entries_are_refused():
    X = pd.DataFrame({j: pd.Categorical([0, 1], range(1500)) for j in range(4)})
    with pytest.raises(ValueError, match="noise matrices exceed the limit of 8,000,000"):
        LeewayClassifier(noise.Random(0.1)).fit(X, [0, 1])


def test_too_many_distinct_cells_are_refused_with_a_remedy_that_works():
    columns = pd.MultiIndex.from_product([["a"], ["no", "yes"]])
    X = pd.DataFrame(np.random.default_rng(0).uniform(0.1, 1, (40_000, 2)), columns=columns)
    classes = pd.Categorical(1 * (X["a", "yes"] > X["a", "no"]), range(250))
    model = UncertainClassifier("likelihoods")
    with pytest.raises(ValueError, match=r"limit of 10,000,000.*X.round\(1\)"):
        model.fit(X, classes)
    assert model.fit(X.round(1), classes).score(X[:1000], classes[:1000]) > 0.9
