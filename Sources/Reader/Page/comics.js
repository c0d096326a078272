// Comics: one at a time, or all of them.

function comicArchive(route) {
  return entriesView(route, {
    kind: "comic", title: "All comics", path: "/api/comics", query: { reverse: 1 }, source: (all) => all.comics,
    follows: (path) => path === "xkcd/index.json", empty: "No comics are held yet.",
  });
}

/** Goes to the latest comic, or to one at random. */
async function goToComic(which, options) {
  const latest = await api("/api/comics?reverse=1&limit=1");
  const offset = which === "random" ? Math.floor(Math.random() * latest.total) : 0;
  const [comic] = offset ? (await api(`/api/comics?reverse=1&limit=1&offset=${offset}`)).items : latest.items;
  go(comic ? hashFor("comic", comic.id) : "#/comics", options);
}

/** A placeholder view that finds the latest comic's number, and then goes to it. */
function latestComicView() {
  const node = el("section", {}, stateBox("Loading…"));
  const refresh = () => goToComic("latest", { replace: true }).catch((error) => node.replaceChildren(errorBox(error, refresh)));
  return { node, title: "Comics", refresh, follows: () => false };
}

function comicControls(comic) {
  const step = (name, label, id) => el(`button.${name}`, { disabled: !id, click: () => go(hashFor("comic", id)) }, label);
  const jump = (which) => el(`button.${which}`, { click: () => goToComic(which).catch((error) => toast(error.message)) }, capitalized(which));
  const number = el("input", { type: "number", min: 1, required: true, placeholder: "Number", "aria-label": "Go to a comic by its number" });
  const submit = (event) => {
    event.preventDefault();
    go(hashFor("comic", Number(number.value)), { state: { asks: true } });
  };
  return el("div.controls", {}, step("previous", "← Previous", comic.previous), jump("random"), step("next", "Next →", comic.next),
    jump("latest"), el("a.button", { href: "#/comics" }, "All"), el("form", { submit }, number));
}

async function share(comic) {
  const url = comic.demo || !isWebURL(comic.permalink) ? location.href : comic.permalink;
  try {
    if (navigator.share) return await navigator.share({ title: titleOf(comic), url });
    await navigator.clipboard.writeText(url);
    toast("The link has been copied.");
  } catch (error) {
    if (error.name !== "AbortError") toast(url);
  }
}

const linkButton = (url, label) => isWebURL(url) && Object.assign(outLink(url, label), { className: "button" });

function comicView(route) {
  const id = route.path[1];
  const show = (comic, buttons, notice, node) => node.replaceChildren(...present([
    el("div.story", {}, el("div.body", {}, el("h1", {}, titleOf(comic)), meta(`No. ${comic.id}`, comic.date, freshness((all) => all.comics))), buttons),
    notice,
    comicControls(comic),
    comic.interactive && el("p.notice.links", {}, "This one is interactive. ", outLink(comic.permalink, "See it whole on xkcd.com.")),
    el("figure", {},
      comic.image ? el("img", { src: mediaURL(comic.image), alt: titleOf(comic), title: comic.alt }) : stateBox("It has no picture here."),
      el("figcaption", {}, comic.alt ?? "")),
    el("div.controls", {}, el("button", { click: () => share(comic) }, "Share"),
      linkButton(comic.link, "Its link"), linkButton(comic.explanation_url, "Explanation")),
    comic.transcript ? el("details", {}, el("summary", {}, "Transcript"), el("p.plain", {}, comic.transcript)) : null,
    el("p.meta.links", {}, comic.demo ? `${comic.license}. Real comics come from ` : `${comic.license}. For non-commercial use. See it on `,
      outLink(comic.demo ? "https://xkcd.com/" : comic.permalink, "xkcd.com"), "."),
  ]));
  // xkcd has no comic 404, so there is nothing to ask for.
  const request = id === "404" ? null : `xkcd:${id}`;
  return entryView({ kind: "comic", id, load: () => api(apiPath("comics", id)), file: `xkcd/comics/${id}.json`, request, show });
}
