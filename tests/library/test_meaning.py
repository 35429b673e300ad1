"""Noise follows the meaning of a value, through every wrapper and kind of table, or is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from leeway import LeewayClassifier, noise, planning, survey
from leeway.datasets import load_car
from leeway.errors import NoiseMismatchWarning
from leeway.experiments import sweep
from leeway.uncertain import likelihoods
from leeway.uncertainty import corrected_accuracy

# 40% are truly yes; a test of sensitivity 0.8 and specificity 0.97 records 33.8% as yes.
TEST = np.array([[0.8, 0.03], [0.2, 0.97]])
SAID_YES = np.random.default_rng(0).permutation(5000) < 1690
BLANK = np.zeros((5000, 1), int)

SKEWED = np.array([[0.8, 0.3, 0.1], [0.1, 0.6, 0.2], [0.1, 0.1, 0.7]])
LEVELS = ["low", "medium", "high"]
RATINGS = np.repeat(LEVELS, [510, 270, 220])  # what SKEWED makes of 0.5, 0.3 and 0.2
ALL = np.zeros(1000, int)

WRAPPERS = {
    "cross_val_predict": lambda m, y: cross_val_predict(m, BLANK, y, method="predict_proba"),
    "in workers": lambda m, y: cross_val_predict(m, BLANK, y, method="predict_proba", n_jobs=2),
    "voting": lambda m, y: (
        VotingClassifier([("m", m)], voting="soft").fit(BLANK, y).predict_proba(BLANK)
    ),
    "bagging": lambda m, y: BaggingClassifier(m, random_state=0).fit(BLANK, y).predict_proba(BLANK),
    "stacking": lambda m, y: (
        StackingClassifier([("m", m)]).fit(BLANK, y).estimators_[0].predict_proba(BLANK)
    ),
}


def labelled(matrix, values):
    return noise.Matrix(pd.DataFrame(matrix, values, values))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("model", "yes", "no"),
    [
        (noise.Misclassification(0.8, 0.97), 1, 0),
        (noise.Misclassification(0.8, 0.97), "yes", "no"),
        (noise.Misclassification(0.8, 0.97), "Positive", "Negative"),
        (noise.Misclassification(0.8, 0.97, 0, 1), 0, 1),
        (noise.ForcedResponse({"yes": 0.03, "no": 0.2}), True, False),
        (noise.Matrix(TEST), 1, 2),
    ],
    ids=repr,
)
def test_noise_that_a_renumbering_cannot_swap_works_inside_any_wrapper(wrapper, model, yes, no):
    shares = WRAPPERS[wrapper](LeewayClassifier(label_noise=model), np.where(SAID_YES, yes, no))
    assert shares.mean(axis=0)[int(yes > no)] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("wrapper", [*WRAPPERS, "by hand"])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (noise.Misclassification(0.8, 0.97, positive=1), "positive=1, negative=2"),
        (noise.UnrelatedQuestion(0.8, 0.1, negative=1), "positive=1, negative=2"),
        (noise.Misclassification(0.8, 0.97, 1, 2), "renumbered them"),
        (noise.Misclassification(0.8, 0.97, "case", "control"), "renumbered them"),
        (noise.ForcedResponse({1: 0.1}), "renumbered them"),
        (labelled(SKEWED, [1, 2, 3]), "renumbered them"),
    ],
    ids=repr,
)
def test_noise_that_a_renumbering_could_misplace_is_refused(wrapper, model, message):
    renumbered = {
        "by hand": lambda m, y: m.fit(BLANK, y - 1),
        # Unlike cross_val_predict, this lets its workers live after an error.
        "in workers": lambda m, y: cross_val_score(m, BLANK, y - 1, cv=2, n_jobs=2),
    }
    fit = (WRAPPERS | renumbered)[wrapper]
    with pytest.raises(ValueError, match=message):
        fit(LeewayClassifier(label_noise=model), np.where(SAID_YES, 1, 2))


def test_a_result_does_not_depend_on_who_calls():
    y, test = SAID_YES.astype(int), noise.Misclassification(0.8, 0.97)
    alone = LeewayClassifier(test, alpha=0).fit(y[:, None], BLANK[:, 0])
    piped = make_pipeline(clone(alone)).fit(y[:, None], BLANK[:, 0])[-1]
    assert piped.conditional(0).loc[0, 1] == alone.conditional(0).loc[0, 1] == pytest.approx(0.4)
    model = LeewayClassifier(label_noise=test)
    voter = VotingClassifier([("m", model)]).fit(BLANK, y).estimators_[0]
    assert clone(voter).fit(BLANK, y).class_prior_[1] == pytest.approx(0.4)
    boosted = AdaBoostClassifier(model, n_estimators=1).fit(BLANK, y)
    assert boosted.estimators_[0].class_prior_[1] == pytest.approx(0.4)
    assert set(cross_val_predict(model, BLANK, y)) == {0}


def car_with_noise():
    X, y = load_car()
    return noise.corrupt(X, 0.2, 0), noise.corrupt(y, 0.3, 0)


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: OneVsRestClassifier(LeewayClassifier(label_noise=0.3)).fit(X, y),
        lambda X, y: OneVsOneClassifier(LeewayClassifier(label_noise=0.3)).fit(
            OrdinalEncoder().fit_transform(X), y
        ),
        lambda X, y: make_pipeline(OneHotEncoder(), LeewayClassifier(0.2)).fit(X, load_car()[1]),
        lambda X, y: LeewayClassifier(0.2).fit(pd.get_dummies(X), load_car()[1]),
    ],
)
def test_noise_that_describes_the_values_before_a_wrapper_fails_the_test_of_fit(fit):
    with pytest.warns(NoiseMismatchWarning, match="as the classifier receives them"):
        fit(*car_with_noise())


def test_names_that_a_pipeline_dropped_lead_to_set_output():
    X, y = pd.DataFrame({"a": 0 * SAID_YES, "b": 1 * SAID_YES, "c": 1 * SAID_YES}), SAID_YES
    pipeline = make_pipeline(VarianceThreshold(), LeewayClassifier({"b": 0.0}))
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(X, y)
    assert pipeline.set_output(transform="pandas").fit(X, y).score(X, y) == 1


def test_random_noise_on_a_table_that_lost_its_names_fails_the_test_of_fit():
    X, y = (pd.concat([part] * 10) for part in load_car())
    seen = noise.corrupt(X, noise.Random(0.7), 0)
    with pytest.warns(NoiseMismatchWarning):
        LeewayClassifier(noise.Random(0.7)).fit(seen.to_numpy(), y)


@pytest.mark.parametrize(
    "model",
    [
        noise.ForcedResponse({"yes": 1 / 6, "no": 1 / 6}),
        noise.ForcedResponse({"YES": 1 / 6, "no": 1 / 6}),
        noise.Misclassification(5 / 6, 5 / 6, "yes", "no"),
        labelled(noise.Uniform(1 / 6).matrix(2), ["yes", "NO"]),
    ],
    ids=repr,
)
def test_names_match_in_any_case_and_must_cover_every_value(model):
    found = survey.prevalence(["Yes", "No"], model, counts=[300, 700])
    assert found["estimate"].to_dict() == pytest.approx({"No": 0.8, "Yes": 0.2})
    with pytest.raises(ValueError, match="lacks 'refused'"):
        survey.prevalence(["yes", "no", "refused"], model, counts=[300, 700, 100])
    with pytest.raises(ValueError, match="the values are"):
        survey.prevalence(["yes", "no", "Yes"], model)


@pytest.mark.parametrize(
    "use",
    [
        lambda m, x: LeewayClassifier(m).fit(x[:, None], ALL),
        lambda m, x: LeewayClassifier(test_noise=m).fit(x[:, None], ALL),
        lambda m, x: LeewayClassifier(m, categories=[set(LEVELS)]).fit(x[:, None], ALL),
        lambda m, x: LeewayClassifier(label_noise=m).fit(ALL[:, None], x),
        lambda m, x: LeewayClassifier(label_noise=noise.Compatibility(SKEWED.T)).fit(
            ALL[:, None], x
        ),
        lambda m, x: LeewayClassifier(m).fit(pl.DataFrame({"x": x}, {"x": pl.Categorical}), ALL),
        lambda m, x: LeewayClassifier(m).fit(pa.table({"x": pa.array(x).dictionary_encode()}), ALL),
        lambda m, x: LeewayClassifier(m).fit(pd.DataFrame({"x": x}, dtype="category"), ALL),
        lambda m, x: survey.prevalence(pd.Categorical(x, LEVELS, ordered=True), m),
        lambda m, x: LeewayClassifier(m).fit(pl.DataFrame({"x": x}, {"x": pl.Enum(LEVELS)}), ALL),
        lambda m, x: survey.prevalence(pd.Categorical([1, 2, 3], [3, 2, 1]), m),
        lambda m, x: noise.corrupt(x, m),
        lambda m, x: likelihoods(x[:, None], m),
        lambda m, x: corrected_accuracy(x, x, m),
        lambda m, x: sweep(x[:, None], ALL, {"it": LeewayClassifier}, [0], feature_noise=m),
    ],
)
def test_a_matrix_without_labels_is_refused_on_words(use):
    with pytest.raises(ValueError, match=r"(?s)which order.*DataFrame\(m, index=values"):
        use(noise.Matrix(SKEWED), RATINGS)


@pytest.mark.parametrize(
    ("X", "settings"),
    [
        (pd.DataFrame({"x": RATINGS}), {"feature_noise": labelled(SKEWED, LEVELS)}),
        (pd.DataFrame({"x": RATINGS}), {"categories": {"x": LEVELS}}),
    ],
)
def test_a_declared_order_settles_it(X, settings):
    model = LeewayClassifier(**{"feature_noise": noise.Matrix(SKEWED)} | settings, alpha=0)
    found = model.fit(X, ALL).conditional("x").loc[0, LEVELS]
    assert found.tolist() == pytest.approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_other_tables_give_pandas_answer(convert):
    X, y = load_car()
    X = noise.corrupt(X, {"safety": noise.Random(0.1)}, 0)
    X = X.assign(size=np.arange(len(X)) / 7, doors=X["doors"].astype(str).replace("2", None))
    model = LeewayClassifier({"safety": noise.Random(0.1)}, test_noise=0, alpha=1)
    expected, other = (
        model.fit(X, y).predict_proba(X),
        convert(X.assign(y=y)),
    )
    found = model.fit(other.select(list(X)), other["y"]).predict_proba(other.select(list(X)[::-1]))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_dask_columns_are_matched_by_name():
    X, y = load_car()
    X = X[["buying", "maint"]].astype(str)  # the same values, with other meanings
    frame, turned = dd.from_pandas(X.assign(y=y), npartitions=3), ["maint", "buying"]
    model = LeewayClassifier().fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(frame[turned]), model.predict_proba(X))
    assert model.score(frame[turned], frame["y"]) == model.score(X, y)
    twice = LeewayClassifier().fit(X, y, sample_weight=2).predict_proba(X)
    np.testing.assert_allclose(model.partial_fit(frame[turned], frame["y"]).predict_proba(X), twice)


@pytest.mark.parametrize("values", [[0, 1], ["0", "1"], [False, True], ["n", "y"]])
def test_forced_yes_and_no_stand_for_codes(values):
    design = noise.ForcedResponse({"yes": 0.25, "no": 0.05})
    np.testing.assert_allclose(design.matrix(values), [[0.75, 0.05], [0.25, 0.95]])
    assert planning.rows_needed(design, 2) == planning.rows_needed(design, ["no", "yes"])
    with pytest.raises(ValueError, match="lacks 1, 2"):
        design.matrix([1, 2])


def test_a_rounded_matrix_is_rescaled():
    rounded = np.where(np.eye(3), 0.67, 0.17)
    np.testing.assert_allclose(noise.Matrix(rounded).matrix(3), rounded / 1.01)
    np.testing.assert_allclose(noise.Compatibility(rounded).matrix(3), rounded / 1.01)
    for wrong in (np.where(np.eye(3), 0.6, 0.17), np.where(np.eye(3), 0.671, 0.17)):
        with pytest.raises(ValueError, match="must sum to one"):
            noise.Matrix(wrong)
    with pytest.raises(ValueError, match="swap its rows and columns"):
        noise.Matrix([[0.9, 0.1], [0.11, 0.89]])


def test_a_users_own_model_needs_only_its_matrix():
    class Mine(noise.NoiseModel):
        def __init__(self, table):
            self.table = pd.DataFrame(table, LEVELS, LEVELS)

        def matrix(self, values, column=None):
            return self.table.loc[values, values]

    model = LeewayClassifier(Mine(SKEWED), alpha=0).fit(RATINGS[:, None], ALL)
    assert model.conditional(0).loc[0, LEVELS].tolist() == pytest.approx([0.5, 0.3, 0.2])
    with pytest.raises(ValueError, match="Mine.matrix must give 3 by 3 probabilities"):
        LeewayClassifier(Mine(SKEWED.T)).fit(RATINGS[:, None], ALL)
