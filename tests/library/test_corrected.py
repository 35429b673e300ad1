"""CorrectedClassifier, against the noise and the true labels that made its data."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    cross_val_predict,
    train_test_split,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from leeway import CorrectedClassifier, LeewayClassifier, datasets, noise
from leeway.errors import NoiseMismatchWarning

pytestmark = pytest.mark.filterwarnings("error::leeway.errors.LeewayWarning")

NAMES = ["ant", "bee", "cat"]
TRUE = pd.DataFrame([[0.7, 0.05, 0.0], [0.3, 0.85, 0.2], [0.0, 0.1, 0.8]], NAMES, NAMES)


def blobs(rows=1200, apart=5.0, seed=0):
    """Return features, true labels, and labels recorded through `TRUE`."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    X, y = apart * np.eye(3)[codes] + rng.normal(size=(rows, 3)), np.array(NAMES)[codes]
    return X, y, noise.corrupt(y, noise.Matrix(TRUE), seed)


def default(**settings):
    return CorrectedClassifier(**{"cv": 2, "random_state": 0} | settings)


def linear(**settings):
    return default(estimator=LogisticRegression(), **{"cv": 3} | settings)


@parametrize_with_checks([CorrectedClassifier(cv=2), CorrectedClassifier(GaussianNB(), cv=2)])
@pytest.mark.filterwarnings("ignore::leeway.errors.UnseenValueWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [None, make_pipeline(StandardScaler(), LogisticRegression()), KNeighborsClassifier(25)],
    ids=["default", "pipeline", "no weights"],
)
def test_it_recovers_the_matrix_and_the_wrong_labels(estimator):
    X, y, recorded = blobs()
    model = default(estimator=estimator, cv=3).fit(X, recorded)
    happened = pd.crosstab(recorded, y, normalize="columns")
    np.testing.assert_allclose(model.label_noise_, happened, atol=0.03)
    np.testing.assert_allclose(model.class_prior_, [np.mean(y == c) for c in NAMES], atol=0.02)
    assert model.noise_status_ == "estimated"
    listed, wrong = set(model.suspects(0.5).index), set(np.flatnonzero(recorded != y))
    assert len(listed ^ wrong) < 0.04 * len(wrong)
    new, truth, _ = blobs(seed=1)
    assert model.predict_proba(new)[truth[:, None] == model.classes_].mean() > 0.95
    told = LeewayClassifier(label_noise=noise.Matrix(model.label_noise_)).fit(X, recorded)
    np.testing.assert_allclose(told.class_prior_, model.class_prior_, atol=0.02)


def test_the_posterior_is_bayes_rule():
    """A table that says nothing leaves the prior, times the chance of the recorded label."""
    matrix, prior = np.array([[0.8, 0.3], [0.2, 0.7]]), np.array([0.9, 0.1])
    model = CorrectedClassifier(DummyClassifier(), noise.Matrix(matrix), 2, 0, weights="counts")
    model.fit(np.zeros((3, 1)), [0, 1, None], [750_000, 250_000, 1])
    joint = np.vstack([matrix * prior, prior])
    np.testing.assert_allclose(model.true_label_proba_, joint / joint.sum(1)[:, None], atol=0.005)


def test_predictions_are_held_out():
    """A full tree repeats its training labels, so it would doubt none of those."""
    X, y, recorded = blobs()
    model = CorrectedClassifier(DecisionTreeClassifier(), random_state=0).fit(X, recorded)
    worst = model.suspects().index[:100]
    assert np.mean(recorded[worst] != y[worst]) > 0.8


def test_clean_separate_classes_show_no_noise():
    X, y, _ = blobs()
    model = linear().fit(X, y)
    assert model.suspects(0.5).empty and "under 1%" in model.summary_
    np.testing.assert_allclose(model.noise_limit_, np.eye(3), atol=0.005)


@pytest.mark.parametrize("apart", [0, 1])
def test_overlap_is_not_taken_for_noise(apart):
    X, y, _ = blobs(apart=apart)
    model = linear().fit(X, y)
    assert model.noise_status_ == "not found"
    bare = LogisticRegression().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), bare.predict_proba(X))


def test_every_kind_of_declared_noise():
    X, y, recorded = blobs()
    reverse = pd.crosstab(recorded, y, normalize="index")
    for given in (noise.Matrix(TRUE), noise.Audited(recorded, y), noise.Compatibility(reverse)):
        model = linear(label_noise=given).fit(X, recorded)
        assert model.noise_status_ == "declared"
        np.testing.assert_allclose(model.label_noise_, TRUE, atol=0.04)
        assert model.predict_proba(X)[y[:, None] == model.classes_].mean() > 0.95
    assert linear(label_noise=None).fit(X, recorded).suspects(1e-9).empty


def test_declared_noise_is_checked():
    X, y, recorded = blobs(300)
    with pytest.raises(ValueError, match="the matrix has no labels"):
        linear(label_noise=noise.Matrix(TRUE.to_numpy())).fit(X, recorded)
    with pytest.raises(ValueError, match="singular"):
        linear(label_noise=2 / 3).fit(X, recorded)
    with pytest.warns(NoiseMismatchWarning):
        linear(label_noise=0.3).fit(X, y)
    model, numbers = (
        linear(label_noise=noise.Matrix(TRUE.to_numpy())),
        np.searchsorted(NAMES, recorded),
    )
    proba = cross_val_predict(model, X, numbers, method="predict_proba", cv=2)
    assert proba[y[:, None] == NAMES].mean() > 0.9


def test_categories_with_gaps_keep_their_index():
    X, y = datasets.load_votes()
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1).set_axis(X.index * 3 + 7)
    y = y.set_axis(X.index).cat.add_categories("absent")
    recorded = y.copy()
    recorded.iloc[:20] = np.where(y.iloc[:20] == "democrat", "republican", "democrat")
    recorded.iloc[20:40] = None
    model = default().fit(X, recorded)
    found = model.suspects()
    assert list(found) == ["recorded", "likely", "probability_wrong"] and len(found) == len(y) - 20
    assert found["probability_wrong"].is_monotonic_decreasing
    assert (found["recorded"] == recorded[found.index]).all()
    assert found.index[:20].isin(X.index[:20]).sum() >= 14
    assert (model.classes_[model.true_label_proba_.argmax(axis=1)] == y)[20:40].mean() > 0.8
    assert model.label_noise_["absent"].tolist() == [1, 0, 0]
    assert not model.predict_proba(X)[:, 0].any()
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))
    assert model.score(X, recorded) == np.mean((model.predict(X) == recorded)[recorded.notna()])


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_rare_classes_and_few_rows(estimator):
    X, y, _ = blobs(150)
    y[:3], X[:3] = ["one", "two", "two"], [[9, 9, 9], [-9, -9, -9], [-9, -9, -8]]
    model = CorrectedClassifier(estimator, random_state=0)
    assert model.fit(X, y).predict(X[1:3]).tolist() == ["two", "two"]
    assert model.predict_proba(X).shape == model.true_label_proba_.shape == (150, 5)
    assert model.fit(X[:3], y[:3]).predict(X[1:3]).tolist() == ["two", "two"]
    assert model.fit(X[:2], y[:2]).noise_status_ == "not found"
    assert model.fit(X, ["all"] * 150).predict_proba(X[:1]).tolist() == [[1]]
    assert model.label_noise_.to_numpy().tolist() == [[1]]


def test_text_and_sparse_input():
    X, y, recorded = blobs(400)
    texts = [" ".join(f"w{j}x{round(cell / 2)}" for j, cell in enumerate(row)) for row in X]
    words = TfidfVectorizer().fit_transform(texts)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=30))
    with pytest.raises(ValueError, match="TfidfVectorizer"):
        CorrectedClassifier().fit(texts, recorded)
    for estimator, given in [(pipeline, texts), (None, sparse.coo_array(words))]:
        model = default(estimator=estimator).fit(given, recorded)
        assert model.predict_proba(given)[y[:, None] == model.classes_].mean() > 0.85


def test_other_tables_give_the_same_answer():
    X, _, recorded = blobs(90)
    expected = default().fit(X, recorded).true_label_proba_
    for table in (X.tolist(), pl.DataFrame(X), pd.DataFrame(X)):
        model = default().fit(table, pl.Series(recorded))
        np.testing.assert_allclose(model.true_label_proba_, expected, atol=1e-6)


def test_weights_reach_a_pipeline_and_the_matrix():
    X, y, recorded = blobs()
    weights = np.where(recorded == y, 1, 0)
    model = CorrectedClassifier(make_pipeline(StandardScaler(), GaussianNB()), random_state=0)
    model.fit(X, recorded, 3 * weights)
    np.testing.assert_allclose(model.noise_limit_, np.eye(3), atol=0.005)
    assert model.estimator_[-1].class_count_.sum() == 3 * weights.sum()


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_table_of_counts_is_read_as_its_cases(estimator):
    X, y, counts = [[0], [0], [1], [1]], list("xyxy"), [900, 100, 300, 700]
    model = default(estimator=estimator, weights="counts").fit(X, y, counts)
    assert model.predict([[0], [1]]).tolist() == ["x", "y"]
    assert set(model.suspects().index[:2]) == {1, 2}
    told = model.set_params(label_noise=noise.Matrix(model.noise_limit_)).fit(X, y, counts)
    np.testing.assert_allclose(told.predict_proba([[0], [1]]), np.eye(2), atol=0.2)


def test_sampling_weights_are_held_out_whole_whatever_their_scale():
    X, _, recorded = blobs(300)
    model = CorrectedClassifier(DecisionTreeClassifier(), random_state=0, weights="sampling")
    plain = model.fit(X, recorded).true_label_proba_
    np.testing.assert_allclose(model.fit(X, recorded, 1024).true_label_proba_, plain, atol=1e-6)


def test_an_estimator_that_overfits_is_refitted_to_the_true_classes():
    (X, _, recorded), (new, truth, _) = blobs(apart=3), blobs(3000, apart=3, seed=1)
    bare = HistGradientBoostingClassifier(max_iter=10, learning_rate=0.7, max_bins=32)
    model = CorrectedClassifier(bare, cv=3, random_state=0).fit(X, recorded)
    assert model.score(new, truth) > bare.fit(X, recorded).score(new, truth) + 0.03


def rare_outcome(seed, rows=3000, strength=1):
    """A logistic model in which about 13% are positive."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, 1 * (rng.logistic(size=rows) < strength * (X @ [1, 0.8, 0.5] - 1.7) - 0.8)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
@pytest.mark.parametrize(("strength", "flips"), [(1, 0), (4, 0.2)])
def test_every_output_follows_the_one_decision(estimator, strength, flips):
    X, y = rare_outcome(0, strength=strength)
    recorded = noise.corrupt(y, flips, 0)
    model = default(estimator=estimator).fit(X, recorded)
    assert model.corrected_ == bool(flips) == ("is corrected" in model.summary_)
    shares = [model.class_prior_[1], model.predict_proba(X)[:, 1].mean()]
    np.testing.assert_allclose(shares, y.mean(), atol=0.02 if flips else 0.003)
    wrong = 1 - np.diag(model.label_noise_) @ model.class_prior_
    doubted = model.suspects()["probability_wrong"].mean()
    np.testing.assert_allclose([wrong, doubted], flips, atol=0.02 if flips else 1e-6)


def test_suspects_are_ranked_even_where_no_noise_is_found():
    X, y = rare_outcome(0, rows=400)
    recorded = noise.corrupt(y, 0.1, 0)
    model = linear().fit(X, recorded)
    assert not model.corrected_ and (recorded != y)[model.suspects().index[:20]].mean() > 0.4


@pytest.mark.parametrize("seed", range(4))
def test_mistakes_that_follow_the_features_cost_nothing(seed):
    (X, y, _), (new, truth, _) = blobs(400, 2.5, seed), blobs(2000, 2.5, seed + 9)
    rng = np.random.default_rng(seed)
    recorded = np.where(rng.random(400) < 0.15 + 0.3 * (X[:, 2] > 0.5), rng.choice(NAMES, 400), y)
    for bare in (LogisticRegression(C=0.01), GaussianNB(), KNeighborsClassifier(15)):
        model = CorrectedClassifier(bare, cv=3, random_state=0).fit(X, recorded)
        assert model.score(new, truth) > bare.fit(X, recorded).score(new, truth) - 0.005
        assert (model.classes_[model.predict_proba(new).argmax(axis=1)] == model.predict(new)).all()


def test_weights_reach_a_search():
    X, y, recorded = blobs(300)
    search = GridSearchCV(make_pipeline(GaussianNB()), {}, cv=2)
    model = CorrectedClassifier(search, random_state=0).fit(X, recorded, 1 * (recorded == y))
    assert model.estimator_.best_estimator_[-1].class_count_.sum() == np.sum(recorded == y)


def test_text_in_a_table_is_refused_but_identifiers_are_not():
    X, y, _ = blobs(150)
    table = pd.DataFrame(X).assign(name=[f"case {n}" for n in range(150)])
    assert default().fit(table, y).score(table, y) > 0.95
    with pytest.raises(ValueError, match="'note' holds free text.*ColumnTransformer"):
        CorrectedClassifier().fit(table.assign(note=table["name"] + " is about a " + y), y)


@pytest.mark.parametrize("y", [np.eye(3), [["a", "b"], ["a"], []], pd.Series([{1}, {1, 2}, {2}])])
def test_several_labels_a_row_are_refused(y):
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        CorrectedClassifier().fit(np.eye(3), y)


def test_too_many_rows_and_classes_are_refused_at_once():
    with pytest.raises(ValueError, match="100,000 rows by 1,000 classes exceed"):
        CorrectedClassifier().fit(np.zeros((100_000, 1)), np.arange(100_000) % 1000)


def test_a_rare_outcome_with_clean_labels_keeps_its_probabilities():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    risk = 0.4 / (1 + np.exp(1 - 2 * X[:, 0]))
    model = default().fit(X, rng.random(1500) < risk)
    assert not model.corrected_
    assert np.abs(model.predict_proba(X)[:, 1] - risk).mean() < 0.05


def test_a_misfit_that_looks_like_noise_costs_no_accuracy():
    """The risk levels off below one, which a linear model can explain only as missed cases."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1))
    y = rng.random(4000) < 0.6 / (1 + np.exp(-3 * X[:, 0]))
    model, bare = linear().fit(X, y), LogisticRegression().fit(X, y)
    assert model.label_noise_.iloc[0, 1] > 0.25
    assert model.score(X, y) > bare.score(X, y) - 0.005


def test_class_weights_follow_their_classes():
    X, y, _ = blobs(300, apart=1)
    y = np.unique(y, return_inverse=True)[1] + 1
    bare = LogisticRegression(class_weight={1: 1, 2: 9, 3: 1})
    model = CorrectedClassifier(bare, label_noise=None).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), bare.fit(X, y).predict_proba(X))


class NumbersOnly(ClassifierMixin, BaseEstimator):
    """Takes only the classes 0, 1, 2, ..., as XGBoost does."""

    def fit(self, X, y):
        assert set(y) == set(range(max(y) + 1))
        self.inner_ = GaussianNB().fit(X, y)
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


def test_labels_are_numbered_for_each_fold():
    X, y, recorded = blobs(300)
    recorded[0] = "a"
    assert CorrectedClassifier(NumbersOnly(), random_state=0).fit(X, recorded).score(X, y) > 0.97


def test_groups_keep_copies_from_vouching_for_each_other():
    X, y, recorded = (np.repeat(part, 4, axis=0) for part in blobs(300))
    model = CorrectedClassifier(KNeighborsClassifier(30, weights="distance"), random_state=0)
    assert model.fit(X, recorded).suspects(0.5).empty
    worst = model.fit(X, recorded, groups=np.arange(1200) // 4).suspects().index[:100]
    assert np.mean(recorded[worst] != y[worst]) > 0.8


def test_a_seed_fixes_everything_and_progress_shows(capsys):
    X, _, recorded = blobs(300)
    tree = ExtraTreeClassifier(min_samples_leaf=10)
    first, other = (
        CorrectedClassifier(tree, cv=3, random_state=k).fit(X, recorded) for k in (0, 1)
    )
    assert not capsys.readouterr().err
    with joblib.parallel_config(backend="threading"):
        again = default(estimator=tree, cv=3, n_jobs=2, verbose=1).fit(X, recorded)
    assert "n_jobs=2" in "".join(capsys.readouterr())
    np.testing.assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert not np.allclose(first.true_label_proba_, other.true_label_proba_)
    assert tree.random_state is None


@pytest.mark.parametrize(
    ("settings", "weights", "error", "message"),
    [
        ({"estimator": SVC()}, None, TypeError, "SVC has no predict_proba"),
        ({"estimator": KNeighborsClassifier()}, 2, TypeError, "takes none"),
        ({"label_noise": "guess"}, None, ValueError, "must be 'estimate'"),
        ({"cv": 1}, None, ValueError, "at least 2"),
        ({"cv": ShuffleSplit()}, None, ValueError, "every row exactly once"),
        ({"cv": KFold(2)}, np.arange(60) < 30, ValueError, "no labelled row"),
    ],
)
def test_refusals(settings, weights, error, message):
    X, _, recorded = blobs(60)
    with pytest.raises(error, match=message):
        CorrectedClassifier(**settings).fit(X, recorded, weights)


def test_the_remedy_for_no_probabilities_works():
    X, y, recorded = blobs(300)
    model = CorrectedClassifier(CalibratedClassifierCV(SVC(), cv=2), cv=KFold(3))
    assert model.fit(X, recorded).score(X, y) > 0.97


def test_the_limit_is_the_noisier_of_two_readings_that_fit_alike():
    true = np.arange(6000) % 10 < 3
    recorded = noise.corrupt(true, noise.Misclassification(0.7, 1), random_state=0)
    model = default().fit(pd.DataFrame({"x": true}), recorded)
    assert model.noise_status_ == "not found"
    assert model.noise_limit_.loc[True, True] == pytest.approx(0.7, abs=0.04)


def test_a_table_that_says_nothing_of_the_class():
    X, y = pd.DataFrame({"x": ["u", "v"] * 250}), [1] * 50 + [0] * 450
    assert not default().fit(X, y).predict(X).any()
    assert not default(label_noise=0.05).fit(X, y).predict(X).any()


def test_the_scale_of_sampling_weights_does_not_reach_the_estimator():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y, model = X[:, 0] > 0.5, CorrectedClassifier(LogisticRegression(), random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        model.fit(X, y, np.full(300, 1e-5)).predict_proba(X), expected, atol=1e-4
    )


def test_label_noise_belongs_to_the_outer_model():
    with pytest.raises(ValueError, match="Give label_noise to CorrectedClassifier"):
        CorrectedClassifier(LeewayClassifier(label_noise=0.1)).fit([[0], [1]] * 10, [1, 2] * 10)


def test_a_table_without_a_cell_gives_the_prior():
    X = np.full((120, 2), np.nan)
    assert default().fit(X, [0, 1, 1] * 40).predict(X).all()


def test_a_rare_class_that_receives_a_common_ones_mistakes_is_not_taken_for_it():
    X, y = datasets.load_car()
    y, shift = pd.factorize(y, sort=True)[0], 0.7 * np.eye(4) + 0.3 * np.roll(np.eye(4), 1, axis=0)
    X, X_test, y, y_test = train_test_split(X, y, train_size=1152, random_state=1)
    model = CorrectedClassifier(random_state=1).fit(X, noise.corrupt(y, noise.Matrix(shift), 11))
    assert model.label_noise_.idxmax().tolist() == [0, 1, 2, 3]
    assert model.score(X_test, y_test) > 0.85
