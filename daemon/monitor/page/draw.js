// Elements, tables and plots. Strings only ever become text nodes or attribute values, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (...children) => html("p", {class: "note"}, ...children);
export const card = (title, ...children) => html("section", {}, html("h2", {}, title), ...children);
export const flagged = (isBad, text) => html("span", {class: isBad ? "bad" : ""}, text);

export const whole = value => Math.round(value).toLocaleString("en");
export const short = value => value.toLocaleString("en", {notation: "compact", maximumSignificantDigits: 3});

export function table(head, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map(cell => html(tag, {}, cell)));
  return html("table", {}, line("th", head), ...rows.map(row => line("td", row)));
}

// 1, 2 or 5 times a power of ten.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least * (1 - 1e-9));
}

function ticks(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({length: Math.floor(high / step + 1e-9) - first + 1}, (_, i) => (first + i) * step + 0);
}

// Axes around whatever `shapes(x, y)` draws with the two scales.
function plot({title, low, high, xStep, xLabel, most}, shapes) {
  const [width, height, left, right, top, bottom] = [320, 130, 34, 304, 6, 112];
  const yStep = roundStep((most || 1) / 4);
  const yHigh = Math.ceil((most || 1) / yStep) * yStep;
  const x = value => (left + ((value - low) / (high - low)) * (right - left)).toFixed(1);
  const y = value => (bottom - (value / yHigh) * (bottom - top)).toFixed(1);
  return svg("svg", {class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title},
    ...ticks(0, yHigh, yStep).flatMap(tick => [
      svg("line", {class: "rule", x1: left, x2: right, y1: y(tick), y2: y(tick)}),
      svg("text", {x: left - 4, y: y(tick), dy: 3, "text-anchor": "end"}, short(tick)),
    ]),
    ...ticks(low, high, xStep).map(tick =>
      svg("text", {x: x(tick), y: height - 4, "text-anchor": "middle"}, xLabel(tick))),
    ...shapes(x, y));
}

// `lines` are {name, values}, where null is a gap; `times` are seconds, the last being about 0.
export function trend(title, times, lines, least = 0) {
  const spanSeconds = [60, 120, 300].find(span => -span <= (times[0] ?? 0)) ?? 600;
  const shown = values => values.map((value, i) => (times[i] >= -spanSeconds ? value : null));
  const most = Math.max(least, ...lines.flatMap(line => shown(line.values)));
  const colours = ["first", "second"];
  const path = (values, x, y) => values.map((value, i) =>
    value === null ? "" : `${(values[i - 1] ?? null) === null ? "M" : "L"}${x(times[i])} ${y(value)}h0`).join("");
  const xLabel = tick => (tick === 0 ? "now" : spanSeconds > 120 ? `${tick / 60} min` : `${tick} s`);
  const xStep = spanSeconds / (spanSeconds > 120 ? 5 : 4);
  return card(title,
    note(...lines.map((line, i) => html("span", {class: `key ${colours[i]}`}, line.name))),
    plot({title, low: -spanSeconds, high: 0, xStep, xLabel, most}, (x, y) =>
      lines.map((line, i) => svg("path", {class: `line ${colours[i]}`, d: path(shown(line.values), x, y)}))));
}

export function histogram(title, {low, high, bins}) {
  const edge = i => low + ((high - low) * i) / bins.length;
  const outline = (x, y) =>
    `M${x(low)} ${y(0)}${bins.map((count, i) => `V${y(count)}H${x(edge(i + 1))}`).join("")}V${y(0)}Z`;
  return plot({title, low, high, xStep: roundStep((high - low) / 7), xLabel: short, most: Math.max(...bins)},
    (x, y) => [svg("path", {class: "bars", d: outline(x, y)})]);
}

// Each strip is a list of {verdict, ratio, tip}, and becomes one line of squares.
export function strips(list) {
  const pitch = 9;
  const square = ({verdict, ratio, tip}, column, line) =>
    svg("rect", {
      class: verdict, x: column * pitch, y: line * pitch, width: pitch - 1, height: pitch - 1,
      opacity: verdict === "normal" ? Math.min(1, 0.15 + 0.45 * ratio).toFixed(2) : 1,
    }, svg("title", {}, tip));
  const [width, height] = [Math.max(...list.map(strip => strip.length)) * pitch, list.length * pitch];
  return svg("svg", {width, height, viewBox: `0 0 ${width} ${height}`},
    ...list.flatMap((strip, line) => strip.map((element, column) => square(element, column, line))));
}
