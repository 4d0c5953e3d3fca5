// The lists under the boxes. Users' text reaches them only through `append`, and so is never markup.

const MATCH_KINDS = { exact: "Exact match", adapted: "Match with other numbers or placeholders", close: "Close match" };

function element(name, children, properties) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function marked(stretches) {
  return stretches.map(([text, differs]) => (differs ? element("mark", [text]) : text));
}

function fill(id, items) {
  const list = document.getElementById(id);
  list.replaceChildren(...items);
  list.parentElement.hidden = items.length === 0;
}

export function showChecks({ findings = [], terms = [] }) {
  fill("findings", findings.map(({ message }) => element("li", [message])));
  fill("terms", terms.map(({ source, targets, used }) => {
    const sides = [element("bdi", [source]), " → ", element("bdi", [targets.join(", ")])];
    return element("li", used ? sides : [...sides, " (not used)"], { className: used ? "" : "unused" });
  }));
}

export function showMatches(matches, languages) {
  fill("match", matches.map((match) => {
    const kind = match.is_correction && match.kind === "exact" ? "Saved correction" : MATCH_KINDS[match.kind];
    const line = (children, lang) => element("p", children, { dir: "auto", lang });
    return element("li", [
      element("p", [`${kind}, ${Math.floor(100 * match.similarity)}%`], { className: "quiet" }),
      ...(match.kind === "exact" ? [] : [line(marked(match.sentence), languages.source)]),
      element("blockquote", [line(marked(match.stored), languages.source), line([match.target], languages.target)]),
    ]);
  }));
}

export function showChoices(id, texts, lang, choose) {
  fill(id, texts.map((stretches) => {
    const button = element("button", marked(stretches), { type: "button", dir: "auto", lang });
    button.addEventListener("click", () => choose(button.textContent));
    return element("li", [button]);
  }));
}
