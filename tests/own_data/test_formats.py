import numpy as np
import pandas as pd
import pyreadstat
import pytest

from leeway.companion.own_data import dataset, specs
from leeway.companion.own_data.options import Options
from leeway.companion.own_data.report import Report
from leeway.companion.own_data.words import InputError

FRAME = pd.DataFrame(
    {
        "q": ["yes", "no", None] * 10,
        "code": [1, 2, np.nan, 10, 2] * 6,
        "dose": 1.125 + np.arange(30),
        "group": ["a", "b"] * 15,
    }
)
CSV = {"index": False, "float_format": "%g"}
WRITERS = {
    **dict.fromkeys(["csv.gz", "csv.bz2", "csv.xz", "zip"], lambda f: FRAME.to_csv(f, **CSV)),
    "xlsx": lambda file: FRAME.to_excel(file, index=False, startrow=2, startcol=1),
    "parquet": FRAME.to_parquet,
    "dta": lambda file: FRAME.to_stata(file, write_index=False),
    "sav": lambda file: pyreadstat.write_sav(FRAME, file),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_reads_like_the_csv(load, tmp_path, suffix):
    WRITERS[suffix](file := str(tmp_path / f"study.{suffix}"))
    rows = dataset.load(file, Options()).rows
    assert rows["code"].cat.categories.tolist() == ["1", "2", "10"]
    pd.testing.assert_frame_equal(rows, load(FRAME.to_csv(**CSV)).rows)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_file_is_named(save, suffix):
    with pytest.raises(InputError, match=f"study.{suffix} cannot be read"):
        dataset.load(save("q,group\nyes,a\n", f"study.{suffix}"), Options())


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"q": [1, 2, 9] * 2, "scale": [1, 2, 3] * 2, "group": [0, 1] * 3})
    labels = {"q": {1: "yes", 2: "no", 9: "refused"}, "scale": {1: "low", 3: "high"}}
    file = str(tmp_path / "study.sav")
    pyreadstat.write_sav(frame, file, variable_value_labels=labels, missing_ranges={"q": [9]})
    data = dataset.load(file, Options())
    assert (data.columns["q"].values, data.X["q"].isna().sum()) == (["yes", "no"], 2)
    assert data.X["scale"].tolist() == ["low", "2", "high"] * 2


def test_stata_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"q": [1, 2, "a"] * 2, "group": [0, 1] * 3})
    options = {"missing_user_values": {"q": ["a"]}}
    options["variable_value_labels"] = {"q": {1: "yes", 2: "no", "a": "refused"}}
    pyreadstat.write_dta(frame, file := str(tmp_path / "study.dta"), **options)
    data = dataset.load(file, Options())
    assert (data.columns["q"].values, data.X["q"].isna().sum()) == (["yes", "no"], 2)


def test_one_of_several_sheets_must_be_named(tmp_path):
    with pd.ExcelWriter(file := str(tmp_path / "study.xlsx")) as book:
        FRAME.head(10).to_excel(book, sheet_name="pilot", index=False)
        FRAME.to_excel(book, sheet_name="Main", index=False)
    with pytest.raises(InputError, match="'pilot', 'Main'.*sheet=NAME"):
        dataset.load(file, Options())
    assert dataset.load(file, Options(sheet="main")).copies.sum() == 30


def test_a_workbook_may_hold_numbers_as_text(tmp_path):
    typed = FRAME.assign(text=[f"{i},5" for i in range(30)])
    typed.to_excel(file := str(tmp_path / "study.xlsx"), index=False)
    data = dataset.load(file, Options("group", bins=2))
    assert [data.columns[name].values[0] for name in ("dose", "text")] == [
        "under 15.6",
        "under 15",
    ]


@pytest.mark.parametrize("suffix", ["sav", "zsav", "dta"])
def test_codes_are_the_values_and_labels_only_name_them(tmp_path, suffix):
    frame = pd.DataFrame({"q": np.repeat([0, 1, 9], [560, 340, 100])})
    frame = frame.assign(ends=np.arange(1000) % 5 + 1, age=np.arange(1000) % 72 + 18)
    frame["full"] = frame["ends"] % 3
    labels = {
        "q": {0: "no", 1: "yes", 9: "Refused"},
        "ends": {1: "Low", 2: "..", 3: "..", 4: "..", 5: "High"},
        "age": {89: "89 or older"},
        "full": {0: "never", 1: "sometimes", 2: "always"},
    }
    write = {"dta": pyreadstat.write_dta}.get(suffix, pyreadstat.write_sav)
    packed = {"compress": True} if suffix == "zsav" else {}
    write(frame, file := str(tmp_path / f"study.{suffix}"), variable_value_labels=labels, **packed)
    for missing in ("9", "refused"):
        data = dataset.load(file, Options("none", "{q: 0.2}", missing=[missing]))
        found = Report(data, specs.declare(data), "bayes", 0.95).overall["estimate"]
        assert found["q", "yes"] == pytest.approx((340 / 900 - 0.2) / 0.6)
    assert data.columns["ends"].values == ["Low", "2", "3", "4", "High"]
    assert data.columns["full"].values == ["never", "sometimes", "always"]
    assert len(data.columns["age"].values) == 10
    by_code = dataset.load(file, Options("none", "{q: forced_response(1=0.1, 0=0.3)}", missing="9"))
    assert specs.declare(by_code).features["q"].matrix(["no", "yes"])[1, 0] == pytest.approx(0.1)


def test_the_encoding_holds_for_stata(tmp_path):
    words = [word.encode("cp1251").decode("latin-1") for word in ["да", "нет"]]
    pd.DataFrame({"q": words * 5}).to_stata(file := tmp_path / "old.dta", write_index=False)
    assert dataset.load(str(file), Options(encoding="cp1251")).columns["q"].values == ["да", "нет"]


def test_a_hidden_sheet_is_passed_over_and_merged_cells_fill_their_rows(tmp_path):
    frame = pd.DataFrame({"q": ["yes", "no"] * 100, "group": np.repeat(["a", "b"], 100)})
    with pd.ExcelWriter(file := str(tmp_path / "study.xlsx")) as book:
        frame.to_excel(book, sheet_name="answers", index=False)
        frame.head(2).to_excel(book, sheet_name="lists", index=False)
        book.sheets["lists"].sheet_state = "hidden"
        for cells in ("B2:B101", "B102:B201"):
            book.sheets["answers"].merge_cells(cells)
    assert dataset.load(file, Options()).y.tolist() == frame["group"].tolist()
