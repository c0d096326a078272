// Talking to the reader's API.

/** The last answer of /api/sources. */
let sources = null;

const apiPath = (...parts) => "/api/" + parts.map(encodeURIComponent).join("/");

/** Resolves to the reply's JSON, or throws an Error that has the reply's `status`. */
async function api(path, options = {}) {
  let response;
  try {
    response = await fetch(path, { signal: AbortSignal.timeout(20000), ...options });
  } catch {
    throw new Error("The reader cannot be reached.");
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw Object.assign(new Error(body?.error ?? `The reader answered ${response.status}.`), { status: response.status });
}

/** An entry and its bookmarks. If the entry has gone, `entry` is its favourite's saved copy, or else null. */
async function entryOrCopy(kind, id, path) {
  const orNull = (error) => { if (error.status === 404) return null; throw error; };
  const [live, marks] = await Promise.all([api(path).catch(orNull), api(apiPath("marks", kind, id))]);
  const entry = live ?? (marks.favourite ? await api(apiPath("favourites", kind, id)) : null);
  return { entry, marks, isCopy: !live };
}

/** Marks or unmarks an entry as a favourite or as hidden, and returns whether that worked. */
async function setMark(sort, kind, id, isOn) {
  try {
    await api(apiPath(sort, kind, id), { method: isOn ? "PUT" : "DELETE" });
    return true;
  } catch (error) {
    toast(error.message);
    return false;
  }
}

/** Calls back with each burst of changed paths, and with null when changes may have been missed. */
function watchChanges(changed) {
  let [paths, timer, stream] = [new Set(), null, null];
  const connect = () => {
    stream = new EventSource("/api/events");
    stream.onopen = () => changed(null);
    stream.onerror = () => { if (stream.readyState === EventSource.CLOSED) setTimeout(reconnect, 5000); };
    stream.onmessage = ({ data }) => {
      paths.add(JSON.parse(data).path);
      timer ??= setTimeout(() => { changed(paths); [paths, timer] = [new Set(), null]; }, 250);
    };
  };
  // A browser allows only a few connections to a site, so a hidden tab closes its stream.
  const reconnect = () => { stream?.close(); if (!document.hidden) connect(); };
  document.addEventListener("visibilitychange", reconnect);
  reconnect();
}

/** Wraps `load` so that only the latest call's result is shown, whatever order the replies come in. */
function latestOnly(load, show, fail) {
  let turn = 0;
  return async () => {
    const mine = ++turn;
    try {
      const value = await load();
      if (mine === turn) await show(value);
    } catch (error) {
      if (mine === turn) fail(error);
    }
  };
}
