import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import yaml

from leeway.companion import page
from leeway.companion.own_data import dataset, formats, load_data
from leeway.companion.own_data.options import Options
from leeway.companion.own_data.words import InputError

HEADER = "colour,weight,group\n"
BODY = "".join(
    f"{['red', 'grün', 'blue'][i % 3]},{900.5 + 13 * i},{'ab'[i % 2]}\n" for i in range(30)
)
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";")


def one_column(cells, name="x"):
    return f"{name},y\n" + "".join(f'"{cell}",{"ab"[i % 2]}\n' for i, cell in enumerate(cells))


def beside_another(cells, name="x"):
    return "".join(
        f"{'other' if i == 0 else 'uvw'[i % 3]},{line}\n"
        for i, line in enumerate(one_column(cells, name).splitlines())
    )


SAVED = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands": SEMICOLONS.replace(".", ",").replace(";1", ";1."),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + HEADER + "  \n,,\n" + BODY + ",,\n\n",
    "title": "Survey of 2024,,\n,,\n" + CLEAN,
    "comments": "# Exported, by hand\n# Source: us\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "footer": CLEAN + "Source: us\n",
    "totals": CLEAN + "Total,32670,30\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("\nblue", "\n" + HEADER + "blue", 1),
    "case": CLEAN.replace("red", "RED", 1),
    "full stop": CLEAN.replace(",a\n", ",a.\n", 2),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 7),
    "footer of full width": CLEAN + "Compiled in May,,\n",
    "totals without a name": CLEAN + ",32670,\n",
    "units": HEADER + ",kg,\n" + BODY,
    "no units": HEADER + ",-,\n" + BODY,
    "three headers": HEADER + "Which colour?,How heavy?,Which group?\nQID1,QID2,QID3\n" + BODY,
    "padded quotes": CLEAN.replace(",a\n", ', "a"\n'),
    "some trailing separators": CLEAN.replace(",a\n", ",a,\n", 4),
    "end of file mark": CLEAN + "\x1a",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_read_like_the_clean_one(load, content):
    data = load(content)
    assert data.X["colour"].tolist() == ["red", "grün", "blue"] * 10
    assert data.columns["colour"].values == ["blue", "grün", "red"]
    assert data.X["weight"].cat.codes.tolist() == np.repeat(range(10), 3).tolist()
    assert data.columns["weight"].values[-2:] == ["1206 to <1245", "1245 or more"]
    assert data.y.tolist() == ["a", "b"] * 15


CODE_PAGES = {
    "cp1252": ["größe", "très élevé", "mäßig"],
    "cp1251": ["цвет", "красный", "зелёный"],
    "cp932": ["性別", "男性", "女性", "年齢", "回答", "地域", "東京", "大阪"],
    "gb18030": ["吸烟", "经常", "从不"],
    "cp950": ["吸菸", "經常", "從不"],
    "cp949": ["흡연", "자주", "아니요"],
    "cp1253": ["κάπνισμα", "ναι", "όχι"],
    "cp1256": ["تدخين", "نعم", "لا"],
    "cp1254": ["sigara", "evet", "hayır", "çoğu"],
    "cp1250": ["kolor", "żółty", "biały"],
}


@pytest.mark.parametrize("encoding", CODE_PAGES)
def test_code_pages_are_detected(load, encoding):
    name, *values = CODE_PAGES[encoding]
    data = load(one_column(values * 10, name).encode(encoding))
    assert data.X[name].tolist() == values * 10
    assert "set encoding" in data.sheet.notes[0]


def test_a_doubtful_code_page_is_not_guessed(load):
    content = one_column(["はい", "いいえ"] * 20, "あなたはタバコを吸いますか").encode("cp932")
    with pytest.raises(InputError, match="code page is unclear. Set encoding"):
        load(content)
    assert load(content, encoding="cp932").X.iloc[0, 0] == "はい"


def test_a_late_accent_and_a_named_code_page(load):
    late = one_column(["plain", "other"] * 30_000 + ["très grün"]).encode("cp1252")
    assert load(late).columns["x"].values[-1] == "très grün"
    polish = one_column(["żółty", "biały"] * 5).encode("cp1250")
    assert load(polish, encoding="cp1250").columns["x"].values == ["biały", "żółty"]


def test_no_header_keeps_the_first_row(load):
    data = load("|a comment\n" + BODY, "1")
    assert (data.target, list(data.X), len(data.y)) == ("column_1", ["column_2", "column_3"], 30)


def test_a_position_as_target_is_not_taken_for_a_name(load):
    data = load("a,1,1,0\n" + "a,0,1,1\nb,1,0,0\n" * 5, "1")
    assert (data.target, len(data.y)) == ("column_1", 11)


def test_repeated_names_are_told_apart(load):
    assert list(load("x,x,y\n" + "u,v,a\nv,u,b\n" * 5).X) == ["x", "x_2"]


def test_a_sparse_first_row_without_a_header_is_no_title(load):
    assert len(load("u,,,,a\n" + "u,v,u,v,a\nv,u,v,u,b\n" * 5).y) == 11


def test_a_name_that_is_also_an_answer_is_still_a_header(load):
    assert list(load("smoker,sex,y\n" + "smoker,f,a\nnever,m,b\n" * 5).X) == ["smoker", "sex"]


def test_a_doubtful_header_is_settled_by_the_option(load):
    content = "2019,2020,kind\n" + "1,2,a\n2,1,b\n" * 5
    with pytest.raises(InputError, match="header=true or header=false"):
        load(content)
    assert list(load(content, header=True).X) == ["2019", "2020"]


def test_what_is_left_out_is_noted_with_its_line(load):
    data = load(HEADER + "(name),kg,\n" + BODY + "Total,32670,30\n")
    assert [note[note.index("(") :] for note in data.sheet.notes] == ["(line 2).", "(line 33)."]


def test_skip_lines_counts_the_lines_of_the_file(load):
    content = 'note,x,y\n"two\nlines",u,a\n' + "n,u,a\nn,v,b\n" * 3 + 'n,"u,a\nn,v,b\n'
    with pytest.raises(InputError, match="line 10"):
        load(content)
    assert len(load(content, skip_lines=[10]).rows) == 8


@pytest.mark.parametrize(
    "cell", ["one\na,b,c\nd,e,f", "one\r\ntwo", 'a "b"\nc', "x" * 200_000], ids=len
)
def test_valid_cells_are_read_as_written(save, cell):
    quoted = cell.replace('"', '""')
    content = "x,note,y\n" + "u,n,a\nv,n,b\n" * 5 + f'u,"{quoted}",a\n' + "v,n,b\n"
    assert dataset.open_sheet(save(content), Options()).cells["note"].tolist()[-2:] == [cell, "n"]


def test_a_row_of_which_no_cell_is_like_the_rest_is_left_out(load):
    data = load("x,y\nQID1,QID2\n" + "u,a\nv,b\n" * 9)
    assert len(data.rows) == 18 and "(line 2)" in data.sheet.notes[0]
    assert len(load("x,y\nw,a\n" + "u,a\nv,b\n" * 9 + "u,c\n").rows) == 20


def test_a_rare_first_answer_is_no_header(load):
    assert load("yes\n" + ("no\n" * 30 + "yes\n") * 3).rows.value_counts().tolist() == [90, 4]


def test_a_question_below_its_name_is_no_answer(load):
    assert load("Q1\nHave you cheated?\n" + "yes\nno\n" * 9).columns["Q1"].values == ["no", "yes"]


def test_a_row_without_a_label_keeps_its_answers(load):
    data = load(CLEAN + "red,1.5,\n")
    assert (len(data.rows), data.y.isna().sum()) == (31, 1)


def test_a_doubtful_decimal_mark_is_settled_by_the_option(load):
    content = "x;y\n" + "".join(f"{i},125;{'ab'[i % 2]}\n" for i in range(1, 31))
    with pytest.raises(InputError, match="decimal=point or decimal=comma"):
        load(content)
    assert load(content, decimal="comma", bins=2).columns["x"].values[0] == "under 15.6"
    assert load(content, decimal="point", bins=2).columns["x"].values[0] == "under 15600"


def test_spaces_separate_if_every_line_has_several_words(load):
    assert load(CLEAN.replace(",", "  ")).X.shape == (30, 2)
    content = "your answer\n" + "fully agree\npartly disagree\n" * 9
    with pytest.raises(InputError, match="separator=space"):
        load(content)
    assert load(content, separator="space").rows.shape == (18, 2)


def workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", CLEAN)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no cases.*header=false"),
        (CLEAN + "red,1,a,extra\n", "line 32 has more or fewer cells"),
        (CLEAN + "red,1\n", "line 32 has more or fewer"),
        (HEADER + "red\n" + BODY, "line 2 has more or fewer"),
        (CLEAN.replace(",b\n", ',"b\n', 1), "line 3.*quotation mark"),
        (CLEAN.replace("blue", '"blue', 1), "line 4.*quotation mark"),
        ('{"x": "u", "y": "a"}\n{"x": "v", "y": "b"}\n' * 9, "JSON"),
        ('[{"x": "u", "y": "a"},\n{"x": "v", "y": "b"}]', "JSON"),
        (
            HEADER + "".join(f"r{i},{row}\n" for i, row in enumerate(BODY.split())),
            "line 1 has more or fewer",
        ),
        (CLEAN.replace(",b\n", ',"b\n', 2), "line 3.*quotation mark"),
        ("id\n" + "\n".join(f"p{k}" for k in range(30)), "no column to learn from.*over 20"),
        (workbook(), "no text file"),
    ],
    ids=range(13),
)
def test_a_bad_file_gets_its_cause_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("unit", formats.LIMITS)
def test_limits(load, monkeypatch, unit):
    monkeypatch.setitem(formats.LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"2 {unit}, the limit"):
        load(CLEAN)


def test_the_limit_on_values(load, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_ANSWERS", 2)
    assert load(CLEAN, categorical=["colour"]).columns["colour"].left_out == "over 2 categories"


def test_real_answers_stay_answers(load):
    answers = ["-", "007", "7", "Na", "no", "None", "TRUE"]
    data = load(one_column([*answers, "?", "", "NA"] * 3))
    assert sorted(data.columns["x"].values) == sorted(answers)
    assert data.X["x"].isna().sum() == 9
    assert load(one_column(["x", "?", "no"] * 4), missing=["X"]).columns["x"].values == ["?", "no"]


@pytest.mark.parametrize("marker", ["NA", ".", ".a", "NaN", "NULL", "#N/A", "N/A", "\\N"])
def test_a_programs_missing_marker_is_no_answer_unless_declared(load, marker):
    content = one_column(["yes", "no", marker] * 4)
    assert load(content).columns["x"].values == ["no", "yes"]
    assert "Read as missing" in load(content).sheet.notes[0]
    assert load(content, categories={"x": ["yes", "no", marker]}).X["x"].notna().all()


def test_a_dash_among_codes_is_missing(load):
    assert load(one_column(["0", "1", "-", "n.a."] * 4)).columns["x"].values == ["0", "1"]


def test_words_among_numbers(load):
    cells = [*np.arange(30) + 0.5, "None", "NA", "#DIV/0!", "-99"]
    data = load(one_column(cells), bins=2, missing=["-99"])
    assert data.columns["x"].values == ["under 15", "15 or more", "None"]
    assert data.X["x"].cat.codes.tolist()[-4:] == [2, -1, -1, -1]


def test_codes_are_categories(load):
    assert load(one_column(["1", "2.0", "10", "2"] * 5)).columns["x"].values == ["1", "2", "10"]
    ages = np.random.default_rng(0).integers(18, 58, 400)
    assert len(load(one_column(ages)).columns["x"].values) == 10
    assert len(load(one_column(ages), categorical=["X"]).columns["x"].values) == 40


@pytest.mark.parametrize("last", [["a"] * 99, np.arange(99) + 0.5, range(99)])
def test_a_last_column_that_is_no_class_is_not_taken_for_one(load, last):
    content = "x,z,y\n" + "".join(f"{'uv'[i % 2]},{'pqr'[i % 3]},{y}\n" for i, y in enumerate(last))
    assert load(content).target is None
    with pytest.raises(InputError, match="^target: .*target=none"):
        load(content, "y")


def test_ticked_boxes_are_no_decimals(load):
    ticks = ["1", "1,3", "2,5", "3,4", "4"]
    assert load(one_column(ticks * 4)).columns["x"].values == ticks
    assert load(one_column(ticks * 4), decimal="comma").columns["x"].edges is not None
    assert load(one_column(["1,62", "1,70", "1,85"] * 4)).columns["x"].edges is not None


def test_a_doubtful_column_takes_the_decimal_mark_of_the_others(load):
    content = "x;z;y\n" + "".join(f"{i},125;{i},5;{'ab'[i % 2]}\n" for i in range(1, 31))
    assert load(content, bins=2).columns["x"].values[0] == "under 15.6"


def test_case_tells_genotypes_apart_and_short_codes_are_asked_about(load):
    assert sorted(load(one_column(["AA", "Aa", "aa"] * 4)).columns["x"].values) == [
        "AA",
        "Aa",
        "aa",
    ]
    assert len(load(one_column(["NO", "No", "no", "yes"] * 4)).columns["x"].values) == 2
    content = one_column(["CO", "Co", "Fe"] * 4)
    with pytest.raises(InputError, match="one value or two.*categories"):
        load(content)
    assert load(content, categories="{x: [CO, Co, Fe]}").X["x"].cat.codes.tolist() == [0, 1, 2] * 4
    assert load(content, categories="{x: [Co, Fe]}").X["x"].cat.codes.tolist() == [0, 0, 1] * 4
    with pytest.raises(InputError, match="also holds 'Fe'"):
        load(content, categories={"x": ["CO", "Co"]})


def test_values_as_papermills_yaml_reads_them(load):
    declared = yaml.safe_load("{x: [yes, no, '007', 1.5]}")
    content = one_column(["Yes", "No", "007", "1.5"] * 4)
    assert load(content, categories=declared).columns["x"].values == ["Yes", "No", "007", "1.5"]
    assert list(load(CLEAN, 1, ignore="weight", header="true").X) == ["group"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("q,group,Freq\nyes,a,136\nno,a,64\nyes,b,64\nno,b,136\n", "Freq"),
        ("Personen,q,group\n136,yes,a\n64,no,a\n64,yes,b\n136,no,b\n", "Personen"),
        ("q,group,n,percent\nyes,a,136,34.0\nno,a,128,32.0\nno,b,136,34.1\n", "n"),
        (",q,group,Freq\n1,yes,a,136\n2,no,a,64\n3,yes,b,64\n4,no,b,136\n", "Freq"),
        ("answer,count\nyes,160\nno,240\n", "count"),
    ],
)
def test_a_table_of_counts_needs_its_option(load, content, name):
    with pytest.raises(InputError, match=f"counts={name};"):
        load(content)
    ignore = ["percent"] if "percent" in content else []
    data = load(content, counts=name, ignore=ignore)
    assert (data.copies.sum(), data.X.shape[1]) == (400, 1)


@pytest.mark.parametrize(
    ("last", "message"), [("no,b,1.5", "line 4"), ("no,b,", "line 4"), ("Sum,a,9\nno,b,1", "twice")]
)
def test_bad_counts_are_refused(load, last, message):
    with pytest.raises(InputError, match=f"^counts.*{message}"):
        load(f"q,group,n\nyes,a,5\nno,a,4\n{last}\n", counts="n")


def test_a_study_needs_no_class(load):
    assert load("q\n" + "yes\nno\n\n" * 5).target is None
    assert load("id,q\n" + "".join(f"{i},{i % 2}\n" for i in range(30))).target is None
    assert list(load(CLEAN, "none").X) == ["colour", "weight", "group"]
    assert load(CLEAN + "", ignore=["colour"]).target == "group"


SHUFFLED = np.random.default_rng(0).permutation(60)


@pytest.mark.parametrize(
    ("name", "cells", "used"),
    [
        ("n", SHUFFLED, False),
        ("", range(60), False),
        ("account", 40_000_000 + 9_973 * SHUFFLED, True),
        ("dose", range(5, 305, 5), True),
        ("year", range(1961, 2021), True),
        ("email", [f"p{i}@example.org" for i in SHUFFLED], False),
        ("ID", SHUFFLED % 5, True),
        ("seen", [f"2024-03-{i % 28 + 1:02}" for i in SHUFFLED], False),
        ("region_id", SHUFFLED % 5, True),
        ("paid", SHUFFLED // 2, True),
        ("house", 1_000_000 + 66_571 * SHUFFLED, True),
        ("name", [f"Person {i // 2}" for i in SHUFFLED], False),
        ("income", 20_000 + 731 * SHUFFLED, True),
        ("price", [f"${1_000 + 731 * i:,}" for i in SHUFFLED], True),
    ],
)
def test_a_column_is_judged_by_its_cells(load, name, cells, used):
    assert load(beside_another(cells, name)).X.shape[1] == 1 + used


def test_options_name_columns(load):
    assert list(load(CLEAN, ignore=["Weight"]).X) == ["colour"]
    with pytest.raises(InputError, match="ignore: .* no column 'wait'.*'weight'"):
        load(CLEAN, ignore=["wait"])
    with pytest.raises(InputError, match="^target: .*'group'"):
        load(CLEAN, "group", ignore=["group"])


def test_load_data(save):
    X, y = load_data(save(CLEAN + "red,1.5,\n"))
    assert (X.shape, y.name) == ((30, 2), "group")
    assert all(isinstance(dtype, pd.CategoricalDtype) for dtype in [*X.dtypes, y.dtype])
    assert load_data("car")[0].shape == (1728, 6)
    X, y = load_data("car", "safety")
    assert ("class" in X, y.value_counts().tolist()) == (True, [576] * 3)
    with pytest.raises(InputError, match="no file 'cars'.*'car'"):
        load_data("cars")


PEOPLE = "name,x,y\n" + "".join(f"secret{i},{i}.5,{'ab'[i % 2]}\n" for i in range(30))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (PEOPLE + "secret,1,a,b\n", {}),
        (PEOPLE + "Compiled by secret\n", {}),
        (PEOPLE.replace("\n", "\nsecret,kg,class\n", 1), {}),
        (PEOPLE, {"target": "name"}),
        (PEOPLE, {"numeric": ["name"]}),
        (PEOPLE + '"secret,1,a\nsecret,1,b\n', {}),
        (PEOPLE + "secret,Total,\n", {}),
    ],
    ids=["ragged", "footer", "second header", "target", "numeric", "quote", "totals"],
)
def test_no_message_quotes_an_identifier(load, content, options):
    try:
        message = " ".join(load(content, **options).sheet.notes)
    except InputError as error:
        message = str(error)
    assert message and "secret" not in message


def test_every_chapter_shows_the_readers_notes(save, monkeypatch):
    shown = []
    monkeypatch.setattr(page, "notes", shown.extend)
    load_data(save(CLEAN.replace("red", "RED", 1)))
    assert "'RED' read as 'red'" in " ".join(shown)
