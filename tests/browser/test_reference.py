import inspect
import re
from functools import cache

import pytest
from bs4 import BeautifulSoup

import leeway
from leeway.checks import EQUATIONS
from leeway.companion.command.chapters import ROOT
from leeway.companion.site import generated

pytestmark = pytest.mark.xdist_group("browser")


@cache
def article(site, page):
    return BeautifulSoup((site / f"{page}.html").read_text("utf-8"), "html.parser").article


def public(owner, path):
    """Yield the full names of a module's or a class's own functions, classes and methods."""
    for name in getattr(owner, "__all__", dir(owner)):
        member = getattr(owner, name, None)
        home = getattr(member, "__module__", None) or ""
        declared = hasattr(owner, "__all__") or home == path or inspect.isclass(owner)
        if inspect.ismodule(member) and owner is leeway:
            yield from public(member, f"{path}.{name}")
        elif callable(member) and declared and home.startswith("leeway") and name[0] != "_":
            yield f"{path}.{name}"
            if hasattr(member, "predict"):
                yield from public(member, f"{path}.{name}")


def test_everything_public_has_an_entry(site):
    names = set(public(leeway, "leeway"))
    assert {
        "leeway.LeewayNetwork.predict",
        "leeway.survey.regression",
        "leeway.noise.Warner",
    } < names
    assert names - {entry["id"] for entry in article(site, "book/api").select("dt[id]")} == set()


def test_each_noise_model_has_parameters_and_an_example(site):
    reference = article(site, "book/api")
    for name in set(leeway.noise.__all__) - {"NoiseModel", "corrupt"}:
        entry = reference.find(id=f"leeway.noise.{name}").find_next_sibling("dd")
        assert "Parameters" in entry.select_one(".field-list").text, name
        assert ">>>" in entry.pre.text, name


def test_names_in_code_font_are_links(site):
    def links(page):
        found = article(site, page).select("a:has(> code.literal)")
        return {link.text: link["href"].partition("#")[2] for link in found}

    assert links("book/library")["Warner(p)"] == "leeway.noise.Warner"
    assert links("book/api")["report_"] == "leeway.LeewayClassifier.report_"
    assert "leeway.LeewayNetwork" in links("notebooks/networks").values()
    assert "epsilon" not in links("notebooks/privacy")  # a parameter there, and not the method
    assert not article(site, "book/api").select("a a, cite")


def test_the_index_leads_to_each_claim_which_states_its_verdict(site):
    page = article(site, "book/claims")
    listed = []
    for row in page.select("#by-figure-and-section tbody tr"):
        chapter, *cells = row.select("td")
        for verdict, cell in zip(generated.VERDICTS, cells, strict=True):
            for card in (page.select_one(link["href"]) for link in cell.select("a")):
                assert f"Verdict: {verdict}." in card.text
                assert card.select("a")[-1]["href"].startswith(chapter.a["href"])
                listed.append(card["id"])
    assert listed and sorted(listed) == sorted(card["id"] for card in page.select(".claim"))


def cited(code):
    lists = re.findall(r"Eqs?\. (\d+(?:(?:, | and )\d+)*)", code)
    return set(re.findall(r"\d+", " ".join(lists)))


def test_each_equation_leads_to_code_that_cites_it(site):
    page = article(site, "book/equations")
    implemented = {}
    for number, row in zip(EQUATIONS, page.select("tbody tr"), strict=True):
        assert str(number).removeprefix("opt-") in row.td.text
        target = page.select_one(row.select("td")[1].select("a")[-1]["href"])
        section = target if target.name == "section" else target.parent
        implemented.setdefault(section, set()).add(str(number))
    for section, numbers in implemented.items():
        source = (ROOT / section.select_one(".caption-text").text).read_text("utf-8")
        name = section.h3.contents[0].rpartition(".")[2]
        assert re.search(rf"(def|class) {name}\b", section.pre.text)
        if numbers := set(filter(str.isdigit, numbers)):  # the optimizations have no number
            assert numbers & (cited(section.pre.text) or cited(source)), name


def test_an_equation_leads_to_its_erratum(site):
    errata = [record for record in generated.records(ROOT) if record["kind"] == "erratum"]
    pairs = [(number, erratum) for erratum in errata for number in cited(erratum["where"])]
    assert pairs
    for number, erratum in pairs:
        page = article(site, f"notebooks/{erratum['page']}")
        note = page.find(id=f"equation-paper-{number}").find_next_sibling()
        assert note.text.strip() == f"Erratum on Eq. {number}"
        assert erratum["where"] in page.select_one(f".erratum{note.a['href']}").text


def test_no_symbol_is_listed_twice(site):
    cells = article(site, "book/notation").select("#other-symbols td:first-child .math")
    symbols = [cell.text[2:-2] for cell in cells]
    assert {"u", "v", r"\theta_{jk}", "q_{ik}"} <= set(symbols)
    assert len(symbols) == len(set(symbols))
