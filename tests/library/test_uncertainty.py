"""Intervals and sample sizes against simulation and textbook formulas."""

import math

import numpy as np
import pytest

from leeway import LeewayClassifier, noise, planning, uncertainty
from leeway.channel import compatibility
from leeway.datasets import load_car
from leeway.errors import NoiseMismatchWarning

PRIOR = np.array([0.55, 0.3, 0.15])
TRUTH = np.array([[0.6, 0.25, 0.1, 0.05], [0.1, 0.2, 0.3, 0.4], [0.3, 0.1, 0.45, 0.15]])
FEATURES, LABELS = noise.Random(0.3, 1).matrix(4), noise.Random(0.25, 2).matrix(3)


def audited(rng, matrix, cases):
    true, observed = np.indices(matrix.shape).reshape(2, -1)
    return noise.Audited(observed, true, rng.multinomial(cases, matrix.T).ravel())


@pytest.mark.parametrize("rows", [500, 20_000])
@pytest.mark.parametrize(
    "scenario", ["clean", "features", "labels", "both", "compatibility", "audited"]
)
def test_intervals_cover_at_their_level(scenario, rows):
    rng = np.random.default_rng(0)
    features = np.eye(4) if scenario in ("clean", "labels") else FEATURES
    labels = np.eye(3) if scenario in ("clean", "features") else LABELS
    image = labels * PRIOR @ TRUTH @ features.T
    tables, priors, (y, x) = [], [], np.indices(image.shape).reshape(2, -1)
    told = [noise.Matrix(features), noise.Matrix(labels)]
    if scenario == "compatibility":
        told[1] = noise.Compatibility(compatibility(labels, PRIOR))
    for counts in rng.multinomial(rows, image.ravel(), 150):
        if scenario == "audited":
            told = [audited(rng, features, 200), audited(rng, labels, 200)]
        model = LeewayClassifier(*told, method="mle", weights="counts").fit(x[:, None], y, counts)
        lower, upper = np.array(model.interval(0))
        tables.append((lower <= TRUTH) & (upper >= TRUTH))
        lower, upper = np.array(model.prior_interval())
        priors.append((lower <= PRIOR) & (upper >= PRIOR))
    assert 0.92 <= np.mean(tables) <= 0.98
    assert 0.92 <= np.mean(priors) <= 0.98


def test_without_noise_it_is_agresti_and_coulls_interval():
    model = LeewayClassifier().fit([[0], [1]], ["c", "c"], [7, 13])
    centre = (13 + 1.959964**2 / 2) / (20 + 1.959964**2)
    radius = 1.959964 * math.sqrt(centre * (1 - centre) / (20 + 1.959964**2))
    assert [side.loc["c", 1] for side in model.interval(0)] == pytest.approx(
        [centre - radius, centre + radius]
    )


@pytest.mark.parametrize("place", ["feature_noise", "label_noise"])
def test_intervals_widen_to_everything_at_a_singular_matrix(place):
    X, y = load_car()
    X, widths = X[["buying"]], []
    for t in [0, 0.3, 0.6, 0.749, 0.75]:
        data = (
            (noise.corrupt(X, t, 0), y) if place == "feature_noise" else (X, noise.corrupt(y, t, 0))
        )
        model = LeewayClassifier(**{place: t}).fit(*data)
        lower, upper = model.interval("buying")
        table = model.conditional("buying")
        assert ((lower >= 0) & (lower <= table) & (table <= upper) & (upper <= 1)).all(axis=None)
        widths.append((upper - lower).mean(axis=None))
    assert widths == sorted(widths) and widths[0] < 0.2 and widths[-2] > 0.9 and widths[-1] == 1
    if place == "label_noise":
        assert [set(side) for side in model.prior_interval()] == [{0}, {1}]


def test_a_class_without_rows_could_be_anything():
    model = LeewayClassifier().partial_fit([[0], [1]], ["a", "a"], classes=["a", "b"])
    assert [set(side.loc["b"]) for side in model.interval(0)] == [{0}, {1}]
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.interval(0, level=95)


def test_accuracy_on_flipped_labels():
    found = uncertainty.corrected_accuracy(
        [0] * 370 + [1] * 500 + [0] * 130, [0] * 500 + [1] * 500, 0.2
    )
    radius = 1.96 * math.sqrt(0.74 * 0.26 / 1000) / 0.6
    assert found == pytest.approx((0.9, 0.9 - radius, 0.9 + radius), abs=0.002)
    assert uncertainty.corrected_accuracy([0, 1], [0, 1], 0.5)[1:] == (0, 1)


@pytest.mark.parametrize("audit", [False, True])
def test_corrected_accuracy_covers_under_asymmetric_noise(audit):
    rng, covered = np.random.default_rng(0), []
    true = np.repeat([0, 1, 2], 100)
    for _ in range(300):
        y = rng.choice(3, 1500, p=PRIOR)
        predicted = np.where(rng.random(len(y)) < 0.7, y, 0)
        model = noise.Matrix(LABELS)
        recorded = noise.corrupt(y, model, rng)
        told = noise.Audited(noise.corrupt(true, model, rng), true) if audit else model
        found = uncertainty.corrected_accuracy(recorded, predicted, told)
        covered.append(found.lower <= 0.7 + 0.3 * PRIOR[0] <= found.upper)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("model", [noise.Uniform(0.4), noise.Uniform(0.95), noise.Matrix(FEATURES)])
def test_rows_needed_agrees_with_simulation(model):
    rng, matrix = np.random.default_rng(0), model.matrix(4)
    rows = planning.rows_needed(
        model, 4, 0.25, precision=0.02, confidence=0.9, conditional=TRUTH[0]
    )
    sizes = rng.binomial(rows, 0.25, 20_000)
    found = np.linalg.solve(matrix, rng.multinomial(sizes, matrix @ TRUTH[0]).T / sizes).T
    assert np.quantile(np.abs(found - TRUTH[0]), 0.9, axis=0).max() == pytest.approx(0.02, rel=0.04)
    np.testing.assert_allclose(
        planning.variance(model, TRUTH[0], rows / 4), found.var(axis=0), rtol=0.05
    )
    guesses = rng.dirichlet(np.full(4, 0.1), 2000)
    most = max(planning.rows_needed(model, 4, conditional=guess) for guess in guesses)
    assert most <= planning.rows_needed(model, 4) <= 1.02 * most


def test_sometimes_no_number_of_rows_will_do():
    assert planning.rows_needed(0.75, 4) == math.inf
    audit = noise.Audited([0] * 16 + [1] * 21 + [0] * 3, [0] * 20 + [1] * 20)
    assert planning.rows_needed(audit, 2, precision=0.05) == math.inf
    assert planning.rows_needed(audit, 2, precision=0.3) < math.inf
    assert planning.rows_needed(0.3, 10_000) < math.inf
    with pytest.raises(ValueError, match="class_share"):
        planning.rows_needed(0.1, 2, class_share=0)


def test_a_compatibility_interval_allows_for_gaps_that_depend_on_the_class():
    mix = np.array([[0.7, 0.3], [0.3, 0.7]])
    weights = 5e5 * (mix @ [[0.18, 0.02, 0.8], [0.1, 0.9, 0]]).ravel()
    model = LeewayClassifier(label_noise=noise.Compatibility(mix), weights="counts")
    lower, upper = model.fit([["u"], ["v"], [None]] * 2, list("aaabbb"), weights).interval(0)
    assert 0.88 < lower.loc["a", "u"] < 0.9 < upper.loc["a", "u"] < 0.92


def test_corrected_accuracy_questions_impossible_input():
    labels = [0, 1] * 500
    for impossible in [(labels, labels, 0.4), ([1] * 100 + [0] * 900, [0] * 1000, 0.3)]:
        with pytest.warns(NoiseMismatchWarning, match="could not have come from label_noise"):
            estimate, *limits = uncertainty.corrected_accuracy(*impossible)
        assert math.isnan(estimate) and limits == [0, 1]
    for predicted, message in [
        (list(map(str, labels)), "as the text"),
        ([0.3] * 1000, "continuous"),
    ]:
        with pytest.raises(ValueError, match=message):
            uncertainty.corrected_accuracy(labels, predicted, 0.1)


def test_a_labelled_guess_is_matched_by_name():
    plan = noise.Misclassification(0.99, 0.6), ["no", "yes"]
    named = planning.rows_needed(*plan, conditional={"yes": 0.05, "no": 0.95})
    recorded = 0.05 * 0.99 + 0.95 * 0.4
    assert named == math.ceil((1.959964 / 0.05 / 0.59) ** 2 * recorded * (1 - recorded))
