// Views of one entry: the part that all share, and a feed's entry.

/** Loads one entry, and shows it or says why it cannot. `show` draws the entry into the view's node. */
function entryView({ kind, id, load, file, request, show }) {
  const node = el("section", {}, stateBox("Loading…"));
  const view = { node, title: kindName(kind), follows: (changed) => [file, kind === "comic" && "xkcd/index.json"].includes(changed) };
  let shown = null;
  view.refresh = latestOnly(() => entryOrCopy(kind, id, load), (found) => {
    // A view that was left meanwhile must not scroll or count as seen. It is refreshed on return.
    if (view !== currentView) return;
    const { revision, version: commentsVersion, next, previous } = found.entry ?? {};
    const version = JSON.stringify([found.marks, found.isCopy, revision ?? found.entry, commentsVersion, next, previous]);
    if (version === shown) return;
    shown = version;
    if (!found.entry) return node.replaceChildren(absentBox(kind, id, request));
    view.title = titleOf(found.entry);
    showTitle();
    const notice = found.isCopy && el("p.notice", {}, "Its source no longer has this. You are reading the copy that you kept.");
    show(found.entry, markButtons(kind, id, found.marks), notice, node);
  }, (error) => (shown ? toast(error.message) : node.replaceChildren(errorBox(error, view.refresh))));
  return view;
}

/** Offers to ask the pipeline. The entry then appears by itself, as any change does. */
function absentBox(kind, id, request) {
  const box = el("div");
  const ask = async () => {
    try {
      await api(apiPath("requests", request), { method: "POST" });
      box.replaceChildren(stateBox("The pipeline has been asked for it. If it exists, it will appear here."));
    } catch (error) {
      box.replaceChildren(errorBox(new Error(`It is not here, and could not be asked for. ${error.message}`), ask));
    }
  };
  const mayAsk = request && !sources?.read_only;
  box.append(stateBox(`${kindName(kind)} ${id} is not here.`, mayAsk && el("button", { click: ask }, "Ask for it")));
  // Typing a comic's number counts as asking for it, so no click is needed.
  if (mayAsk && kind === "comic" && history.state?.asks) ask();
  return box;
}

function feedEntryView(route) {
  const [, name, id] = route.path;
  const show = (entry, buttons, notice, node) => node.replaceChildren(...present([
    el("div.story", {},
      el("div.body", {}, feedEntryTitle("h1", entry),
        meta(el("a", { href: hashFor("feed", name) }, kindName(`feed:${name}`)), timeLabel(entry.time))),
      buttons),
    notice,
    entry.image ? el("figure", {}, el("img", { src: mediaURL(entry.image), alt: entry.title ?? "" })) : null,
    entry.html ? prose(entry.html) : el("p.plain", {}, entry.text),
    fieldList(entry.fields),
  ]));
  return entryView({ kind: `feed:${name}`, id, load: () => api(apiPath("feeds", name, id)), file: `feeds/${name}.json`, show });
}
