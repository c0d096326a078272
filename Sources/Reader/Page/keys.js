// The keyboard.

const focusedRow = () => document.activeElement?.closest("[data-key]");

/** Clicks a control of the focused row or, failing that, of the entry that the view is about. */
function press(selector) {
  (focusedRow()?.querySelector(selector) ?? document.querySelector(`.story ${selector}, .controls ${selector}`))?.click();
}

function moveFocus(direction) {
  const container = document.querySelector("#view .rows, #view .comments");
  if (!container) return;
  let row = focusedRow();
  if (row) {
    do row = row[direction];
    while (row?.hidden);
  } else {
    row = visibleRows(container)[0]?.row;
  }
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

const KEYS = [
  ["j", "Next row", () => moveFocus("nextElementSibling")],
  ["k", "Previous row", () => moveFocus("previousElementSibling")],
  ["Enter", "Open the row; fold a comment", () => press(":is(.open, .fold)")],
  ["o", "Open the story's link", () => press(":is(h1, h2) a")],
  ["f", "Favourite", () => press(".keep")],
  ["h", "Hide", () => press(".hide")],
  ["u", "Undo", () => pendingUndo?.()],
  ["/", "Search", () => byID("query").focus()],
  ["ArrowLeft", "Previous comic", () => press(".previous")],
  ["ArrowRight", "Next comic", () => press(".next")],
  ["r", "Random comic", () => press(".random")],
  ["?", "These keys", () => byID("keys").showModal()],
];

byID("keys").append(el("h1", {}, "Keys"),
  el("dl", {}, KEYS.flatMap(([key, meaning]) => [el("dt", {}, { ArrowLeft: "←", ArrowRight: "→" }[key] ?? key), el("dd", {}, meaning)])),
  el("button", { click: () => byID("keys").close() }, "Close"));
byID("help").addEventListener("click", () => byID("keys").showModal());

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || byID("keys").open) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (event.target.id !== "query" || !["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    event.target.blur();
    if (event.key !== "Escape") moveFocus("nextElementSibling");
    return;
  }
  // Enter on a link or a button keeps its usual meaning.
  if (event.key === "Enter" && event.target !== focusedRow()) return;
  const action = KEYS.find(([key]) => key === event.key)?.[2];
  if (!action) return;
  if (!event.key.startsWith("Arrow")) event.preventDefault();
  action();
});
