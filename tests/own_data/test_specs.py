import math

import numpy as np
import pytest

from leeway.companion.own_data import designs
from leeway.companion.own_data.columns import FileColumn
from leeway.companion.own_data.options import Options
from leeway.companion.own_data.report import Report
from leeway.companion.own_data.words import InputError
from leeway.noise import Misclassification, Uniform, Warner

SURVEY = "id,smokes,how: often,weight,y\n" + "".join(
    f"{i},{['no', 'yes'][i % 2]},{'uvw'[i % 3]},{50.5 + i},{'ab'[i < 20]}\n" for i in range(30)
)
YES_OR_NO = FileColumn("q", set(), values=["no", "yes"])
MATRIX = [[0.9, 0.3], [0.1, 0.7]]


@pytest.mark.parametrize(
    ("spec", "matrix", "ratio"),
    [
        (0.2, [[0.8, 0.2], [0.2, 0.8]], 4),
        ("20%", [[0.8, 0.2], [0.2, 0.8]], 4),
        ("random(0.2, seed=3)", [[0.8, 0.2], [0.2, 0.8]], 4),
        ("redraw(0.75)", [[0.875, 0.125], [0.125, 0.875]], 7),
        (f"randomized_response(epsilon={math.log(3)})", [[0.75, 0.25], [0.25, 0.75]], 3),
        ("Warner(0.7)", [[0.7, 0.3], [0.3, 0.7]], 7 / 3),
        ("forced_response(Yes=1/10, no=0.3)", MATRIX, 7),
        ("unrelated_question(0.6, rate=1/4)", MATRIX, 7),
        ("misclassification(sensitivity=0.7, specificity=0.9)", MATRIX, 7),
        ("misclassification(0.9, 0.7, positive=NO)", MATRIX, 7),
    ],
)
def test_every_design_reaches_the_report_with_its_epsilon(declare, spec, matrix, ratio):
    data, declared = declare(SURVEY, f"{{smokes: {spec}}}")
    np.testing.assert_allclose(declared.features["smokes"].matrix(["no", "yes"]), matrix)
    signal = Report(data, declared, "paper", 0.95).signal
    assert signal.loc["smokes", "epsilon"] == pytest.approx(math.log(ratio))


@pytest.mark.parametrize(
    ("form", "content"),
    [
        ("{}", ",no,yes\nno,0.9,0.3\nyes,0.1,0.7\n"),
        ("matrix({})", "Our matrix;;\nrecorded;YES;No\nno;0,3;0,9\nYes ;0,7;0,1\n"),
        ("audited({})", "True,Observed,count\nno,no,9\nno,yes,1\nyes,No,3\nyes,yes,7\n"),
        (
            "audited({})",
            "observed,true\n" + "no,no\n" * 9 + "yes,no\n" + "no,yes\n" * 3 + "yes,yes\n" * 7,
        ),
    ],
)
def test_matrices_and_audits_are_matched_by_name(save, form, content):
    model = designs.model(form.format(save(content, "noise (1).csv")), YES_OR_NO)
    np.testing.assert_allclose(model.matrix(["no", "yes"]), MATRIX)


def test_a_matrix_adds_the_values_that_it_names(declare, save):
    file = save(",a,b,c\na,0.8,0.1,0\nb,0.2,0.9,0.5\nc,0,0,0.5\n", "m.csv")
    data, _ = declare(SURVEY, None, file)
    assert data.y.cat.categories.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "spec",
    [
        '{smokes: misclassification(0.7, 0.9), "how: often": 0.1}',
        '{"Smokes":"misclassification(0.7,0.9)","how: often":0.1}',
        "smokes=misclassification(0.7, 0.9), weight=0, *=0.1",
        {"smokes": "misclassification(0.7, 0.9)", "how: often": 0.1},
    ],
)
def test_mappings(declare, spec):
    _, declared = declare(SURVEY, spec, None, "same")
    expected = {"smokes": Misclassification(0.7, 0.9), "how: often": Uniform(0.1)}
    assert declared.features == declared.test == expected


def test_blanket_noise_spares_numbers_and_says_so(declare):
    data, declared = declare(SURVEY, 0.2, "warner(0.9)", 0)
    assert (list(declared.features), declared.test) == (["smokes", "how: often"], {})
    assert declared.labels == Warner(0.9)
    assert "'weight' count as clean" in data.sheet.notes[-1]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (1.5, "between 0 and 1"),
        ("{smokes: lots}", "neither noise nor a file.*warner"),
        ("{smokes: laplace(1)}", "neither noise nor a file"),
        ("{smokes: warner(q=1)}", "warner takes p"),
        ("warner(0.7", "brackets"),
        ("{smokes: warner(1/0)}", "not a number"),
        ("{*: warner(0.7)}", "'how: often'.*two values"),
        ("{smokes: absent.csv}", "no file 'absent.csv'"),
        ("{smoke: 0.1}", "no column 'smoke'"),
        ("{smokes: 0.1, smokes: 0.2}", "no name twice"),
        ("{weight: 0.1}", "holds numbers.*categorical"),
        ("{id: 0.1}", "left out or binned"),
        ("{y: 0.1}", "label_noise"),
    ],
)
def test_bad_noise_gets_its_cause_named(declare, spec, message):
    with pytest.raises(InputError, match=f"^feature_noise.*{message}"):
        declare(SURVEY, spec, target="y")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b\na,0.9,0.1\nb,0.3,0.7\n", "swap its rows and columns"),
        ("0.9,0.3\n0.1,0.7\n", "labelled"),
        (",a,c\na,0.9,0.3\nc,0.1,0.7\n", "lacks 'b'"),
    ],
)
def test_a_bad_matrix_is_refused(declare, save, content, message):
    with pytest.raises(InputError, match=f"^label_noise.*{message}"):
        declare(SURVEY, None, save(content, "m.csv"))


def test_no_guess_about_test_noise(declare):
    declare(SURVEY, "{smokes: 0}", predict="new.csv")
    with pytest.raises(InputError, match="test_noise=0.*test_noise=same"):
        declare(SURVEY, "{smokes: 0.1}", predict="new.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("""{a: [no, 007, "x, y", don't know]}""", {"a": ["no", "007", "x, y", "don't know"]}),
        ("{y: [<=50K, >50K, 10:30, #1, *]}", {"y": ["<=50K", ">50K", "10:30", "#1", "*"]}),
        ("{q1:0.1,Do you smoke?:25%,*:1/4}", {"q1": "0.1", "Do you smoke?": "25%", "*": "1/4"}),
        (r"{mass (kg): C:\data\m.csv, }", {"mass (kg)": r"C:\data\m.csv"}),
        ("{größe 😀: audited(a (1).csv)}", {"größe 😀": "audited(a (1).csv)"}),
        ("{Q1[a]: 0.1, 'b': f(x=1, y=2)}", {"Q1[a]": "0.1", "b": "f(x=1, y=2)"}),
        ("forced_response(yes=1/6, no=1/6)", None),
    ],
)
def test_every_word_of_a_mapping_stays_text(text, expected):
    assert Options(feature_noise=text).by_column("feature_noise") == (expected or {None: text})


def test_a_design_in_words_fits_data_in_codes(declare):
    data, declared = declare("q\n" + "0\n1\n" * 5, "forced_response(yes=1/10, no=0.3)")
    np.testing.assert_allclose(declared.features["q"].matrix(data.columns["q"].values), MATRIX)


def test_an_audit_keeps_a_rare_first_case_and_merges_spellings(save):
    cases = "observed,true\nmaybe,maybe\nMaybe,no\n" + "no,no\nyes,yes\n" * 9
    model = designs.model(f"audited({save(cases)})", YES_OR_NO)
    assert model.matrix(model.values)[0].tolist() == pytest.approx([1, 0.1, 0])


def test_a_matrix_that_names_a_missing_marker_is_asked_about(declare, save):
    file = save(",no,yes,NA\nno,.8,.1,.1\nyes,.1,.8,.1\nNA,.1,.1,.8\n", "m.csv")
    content = "q\n" + "yes\nno\nNA\n" * 5
    with pytest.raises(InputError, match="names 'NA'.*categories"):
        declare(content, file)
    assert declare(content, file, categories="{q: [no, yes, NA]}")[1].features
