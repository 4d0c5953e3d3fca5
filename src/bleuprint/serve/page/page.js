// Users' text reaches the page only through `value`, `textContent` and `append`, and so is never markup.

const TYPING_PAUSE = 350; // milliseconds
const MATCH_KINDS = { exact: "Exact match", adapted: "Match with other numbers or placeholders", close: "Close match" };

const [pair, key, source, target, save, status] =
  ["pair", "key", "source", "target", "save", "status"].map((id) => document.getElementById(id));
let pairs = [];
let timer;
let pending = new AbortController();

async function call(path, values, signal) {
  const post = values && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...values, source: languages().source, target: languages().target, api_key: key.value }),
  };
  const response = await fetch(path, { ...post, signal });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function languages() {
  return pairs[pair.selectedIndex];
}

function say(message, failed = false) {
  status.textContent = message;
  status.classList.toggle("failed", failed);
}

function sayFailure(error) {
  const message = error instanceof TypeError ? "the server does not answer" : error.message;
  say(`${message[0].toUpperCase()}${message.slice(1)}.`, true);
}

function element(name, children, properties) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function fill(id, items) {
  const list = document.getElementById(id);
  list.replaceChildren(...items);
  list.parentElement.hidden = items.length === 0;
}

function alternative(text) {
  const button = element("button", [text], { type: "button", dir: "auto", lang: languages().target });
  button.addEventListener("click", () => {
    target.value = text;
    targetChanged();
  });
  return element("li", [button]);
}

function matchItems(match) {
  const percent = Math.floor(100 * match.similarity);
  return [
    element("li", [`${MATCH_KINDS[match.kind]}, ${percent}%`]),
    element("li", [match.source], { dir: "auto", lang: languages().source }),
    element("li", [match.target], { dir: "auto", lang: languages().target }),
  ];
}

function termItem(term) {
  return element("li", [element("bdi", [term.source]), " → ", element("bdi", [term.targets.join(", ")])]);
}

function show({ text = "", alternatives = [], findings = [], match = null, terms = [] }) {
  target.value = text;
  target.ariaBusy = "false";
  fill("findings", findings.map((finding) => element("li", [finding.message])));
  fill("alternatives", alternatives.length ? [text, ...alternatives].map(alternative) : []);
  fill("match", match ? matchItems(match) : []);
  fill("terms", terms.map(termItem));
  targetChanged();
}

function targetChanged() {
  // While a translation is on its way, the text in the box belongs to an earlier source.
  save.disabled = target.ariaBusy === "true" || !source.value.trim() || !target.value.trim();
  for (const button of document.querySelectorAll("#alternatives button")) {
    button.ariaPressed = String(button.textContent === target.value);
  }
}

async function translate(signal) {
  try {
    const review = source.value.trim() ? await call("review", { q: source.value }, signal) : {};
    show(review);
    say(review.findings?.length ? "Translated; see the findings." : "");
  } catch (error) {
    if (signal.aborted) return;
    show({});
    sayFailure(error);
  }
}

function sourceChanged() {
  if (!pairs.length) return;
  clearTimeout(timer);
  pending.abort();
  pending = new AbortController();
  source.lang = languages().source;
  target.lang = languages().target;
  target.ariaBusy = "true";
  targetChanged();
  say(source.value.trim() ? "Translating…" : "");
  timer = setTimeout(translate, TYPING_PAUSE, pending.signal);
}

async function saveCorrection() {
  if (save.hidden || save.disabled) return;
  try {
    await call("suggest", { q: source.value, s: target.value });
    say("Saved to the memory.");
  } catch (error) {
    sayFailure(error);
  }
}

for (const field of [pair, key, source]) field.addEventListener("input", sourceChanged);
target.addEventListener("input", targetChanged);
save.addEventListener("click", saveCorrection);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) saveCorrection();
});

try {
  const [served, settings] = await Promise.all([call("pairs"), call("frontend/settings")]);
  pairs = served;
  pair.append(...pairs.map(({ name }) => new Option(name)));
  document.getElementById("key-field").hidden = !settings.keyRequired;
  save.hidden = !settings.suggestions;
  sourceChanged();
} catch (error) {
  sayFailure(error);
}
