import re

import pytest
import yaml
from playwright.sync_api import expect

from leeway.companion.command.chapters import ROOT, chapters

pytestmark = pytest.mark.xdist_group("browser")

ANSWERS = {
    "fig2_test_noise": ["Eq. 16", "equation 16", "eq16", "Eqn (16)", "Fig. 2"],
    "sec3_1_feature_noise": ["Eq. 9", "eq 2", "Section 3.1", "§3.1", "simplex"],
    "sec3_2_class_noise": ["mislabelled", "mislabeled", "mislabeled data", "Section 3"],
    "fig1_structures": ["Figure 1c"],
    "fig3_uniform_noise": ["Figure 3", "fig 3"],
    "fig7_hidden_variables": ["expectation-maximisation"],
    "index": ["naïve Bayes", "naive bayes"],
    "survey": ["randomized response", "randomised response", "estimate the prevalence"],
    "privacy": ["randomised response", "differential privacy"],
    "diagnostic_study": ["misclassification", "sensitivity", "sensitivity and specificity"],
    "unknown_noise": ["mislabelled", "mislabeled", "find label errors"],
    "raters": ["annotators", "annotator disagreement", "crowdsourcing", "Dawid Skene"],
    "api": ["LeewayNetwork", "rows_needed"],
}
QUESTIONS = {
    "install": ["how to install"],
    "references": ["how to cite"],
    "rerun": ["rerun"],
    "sec4_1_data": ["Model R"],
    "claims": ["what mistakes are in the paper"],
    "your_data": ["can I use my own data"],
    "sample_size": ["how many rows do I need"],
    "unknown_noise": ["what if I don't know the noise"],
    "speed": ["how fast is it"],
    "notation": ["what do the symbols mean"],
}
SEARCH = """(queries) => queries.map((query) => {
  const results = document.getElementById("search-results");
  results.replaceChildren();
  Search.performSearch(query);
  return [...results.querySelectorAll("li > a")].map((link) => link.href);
})"""


def search(tab, queries):
    """Return the links that each query finds, each as its page's name and its anchor."""
    if not tab.url.endswith("search.html"):
        tab.goto("search.html")
    found = tab.evaluate(SEARCH, queries)
    return [[re.search(r"(\w+)\.html#?(.*)", link).groups() for link in links] for links in found]


def missed(tab, answers):
    """Return the queries that do not list their page among the first three."""
    pairs = [(query, page.rpartition("/")[2]) for page in answers for query in answers[page]]
    found = search(tab, [query for query, _ in pairs])
    return [pair for pair, links in zip(pairs, found) if pair[1] not in dict(links[:3])]


def test_readers_words_find_the_page_among_the_first_three(either_tab):
    assert missed(either_tab, ANSWERS) == []


def test_nine_of_ten_ordinary_questions_find_their_page(either_tab):
    assert len(missed(either_tab, QUESTIONS)) <= 1


def test_each_declared_keyword_finds_its_page(tab):
    config = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))
    assert missed(tab, config["sphinx"]["config"]["search_keywords"]) == []


def test_each_equation_is_the_first_result_for_its_number(tab):
    homes = {
        f"Eq. {number}": (name, f"equation-paper-{number}")
        for name, source in chapters(ROOT).items()
        for number in re.findall(r"\$\$ \(paper-(\d+)\)", source.read_text("utf-8"))
    }
    assert [links[0] for links in search(tab, list(homes))] == list(homes.values())
    assert search(tab, ["Eq. 99", "how to", "?"]) == [[], [], []]


def test_a_name_leads_to_its_entry(tab):
    assert search(tab, ["rows_needed"])[0][0] == ("api", "leeway.planning.rows_needed")


def test_excerpts_are_the_pages_words_and_the_query_stays_text(either_tab):
    search(either_tab, ["installing <b id=x>noises</b>"])
    excerpts = either_tab.locator("#search-results .context").all_inner_texts()
    assert len(excerpts) > 10 and "install" in excerpts[0]
    assert [text for text in excerpts if re.search(r"^\W*(md|ipynb)\b|\\[a-z]{2}|^$", text)] == []
    assert either_tab.locator("#x").count() == 0


def test_from_the_search_box_to_the_equation(either_tab):
    either_tab.goto("book/index.html")
    either_tab.keyboard.press("Control+k")
    either_tab.keyboard.type("Eq. 16\n")
    either_tab.locator("#search-results li > a").first.click()
    expect(either_tab.locator("#equation-paper-16")).to_be_in_viewport()
