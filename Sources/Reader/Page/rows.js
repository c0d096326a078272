// One row for each kind of entry.

/** The buttons that make an entry a favourite and hide it. */
function markButtons(kind, id, marks) {
  if (sources?.read_only) return null;
  const change = async (sort, isOn) => (await setMark(sort, kind, id, isOn)) && (await currentView.refresh(), true);
  const hide = async () => {
    if (await change("hidden", !marks.hidden) && !marks.hidden) toast("Hidden.", () => change("hidden", false));
  };
  const button = (name, label, isOn, click, glyph) =>
    el(`button.icon.${name}`, { title: label, "aria-label": label, "aria-pressed": String(Boolean(isOn)), click }, glyph);
  return el("div.marks", {},
    button("keep", "Favourite", marks.favourite, () => change("favourites", !marks.favourite), marks.favourite ? "★" : "☆"),
    button("hide", marks.hidden ? "Show again" : "Hide", marks.hidden, hide, marks.hidden ? "↺" : "×"));
}

/** Where an entry opens within the reader. */
function homeOf(kind, entry) {
  if (kind === "thread") return hashFor("thread", entry.id) + (entry.comment_id ? `?c=${Number(entry.comment_id)}` : "");
  if (kind === "comic") return hashFor("comic", entry.id);
  if (kind !== "hit") return hashFor("feed", kind.slice(5), entry.id);
  const thread = entry.thread_id ?? entry.id;
  return hashFor("thread", thread) + (thread === entry.id ? "" : `?c=${Number(entry.id)}`);
}

const kindName = (kind) => ({ thread: "Thread", comic: "Comic", hit: "Search hit" })[kind] ?? `Feed: ${kind.slice(5)}`;
const titleOf = (entry) => entry.title || { pending: "Not read yet…", missing: "Could not be read" }[entry.state] || `Untitled (${entry.id})`;
const points = (story) => (typeof story.score === "number" ? counted(story.score, "point") : null);

/** A story's title, which leads to its link if it has one. */
function storyTitle(tag, story, home) {
  const site = siteOf(story.url);
  const title = site ? outLink(story.url, titleOf(story)) : home ? el("a", { href: home }, titleOf(story)) : titleOf(story);
  return el(tag, {}, el("span.title", {}, title), " ", site && el("span.site", {}, site));
}

function fieldList(fields) {
  const shown = Object.entries(fields ?? {}).filter(([, value]) => value !== null);
  const text = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return shown.length > 0 && el("dl.fields", {}, shown.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, text(value)))));
}

function entryRow(kind, entry, marks = entry) {
  const home = homeOf(kind, entry);
  const heading = el("h2", {}, el("a.open", { href: home }, titleOf(entry)));
  const excerpt = entry.text ? el("p.excerpt", {}, entry.text) : null;
  let body = [heading, excerpt, fieldList(entry.fields)];
  if (kind === "thread") {
    const comments = typeof entry.comment_count === "number" ? counted(entry.comment_count, "comment") : "thread";
    const state = ["dead", "deleted"].includes(entry.state) && entry.state;
    body = [storyTitle("h2", entry, home), meta(state, points(entry), entry.by, age(entry.time), el("a.open", { href: home }, comments))];
  } else if (kind === "hit") {
    const isStory = entry.thread_id === entry.id;
    body = [isStory ? storyTitle("h2", entry, home) : heading, excerpt,
      meta(entry.by, age(entry.time), el("a.open", { href: home }, isStory ? "thread" : "comment"))];
  } else if (kind === "comic") {
    body = [heading, meta(`No. ${entry.id}`, entry.date)];
  }
  const picture = entry.image && el("a", { href: home, tabindex: -1, "aria-hidden": "true" }, el("img.thumb", { loading: "lazy", src: mediaURL(entry.image), alt: "" }));
  return el("article.row", {}, entry.rank ? el("span.rank", {}, String(entry.rank)) : null, picture || null,
    el("div.body", {}, body), markButtons(kind, entry.id, marks));
}

function highlighted(text, query) {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  if (!words) return [text];
  const pieces = String(text).split(new RegExp(`(?<![A-Za-z0-9])(${words.join("|")})`, "iu"));
  return pieces.map((piece, index) => (index % 2 ? el("mark", {}, piece) : piece));
}

function resultRow(result, query) {
  return el("article.row", {},
    el("div.body", {},
      el("h2", {}, el("a.open", { href: homeOf(result.kind, result) }, highlighted(titleOf(result), query))),
      result.snippet && result.snippet !== result.title ? el("p.excerpt", {}, highlighted(result.snippet, query)) : null,
      meta(kindName(result.kind), result.comment_id ? "in a comment" : null)),
    markButtons(result.kind, result.id, result));
}

function hiddenRow(item) {
  return el("article.row", {},
    el("div.body", {}, el("h2", {}, el("a.open", { href: homeOf(item.kind, item) }, titleOf(item))), meta(kindName(item.kind))),
    markButtons(item.kind, item.id, { favourite: item.favourite, hidden: true }));
}
