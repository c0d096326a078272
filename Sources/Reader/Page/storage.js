// What this browser remembers: the theme, and the last visit to each thread.

/**
 * @typedef {{comment: number, top: number}} Place A comment, and how many pixels down the window it was.
 * @typedef {{thread: number, seen?: Seen, folded?: number[], place?: ?Place}} Visit
 */

const MAX_VISITS = 500;
const MAX_VISITS_CHARACTERS = 200_000;
const MAX_FOLDS_PER_VISIT = 1000;

/** Null if there is none, or if the browser forbids storage. */
function stored(name) {
  try {
    return localStorage.getItem(name);
  } catch {
    return null;
  }
}

function store(name, text) {
  try {
    localStorage.setItem(name, text);
  } catch {
    // Storage is full or forbidden. The page works without it.
  }
}

/**
 * Read afresh each time, since another tab may have written.
 * @returns {Map<number, Visit>} By thread, the latest first.
 */
function readVisits() {
  try {
    return new Map(JSON.parse(stored("visits") ?? "[]").map((visit) => [visit.thread, visit]));
  } catch {
    return new Map();
  }
}

/** Changes some fields of a thread's visit, and forgets the oldest visits that no longer fit. */
function updateVisit(thread, fields) {
  const others = readVisits();
  const visit = { ...others.get(thread), ...fields, thread };
  visit.folded = visit.folded?.slice(-MAX_FOLDS_PER_VISIT);
  others.delete(thread);

  const kept = [];
  let characters = "[".length;
  for (const text of [visit, ...others.values()].slice(0, MAX_VISITS).map((one) => JSON.stringify(one))) {
    characters += text.length + ",".length;
    if (characters > MAX_VISITS_CHARACTERS) break;
    kept.push(text);
  }
  store("visits", `[${kept.join(",")}]`);
}
