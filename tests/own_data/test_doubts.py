"""Files that would give a wrong share, or show a name, if they were taken as they stand."""

import pytest

from leeway.companion.own_data import predictions
from leeway.companion.own_data.words import InputError

FORCED = "forced_response(yes=1/6, no=1/6)"


@pytest.mark.parametrize("header", ["RecipientLastName", "username", "respondent", "patient"])
def test_people_who_repeat_are_identifiers(load, header):
    rows = "".join(f"Name{k % 70},{'yn'[k % 3 > 0]},{'ab'[k % 2]}\n" for k in range(400))
    assert list(load(f"{header},q,group\n{rows}").rows) == ["q", "group"]


@pytest.mark.parametrize(
    ("yes", "no", "other", "noise", "share"),
    [("1", "0", "-99", 0.2, 0.2), ("1", "2", "9", 0.2, 0.2), ("yes", "no", "Unsure", FORCED, 0.23)],
)
def test_what_may_be_no_answer_is_not_given_noise(fit, yes, no, other, noise, share):
    content = "q\n" + f"{yes}\n" * 160 + f"{no}\n" * 340 + f"{other}\n" * 30
    with pytest.raises(InputError, match=f"missing={other}.*categories"):
        fit(content, noise)
    found = fit(content, noise, missing=[other]).overall.loc["q", "estimate"]
    assert found[yes] == pytest.approx(share)
    noise = noise.replace(")", ", Unsure=0)") if noise == FORCED else noise
    assert len(fit(content, noise, categories={"q": [yes, no, other]}).overall) == 3


def test_neighbouring_missing_codes_are_doubted_but_a_scale_is_not(fit):
    with pytest.raises(InputError, match="missing=8"):
        fit("q\n" + "1\n2\n8\n9\n" * 20, 0.1)
    assert len(fit("q\n" + "".join(f"{k % 13 - 3}\n" for k in range(260)), 0.1).overall) == 13


def test_a_cross_table_is_refused(load):
    with pytest.raises(InputError, match="counts=.*cross-table"):
        load("group,yes,no\na,136,64\nb,64,136\n")


def test_labels_that_contradict_their_noise_have_no_suspects(fit):
    report = fit("x,y\n" + "u,yes\nv,yes\n" * 25 + "u,no\nv,no\n" * 225, label_noise="warner(0.7)")
    assert report.review is None


def test_a_column_under_the_wrong_name_shows_none_of_its_cells(fit, save):
    report = fit("q,r,y\n" + "yes,u,a\nno,v,b\n" * 20)
    rows = "".join(f"Secret {k},u\n" for k in range(6))
    result = predictions.Predictions(report, save(f"q,r\n{rows}", "new.csv"))
    assert "6 values in 'q'" in " ".join(result.sheet.notes)
    assert "Secret" not in " ".join(result.sheet.notes)
