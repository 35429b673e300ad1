import csv
import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from leeway import noise
from leeway.companion.own_data import predictions, views
from leeway.companion.own_data.words import InputError

SHAPES = "colour,size,y\nred,S,a\nred,S,a\nred,L,a\nblue,L,b\n"
FLIPPED = "q,group\n" + "yes,a\nno,b\n" * 136 + "no,a\nyes,b\n" * 64


@pytest.fixture
def predict(save, tmp_path):
    def predict(report, content):
        result = predictions.Predictions(report, save(content, "new.csv"))
        result.write(tmp_path / "out.csv")
        with open(tmp_path / "out.csv", encoding="utf-8", newline="") as file:
            return list(csv.reader(file)), result

    return predict


def test_tables_by_hand(fit):
    content = "x,y\n" + "yes,a\n" * 6800 + "no,a\n" * 3200 + "yes,b\nno,b\n" * 100
    cell = fit(content, 0.2).tables().loc["x", "a", "yes"]
    radius = 1.96 * (0.68 * 0.32 / 10_000) ** 0.5 / 0.6
    expected = [0.68, 0.8, 0.8 - radius, 0.8 + radius]
    assert cell.tolist() == pytest.approx(expected, abs=3e-4)


def test_prior_and_accuracy_under_label_noise(fit):
    """x matches the true class nine times in ten, and a fifth of the labels are flipped."""
    cells = {"u,a": 5160, "u,b": 1440, "v,a": 1040, "v,b": 2360}
    report = fit("x,y\n" + "".join(f"{row}\n" * n for row, n in cells.items()), label_noise=0.2)
    a = report.classes().loc["a"]
    assert [a.recorded, a.recovered] == pytest.approx([0.62, 0.7], abs=1e-3)
    assert a.lower < 0.7 < a.upper < 0.72
    scores = report.cross_validate(3, 0)
    assert scores.loc["corrected", "agreement"] == pytest.approx(0.752)
    assert scores.loc["corrected", "accuracy"] == pytest.approx((0.752 - 0.2) / 0.6)
    assert scores.loc["commonest class", "accuracy"] == pytest.approx(0.7)
    assert report.by_class("x").loc[("a", "u"), "estimate"] == pytest.approx(64 / 70, abs=1e-4)


def test_cross_validation_holds_rows_out(fit):
    cells = np.random.default_rng(0).choice(list("abcdefgh"), (200, 61))
    cells[:, -1] = ["p", "q"] * 100
    report = fit(pd.DataFrame(cells).add_prefix("x").to_csv(index=False))
    assert report.model.score(report.data.X, report.data.y) > 0.85
    assert report.cross_validate(5, 0).loc["corrected", "accuracy"] < 0.62


def test_information_in_bits(fit):
    report = fit("x,y,n\nu,a,1000000\nv,b,3000000\n", counts="n")
    assert report.signal.loc["x", "information"] == pytest.approx(0.811278, abs=1e-4)


def test_counts_that_contradict_their_noise_are_marked(fit):
    content = "x,y\n" + "yes,a\nno,b\n" * 500
    assert "could not have come from" in views.answer(fit(content, 0.3), "x")
    assert "too much noise" in views.answer(fit(content + "no,a\nyes,b\n" * 500, 0.5), "x")
    assert not (fit(content).contradicted or fit(content).notes)


def test_predictions_keep_the_input_and_match_by_name(fit, predict):
    rows, result = predict(fit(SHAPES), "Size;note;COLOUR\ns;007;green\nL;NA;Blue \n")
    assert rows[0] == ["Size", "note", "COLOUR", "prediction", "probability_a", "probability_b"]
    assert [row[:4] for row in rows[1:]] == [["s", "007", "green", "a"], ["L", "NA", "Blue ", "b"]]
    assert float(rows[1][4]) == pytest.approx(27 / 32)
    assert "'green' in 'colour'" in result.sheet.notes[0]


def test_test_noise_decides_the_prediction(fit, predict):
    content = "x,y\n" + ("u,a\n" + "v,a\n" * 9 + "v,b\n" + "u,b\n" * 9) * 20
    found = [predict(fit(content, 0.9, None, noise), "x\nu\n")[0][1][1] for noise in (0, "same")]
    assert found == ["a", "b"]


def test_new_numbers_fall_in_the_training_bins(fit, predict):
    report = fit("dose,k,y\n" + "0.1,u,a\n0.2,u,a\n0.8,u,b\n0.9,u,b\n" * 5)
    rows, _ = predict(report, "dose;k\n0,15;u\n-3;u\n0,85;u\n")
    assert [row[2] for row in rows[1:]] == ["a", "a", "b"]


def test_files_without_headers_match_by_position(fit, predict):
    report = fit("u,S,a\nv,L,b\n" * 5)
    assert [r[2] for r in predict(report, "v,L\nu,S\n" * 3)[0][1:3]] == ["b", "a"]
    assert predict(report, "v,L\n")[0][1][:3] == ["v", "L", "b"]
    assert predict(report, "v,L,b.\nu,S,b.\n" * 3)[1].agreement().tolist() == [True, False] * 3


def test_a_lacking_column_is_named(fit, predict):
    with pytest.raises(InputError, match="lacks the column 'size'"):
        predict(fit(SHAPES), "colour,weight\nred,1\n")


def test_earlier_predictions_are_kept(fit, predict):
    rows, _ = predict(fit(SHAPES), "colour,size,prediction\nred,S,old\n")
    assert rows[0][2:] == ["prediction", "prediction_2", "probability_a_2", "probability_b_2"]
    assert rows[1][2:4] == ["old", "a"]


def test_formulas_stay_text_and_numbers_stay_numbers(fit, predict):
    report = fit(SHAPES.replace(",a", ",=1+1"))
    rows, _ = predict(report, "colour,size,@note,n\nred,S,-2+3,-2.5\n")
    assert rows[0][2] == "'@note"
    assert rows[1][2:5] == ["'-2+3", "-2.5", "'=1+1"]


def test_figure_labels_are_whole_and_not_mathtext(fit):
    word = r"$\nonsense{$"
    questions = [f"Have you ever {verb} in the course of your studies?" for verb in (word, "lied")]
    report = fit(f"{','.join(questions)},y\n" + f"u{word},u,a{word}\nv,v,b\n" * 5)
    drawing = views.figure({name: views.excerpt(report, name) for name in questions})
    drawing.savefig(io.BytesIO())
    assert [row.get_suptitle().replace("\n", " ") for row in drawing.subfigs[1:]] == questions
    plt.close(drawing)


def test_no_accuracy_is_claimed_from_labels_that_contradict_their_noise(fit):
    rows = "u,yes\nv,yes\n" * 25 + "u,no\nv,no\n" * 225
    scores = fit("x,y\n" + rows, label_noise="warner(0.7)").cross_validate(5, 0)
    assert scores[["accuracy", "lower", "upper"]].isna().all(axis=None)
    assert scores.loc["commonest class", "agreement"] == 0.9


def test_one_question(fit):
    report = fit("q\n" + "yes\n" * 160 + "no\n" * 340, "warner(0.7)")
    share = report.overall.loc["q", "yes"]
    assert [share.recorded, share.estimate] == pytest.approx([0.32, 0.05])
    assert share.upper == pytest.approx(0.05 + 1.96 * (0.32 * 0.68 / 500) ** 0.5 / 0.4, abs=0.01)
    assert "**5.0% (0.0% to 15." in views.answer(report, "q")


def test_shares_are_unsmoothed_and_count_rows_without_a_label(fit):
    report = fit(FLIPPED + "NA,a\n" * 50 + "yes,\n" * 100, 0.2)
    assert report.by_class("q").loc[("a", "yes"), "estimate"] == pytest.approx(0.8)
    assert report.overall.loc[("q", "yes"), "estimate"] == pytest.approx((0.6 - 0.2) / 0.6)


def test_counts_equal_the_rows_that_they_stand_for(fit):
    table = fit("q,group,n\nyes,a,136\nno,a,64\nyes,b,64\nno,b,136\n", 0.2, counts="n")
    rows = fit(FLIPPED, 0.2)
    pd.testing.assert_frame_equal(table.overall, rows.overall)
    pd.testing.assert_frame_equal(table.tables(), rows.tables())
    pd.testing.assert_frame_equal(table.classes(), rows.classes())
    pd.testing.assert_frame_equal(table.cross_validate(5, 0), rows.cross_validate(5, 0))


def test_weights_move_the_shares_and_their_scale_changes_nothing(fit):
    def weighted(scale):
        rows = f"yes,a,{3 * scale}\nno,a,{scale}\nyes,b,{scale}\nno,b,{scale}\n" * 50
        return fit("q,group,w\n" + rows, 0.1, weights="w")

    small, large = weighted(1), weighted(1000)
    assert small.by_class("q").loc[("a", "yes"), "estimate"] == pytest.approx(0.65 / 0.8)
    pd.testing.assert_frame_equal(small.overall, large.overall)
    pd.testing.assert_frame_equal(small.tables(), large.tables())
    assert large.cross_validate(5, 0).loc["commonest class", "accuracy"] == pytest.approx(4 / 6)
    lines = "yes,a,3,50\nno,a,1,50\nyes,b,1,50\nno,b,1,50\n"
    both = fit("q,group,w,n\n" + lines, 0.1, weights="w", counts="n")
    pd.testing.assert_frame_equal(both.overall, small.overall)
    pd.testing.assert_frame_equal(both.tables(), small.tables())


def test_the_verdict_compares_with_guessing(fit):
    words = views.verdict(fit(FLIPPED).cross_validate(5, 0))
    assert "class of 68.0% (63." in words and "finds 50.0%" in words


@pytest.mark.parametrize(
    ("limits", "written"),
    [
        ((0.262, 0.234, 0.29), "26.2% (23.4% to 29.0%)"),
        ((0.004, 0.0031, 0.0049), "0.40% (0.31% to 0.49%)"),
        ((0.99996, 0.9999, 1), "99.9960% (99.9900% to 100.0000%)"),
    ],
)
def test_small_shares_keep_their_digits(limits, written):
    assert views.interval(*limits) == written


EXPORT = 'Q1,Q2,Q3\n"Smoke,\never?",Travel?,Group?\n' + ",".join(['"{""ImportId"":""Q""}"'] * 3)


@pytest.mark.parametrize("top", [EXPORT, "Q1,Q2,Q3\nSmoke?,Travel?,Group?\nQID1,QID2,QID3"])
@pytest.mark.parametrize("pairs", [1, 10])
def test_a_survey_exports_headers_are_no_cases(fit, predict, top, pairs):
    people = "yes,bus,a\nno,car,b\n"
    rows, _ = predict(fit(f"{top}\n{people * 20}"), f"{top}\n{people * pairs}")
    assert [row[3] for row in rows[1:]] == ["a", "b"] * pairs


DOSES = "dose;y\n" + "1,1;a\n1,2;a\n1,3;a\n8,5;b\n9,5;b\n" * 5


def test_the_training_files_decimal_mark_and_separator_hold(fit, predict):
    for content in ('dose,id\n"1,250",1\n"9,250",2\n', "dose\n1,250\n9,250\n"):
        rows, result = predict(fit(DOSES), content)
        assert result.added["prediction"].tolist() == ["a", "b"]


def test_the_training_files_code_page_holds(fit, predict):
    report = fit(("x,y\n" + "да,первая\nя,вторая\n" * 20).encode("cp1251"))
    assert predict(report, "x\nя\n".encode("cp1251"))[0][1][:2] == ["я", "вторая"]


def test_only_cases_are_classified_and_each_keeps_its_place(fit, predict):
    rows, result = predict(fit(DOSES), "id;dose\n;mg\n1;1,2\n2;9,0\nTotal;10,2\n")
    assert ([row[0] for row in rows[1:]], len(result.sheet.notes)) == (["1", "2"], 2)
    rows, _ = predict(fit(DOSES), "dose\n9,0\n\n9,0\n")
    assert [row[:2] for row in rows[1:]] == [["9,0", "b"], ["", "a"], ["9,0", "b"]]


@pytest.mark.parametrize("column", ["x", None])
def test_random_noise_is_undone_with_the_columns_own_matrix(fit, column):
    counts = (noise.Random(0.3, 1).matrix("abc", column) @ [60_000, 30_000, 10_000]).round()
    lines = "".join(f"{value},{value},{n:.0f}\n" for value, n in zip("abc", counts))
    where = "feature_noise" if column else "label_noise"
    report = fit("x,y,n\n" + lines, counts="n", **{where: "random(0.3, seed=1)"})
    found = report.overall.loc[column or "y", "estimate"]
    assert found.tolist() == pytest.approx([0.6, 0.3, 0.1], abs=1e-4)
