"""consensus, against the raters and the true classes that made its answers."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

from leeway import LeewayClassifier, LeewayWarning, consensus, noise

pytestmark = pytest.mark.filterwarnings("error::leeway.errors.LeewayWarning")

SHARES = [0.5, 0.3, 0.2]
RATERS = np.array(
    [
        [[0.9, 0.1, 0.0], [0.1, 0.8, 0.1], [0.0, 0.1, 0.9]],
        [[0.6, 0.0, 0.3], [0.4, 0.7, 0.0], [0.0, 0.3, 0.7]],
        [[0.8, 0.4, 0.4], [0.1, 0.5, 0.1], [0.1, 0.1, 0.5]],
        [[0.0, 0.1, 0.9], [0.9, 0.0, 0.1], [0.1, 0.9, 0.0]],  # always wrong
    ]
)


def ask(matrices, items, each, seed=0):
    """Return a long table, in which ``each`` raters, drawn with repeats, answer every item."""
    rng = np.random.default_rng(seed)
    truth, item = rng.choice(3, items, p=SHARES), np.arange(items).repeat(each)
    rater = rng.integers(len(matrices), size=len(item))
    ends = matrices[rater, :, truth[item]].cumsum(axis=1)[:, :-1]
    return item, rater, (rng.random((len(item), 1)) > ends).sum(axis=1), truth


def crowd(size):
    skill = np.random.default_rng(0).beta(3, 2, (size, 1, 1))
    return skill * np.eye(3) + (1 - skill) / 3


def test_it_recovers_each_rater_and_the_prior():
    *table, truth = ask(RATERS, 6000, 5)
    found = consensus(*table)
    assert found.status == "converged" and np.mean(found.labels == truth) > 0.9
    np.testing.assert_allclose(list(found.noise.values()), RATERS, atol=0.04)
    np.testing.assert_allclose(found.class_prior, SHARES, atol=0.02)
    assert found.proba.max(axis=1).mean() == pytest.approx(np.mean(found.labels == truth), abs=0.01)
    again = ask(RATERS[1:2], 6000, 1, seed=1)[2]
    model = LeewayClassifier(label_noise=noise.Matrix(found.noise[1])).fit([[0]] * 6000, again)
    np.testing.assert_allclose(model.class_prior_, SHARES, atol=0.04)


def test_the_probabilities_are_the_product_of_each_answers_chance():
    item, rater, answer, _ = ask(RATERS, 300, 4)
    found = consensus(item, rater, answer)
    product = np.tile(found.class_prior, (300, 1))
    for i, r, a in zip(item, rater, answer):
        product[i] *= found.noise[r].loc[a].to_numpy()
    np.testing.assert_allclose(found.proba, product / product.sum(axis=1)[:, None], atol=0.01)


def test_raters_with_few_answers_borrow_from_the_rest():
    matrices = crowd(800)
    item, rater, answer, truth = ask(matrices, 1000, 4)
    found = consensus(item, rater, answer)
    vote = pd.crosstab(item, answer).idxmax(axis=1)
    assert np.mean(found.labels != truth) < np.mean(vote != truth)
    assert np.mean([np.abs(found.noise[r] - matrices[r]) for r in found.noise]) < 0.08


def test_known_items_overturn_a_majority():
    """Two raters swap the classes, and only known items can show that they are the wrong ones."""
    truth = pd.Series(["no", "yes"] * 30)
    swapped = truth.map({"no": "yes", "yes": "no"})
    table = [*truth.index] * 3, np.repeat(list("abc"), 60), [*truth, *swapped, *swapped]
    assert (consensus(*table).labels == swapped).all()
    assert (consensus(*table, known=truth[:10]).labels == truth).all()


def test_known_items_may_be_new_and_of_a_new_class():
    *table, truth = ask(RATERS[:3], 300, 4)
    found = consensus(*table, known={0: 7, 1: None, 999: 1})
    assert found.proba.loc[[0, 999]].to_numpy().tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]
    assert found.labels[[0, 999]].tolist() == [7, 1] and found.labels.dtype.kind == "i"
    assert np.mean(found.labels.iloc[:300] == truth) > 0.8


def test_missing_answers_are_left_out():
    item, rater, answer, _ = ask(RATERS, 200, 4)
    words = np.array(["b", "a", "c"])[answer].tolist()
    whole = consensus(pl.Series(item), pd.Categorical(rater), pl.Series(words))
    gaps = consensus([*item, 0, 500, None], [*rater, 9, None, None], [*words, "", None, np.nan])
    np.testing.assert_allclose(gaps.proba.iloc[:200], whole.proba)
    np.testing.assert_allclose(gaps.proba.loc[500], gaps.class_prior)
    assert gaps.labels.isna().tolist() == [False] * 200 + [True]
    assert list(gaps.proba) == ["a", "b", "c"] and list(gaps.noise) == [0, 1, 2, 3]
    assert 9 not in gaps.noise


def test_a_tie_goes_to_the_first_class():
    agreed = ["x"] * 40 + ["y"] * 40
    found = consensus(np.arange(21).repeat(4), list("abcd") * 21, [*"yyxx", *agreed])
    assert found.labels[0] == "x" and found.proba.loc[0].tolist() == pytest.approx([0.5] * 2)


@pytest.mark.parametrize(
    ("item", "rater"), [([1, 2, 3, 4], "aaaa"), ([1, 2, 3, 4], "abcd"), ([1, 1, 2, 2], "abab")]
)
def test_answers_that_cannot_be_checked_give_a_vote_and_no_numbers(item, rater):
    with pytest.warns(LeewayWarning, match="labels are a vote"):
        found = consensus(item, list(rater), ["x", "x", "x", "y"])
    assert found.status == "unidentifiable"
    assert found.labels.iloc[-1] == ("y" if item[-1] == 4 else "x")
    assert np.isnan([*found.proba["x"], *found.noise["a"]["x"], *found.class_prior]).all()


def test_one_rater_with_repeats_and_one_class():
    *table, _ = ask(RATERS[:1], 2000, 3)
    np.testing.assert_allclose(consensus(*table).noise[0], RATERS[0], atol=0.04)
    assert consensus([1, 1, 1], list("abc"), ["x"] * 3).proba.to_numpy().tolist() == [[1]]


def test_many_raters_need_no_dense_table():
    *table, truth = ask(crowd(10_000), 10_000, 5)
    tracemalloc.start()
    found = consensus(*table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and np.mean(found.labels == truth) > 0.85  # items by raters is 1e8 cells


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], ["a"], ["x", "y"]), "lengths"),
        (([], [], []), "empty"),
        (([1], ["a"], [None]), "Every answer is missing"),
        (([1, None], ["a", "b"], ["x", "y"]), "row 1 has no item"),
        (([1, 1], ["a", "b"], [0.5, 1]), "continuous"),
        (([1, 1], ["a", "b"], [0, 1], {1: "1"}), "also occurs as the text"),
        (([1, 1], ["a", "b"], [0, 1], {"1": 1}), "also occurs as the text"),
        (([1], ["a"], [0], pd.Series([0, 1], [1, 1])), "more than one class"),
        (([1] * 300, range(300), range(300)), "in that order"),
        ((range(200_000), [0] * 200_000, np.arange(200_000) % 500), "items times classes"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        consensus(*arguments)


def test_raters_who_always_give_one_answer_carry_no_weight():
    truth = np.arange(300) % 2
    answers = np.column_stack([truth, 0 * truth, 0 * truth]).ravel()
    with pytest.warns(LeewayWarning, match="labels are a vote"):
        found = consensus(np.arange(300).repeat(3), list("xyz") * 300, answers)
    assert found.status == "unidentifiable" and (found.labels == truth).all()
    answers = np.column_stack([truth] * 3 + [0 * truth] * 4).ravel()
    found = consensus(np.arange(300).repeat(7), list("abcwxyz") * 300, answers)
    assert (found.labels == truth).all()
    assert found.noise["y"].to_numpy().tolist() == [[1, 1], [0, 0]]


def test_counts_stand_for_so_many_items():
    patterns = pd.DataFrame(product([0, 1], repeat=3), columns=list("abc"))
    patterns["n"] = [1712, 17, 36, 2, 194, 6, 15, 18]
    long = patterns.melt("n", ignore_index=False)
    counted = consensus(long.index, long["variable"], long["value"], counts=long["n"])
    cases = patterns.loc[patterns.index.repeat(patterns["n"])].reset_index(drop=True)
    spelt = cases.melt("n", ignore_index=False)
    found = consensus(spelt.index, spelt["variable"], spelt["value"])
    np.testing.assert_allclose(list(counted.noise.values()), list(found.noise.values()))
    np.testing.assert_allclose(counted.class_prior, found.class_prior)
    with pytest.raises(ValueError, match="same in all the rows of an item"):
        consensus(long.index, long["variable"], long["value"], counts=range(len(long)))


def test_columns_with_different_indexes_are_refused():
    item, rater, answer = map(pd.Series, ask(RATERS, 50, 3)[:3])
    with pytest.raises(ValueError, match="indexes of item and answer differ"):
        consensus(item, rater, answer.sample(frac=1, random_state=0))
