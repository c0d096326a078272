// Views that are a list of rows. A view is {node, title, refresh(), follows(path)}.

const PAGE = 50;
const capitalized = (name) => name.charAt(0).toUpperCase() + name.slice(1);

/** How fresh a source is. `find` picks it from /api/sources, now and whenever that is read again. */
function freshness(find) {
  const node = el("span.fresh");
  node.update = () => {
    const source = sources && find(sources);
    const time = source?.answered_at ?? source?.updated_at;
    const isLate = source?.interval_seconds && source.age_seconds > 60 + 3 * source.interval_seconds;
    node.classList.toggle("stale", Boolean(source?.problem || isLate));
    node.textContent = time ? `Checked ${ago(time)}${source.problem ? `; now failing: ${source.problem}` : ""}` : "";
  };
  node.update();
  return node;
}

/** A switch that lives in the URL, so that it survives Back and a reload. */
function urlSwitch(route, name, value, label) {
  const change = ({ target }) => {
    const query = new URLSearchParams(route.query);
    if (target.checked) query.set(name, value);
    else query.delete(name);
    go(hashFor(...route.path) + (query.size ? `?${query}` : ""), { replace: true });
  };
  return el("label", {}, el("input", { type: "checkbox", checked: route.query.get(name) === value, change }), label);
}

/** Rows that load as they are scrolled to. */
function listView(route, { title, path, query = {}, row, keyOf = (item) => item.id, source, follows, empty, switches = [], isFilterable = true }) {
  const [rows, foot, count] = [el("div.rows"), el("div", {}, stateBox("Loading…")), el("span.meta")];
  const isFiltered = isFilterable && route.query.get("favourites") === "1";
  let [wanted, total] = [PAGE, 0];

  const load = async () => {
    const items = [];
    do {
      const window = { offset: items.length, limit: Math.min(500, wanted - items.length) };
      const page = await api(`${path}?${new URLSearchParams({ ...query, ...window, ...(isFiltered && { favourites: 1 }) })}`);
      total = page.items.length ? page.total : items.length;
      items.push(...page.items);
    } while (items.length < Math.min(wanted, total));
    return [...new Map(items.map((item) => [keyOf(item), item])).values()];
  };
  const refresh = latestOnly(load, (items) => {
    keepingPlace(rows, () => reconcile(rows, items, keyOf, row));
    count.textContent = total ? total.toLocaleString("en") : "";
    const message = total === 0 ? (isFiltered ? "No favourites here yet." : empty) : wanted < total && "Loading more…";
    foot.replaceChildren(...present([message && stateBox(message)]));
    // Observing again fires at once if the end of the list is still in view, which loads the next page.
    observer.disconnect();
    if (wanted < total) observer.observe(foot);
  }, (error) => foot.replaceChildren(errorBox(error, refresh)));
  const observer = new IntersectionObserver((entries) => {
    if (!entries.at(-1).isIntersecting) return;
    observer.disconnect();
    wanted += PAGE;
    refresh();
  }, { rootMargin: "600px" });

  const heading = el("div.heading", {}, el("h1", {}, title), source ? freshness(source) : count,
    el("div.switches", {}, switches, isFilterable && urlSwitch(route, "favourites", "1", "Favourites only")));
  return { node: el("section", {}, heading, rows, foot), title, refresh, follows };
}

function sourceView(route, group, folder, kind, title) {
  const name = route.path[1];
  const source = (all) => all[group].find((one) => one.name === name);
  return listView(route, {
    title: title((sources && source(sources)?.title) ?? name), path: apiPath(group, name), source,
    row: (item) => entryRow(kind, item), follows: (path) => path === `${folder}/${name}.json`, empty: "There is nothing here just now.",
  });
}

const keyOfAnyKind = (item) => `${item.kind}/${item.id}`;

function searchView(route) {
  const q = route.query.get("q") ?? "";
  return listView(route, {
    title: `Results for “${q}”`, path: "/api/search", query: { q, in: route.query.get("in") ?? "" }, keyOf: keyOfAnyKind,
    row: (item) => resultRow(item, q), follows: () => true, switches: [urlSwitch(route, "in", "title", "Titles only")],
    empty: sources?.indexing ? "Nothing yet. The index is still being built." : "Nothing matches.",
  });
}

function marksView(route, sort) {
  const isKept = sort === "favourites";
  return listView(route, {
    title: capitalized(sort), path: apiPath(sort), query: { brief: 1 }, keyOf: keyOfAnyKind, follows: () => false, isFilterable: false,
    row: (item) => (isKept ? entryRow(item.kind, item.entry, item) : hiddenRow(item)),
    empty: isKept ? "Press ☆ on anything to keep it here for good." : "Nothing is hidden.",
  });
}
