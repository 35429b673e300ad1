import re
import subprocess
import sys
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from leeway.companion.command.chapters import ROOT, chapters

pytestmark = pytest.mark.xdist_group("browser")  # so that the site is built once
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text("utf-8"))
PROSE = """() => {
  const copy = document.querySelector("article").cloneNode(true);
  copy.querySelectorAll("pre, code, script, mjx-container").forEach((node) => node.remove());
  return copy.textContent;
}"""
# MathJax shows an unknown command in red, and does not call it an error.
BAD_MATHS = '[data-mjx-error], mjx-container [fill="red"], .math:not(:has(mjx-container))'
CUE_IS_WRONG = """all => all.filter((equation) => {
  const box = equation.querySelector("mjx-container");
  const cued = getComputedStyle(equation, "::after").content.includes("scroll");
  return cued !== box.scrollWidth > box.clientWidth + 1;
}).map((equation) => equation.id)"""
# Scroll each wide table to its end, and list those whose first row no longer starts in view.
NAMES_LOST = """async (all) => {
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  return all.filter((box) => {
    const name = box.querySelector("tbody tr > *");
    if (!name || box.scrollWidth <= box.clientWidth + 1) return false;
    box.scrollLeft = box.scrollWidth;
    return name.getBoundingClientRect().left < box.getBoundingClientRect().left - 1;
  }).map((box) => box.querySelector("tbody tr > *").textContent);
}"""


@pytest.mark.parametrize("name", PAGES)
def test_page(tab, name):
    tab.goto(f"{name}.html")
    tab.evaluate("window.MathJax?.startup?.promise")
    assert tab.locator(BAD_MATHS).all_text_contents() == []
    assert (
        re.findall(r".{0,30}(?:\\[a-zA-Z(\[]|\$|\{\w+\}`|\*\*|:::).{0,30}", tab.evaluate(PROSE))
        == []
    )
    assert tab.eval_on_selector_all("div.math", CUE_IS_WRONG) == []
    images = tab.eval_on_selector_all("article img", "all => all.map(i => [i.naturalWidth, i.alt])")
    assert all(width and " " in alt for width, alt in images)
    assert tab.locator("article figure:has(figcaption) img").count() == len(images)
    tab.eval_on_selector_all("article details", "all => all.forEach(d => d.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
    assert tab.eval_on_selector_all(".pst-scrollable-table-container, .text_html", NAMES_LOST) == []


def test_internal_links(site):
    @cache
    def read(path):
        html = BeautifulSoup(path.read_text("utf-8"), "html.parser")
        links = {tag["href"] for tag in html.select("a[href]")}
        return links, {"", *(tag["id"] for tag in html.select("[id]"))}

    broken = []
    for page in (site / f"{name}.html" for name in PAGES):
        for link in (url for url in map(urlsplit, read(page)[0]) if not url.scheme):
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            found = target.is_file() and target.is_relative_to(site)
            if not found or (link.fragment and unquote(link.fragment) not in read(target)[1]):
                broken.append((page.name, link.geturl()))
    assert broken == []


def test_each_notebook_can_be_downloaded(site):
    for name, source in chapters(ROOT).items():
        link = f"_sources/notebooks/{name}.ipynb"
        assert f'href="../{link}"' in (site / f"notebooks/{name}.html").read_text("utf-8")
        assert (site / link).read_bytes() == source.with_suffix(".ipynb").read_bytes()


def test_the_address_leads_to_the_front_page_and_its_menu(tab):
    tab.goto("./")
    tab.wait_for_url("**/book/index.html")
    tab.locator("button.primary-toggle:visible").click()
    tab.get_by_role("link", name="Equations", exact=True).locator("visible=true").first.click()
    tab.wait_for_url("**/book/equations.html")
    results = tab.locator("td:last-child").all_inner_texts()
    assert results.count("✓ holds") == 33
    assert len([result for result in results if "erratum" in result]) == 7


def test_equations_carry_the_papers_numbers(tab):
    tab.goto("book/equations.html")
    tab.get_by_role("link", name="(24)", exact=True).click()
    tab.wait_for_url("**#equation-paper-24")
    expect(tab.locator("#equation-paper-24 .eqno")).to_contain_text("(24)")
    tab.evaluate("MathJax.startup.promise")
    expect(tab.locator("#equation-paper-24")).to_be_in_viewport(ratio=0.9)


def test_the_steps_of_a_chain_differ_within_a_phones_width(tab):
    tab.goto("notebooks/sec3_3_joint_noise.html")
    tab.evaluate("MathJax.startup.promise")
    steps = tab.locator('#equation-paper-34 [data-mml-node="mtr"]').evaluate_all(
        """rows => rows.map((row) => [...row.querySelectorAll("use")]
          .filter((glyph) => glyph.getBoundingClientRect().right < innerWidth - 16)
          .map((glyph) => String.fromCodePoint(parseInt(glyph.dataset.c, 16)))
          .join("").normalize("NFKC"))"""
    )
    assert "X=xi,C′=ck)" in steps[-2] and "X=xi)P(" in steps[-1]


def test_a_table_says_when_it_scrolls(tab):
    tab.goto("notebooks/fig3_uniform_noise.html")
    cued = tab.locator(".scrolls:has(table)")
    assert "scroll" in cued.first.evaluate("box => getComputedStyle(box, '::before').content")
    on_a_phone = cued.count()
    tab.set_viewport_size({"width": 1400, "height": 900})
    expect(cued).not_to_have_count(on_a_phone)


def test_the_dark_theme_prints_dark_on_white(own_tab):
    tab = own_tab
    tab.emulate_media(color_scheme="dark")
    tab.add_init_script("localStorage.mode = localStorage.theme = 'dark'")
    tab.goto("notebooks/sec2_problem.html")
    tab.evaluate("MathJax.startup.promise")
    reds = """[...document.querySelectorAll("div.math svg, article p, article td, article pre .n")]
      .map((part) => parseInt(getComputedStyle(part).color.slice(4)))"""
    assert min(tab.evaluate(reds)) > 150
    tab.evaluate(f"addEventListener('beforeprint', () => window.printed = {reds})")
    tab.pdf()
    assert max(tab.evaluate("printed")) < 110
    assert min(tab.evaluate(reds)) > 150


def test_the_copy_button_leaves_out_prompts_and_outputs(own_tab):
    own_tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    own_tab.goto("book/api.html")
    example = own_tab.locator('[id="leeway.noise.Uniform"] + dd div.highlight').first
    assert ">>> " in example.inner_text() and "[[0.8, " in example.inner_text()
    example.locator("button.copybtn").click()
    copied = own_tab.evaluate("navigator.clipboard.readText()")
    assert "noise.Uniform(" in copied and ">>>" not in copied and "[[0.8, " not in copied
    compile(copied, "copied", "exec")


def test_the_button_saves_a_chapter_that_runs(either_tab, tmp_path):
    either_tab.goto("notebooks/sec2_problem.html")
    either_tab.get_by_label("Download this page").click()
    with either_tab.expect_download() as saving:
        either_tab.get_by_role("link", name=".ipynb").click()
    saved = tmp_path / saving.value.suggested_filename
    saving.value.save_as(saved)
    assert saved.read_bytes() == (ROOT / "notebooks/sec2_problem.ipynb").read_bytes()
    assert saved.name == "sec2_problem.ipynb"
    if either_tab.url.startswith("file:"):
        command = [sys.executable, "-m", "papermill", saved, "run.ipynb", "-p", "patients", "1234"]
        subprocess.run(command, check=True, cwd=tmp_path)
        assert "1,234" in (tmp_path / "run.ipynb").read_text("utf-8")
