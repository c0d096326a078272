// Views of one entry: the part that all share, a thread, and a feed's entry.

/** Loads one entry, and shows it or says why it cannot. `show` draws the entry into the view's node. */
function entryView({ kind, id, path, file, request, show }) {
  const node = el("section", {}, stateBox("Loading…"));
  const view = { node, title: kindName(kind), follows: (changed) => [file, kind === "comic" && "xkcd/index.json"].includes(changed) };
  let shown = null;
  view.refresh = latestOnly(() => entryOrCopy(kind, id, path), async (found) => {
    const version = JSON.stringify([found.marks, found.isCopy, found.entry?.revision ?? found.entry, found.entry?.next, found.entry?.previous]);
    if (version === shown) return;
    shown = version;
    if (!found.entry) return node.replaceChildren(absentBox(kind, id, request));
    view.title = titleOf(found.entry);
    if (view === currentView) showTitle();
    const notice = found.isCopy && el("p.notice", {}, "Its source no longer has this. You are reading the copy that you kept.");
    await show(found.entry, markButtons(kind, id, found.marks), notice, node);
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

function storyHead(thread, buttons, notice) {
  const most = Math.max(1, ...thread.options.map((option) => option.score ?? 0));
  const state = thread.state !== "live" && thread.state;
  return present([
    el("div.story", {},
      el("div.body", {}, storyTitle("h1", thread),
        meta(state, points(thread), thread.by, age(thread.time), counted(thread.comment_count, "comment"),
          !thread.demo && outLink(thread.permalink, "on Hacker News"), !thread.followed && "no longer refreshed")),
      buttons),
    notice,
    thread.html ? prose(thread.html) : null,
    thread.options.map((option) => el("div.option", {}, el("span", {}, option.text), el("span.meta", {}, points(option)),
      el("meter", { max: most, value: option.score ?? 0, "aria-label": "Votes" }))),
    !thread.complete && el("p.notice", {}, `${counted(thread.missing.length, "item")} could not be read, so some comments are missing: `
      + thread.missing.slice(0, 3).map((item) => `${item.id} (${item.reason})`).join(", ") + (thread.missing.length > 3 ? ", and more." : ".")),
  ]);
}

function threadView(route) {
  const id = route.path[1];
  const [head, list, foot] = [el("div"), el("div.comments"), el("div")];
  const folded = new Set();
  let [comments, target] = [[], route.query.get("c")];

  /** Comments are a flat list of rows, however deep. Folding one hides the deeper rows that follow it. */
  const applyFolds = () => {
    let [fold, hidden] = [null, 0];
    const close = () => { if (fold) fold.row.querySelector(".replies").textContent = hidden ? ` · ${hidden} more` : ""; };
    [...list.children].forEach((row, index) => {
      const { id: comment, depth } = comments[index];
      const isUnder = fold !== null && depth > fold.depth;
      if (row.hidden !== isUnder) row.hidden = isUnder;
      if (isUnder) return void (hidden += 1);
      close();
      const isFolded = folded.has(comment);
      [fold, hidden] = [isFolded ? { row, depth } : null, 0];
      if (row.classList.contains("folded") === isFolded) return;
      row.classList.toggle("folded");
      Object.assign(row.querySelector(".fold"), { textContent: isFolded ? "+" : "−", ariaExpanded: String(!isFolded) });
    });
    close();
  };

  const commentRow = (comment) => {
    const toggle = () => { if (!folded.delete(comment.id)) folded.add(comment.id); applyFolds(); };
    const author = comment.state === "live" ? el("span.by", {}, comment.by ?? "") : `[${comment.state}]`;
    const row = el("article.comment", {},
      el("div.head", {}, el("button.fold", { click: toggle, "aria-label": "Fold or unfold", "aria-expanded": "true" }, "−"),
        meta(author, comment.time && el("a", { href: homeOf("thread", { id, comment_id: comment.id }) }, age(comment.time))), el("span.meta.replies")),
      prose(comment.html));
    row.style.setProperty("--depth", Number(comment.depth));
    return row;
  };

  const draw = (some) => {
    comments = some;
    reconcile(list, comments, (comment) => comment.id, commentRow);
    applyFolds();
  };

  let drawing = 0;
  const show = async (thread, buttons, notice, node) => {
    const turn = ++drawing;
    if (head.parentNode !== node) node.replaceChildren(head, list, foot);
    foot.replaceChildren(...present([thread.comments.length === 0 && stateBox("No comments yet.")]));
    const targetIndex = thread.comments.findIndex((comment) => String(comment.id) === target);
    // A long thread is drawn a part at a time, so that its start can be read at once.
    let count = Math.max(comments.length, targetIndex) + 200;
    keepingPlace(list, () => {
      head.replaceChildren(...storyHead(thread, buttons, notice));
      draw(thread.comments.slice(0, count));
    });
    if (targetIndex >= 0) {
      target = null;
      list.children[targetIndex].classList.add("target");
      list.children[targetIndex].focus({ preventScroll: true });
      list.children[targetIndex].scrollIntoView();
    }
    while (count < thread.comments.length) {
      await new Promise((resume) => setTimeout(resume, 16));
      if (turn !== drawing) return;
      draw(thread.comments.slice(0, (count += 300)));
    }
  };
  return entryView({ kind: "thread", id, path: apiPath("threads", id), file: `hn/threads/${id}.json`, request: `hn:${id}`, show });
}

function feedEntryView(route) {
  const [, name, id] = route.path;
  const show = (entry, buttons, notice, node) => node.replaceChildren(...present([
    el("div.story", {}, el("div.body", {}, el("h1", {}, titleOf(entry)), meta(el("a", { href: hashFor("feed", name) }, kindName(`feed:${name}`)))), buttons),
    notice,
    entry.image ? el("figure", {}, el("img", { src: mediaURL(entry.image), alt: entry.title ?? "" })) : null,
    el("p.plain", {}, entry.text),
    fieldList(entry.fields),
  ]));
  return entryView({ kind: `feed:${name}`, id, path: apiPath("feeds", name, id), file: `feeds/${name}.json`, show });
}
