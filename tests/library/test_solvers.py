"""The solvers against known models, a general optimizer and plain EM."""

import numpy as np
import pytest
from scipy import optimize

from leeway import LeewayClassifier, noise, solvers
from leeway.channel import Channel, compatibility
from leeway.solvers import Mixing, newton, paper
from leeway.solvers.labels import LabelNoise

SCENARIOS = ["features", "labels", "both"]


def random_matrix(rng, size, keep):
    return keep * np.eye(size) + (1 - keep) * rng.dirichlet(np.ones(size), size).T


def random_case(seed, scenario, rows=None, classes=3, values=4):
    """A known model, its matrices, and its noisy image: exact, or sampled if rows is given."""
    rng = np.random.default_rng(seed)
    prior = rng.dirichlet(np.full(classes, 4.0))
    truth = rng.dirichlet(np.full(values, 0.3 if rows else 2), classes)
    features = np.eye(values) if scenario == "labels" else random_matrix(rng, values, 0.5)
    labels = np.eye(classes) if scenario == "features" else random_matrix(rng, classes, 0.5)
    image = np.einsum("c,cx,dc,yx->dy", prior, truth, labels, features)
    counts = rng.multinomial(rows, image.ravel()).reshape(image.shape) if rows else image * 1e10
    return prior, truth, features, labels, counts * 1.0


def general_optimum(objective, shape):
    start = np.full(shape, 1 / shape[1]).ravel()
    result = optimize.minimize(
        lambda flat: objective(flat.reshape(shape)),
        start,
        method="SLSQP",
        bounds=[(1e-12, 1)] * start.size,
        constraints={"type": "eq", "fun": lambda flat: flat.reshape(shape).sum(axis=1) - 1},
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    return result.x.reshape(shape)


@pytest.mark.parametrize("method", solvers.METHODS)
@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_known_model_from_its_exact_image(seed, scenario, method):
    prior, truth, features, labels, counts = random_case(seed, scenario)
    mixing = None
    if scenario != "features":
        classes = LabelNoise(counts.sum(axis=1), Channel.dense(labels), method=method)
        mixing = Mixing(classes.compatibility)
        np.testing.assert_allclose(classes.prior, prior, atol=1e-7)
    (solution,) = solvers.solve([counts], [Channel.dense(features)], mixing, method)
    np.testing.assert_allclose(solution.conditional, truth, atol=1e-6)
    assert (solution.status, solution.mismatch) == ("exact", False)


@pytest.mark.parametrize("scenario", ["features", "uniform", "labels"])
def test_least_squares_agrees_with_a_general_optimizer(scenario):
    constrained = 0
    for seed in range(8):
        prior, _, features, labels, counts = random_case(seed, scenario, rows=60)
        channel, mix = Channel.dense(features), compatibility(labels, prior)
        if scenario == "uniform":
            channel, mix = noise.Uniform([0.4, 0.9][seed % 2]).channel(4), np.eye(3)
        shares = counts / counts.sum(axis=1, keepdims=True)
        mixing = Mixing(mix) if scenario == "labels" else None
        (solution,) = solvers.solve([counts], [channel], mixing, "paper", 0)

        def error(table, mix=mix, channel=channel, shares=shares):
            return ((mix @ table @ channel.matrix.T - shares) ** 2).sum()

        best = general_optimum(error, counts.shape)
        assert error(solution.conditional) <= error(best) + 1e-11
        np.testing.assert_allclose(solution.conditional, best, atol=1e-4)
        constrained += solution.status == "constrained" and (solution.conditional == 0).any()
    assert constrained >= 6


@pytest.mark.parametrize("alpha", [0, 0.7])
@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("seed", range(3))
def test_likelihood_agrees_with_long_plain_em(seed, scenario, alpha):
    prior, _, features, labels, counts = random_case(seed, scenario, rows=200)
    mix = compatibility(labels, prior)
    table = np.full(counts.shape, 0.25)
    for _ in range(5000):
        expected = table * (mix.T @ (counts / (mix @ table @ features.T)) @ features) + alpha
        table = expected / expected.sum(axis=1, keepdims=True)
    mixing = None if scenario == "features" else Mixing(mix)
    method = "bayes" if alpha else "mle"
    (solution,) = solvers.solve([counts], [Channel.dense(features)], mixing, method, alpha)
    np.testing.assert_allclose(solution.conditional, table, atol=1e-4)


@pytest.mark.parametrize("method", solvers.METHODS)
@pytest.mark.parametrize(("size", "t"), [(2, 0.5), (3, 2 / 3), (4, 0.75), (5, 0.8)])
def test_singular_levels_give_the_uniform_table(size, t, method):
    counts = np.random.default_rng(0).integers(90, 110, (3, size)) * 1.0
    (solution,) = solvers.solve([counts], [noise.Uniform(t).channel(size)], None, method)
    np.testing.assert_allclose(solution.conditional, 1 / size, atol=1e-12)
    assert (solution.status, solution.signal) == ("unidentifiable", 0)


@pytest.mark.parametrize("method", solvers.METHODS)
def test_a_partly_singular_matrix_splits_what_it_cannot_tell_apart(method):
    matrix = np.array([[0.8, 0.1, 0.1], [0.1, 0.5, 0.5], [0.1, 0.4, 0.4]])
    counts = 1e8 * (matrix @ [0.4, 0.5, 0.1])[None]
    (solution,) = solvers.solve([counts], [Channel.dense(matrix)], None, method)
    np.testing.assert_allclose(solution.conditional, [[0.4, 0.3, 0.3]], atol=1e-4)
    assert solution.status == "unidentifiable"


@pytest.mark.parametrize("seed", range(150))
def test_hard_cases_converge_to_probabilities(seed):
    rng = np.random.default_rng(seed)

    def channel(size):
        near = 1 - 1 / size + rng.choice([0, 1e-12, -1e-7, 1e-4, -0.01])
        t = float(np.clip(rng.choice([0, 1, near, near, rng.random(), rng.random()]), 0, 1))
        return (noise.Uniform(t) if rng.random() < 0.5 else noise.Random(t, seed)).channel(size)

    n_classes, rows = rng.integers(1, 7), int(10 ** rng.uniform(0.5, 7))
    labels = channel(n_classes) if seed % 2 else Channel.symmetric(1, n_classes)
    prior = rng.dirichlet(np.full(n_classes, 0.5))
    totals = rng.multinomial(rows, np.maximum(labels(prior), 0))
    channels = [channel(size) for size in rng.integers(1, 8, 3)]
    counts = []
    for one in channels:
        truth = rng.dirichlet(np.full(one.size, 0.2), n_classes)
        image = np.maximum(compatibility(labels.matrix, prior) @ one(truth), 0)
        counts.append(rng.multinomial(totals, image / image.sum(axis=1, keepdims=True)) * 1.0)
    for method in solvers.METHODS:
        classes = LabelNoise(totals * 1.0, labels, method=method)
        mixing = None if labels.is_clean else Mixing(classes.compatibility)
        for solution in solvers.solve(counts, channels, mixing, method):
            assert (solution.conditional >= 0).all()
            np.testing.assert_allclose(solution.conditional.sum(axis=1), 1)
            assert solution.status != "unconverged", method
            assert not solution.mismatch, method


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 1)
    _, _, features, _, counts = random_case(0, "features", rows=60)
    assert (
        solvers.solve([counts], [Channel.dense(features)], None, "mle")[0].status == "unconverged"
    )


def test_sparse_and_dense_blocks_agree():
    rng = np.random.default_rng(0)
    channels = [noise.Random(0.3).channel(4, j) for j in range(80)] + [
        noise.Uniform(0.2).channel(3)
    ]
    counts = [rng.integers(0, 30, (2, one.size)) * 1.0 for one in channels]
    together = solvers.solve(counts, channels, None, "bayes", 1)
    for j in (0, 80):
        (alone,) = solvers.solve([counts[j]], [channels[j]], None, "bayes", 1)
        np.testing.assert_allclose(together[j].conditional, alone.conditional, atol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_bounds_match_feasibility_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 6)
    shares, column = rng.dirichlet(np.full(size, 3.0)), rng.uniform(0.1, 0.9, size)
    for t in rng.random(30):
        matrix = noise.Uniform(t).matrix(size)
        for recorded, bounds in [
            (shares, paper.feasible_levels),
            (column, paper.feasible_class_levels),
        ]:
            solution, (low, high) = np.linalg.solve(matrix, recorded), bounds(recorded)
            assert (t <= low or t >= high) == ((solution >= 0) & (solution <= 1)).all()


@pytest.mark.parametrize("method", solvers.METHODS)
def test_gaps_that_depend_on_the_true_class_do_not_bias_the_tables(method):
    prior, truth, features, labels, _ = random_case(0, "both")
    answered = np.array([[0.9], [0.5], [0.2]])
    image = labels * prior @ np.hstack([answered * truth @ features.T, 1 - answered])
    X, y = [[0], [1], [2], [3], [None]] * 3, np.repeat(range(3), 5)
    told = noise.Matrix(features), noise.Matrix(labels)
    model = LeewayClassifier(*told, method=method, weights="counts").fit(X, y, 1e10 * image.ravel())
    np.testing.assert_allclose(model.conditional(0), truth, atol=1e-5)
