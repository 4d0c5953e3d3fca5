// What the user has written for each language pair, and has neither saved nor dropped. It outlives a reload and the tab.

const NAME = "bleuprint-edits";

function stored(storage) {
  try {
    return JSON.parse(window[storage].getItem(NAME));
  } catch {
    return null;
  }
}

// `byPair` has `text`, which is in the box, and `earlier`, which a choice has pushed out of it.
export const edits = stored("sessionStorage") ?? stored("localStorage") ?? { pair: "", source: "", byPair: {} };
let written = JSON.stringify(edits);

export function storeEdits() {
  const hasEdits = Object.values(edits.byPair).some(({ text, earlier }) => text !== null || earlier.length);
  const now = JSON.stringify(edits);
  try {
    sessionStorage.setItem(NAME, now);
    if (hasEdits) localStorage.setItem(NAME, now);
    else if (localStorage.getItem(NAME) === written) localStorage.removeItem(NAME); // and not another tab's
    onbeforeunload = null;
  } catch {
    onbeforeunload = hasEdits ? (event) => event.preventDefault() : null; // the browser stores nothing, so it must ask
  }
  written = now;
}
