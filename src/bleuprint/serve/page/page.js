// The two boxes. A reply fills the translation's box only while that holds no edit.

import { call } from "./api.js";
import { showChecks, showChoices, showMatches } from "./details.js";
import { edits, storeEdits } from "./edits.js";

const TYPING_PAUSE = 350; // milliseconds

const [pair, key, source, target, save, remove, copy, drop, retry, status, confidence] =
  "pair key source target save remove copy drop retry status confidence".split(" ").map((id) => document.getElementById(id));
let pairs = [];
let takesCorrections = false;
let review = null; // the reply for the source and the languages that are shown
let saved = null; // the last correction that this page saved, as `correction` gives it
let notice = null; // a failure, or what was just done

const languages = () => pairs[pair.selectedIndex];
const edit = () => (edits.byPair[pair.value] ??= { text: null, earlier: [] });
const correction = () => JSON.stringify([pair.value, source.value.trim(), target.value.trim()]);

function post(path, values, signal) {
  return call(path, { ...values, source: languages().source, target: languages().target, api_key: key.value }, signal);
}

// Returns a function that runs `task` after a pause in typing, and abandons its earlier run.
function latest(task) {
  let timer, pending;
  return (pause = TYPING_PAUSE) => {
    clearTimeout(timer);
    pending?.abort();
    const { signal } = (pending = new AbortController());
    timer = setTimeout(task, pause, signal);
  };
}

function fail(error, again) {
  if (error.needsKey) document.getElementById("key-field").hidden = false;
  notice = { text: `${error.message[0].toUpperCase()}${error.message.slice(1)}.`, again };
  refresh();
}

function isStored() {
  const [match] = review?.matches ?? [];
  const isCorrection = match?.is_correction && match.kind === "exact" && match.source === source.value.trim();
  return saved === correction() || Boolean(isCorrection && match.target === target.value.trim());
}

function statusText() {
  if (notice) return notice.text;
  if (saved === correction()) return "Saved to the memory.";
  if (!source.value.trim()) return "";
  if (!review) return "Translating…";
  return edit().text === null ? "" : "Your edit is kept.";
}

function refresh() {
  status.textContent = statusText();
  status.classList.toggle("failed", Boolean(notice?.again));
  retry.hidden = !notice?.again;
  if (!pairs.length) return;
  const hasEdit = edit().text !== null;
  const isAwaited = !review && !hasEdit && source.value.trim() !== ""; // the box's text is an earlier source's
  target.ariaBusy = String(isAwaited);
  save.hidden = !takesCorrections;
  save.disabled = isAwaited || isStored() || !source.value.trim() || !target.value.trim();
  remove.hidden = !takesCorrections || !isStored();
  copy.disabled = !target.value;
  drop.hidden = !hasEdit && !edit().earlier.length;
  confidence.hidden = !review?.text || target.value !== review.text;
  if (review) confidence.value = `Confidence ${Math.round(100 * review.confidence)}%${review.calibrated ? "" : " (not calibrated)"}`;
  for (const button of document.querySelectorAll("li button")) button.ariaPressed = String(button.textContent === target.value);
  for (const box of [source, target]) {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight + 2}px`;
  }
}

function showOffers() {
  const { text = "", differences = [] } = review ?? {};
  const offered = text && (differences.length || edit().text !== null) ? [[[text, false]], ...differences] : [];
  showChoices("alternatives", offered, languages().target, choose);
  showChoices("earlier", edit().earlier.map((earlier) => [[earlier, false]]), languages().target, choose);
}

// As if it were typed, so that the browser's undo can take it back.
function type(text) {
  target.focus();
  target.select();
  if (!document.execCommand(text ? "insertText" : "delete", false, text)) target.value = text;
  targetChanged();
}

function choose(text) {
  const { text: current, earlier } = edit();
  if (current?.trim() && !review?.alternatives.includes(current) && !earlier.includes(current)) earlier.unshift(current);
  type(text);
}

const translate = latest(async (signal) => {
  try {
    const blank = { text: "", alternatives: [], matches: [] };
    const reply = source.value.trim() ? await post("review", { q: source.value }, signal) : blank;
    if (signal.aborted) return;
    review = reply;
    if (edit().text === null) target.value = review.text;
    showMatches(review.matches, languages());
    showOffers();
    check(0);
    refresh();
  } catch (error) {
    if (!signal.aborted) fail(error, () => sourceChanged(0));
  }
});

const check = latest(async (signal) => {
  if (!source.value.trim() || !target.value.trim() || (!review && edit().text === null)) return showChecks({});
  if (target.value === review?.text) return showChecks(review);
  try {
    const checks = await post("check", { q: source.value, s: target.value }, signal);
    if (!signal.aborted) showChecks(checks);
  } catch (error) {
    if (signal.aborted) return;
    showChecks({});
    if (!notice?.again) fail(error, () => sourceChanged(0));
  }
});

function sourceChanged(pause) {
  if (!pairs.length) return;
  review = notice = null;
  Object.assign(edits, { pair: pair.value, source: source.value });
  storeEdits();
  showMatches([], languages());
  showOffers();
  translate(pause);
  check(pause);
  refresh();
}

function pairChanged() {
  source.lang = languages().source;
  target.lang = languages().target;
  target.value = edit().text ?? "";
  sourceChanged(0);
}

function targetChanged() {
  if (!pairs.length) return;
  const isOwn = target.value !== review?.text && saved !== correction() && (review || target.value);
  edit().text = isOwn ? target.value : null;
  if (review) notice = null;
  storeEdits();
  showOffers();
  check();
  refresh();
}

async function saveCorrection() {
  if (save.hidden || save.disabled) return;
  const [sent, kept, text] = [correction(), edit(), target.value];
  try {
    await post("suggest", { q: source.value, s: text });
    saved = sent;
    if (sent !== correction()) return; // the user has gone on, and what is in the boxes now is not saved
    Object.assign(kept, { text: null, earlier: [] });
    sourceChanged(0);
  } catch (error) {
    fail(error, saveCorrection);
  }
}

async function removeCorrection() {
  const [kept, text] = [edit(), target.value];
  try {
    await post("forget", { q: source.value, s: text });
    saved = null;
    kept.text ??= text;
    sourceChanged(0);
    notice = { text: "Removed from the memory." };
    refresh();
  } catch (error) {
    fail(error, removeCorrection);
  }
}

async function start() {
  try {
    const [served, settings] = await Promise.all([call("pairs"), call("frontend/settings")]);
    pair.replaceChildren(...served.map((one) => new Option(one.name, `${one.source} ${one.target}`)));
    pair.selectedIndex = Math.max(0, served.findIndex((one) => `${one.source} ${one.target}` === edits.pair));
    [pairs, takesCorrections] = [served, settings.suggestions];
    document.getElementById("key-field").hidden = !settings.keyRequired;
    if (target.value) edit().text = target.value; // it may have been typed while the server was slow
    pairChanged();
  } catch (error) {
    fail(error, start);
  }
}

for (const field of [key, source]) field.addEventListener("input", () => sourceChanged());
pair.addEventListener("input", pairChanged);
target.addEventListener("input", targetChanged);
target.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) saveCorrection();
});
save.addEventListener("click", saveCorrection);
remove.addEventListener("click", removeCorrection);
retry.addEventListener("click", () => notice.again());
drop.addEventListener("click", () => {
  edit().earlier = [];
  type(review?.text ?? "");
});
copy.addEventListener("click", () => {
  target.select();
  // Unlike `navigator.clipboard`, this works without HTTPS too.
  if (document.execCommand("copy") && !notice?.again) notice = { text: "Copied." };
  refresh();
});
addEventListener("resize", refresh);

source.value ||= edits.source;
target.value = edits.byPair[edits.pair]?.text ?? "";
start();
