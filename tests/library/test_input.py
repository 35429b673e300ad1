"""Input as people hold it, and bad input."""

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

from leeway import LeewayClassifier, noise
from leeway.errors import UnseenValueWarning

TOYS = pd.DataFrame({"colour": ["red", "red", "red", "blue"], "size": ["S", "S", "L", "L"]})
LABELS = ["a", "a", "a", "b"]

FORMS = {
    "int64": lambda X: X,
    "column-major": np.asfortranarray,
    "uint8": lambda X: X.astype(np.uint8),
    "int8 at its ends": lambda X: (X * 42 - 128).astype(np.int8),
    "negative": lambda X: X - 3,
    "wide": lambda X: X * 1000 - 300,
    "huge": lambda X: X * 10**15,
    "uint64": lambda X: X.astype(np.uint64) + np.uint64(2**63),
    "floats": lambda X: X.astype(float),
    "objects": lambda X: X.astype(object),
    "text": lambda X: X.astype(str),
    "lists": lambda X: X.tolist(),
    "shared strings": lambda X: pd.DataFrame(np.array(list("abcdefg"), object)[X], dtype=object),
    "str frame": lambda X: pd.DataFrame(X.astype(str)),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "categorical": lambda X: pd.DataFrame(X).astype("category"),
    "dates": lambda X: pd.DataFrame(X.astype("datetime64[D]")),
}


@pytest.fixture(scope="module", params=[200, 70_000])
def codes(request):
    rng, rows = np.random.default_rng(0), request.param
    y = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    X = (rng.integers(0, 5, (rows, 4)) + y[:, None]) % [2, 7, 3, 5]
    return X, y, CategoricalNB().fit(X, y).predict_proba(X)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_categorical_nbs_answer(form, codes):
    X, y, expected = codes
    given = FORMS[form](X)
    model = LeewayClassifier(alpha=1).fit(given, y)
    np.testing.assert_allclose(model.predict_proba(given), expected, atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(given[:3]), expected[:3], atol=1e-12)


@pytest.mark.parametrize("copies", [1, 50])
def test_an_unseen_value_is_missing_with_one_warning(copies):
    model = LeewayClassifier(alpha=1).fit(TOYS, LABELS)
    with pytest.warns(UnseenValueWarning, match="'green' in column 'colour'") as caught:
        found = model.predict_proba(pd.DataFrame({"size": ["S"] * copies, "colour": "green"}))
    assert len(caught) == 1 and caught[0].filename == __file__
    assert found[0, 0] == pytest.approx(27 / 32)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_cell_drops_its_own_factor(gap):
    model = LeewayClassifier(alpha=1).fit(TOYS, LABELS)
    assert model.predict_proba([[gap, "S"]])[0, 0] == pytest.approx(27 / 32)
    model.fit([["red", "S"], [gap, "S"], ["blue", "L"]], ["a", "a", "b"])
    assert model.conditional(0).loc["a", "red"] == pytest.approx(2 / 3)
    assert model.conditional(1).loc["a", "S"] == pytest.approx(3 / 4)


@pytest.mark.parametrize("gap", [None, np.nan])
@pytest.mark.parametrize("label_noise", [0, 0.1])
def test_a_column_without_any_value_is_ignored(gap, label_noise):
    model = LeewayClassifier(0.1, label_noise, 0, alpha=1)
    expected = model.fit(TOYS, LABELS).predict_proba(TOYS)
    found = model.fit(TOYS.assign(none=gap), LABELS).predict_proba(TOYS.assign(none=gap))
    np.testing.assert_allclose(found, expected, atol=1e-7)
    assert model.interval("none")[0].shape == (2, 0)


def test_unlabelled_rows_are_left_out_and_counted():
    more = pd.concat([TOYS, TOYS.assign(colour="green")])
    model = LeewayClassifier().fit(more, LABELS + [None] * 4)
    assert model.n_unlabelled_ == 4
    assert model.categories_["colour"] == ["blue", "red"]
    assert model.score(TOYS, ["a", None, None, "b"]) == LeewayClassifier().fit(TOYS, LABELS).score(
        TOYS.iloc[[0, 3]], ["a", "b"]
    )


def test_declared_values_change_the_matrix():
    X = pd.DataFrame({"x": ["a"] * 7 + ["b"] * 3})
    settings = {"feature_noise": 0.2, "method": "paper", "alpha": 0}
    typed = LeewayClassifier(**settings).fit(
        X.astype(pd.CategoricalDtype(["c", "b", "a"])), [0] * 10
    )
    listed = LeewayClassifier(**settings, categories={"x": ["c", "b", "a"]}).fit(X, [0] * 10)
    for model in (typed, listed):
        assert model.conditional("x").loc[0].to_dict() == pytest.approx(
            {"c": 0, "b": 3 / 14, "a": 11 / 14}
        )
        assert model.categories_["x"] == ["c", "b", "a"]


def test_a_label_matrix_follows_its_names_while_classes_are_sorted():
    y, m = pd.Categorical(["z", "a"], ["z", "a"]), [[0.9, 0.3], [0.1, 0.7]]
    flips = noise.Matrix(pd.DataFrame(m, ["z", "a"], ["z", "a"]))
    model = LeewayClassifier(label_noise=flips, method="mle", weights="counts")
    model.fit([[0], [0]], y, [78, 22])
    assert dict(zip(model.classes_, model.class_prior_, strict=True)) == pytest.approx(
        {"a": 0.2, "z": 0.8}
    )
    assert list(model.classes_) == ["a", "z"]


def test_a_labelled_matrix_is_matched_by_name_and_adds_its_values():
    matrix = pd.DataFrame(
        [[0.1, 0.8, 0.1], [0.2, 0.1, 0.6], [0.7, 0.1, 0.3]], list("bca"), list("abc")
    )
    model = LeewayClassifier(noise.Matrix(matrix)).fit([["a"], ["b"]], [0, 1])
    assert model.categories_[0] == ["a", "b", "c"]
    np.testing.assert_allclose(model.feature_noise.matrix("abc"), matrix.sort_index())


@pytest.mark.parametrize("dtype", [float, object, "Float64", np.float32])
def test_a_continuous_column_is_binned(dtype):
    dose = pd.DataFrame({"dose": [0.1, 0.2, 0.8, 0.9] * 5}, dtype=dtype)
    model = LeewayClassifier().fit(dose, ["a", "a", "b", "b"] * 5)
    new = pd.DataFrame({"dose": [-5, 0.1, 0.3, 0.7, 0.9, 7]})
    assert "".join(model.predict(new)) == "aaabbb"
    with pytest.raises(ValueError, match="'dose' is continuous.*pandas.cut"):
        model.set_params(test_noise=0.1).predict(new)


def test_bins_hold_equal_weight_despite_a_spike_and_a_long_tail():
    rng = np.random.default_rng(0)
    x = np.append(np.zeros(50_000), rng.lognormal(0, 4, 45_000))
    model = LeewayClassifier().fit(x[:, None], np.zeros(len(x), int))
    np.testing.assert_allclose(model.recorded(0).loc[0] * len(x), [50_000] + [5000] * 9, rtol=0.02)
    cut = pd.cut(x, pd.IntervalIndex(model.categories_[0])).value_counts()
    np.testing.assert_allclose(model.recorded(0).loc[0] * len(x), cut)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, (TOYS[:0], []), "empty"),
        ({}, (TOYS, LABELS[:3]), "lengths differ: X has 4 rows and y has 3"),
        ({}, (TOYS, [None] * 4), "No row has"),
        ({}, (TOYS, LABELS, [1, -1, 1, 1]), "negative"),
        ({}, (TOYS, LABELS, [1, np.nan, 1, 1]), "missing"),
        ({}, (TOYS, [0.5, 1.5, 2, 3]), "continuous"),
        ({}, (TOYS[["size", "size"]], LABELS), "repeats the column 'size'"),
        ({}, ([[1.5], [np.inf]], [0, 1]), "infinity"),
        ({}, (np.arange(100_002).astype(str)[:, None], [0] * 100_002), "limit of 100,000"),
        ({}, (np.arange(9000)[:, None], np.arange(9000)), "table cells"),
        (
            {"feature_noise": noise.Random(0.1)},
            (np.arange(2001).astype(str)[:, None], [0] * 2001),
            "2,000",
        ),
        ({"feature_noise": 0.1}, ([[0.5], [1.5]], [0, 1]), "continuous.*pandas.cut"),
        ({"feature_noise": 1.2}, None, "between 0 and 1, got 1.2"),
        ({"label_noise": -0.1}, None, "label_noise must be a number between 0 and 1"),
        ({"feature_noise": np.eye(2)}, None, "noise.Matrix"),
        ({"feature_noise": {"color": 0.1}}, None, "unknown column 'color'"),
        ({"feature_noise": noise.Matrix(np.eye(3))}, None, "'colour'.*3 by 3.*2 values"),
        ({"feature_noise": noise.Compatibility(np.eye(2))}, None, "only label_noise"),
        ({"feature_noise": noise.Misclassification(0.9, 0.8)}, None, "positive="),
        ({"test_noise": "clean"}, None, "test_noise must be"),
        ({"test_noise": {"color": 0}}, None, "test_noise names the unknown column"),
        ({"categories": {"colour": ["red"]}}, None, "holds 'blue'"),
        ({"categories": [["red", "blue"]]}, None, "each of the 2 columns"),
        ({"method": "em"}, None, "method must be one of"),
        ({"alpha": -1}, None, "alpha must be"),
    ],
)
def test_bad_input_names_its_cause_and_loses_nothing(settings, data, message):
    model = LeewayClassifier().fit(TOYS, LABELS)
    before = model.conditional("size")
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(*(data or (TOYS, LABELS)))
    pd.testing.assert_frame_equal(model.conditional("size"), before)


def test_columns_to_classify_must_be_the_training_columns():
    model = LeewayClassifier().fit(TOYS, LABELS)
    with pytest.raises(ValueError, match="differ in the columns 'Size', 'size'. Training had"):
        model.predict(TOYS.rename(columns={"size": "Size"}))
    with pytest.raises(ValueError, match="Unknown column 'Size'"):
        model.conditional("Size")


def test_declared_classes_give_a_label_matrix_its_order():
    model = LeewayClassifier(
        label_noise=noise.Matrix([[0.9, 0.3], [0.1, 0.7]]), method="mle", weights="counts"
    )
    model.partial_fit([[0], [0]], ["z", "a"], ["z", "a"], [70, 2]).partial_fit(
        [[0], [0]], ["z", "a"], None, [8, 20]
    )
    assert model.class_prior_ == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("size", [300, 5000])
def test_one_gap_does_not_turn_codes_into_a_measurement(size):
    codes = np.tile(np.arange(size), 30)
    X = np.append(codes, np.nan)[:, None]
    model = LeewayClassifier(1e-4, test_noise=0).fit(X, np.append(codes % 2, 0))
    assert model.score(codes[:, None], codes % 2) == 1


@pytest.mark.parametrize("dtype", [int, float])
def test_whole_numbers_that_seldom_repeat_are_a_measurement(dtype):
    train, test = np.random.default_rng(0).integers(0, 10**5, (2, 2000, 1)).astype(dtype)
    model = LeewayClassifier().fit(train, train[:, 0] > 30_000)
    assert model.score(test, test[:, 0] > 30_000) > 0.97


def test_a_spike_at_the_top_leaves_the_other_bins_to_the_rest():
    x = np.append(np.linspace(0, 1, 900), np.full(9000, 5))
    counts = LeewayClassifier().fit(x[:, None], [0] * len(x)).recorded(0).loc[0] * len(x)
    np.testing.assert_allclose(counts, [100] * 9 + [9000])


def test_a_value_as_both_number_and_text_is_refused():
    model = LeewayClassifier().fit([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match="1 also occurs as the text '1'"):
        model.partial_fit([["1"]], [0])
    with pytest.raises(ValueError, match="also occurs as the text"):
        model.score([[1], [2]], ["0", "1"])
    with pytest.raises(ValueError, match="also occurs as the text"):
        model.predict([["1"], ["2"]])


ANSWERS = ["yes"] * 68 + ["no"] * 32


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "cells",
    [
        pd.Series(ANSWERS + [""] * 20 + [" "] * 5),
        pd.Series(ANSWERS + [""] * 25, dtype="category"),
        np.array(ANSWERS + [""] * 25),
        np.array(ANSWERS + [""] * 25, "S"),
        np.ma.masked_equal([1] * 68 + [0] * 32 + [9] * 25, 9),
        np.ma.array(ANSWERS + ["no"] * 25, mask=np.arange(125) >= 100),
    ],
)
def test_blank_and_masked_cells_are_missing(cells):
    X = cells.to_frame(0) if isinstance(cells, pd.Series) else cells[:, None]
    model = LeewayClassifier(0.2, test_noise=0, alpha=0).fit(X, [0] * 125)
    assert model.conditional(0).loc[0].tolist() == pytest.approx([0.2, 0.8])
    assert len(model.predict(X)) == 125
    model = LeewayClassifier(label_noise=0.2).fit([[0]] * 125, cells)
    assert model.class_prior_ == pytest.approx([0.2, 0.8]) and model.n_unlabelled_ == 25
    assert model.score([[0]] * 125, cells) == pytest.approx(0.68)
    flipped = pd.Series(noise.corrupt(cells, 1), dtype=object).replace(["", " ", b""], None)
    assert flipped.count() == 100 and flipped[0] == pd.Series(cells)[99]
