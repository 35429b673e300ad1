// Draws the explorer page. Every number is looked up; leeway/companion/site/explorer.py computed them.
(() => {
  const data = JSON.parse(document.getElementById("explorer-numbers").textContent);
  const form = document.querySelector(".explorer");
  const svg = form.querySelector("svg");
  const { scenario, model, column, method, level, t } = form.elements;
  const [traditional, ...cures] = Object.keys(data.styles);
  const menus = [scenario, model, column, method];
  let lastChanged = null;

  const OPENING = { column: "health", t: 0.6 };
  const MARKERS = {
    o: "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    s: "m-3.5-3.5h7v7h-7z",
    D: "m0-5l5 5l-5 5l-5-5z",
  };
  const SPOILED = {
    features: "each feature's values",
    labels: "the labels",
    both: "the labels and of each feature's values",
  };
  const REPLACED = {
    U: "another value, each as likely as the rest",
    R: "another value, some far likelier than others",
    next: "the next value in the list",
  };
  // How each cure works, and what it does when undoing the noise gives a negative share.
  const SOLVERS = {
    LEEWAY: {
      how: "undoes the noise by solving the paper's linear equations.",
      constrained: "takes the table of valid shares that fits the record best, by least squares",
    },
    "Bayesian default": {
      how: "looks for the most probable table, given the record and a prior that smooths it.",
      constrained: "weighs only tables of valid shares",
    },
  };
  const BELOW_ZERO = `Here algebra alone would put some share below zero, as chance often does when a
    true share is near zero.`;
  const NO_FIT = "Here no valid table gives exactly this record, as happens when a class has few rows.";
  const STATUS = {
    exact: () => "Here the record is just what some valid table would give under this noise.",
    constrained: (solver, showsZero) => `${showsZero ? BELOW_ZERO : NO_FIT} This method ${solver.constrained}.`,
    unidentifiable: () => `Here the noise makes different tables give the same record, so no method
      can recover all of this one.`,
    unconverged: () => "Here it ran out of steps before it settled.",
  };

  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const marker = (style, x, y) =>
    `<path d="M${x} ${y}${MARKERS[style.marker]}" fill="${style.color}"/>`;

  function drawChart(frames, at) {
    const width = svg.clientWidth;
    const x = (value) => 44 + value * (width - 58);
    const y = (value) => 186 - value * 172;
    const grid = [0, 0.25, 0.5, 0.75, 1].map((v) => `
      <path d="M${x(0)} ${y(v)}H${x(1)}" stroke="#e6e6e6"/>
      <text x="${x(0) - 8}" y="${y(v) + 4}" text-anchor="end">${100 * v}%</text>
      <text x="${x(v)}" y="${y(0) + 18}" text-anchor="middle">${v}</text>`);
    const curves = Object.entries(data.styles).map(([name, style]) => {
      const points = frames.map((frame, i) => [x(data.levels[i]), y(frame[name].accuracy)]);
      return `<polyline points="${points.join(" ")}" fill="none" stroke="${style.color}"
        stroke-width="2" stroke-dasharray="${style.linestyle === "-" ? "none" : "6 3"}"/>
        ${marker(style, ...points[at])}`;
    });
    svg.innerHTML = `${grid.join("")}
      <text x="${x(0.5)}" y="${y(0) + 36}" text-anchor="middle">noise level t</text>
      <path d="M${x(0)} ${y(data.clean.accuracy)}H${x(1)}" stroke="#555" stroke-dasharray="1 3"/>
      <path d="M${x(data.levels[at])} ${y(0)}V${y(1)}" stroke="#555"/>${curves.join("")}`;
  }

  function drawScores(frame) {
    const scores = Object.entries(data.styles).map(([name, style]) => `
      <li><svg width="12" height="12" aria-hidden="true">${marker(style, 6, 6)}</svg>
      ${name} <b>${percent(frame[name].accuracy)}</b></li>`);
    form.querySelector(".scores").innerHTML = `<li><b>Accuracy</b></li>${scores.join("")}
      <li>⋯ without noise <b>${percent(data.clean.accuracy)}</b></li>`;
  }

  function drawTable(id, title, name, frame) {
    const clean = data.clean.percent[column.value];
    const rows = frame[name].percent[column.value].map((shares, i) => {
      const cells = shares.map((share, j) =>
        `<td style="--share: ${share}%; --clean: ${clean[i][j]}%">${share}</td>`);
      return `<tr><th scope="row">${data.values[column.value][i]}</th>${cells.join("")}</tr>`;
    });
    const heads = data.classes.map((c) => `<th scope="col">${c.replace("_", "_<wbr>")}</th>`);
    const table = document.getElementById(id);
    table.style.setProperty("--bar", data.styles[name].color);
    table.innerHTML = `<caption>${title}</caption>
      <tr><th></th><th class="axis" scope="colgroup" colspan="${heads.length}">class</th></tr>
      <tr><th class="axis" scope="col">${column.value}</th>${heads.join("")}</tr>${rows.join("")}`;
  }

  function draw() {
    const frames = data.frames[`${scenario.value} ${model.value}`];
    const frame = frames[level.value];
    t.value = data.levels[level.value].toFixed(2);
    level.setAttribute("aria-valuetext", t.value);
    drawChart(frames, level.value);
    drawScores(frame);
    drawTable("recorded", "Recorded", traditional, frame);
    drawTable("recovered", "Recovered", method.value, frame);
    describe(frame);
  }

  function describe(frame) {
    const solver = SOLVERS[method.value];
    const status = STATUS[frame.status[method.value][column.value]];
    const showsZero = frame[method.value].percent[column.value].flat().includes(0);
    form.querySelector(".setting").textContent = `In the training rows, ${Math.round(100 * t.value)}%
      of ${SPOILED[scenario.value]} were replaced by ${REPLACED[model.value]}.`;
    form.querySelector(".status").textContent = `${method.value} ${solver.how} ${status(solver, showsZero)}`;
  }

  // The address only picks among the page's own options, so nothing in it reaches the page.
  function readAddress() {
    const asked = new URLSearchParams(location.search);
    for (const menu of menus) {
      const offered = [...menu.options].map((option) => option.value);
      const wanted = [asked.get(menu.name), OPENING[menu.name], offered[0]];
      menu.value = wanted.find((value) => offered.includes(value));
    }
    const at = data.levels.indexOf(Number(asked.get("t") || NaN));
    level.value = at < 0 ? data.levels.indexOf(OPENING.t) : at;
    lastChanged = null;
    draw();
  }

  // Back undoes one choice. Successive moves of the slider count as one.
  function writeAddress({ target }) {
    const state = new URLSearchParams(menus.map((menu) => [menu.name, menu.value]));
    state.set("t", data.levels[level.value]);
    if (target === level && lastChanged === level) history.replaceState(null, "", `?${state}`);
    else history.pushState(null, "", `?${state}`);
    lastChanged = target;
  }

  column.append(...Object.keys(data.values).map((name) => new Option(name)));
  method.append(...cures.map((name) => new Option(name)));
  level.max = data.levels.length - 1;
  readAddress();
  form.addEventListener("input", draw);
  form.addEventListener("change", writeAddress);
  addEventListener("popstate", readAddress);
  new ResizeObserver(draw).observe(svg);
})();
