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

/** An entry and its marks. If its source has dropped it, a favourite's copy stands in; else `entry` is null. */
async function entryOrCopy(kind, id, path) {
  const orNull = (error) => { if (error.status === 404) return null; throw error; };
  const [live, marks] = await Promise.all([api(path).catch(orNull), api(apiPath("marks", kind, id))]);
  const entry = live ?? (marks.favourite ? await api(apiPath("favourites", kind, id)) : null);
  return { entry, marks, isCopy: !live };
}

/** Sets or clears a mark, and says whether that worked. */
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
  // A browser allows a site only a few connections, so a tab that is not shown gives its own up.
  const reconnect = () => { stream?.close(); if (!document.hidden) connect(); };
  document.addEventListener("visibilitychange", reconnect);
  reconnect();
}

/** Wraps a load so that the answer to an earlier call never replaces that to a later one. */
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
