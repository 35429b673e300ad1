"""Noise models: their matrices, their epsilons, and the sampler."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

from leeway import noise

SKEWED = np.array([[0.7, 0.3, 0.0], [0.2, 0.6, 0.1], [0.1, 0.1, 0.9]])
MODELS = [
    *[(noise.Uniform(t), 4) for t in (0, 0.3, 0.75, 1)],
    *[(noise.Random(t, seed=3), 4) for t in (0.3, 1)],
    (noise.Matrix(SKEWED), 3),
    (noise.RandomizedResponse(1), 5),
    (noise.Redraw(0.4), 3),
    (noise.Warner(0.3), 2),
    (noise.ForcedResponse({0: 0.1, 1: 0, 2: 0.25}), 3),
    (noise.UnrelatedQuestion(0.6, 0.2), 2),
    (noise.Misclassification(0.9, 0.7), 2),
    (noise.Audited([0, 1, 1, 1, 0], [0, 0, 1, 1, 1]), 2),
]


@pytest.mark.parametrize(("model", "size"), MODELS, ids=repr)
def test_the_sampler_follows_the_matrix(model, size):
    true = np.repeat(np.arange(size), 100_000)
    seen = noise.corrupt(pd.DataFrame({"x": true}), model, random_state=0)["x"]
    shares = np.bincount(seen * size + true, minlength=size**2).reshape(size, size) / 100_000
    matrix = model.matrix(size, "x")
    np.testing.assert_allclose(shares, matrix, atol=0.006)
    assert not shares[matrix == 0].any()


@pytest.mark.parametrize(("model", "size"), MODELS, ids=repr)
def test_models_are_values_with_an_epsilon(model, size):
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model and hash(copy) == hash(model)
    ratios = [a / b if b else math.inf for row in model.matrix(size) for a in row for b in row if a]
    assert model.epsilon(size) == pytest.approx(math.log(max(ratios)))


def test_two_meanings_of_keeping_three_quarters():
    for model, diagonal, odds in [(noise.Uniform(0.25), 0.75, 3), (noise.Redraw(0.75), 0.875, 7)]:
        assert model.matrix(2)[0, 0] == pytest.approx(diagonal)
        assert model.epsilon(2) == pytest.approx(math.log(odds))
    assert noise.RandomizedResponse(epsilon=1.3).epsilon(10_000) == pytest.approx(1.3)
    assert noise.RandomizedResponse(20).epsilon(3) == pytest.approx(20)


def test_the_positive_value_is_found_by_name():
    expected = [[0.9, 0.3], [0.1, 0.7]]
    np.testing.assert_allclose(noise.Misclassification(0.9, 0.7).matrix(["Yes", "No"]), expected)
    test = noise.Misclassification(0.9, 0.7, positive="sick")
    np.testing.assert_allclose(test.matrix(["well", "sick"])[::-1, ::-1], expected)


def test_model_r_depends_on_seed_and_column_but_not_on_order():
    model = noise.Random(0.4, seed=1)
    matrix = model.matrix("abcd", "x")
    np.testing.assert_allclose(np.diag(matrix), 0.6)
    np.testing.assert_allclose(model.matrix("dcba", "x"), matrix[::-1, ::-1])
    assert not np.allclose(model.matrix("abcd", "y"), matrix)
    assert not np.allclose(noise.Random(0.4, seed=2).matrix("abcd", "x"), matrix)


def test_corrupt_keeps_types_index_gaps_and_its_input():
    X = pd.DataFrame(
        {
            "text": ["a", "b", None, "a"],
            "kind": pd.Categorical(["u", None, "v", "v"], ["v", "u"], ordered=True),
            "flag": [True, False, True, True],
            "count": pd.array([1, None, 2, 1], "Int64"),
            "dose": [0.5, 0.1, 0.2, 0.3],
        },
        index=[7, 7, 3, 1],
    )
    original = X.copy()
    flip = dict.fromkeys(["text", "kind", "flag", "count"], 1)
    once = noise.corrupt(X, flip)
    assert once["flag"].tolist() == [False, True, False, False]
    pd.testing.assert_frame_equal(noise.corrupt(once, flip), original)
    pd.testing.assert_frame_equal(X, original)
    assert noise.corrupt(np.array([["a"], ["bb"]]), 1).tolist() == [["bb"], ["a"]]
    assert noise.corrupt(["a", "a"], 1, categories=["a", "b"]).tolist() == ["b", "b"]


def test_columns_corrupted_one_at_a_time_get_the_frames_noise():
    X = pd.DataFrame({"a": np.arange(99) % 3, "b": np.arange(99) % 3})
    pd.testing.assert_frame_equal(X.apply(noise.corrupt, args=(0.3, 0)), noise.corrupt(X, 0.3, 0))


def test_one_seed_gives_independent_noise_in_every_column_and_the_labels():
    y = np.arange(20_000) % 2
    flips = (
        np.column_stack([noise.corrupt(np.c_[y, y], 0.5, 0), noise.corrupt(y, 0.5, 0)])
        != y[:, None]
    )
    np.testing.assert_allclose(np.corrcoef(flips.T), np.eye(3), atol=0.03)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: noise.Matrix(SKEWED.T), "swap its rows and columns"),
        (lambda: noise.Compatibility(SKEWED), "swap its rows and columns"),
        (lambda: noise.Matrix([[0.9, 0.3], [0.2, 0.7]]), r"column must sum to one.*1\.1, 1\.0\.$"),
        (lambda: noise.Matrix([[1.1, 0], [-0.1, 1]]), "negative"),
        (lambda: noise.Matrix([[0.5, 0.5]]), "square"),
        (lambda: noise.Matrix(pd.DataFrame(np.eye(2), ["a", "b"], ["a", "c"])), "each value once"),
        (lambda: noise.Uniform(float("nan")), "between 0 and 1"),
        (lambda: noise.RandomizedResponse(-1), "epsilon"),
        (lambda: noise.Warner(0.7).matrix(3), "two values"),
        (lambda: noise.ForcedResponse({"a": 0.7, "b": 0.6}), "sum to 1.3"),
        (lambda: noise.ForcedResponse({"Ja": 0.1}).matrix(["yes", "no"]), "but the values are"),
        (lambda: noise.Audited(["a", "b"], ["a", "a"]), "truly 'b'"),
        (lambda: noise.Audited(["a", "b"], ["a", "b"]).matrix("abc"), "lacks 'c'"),
    ],
)
def test_bad_models_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
