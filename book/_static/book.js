// What every page needs beyond its theme. This runs once the page is read, and before MathJax.

// Equations on a narrow screen.
(() => {
  const SMALLEST = 0.8; // an equation that would have to shrink more than this scrolls instead
  const equations = [...document.querySelectorAll("div.math")];

  // In a chain A = B = C, give A a line of its own, so that the steps can be seen to differ.
  function breakChain(equation) {
    const tex = equation.lastChild;
    const chain = /(\\begin\{aligned\})([^&]*[^&\s]\s*)(&=[^&]*\\\\(?:\[\w+\])?\s*&=)/;
    tex.textContent = tex.textContent.replace(chain, "$1&$2\\\\$3");
  }

  function fit(equation) {
    const box = equation.querySelector("mjx-container");
    equation.classList.remove("shrunk", "scrolls");
    const share = box.clientWidth / box.scrollWidth;
    if (share < 1) equation.classList.add(share < SMALLEST ? "scrolls" : "shrunk");
  }

  if (!equations.length) return;
  if (matchMedia("(max-width: 719px)").matches) equations.forEach(breakChain);
  window.MathJax.startup = {
    async pageReady() {
      await MathJax.startup.defaultPageReady();
      equations.forEach(fit);
      const later = () => requestAnimationFrame(() => equations.forEach(fit));
      new ResizeObserver(later).observe(document.querySelector("article"));
    },
  };
})();

// A line does not break between a formula and its punctuation.
for (const formula of document.querySelectorAll("span.math")) {
  const after = formula.nextSibling;
  const marks = after instanceof Text && after.data.match(/^[,.;:?)]+/)?.[0];
  if (!marks) continue;
  after.deleteData(0, marks.length);
  formula.append(marks);
}

// A table that is too wide says that it scrolls, and keeps its rows' names in view.
(() => {
  const MOST = 0.6; // of the width, for names; any that would take more scroll with the rest

  // A row's names are its leading headings, or else its first cell. They end at the same column in
  // every row, though a row may lack those that it shares with the row above.
  function pinNames(table, room) {
    const cells = [...table.querySelectorAll("th, td")];
    cells.forEach((cell) => cell.classList.remove("row-name"));
    const first = table.tBodies[0]?.rows[0];
    if (!first) return;
    const edge = table.rows[0].getBoundingClientRect().left;
    const boxes = new Map(cells.map((cell) => [cell, cell.getBoundingClientRect()]));
    const names = [...first.querySelectorAll("th, :first-child:is(td)")];
    const ends = names.map((cell) => boxes.get(cell).right).filter((end) => end - edge <= room);
    for (const [cell, box] of boxes) {
      if (box.right > Math.max(...ends) + 1) continue;
      cell.classList.add("row-name");
      cell.style.left = `${box.left - edge}px`;
    }
  }

  for (const box of document.querySelectorAll(".pst-scrollable-table-container, .text_html")) {
    const tables = [...box.querySelectorAll("table")];
    function mark() {
      const scrolls = box.scrollWidth > box.clientWidth + 1;
      box.classList.toggle("scrolls", scrolls);
      if (scrolls) tables.forEach((table) => pinNames(table, MOST * box.clientWidth));
    }
    const sizes = new ResizeObserver(() => requestAnimationFrame(mark));
    [box, ...tables].forEach((part) => sizes.observe(part));
  }
})();

// Paper is white, so a page is printed in the light theme.
(() => {
  const page = document.documentElement.dataset;
  let onScreen = null;
  function printing(now) {
    if (now) {
      onScreen ??= page.theme;
      page.theme = "light";
    } else if (onScreen) {
      page.theme = onScreen;
      onScreen = null;
    }
  }
  addEventListener("beforeprint", () => printing(true));
  addEventListener("afterprint", () => printing(false));
  matchMedia("print").addEventListener("change", (media) => printing(media.matches));
})();

// The download button saves its file. A browser will only show a file that is on disk, so there
// the text comes from a script that the build puts beside it.
(() => {
  const button = document.querySelector("a.btn-download-source-button");
  if (!button) return;
  button.download = button.href.split("/").pop();
  if (location.protocol !== "file:") return;

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  window.saveSource = (text) => {
    const file = new Blob([text], { type: "application/octet-stream" });
    make("a", { href: URL.createObjectURL(file), download: button.download }).click();
  };
  button.addEventListener("click", (event) => {
    event.preventDefault();
    document.head.append(make("script", { src: `${button.href}.js` }));
  });
})();
