import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")
MALFORMED = ["t=", "t=0.123&model=%", "t=-1&scenario=__proto__", "column=<b id=x>&method=<b id=x>"]


def state(tab):
    expect(tab.locator("#recorded td").first).to_be_visible()
    values = tab.locator(".explorer :is(select, output)").evaluate_all(
        "all => all.map(e => e.value)"
    )
    return values, tab.locator(".explorer").inner_text()


def test_the_explorer_shows_the_librarys_numbers(tab):
    def shown():
        parts = ("#recorded td", "#recovered td", ".scores li + li b")
        return [tab.locator(part).all_inner_texts() for part in parts]

    tab.goto("book/explorer.html")
    data = json.loads(tab.locator("#explorer-numbers").text_content())
    expect(tab.locator("#recorded td").first).to_be_visible()
    before = shown()
    tab.get_by_role("slider").press("End")
    assert all(old != new for old, new in zip(before, shown(), strict=True))
    tab.select_option("[name=column]", "has_nurs")
    for key, frames in data["frames"].items():
        for name, value in zip(["scenario", "model"], key.split(), strict=True):
            tab.select_option(f"[name={name}]", value)
        _, recovered, scores = shown()
        table = frames[-1]["LEEWAY"]["percent"]["has_nurs"]
        assert recovered == [str(share) for row in table for share in row]
        accuracy = frames[-1]["traditional"]["accuracy"]
        assert float(scores[0].rstrip("%")) == pytest.approx(100 * accuracy, abs=0.051)


def test_the_address_keeps_the_state(either_tab):
    tab = either_tab
    tab.goto("book/explorer.html")
    opening = state(tab)
    tab.select_option("[name=method]", "Bayesian default")
    chosen = state(tab)
    for _ in range(3):
        tab.get_by_role("slider").press("ArrowLeft")
    moved, shared = state(tab), tab.url
    assert opening != chosen != moved

    tab.get_by_role("link", name="Nursery").click()
    tab.wait_for_url("**/sec4_1_data.html")
    for earlier in (moved, chosen, opening):
        tab.go_back()
        assert state(tab) == earlier
    tab.goto(shared)
    assert state(tab) == moved


def test_a_malformed_address_gives_the_opening_state(tab):
    tab.goto("book/explorer.html")
    opening = state(tab)
    for query in MALFORMED:
        tab.goto(f"book/explorer.html?{query}")
        assert state(tab) == opening and tab.locator("#x").count() == 0, query


def test_on_a_phone_the_slider_is_seen_with_each_table(tab):
    tab.goto("book/explorer.html?column=has_nurs")
    slider = tab.get_by_role("slider", name="Noise level t", exact=True)
    for table in tab.locator(".explorer table").all():
        table.evaluate("table => table.scrollIntoView({block: 'end', behavior: 'instant'})")
        expect(table).to_be_in_viewport(ratio=0.99)
        expect(slider).to_be_in_viewport(ratio=1)
        slider.click(trial=True)  # nothing covers it
        assert table.locator(".axis").all_inner_texts() == ["class", "has_nurs"]


def test_only_a_table_that_shows_a_zero_is_said_to_fall_below_it(tab):
    tab.goto("book/explorer.html?scenario=labels&t=0.7")
    said = set()
    for column in tab.locator("[name=column] option").all_inner_texts():
        tab.select_option("[name=column]", column)
        below = "below zero" in tab.locator(".status").inner_text()
        assert not below or "0" in tab.locator("#recovered td").all_inner_texts(), column
        said.add(below)
    assert said == {True, False}


def test_the_words_follow_the_choices(tab):
    tab.goto("book/explorer.html?scenario=labels&model=next&t=0.35")
    expect(tab.locator(".setting")).to_contain_text("35% of the labels were replaced by the next")
    tab.goto("book/explorer.html")
    expect(tab.locator(".status")).to_contain_text("least squares")
    tab.select_option("[name=method]", "Bayesian default")
    expect(tab.locator(".status")).to_contain_text("prior")
    expect(tab.locator(".status")).not_to_contain_text("least squares")
    tab.goto("book/explorer.html?column=finance&t=0.5")
    expect(tab.locator(".status")).to_contain_text("no method can recover")
