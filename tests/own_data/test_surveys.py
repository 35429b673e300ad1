"""Survey exports: noise goes where it was meant, and the report answers what was asked."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from leeway import noise, survey
from leeway.companion.own_data import views
from leeway.companion.own_data.words import InputError


def answers(*names, rows=600):
    draw = np.random.default_rng(0).choice
    return pd.DataFrame({name: draw(["yes", "no"], rows, p=[0.4, 0.6]) for name in names})


def csv(frame):
    return frame.to_csv(index=False)


def test_a_third_value_beside_yes_and_no_is_in_doubt(fit):
    content = "q\n" + "yes\n" * 300 + "no\n" * 600 + "Refused\n" * 100
    with pytest.raises(InputError, match="missing=Refused"):
        fit(content, 0.2)
    words = views.answer(fit(content, 0.2, missing=["refused"]), "q")
    assert "**22.2% (" in words and "undone over 2 values" in words


def test_a_design_belongs_to_a_question(declare):
    content = answers("sex", "employed", "cheated").to_csv(index_label="id")
    with pytest.raises(InputError, match=r"\{COLUMN: warner\(0.7\)\}"):
        declare(content, "warner(0.7)")
    for spec, noisy in [("{cheated: warner(0.7)}", 1), ("{*: warner(0.7)}", 3)]:
        data, declared = declare(content, spec)
        assert data.target is None and len(declared.features) == noisy
    data, declared = declare(content, "warner(0.7)", target="sex", ignore=["employed"])
    assert list(declared.features) == ["cheated"]
    assert declare(content, 0.2)[0].target == "cheated"


def test_noise_that_no_other_column_could_have_is_the_last_ones(declare):
    frame = answers("cheated").assign(age=np.arange(600) % 50 + 18)[["age", "cheated"]]
    data, declared = declare(csv(frame), "warner(0.7)")
    assert (data.target, list(declared.features)) == (None, ["cheated"])


@pytest.mark.parametrize("name", ["patients", "size", "n_obs"])
def test_lines_that_list_each_combination_once_are_counts(load, name):
    lines = [f"{a},{b},{c}" for a, b, c in product("yn", "fm", "pqrs")][2:]
    content = f"a,b,c,{name}\n" + "".join(f"{line},{7 * k + 5}\n" for k, line in enumerate(lines))
    with pytest.raises(InputError, match=f"counts={name};"):
        load(content)
    assert load(content, counts=name).copies.sum() == 707


def test_patients_with_several_visits_stay_off_the_page(fit):
    patient = np.arange(120) // 3
    frame = pd.DataFrame({"mrn": 4_100_237 + 7_919 * patient, "subject": patient + 1})
    frame["address"] = [f"{k} Secret Street" for k in patient]
    report = fit(csv(frame.join(answers("q", "group", rows=120))), "{q: 0.1}")
    shown = views.columns_read(report.data).to_csv() + report.tables().to_csv()
    assert "Secret" not in shown and not any(str(mrn) in shown for mrn in frame["mrn"])
    assert "'address' (over 20 categories)" in report.data.sheet.notes[0]
    assert "address" in fit(csv(frame), categorical=["address"], target="none").data.rows


def test_a_waiting_time_of_99_is_a_measurement(declare):
    frame = answers("q", "group").assign(wait=[99, *(np.arange(599) % 30 + 1)])
    assert list(declare(csv(frame), 0.1, target="group")[1].features) == ["q"]


def test_notes_spread_over_several_cells_are_no_header(load):
    above = "Annual survey,,\nDate:,May,final\nSource:,our office,\n,,\n"
    below = ",,\nNote:,weighted,\nContact,the office,room 4\nEnd,,\n"
    table = csv(answers("a", "b", "c"))
    pd.testing.assert_frame_equal(load(above + table + below).rows, load(table).rows)


def test_names_in_single_quotes(load):
    assert list(load("'a b','c'\n" + "'u, v','yes'\n'w','no'\n" * 9).rows) == ["a b", "c"]


def test_the_headline_is_the_positive_value(fit):
    report = fit("q\n" + "exposed\n" * 30 + "spared\n" * 70, "misclassification(.9, .9, exposed)")
    assert "*exposed* in **25.0%" in views.answer(report, "q")


def test_text_and_a_label_gets_the_real_cause(declare):
    content = "text,label\n" + "".join(f"review number {k},{'ab'[k % 2]}\n" for k in range(50))
    with pytest.raises(InputError, match="text: over 20 categories.*CorrectedClassifier"):
        declare(content, label_noise="estimate")


def test_private_answers_are_never_listed_as_wrong(fit):
    content = csv(answers("job", "cheated"))
    assert fit(content, label_noise="warner(0.8)").review is None
    assert fit(content, label_noise="misclassification(0.8, 0.8)").review


def test_a_case_on_two_lines_needs_groups(fit):
    rng = np.random.default_rng(0)
    true = rng.choice(["a", "b"], 400)
    frame = pd.DataFrame({"id": [f"c{k}" for k in range(400)]})
    frame[["x", "z"]] = rng.normal(6 * (true == "a"), size=(2, 400)).T.round(3)
    content = csv(frame.assign(y=noise.corrupt(true, 0.125, 0)).loc[frame.index.repeat(2)])
    with pytest.raises(InputError, match="groups=id"):
        fit(content, label_noise="estimate")
    matrix = fit(content, label_noise="estimate", groups="id").review.model.label_noise_
    assert np.diag(matrix).mean() == pytest.approx(0.875, abs=0.04)


def test_strata_and_clusters_reach_the_intervals(fit):
    frame = answers("group").assign(school=np.arange(600) // 20, region=np.arange(600) // 300)
    frame["q"] = np.where(frame["school"] % 3, "no", "yes")
    report = fit(csv(frame), "{q: 0.1}", target="group", strata="region", clusters="school")
    design = {"strata": frame["region"], "clusters": frame["school"]}
    expected = survey.prevalence(frame["q"], 0.1, **design).loc["yes"]
    assert report.overall.loc["q", "yes"][1:].tolist() == pytest.approx(expected.tolist(), abs=0.01)
    assert expected["upper"] - expected["lower"] > 0.3
    assert report.cross_validate(3, 0)["lower"].isna().all()
