import inspect

import pytest
from bs4 import BeautifulSoup

import leeway

pytestmark = pytest.mark.xdist_group("browser")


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
