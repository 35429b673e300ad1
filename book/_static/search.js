// The site's search. It ranks the passages in PAGES, which site/search.py writes, by BM25: a word
// counts for more if it is rare, if it is in a title or a heading, or if it stands beside the same
// word as in the query. A page need not hold every word. Sphinx supplies the form and the stemmer.
(() => {
  const WEIGHTS = { title: 1.5, heading: 0.5, opening: 0.3 }; // beside at most 1 for the text
  const KEYWORD = 3; // for one of a page's search_keywords, if the query holds all of it
  const BOLD = 0.5; // likewise for a term in bold type, which is how a page defines it
  const PAIR = 0.5; // what two words side by side add, as a share of their own worth
  const PASSAGE = 0.2; // what a page's best passage adds, as a share of its score
  const NAMED = 4; // the factor for a heading, an API name or an equation that is the whole query
  const SATURATION = 2; // BM25's k1
  const LENGTH = 0.6; // BM25's b
  const WEAKEST = 0.05; // of the best score; a page below that is not listed
  const EXCERPT = 240; // characters

  const NUMBERED = /(?:\b(eq|fig|sec)(?:s|ns?|uations?|ures?|t|tions?)?|§)[\s.(#-]*(\d+)(?:[._](\d+)|[a-z]\b)?/g;
  const BRITISH = /(\w{3}(?:al|ar|et|im|om|or|ym))is(e|e[drs]|ing|ation)\b/g;
  const ASKING = "about can could did do does don from get have how i me my own s should t use what when where which who why would you your";
  const IGNORED = new Set([...stopwords, ...ASKING.split(" ")]);

  // "Eq. (16)" is eq16, "§3.1" is sec3 and sec3p1, and "naïve" and "randomised" are respelt.
  const numbered = (_, kind = "sec", number, part) =>
    ` ${kind}${number} ${part ? `${kind}${number}p${part}` : ""} `;
  const respelt = (text) => text.toLowerCase().normalize("NFD").replace(/\p{Mark}/gu, "")
    .replace(NUMBERED, numbered).replace(BRITISH, "$1iz$2");
  const words = (text) => (respelt(text).match(/[\p{Letter}\d]+/gu) ?? []).filter((word) => !IGNORED.has(word));

  const stemmer = new Stemmer();
  const stemmed = new Map();
  function stem(word) {
    if (!stemmed.has(word)) stemmed.set(word, stemmer.stemWord(word).replace(/(?<=....)i$/, "")); // noisy, noise
    return stemmed.get(word);
  }

  // A text's stems, their neighbouring pairs, and its hyphenated words closed up: "re-run" is "rerun".
  function terms(text) {
    const stems = words(text).map(stem);
    const pairs = stems.slice(1).map((next, i) => (next < stems[i] ? `${next} ${stems[i]}` : `${stems[i]} ${next}`));
    const closed = (text.match(/\b[a-z]+-[a-z]+/gi) ?? []).flatMap((word) => words(word.replace("-", "")));
    return [...stems, ...pairs, ...closed.map(stem)];
  }

  // What a page or a passage holds: the count of each term in its text, and the terms of its fields.
  function tally(text, fields) {
    const counts = new Map();
    for (const term of text) counts.set(term, (counts.get(term) ?? 0) + 1);
    const sets = Object.entries(fields).map(([name, all]) => [WEIGHTS[name], new Set(all)]);
    return { counts, fields: sets, length: text.length };
  }

  function read([name, [keywords, bold, ...rows]]) {
    const [, title = "", opening = ""] = rows[0] ?? [];
    const texts = rows.map(([, heading, text]) => [...terms(heading), ...terms(text)]);
    // The name of an API entry is made of common words, such as "model", and so is no heading.
    const headings = rows.map(([anchor, heading]) => (anchor === heading ? [] : terms(heading)));
    const passages = rows.map(([anchor, heading, text], i) =>
      ({ anchor, heading, text, ...tally(texts[i], { title: headings[i] }) }));
    const fields = {
      title: [title, name.split("/").pop()].flatMap(terms),
      heading: headings.flat(),
      opening: terms(opening.slice(0, 2 * EXCERPT)),
    };
    const phrases = { keywords: keywords.map(terms), bold: bold.map(terms) };
    return { name, passages, ...phrases, ...tally(texts.flat(), fields) };
  }

  // Return a function that scores one of these documents for some terms.
  function scorer(documents) {
    const usual = documents.reduce((sum, { length }) => sum + length, 0) / documents.length;
    const holders = new Map();
    for (const { counts } of documents) {
      for (const term of counts.keys()) holders.set(term, (holders.get(term) ?? 0) + 1);
    }
    const rarity = (word) => Math.log(1 + documents.length / (holders.get(word) ?? 1));
    function worth(term) {
      const [first, second] = term.split(" ").map(rarity);
      return second ? PAIR * (first + second) : first;
    }
    const total = (all, each = worth) => all.reduce((sum, item) => sum + each(item), 0);

    return ({ counts, fields, length, keywords = [], bold = [] }, asked) => {
      const inText = total(asked, (term) => {
        const often = (counts.get(term) ?? 0) / (1 - LENGTH + LENGTH * length / usual);
        return worth(term) * often / (often + SATURATION);
      });
      // A field with half of the query earns less than half: "One model" is not about Model R.
      const inFields = total(fields, ([weight, held]) => {
        const found = total(asked.filter((term) => held.has(term)));
        return found && weight * found * Math.sqrt(found / total(asked));
      });
      const whole = (phrases) =>
        total([...new Set(phrases.filter((all) => all.every((term) => asked.includes(term))).flat())]);
      return inText + inFields + KEYWORD * whole(keywords) + BOLD * whole(bold);
    };
  }

  const pages = Object.entries(PAGES).map(read).filter((page) => page.passages.length);
  const scorePage = scorer(pages);
  const scorePassage = scorer(pages.flatMap((page) => page.passages));
  const vocabulary = new Set(stemmed.values()); // so far, only the book's words

  // A word that the book lacks stands for those that start like it: "crowdsourcing" for "crowd".
  function known(term) {
    if (vocabulary.has(term) || !/^\p{Letter}{4,}$/u.test(term)) return [term];
    return [...vocabulary].filter((word) => word.startsWith(term) || (word.length > 4 && term.startsWith(word)));
  }

  const best = (items, score) => items.map((item) => [item, score(item)]).reduce((a, b) => (b[1] > a[1] ? b : a));

  // Each page with its best passage, best first. A passage that the query names exactly wins.
  function rank(query, asked) {
    const spelt = words(query).join();
    const isCode = /[_.]|[a-z][A-Z]/.test(query); // rows_needed is, but a plain "score" may not be
    function boost({ anchor, heading }) {
      if (anchor !== heading) return words(heading).join() === spelt ? NAMED : 1;
      return `.${heading}`.endsWith(`.${query.trim()}`) ? NAMED ** (isCode ? 3 : 1) : 1;
    }
    const results = pages.map((page) => {
      const [passage, score] = best(page.passages, (part) => scorePassage(part, asked) * boost(part));
      return { page, passage, score: scorePage(page, asked) + PASSAGE * score };
    }).sort((a, b) => b.score - a.score);
    return results.filter(({ score }) => score > WEAKEST * results[0].score);
  }

  // The block that holds most of the query, prose before code, from its first sentence that holds any.
  function excerpt(text, asked) {
    const held = (part) => new Set(terms(part).filter((term) => asked.includes(term))).size;
    const [block] = best(text.trim().split(/\n\n+/), (part) => (held(part) + 0.1) * (/[.?:]$/.test(part) ? 3 : 1));
    const sentences = block.replace(/\s+/g, " ").split(/(?<=[.?] )(?=[A-Z])/);
    const rest = sentences.slice(Math.max(sentences.findIndex(held), 0)).join("");
    return rest.length > EXCERPT ? rest.slice(0, EXCERPT).replace(/ \S*$/, " …") : rest;
  }

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function item({ page, passage }, asked) {
    const [top] = page.passages;
    const link = passage === top
      ? { href: `${page.name}.html`, textContent: top.heading }
      : { href: `${page.name}.html#${passage.anchor}`, textContent: `${top.heading} › ${passage.heading}` };
    const entry = make("li");
    entry.append(make("a", link));
    if (!passage.text.trim()) return entry;
    const context = entry.appendChild(make("p", { className: "context" }));
    for (const word of excerpt(passage.text, asked).split(/([\p{Letter}\d-]+)/u)) {
      const matches = terms(word).some((term) => asked.includes(term));
      context.append(matches ? make("span", { className: "highlighted", textContent: word }) : word);
    }
    return entry;
  }

  Search.query = (query) => {
    const asked = [...new Set(terms(query).flatMap(known))];
    const results = rank(query, asked);
    Search.output.append(...results.map((result) => item(result, asked)));
    Search.stopPulse();
    Search.title.textContent = "Search results";
    Search.status.textContent = results.length ? "The best matches come first." : "No page has any of these words.";
  };
})();
