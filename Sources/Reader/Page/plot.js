// Small plots of a story's score and rank over time.

/** @typedef {{time: number, value: ?number}} Sample The time is in milliseconds. A null value leaves a gap. */

const PLOT_WIDTH = 300;
const PLOT_HEIGHT = 40;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Where a value lies on the way from one end to the other, from 0 to 1. */
const fraction = (value, from, to) => (from === to ? 0.5 : (value - from) / (to - from));

/** An SVG path on which each value holds until the next sample. */
function stepPath(samples, bottom, top) {
  return samples.map(({ time, value }, index) => {
    const x = (PLOT_WIDTH * fraction(time, samples[0].time, samples.at(-1).time)).toFixed(1);
    const isJoined = index > 0 && samples[index - 1].value !== null;
    if (value === null) return isJoined ? `H${x}` : "";
    const y = (PLOT_HEIGHT * fraction(value, top, bottom)).toFixed(1);
    // `h0` makes a sample that stands alone show as a dot.
    return isJoined ? `H${x}V${y}` : `M${x} ${y}h0`;
  }).join("");
}

/** One plot. While the pointer is over it, its caption gives the value at that time. */
function plot(name, samples, { bottom, top, caption, describe }) {
  const label = el("figcaption", {}, caption);
  const picture = svg("svg",
    { viewBox: `0 0 ${PLOT_WIDTH} ${PLOT_HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": caption },
    svg("path", { d: stepPath(samples, bottom, top) }));
  const [first, last] = [samples[0], samples.at(-1)];
  const pointermove = ({ clientX }) => {
    const { left, right } = picture.getBoundingClientRect();
    const time = first.time + fraction(clientX, left, right) * (last.time - first.time);
    const sample = samples.findLast((one) => one.time <= time) ?? first;
    label.textContent = `${describe(sample.value)}, ${dateAndTime(time)}`;
  };
  const pointerleave = () => { label.textContent = caption; };
  return el(`figure.plot.${name}-plot`, { pointermove, pointerleave }, label, picture);
}

const samplesOf = (records, pick) => records.map((record) => ({ time: Date.parse(record.time), value: pick(record) ?? null }));
const valuesOf = (samples) => samples.map((sample) => sample.value).filter((value) => value !== null);

function scorePlot(records) {
  const samples = samplesOf(records, (record) => record.score);
  const scores = valuesOf(samples);
  if (!scores.length) return null;
  return plot("score", samples, {
    bottom: Math.min(...scores), top: Math.max(...scores),
    caption: `Points: ${numeral(scores[0])} to ${numeral(scores.at(-1))}`,
    describe: (score) => (score === null ? "No score" : counted(score, "point")),
  });
}

/** Of `top` if the story has been on it, or else of the first list that it was on. */
function rankPlot(records) {
  const lists = records.flatMap((record) => Object.keys(record.ranks));
  const list = lists.includes("top") ? "top" : lists[0];
  if (!list) return null;
  const samples = samplesOf(records, (record) => record.ranks[list]);
  const ranks = valuesOf(samples);
  const best = Math.min(...ranks);
  return plot("rank", samples, {
    bottom: Math.max(...ranks), top: best,
    caption: `Rank on ${list}: best ${best}, last ${ranks.at(-1)}`,
    describe: (rank) => (rank === null ? "Unranked" : `Rank ${rank}`),
  });
}

/** The plots of a story's rank records and the time that they span. One record makes no line, so it gives nothing. */
function historyPlots(records) {
  if (records.length < 2) return [];
  const span = DATE_AND_TIME.formatRange(new Date(records[0].time), new Date(records.at(-1).time));
  return present([scorePlot(records), rankPlot(records), el("div.span", {}, span)]);
}
