// Fetches page.json and lays it out. It knows no detector: a pipeline's series describe themselves.
import {card, flagged, histogram, html, note, short, strips, table, trend, whole} from "./draw.js";

const REFRESH_MS = 2000;
const TILE_SECONDS = 5;
const SILENT_SECONDS = 10;
const MOST_NAMED = 40;

const show = (id, ...children) => document.getElementById(id).replaceChildren(...children);
const count = value => flagged(value > 0, whole(value));
const isLoss = drop => !["prescaled", "filtered"].includes(drop.reason);
const scaled = (value, factor) => (value === null ? null : value * factor);

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${(seconds / size).toFixed(1)} ${unit}`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups.values()];
}

// A series' help is a title, then perhaps a comma and a remark.
const titleOf = series => series.help.split(", ")[0];
const remarkOf = series => series.help.slice(titleOf(series).length + 2);

function showState(state) {
  document.getElementById("state").className = `state ${state}`;
  document.querySelector("main").classList.toggle("stale", state === "unreachable");
  document.title = `trackd: ${state}`;
  show("state", state);
}

function tiles(data) {
  const recent = data.history.slice(-TILE_SECONDS);
  const mean = key => recent.reduce((sum, point) => sum + point[key], 0) / (recent.length || 1);
  const p99 = Math.max(0, ...recent.map(point => point.p99));
  const tile = (name, figure) => html("section", {}, note(name), html("div", {class: "figure"}, figure));
  return [
    tile("Run / section", data.run ? `${data.run} / ${data.section}` : "no run"),
    tile("Events/s", whole(mean("events"))),
    tile("Latency, 99%", p99 >= 1 ? duration(p99) : p99 ? `${short(p99 * 1000)} ms` : "–"),
    tile("Dropped", count(data.drops.filter(isLoss).reduce((sum, drop) => sum + drop.count, 0))),
    tile("Lost upstream", count(data.sources.reduce((sum, source) => sum + source.lost, 0))),
    tile("Incomplete events", count(data.incomplete)),
    tile("Refused events", count(data.refused)),
  ];
}

function trends({history, uptime}) {
  const times = history.map(point => point.uptime - uptime);
  const line = (name, key, factor = 1) => ({name, values: history.map(point => scaled(point[key], factor))});
  return [
    trend("Rate (1/s)", times, [line("events", "events"), line("drops", "drops")]),
    trend("Latency (ms)", times, [line("median", "median", 1000), line("99%", "p99", 1000)]),
    trend("Input (MB/s)", times, [line("all inputs", "bytes", 1e-6)]),
    trend("Engine busy (%)", times, [line("any stream", "busy", 100)], 100),
  ];
}

function map({modules, mapEvents}) {
  const all = modules.map(([index, layer, ring, verdict, hits, expected]) => ({
    index, layer, ring, verdict,
    ratio: expected ? hits / expected : 0,
    tip: `${index}: ${whole(hits)}, against ${whole(expected)}`,
  }));
  const legend = verdict => {
    const indices = all.filter(module => module.verdict === verdict).map(module => module.index).sort((a, b) => a - b);
    const names = indices.slice(0, MOST_NAMED).join(", ") + (indices.length > MOST_NAMED ? ", …" : "");
    return html("span", {class: `key ${verdict}`}, `${indices.length} ${verdict}${names && `: ${names}`}`);
  };
  return card("Hits in each module",
    note(`Last ${whole(mapEvents)} events, shaded against the median of each ring. `, ...["dead", "hot", "masked"].map(legend)),
    html("div", {class: "panels"}, ...groupBy(all, module => module.layer).map(layer =>
      html("div", {}, html("div", {class: "note"}, layer[0].layer), strips(groupBy(layer, module => module.ring))))));
}

function books(data) {
  const drops = data.drops.filter(drop => drop.count > 0);
  return card("Books since the start",
    table(["", "in", "passed on", "dropped", "in flight"], data.books.map(book =>
      [book.level, whole(book.in), whole(book.passed), whole(book.dropped), whole(book.in - book.passed - book.dropped)])),
    drops.length
      ? table(["dropped because", "level", "count"],
        drops.map(drop => [drop.reason, drop.level, flagged(isLoss(drop), whole(drop.count))]))
      : note("Nothing was dropped."));
}

// Gauges with the same labels share a table, so that they can be compared.
function gauges(list) {
  return groupBy(list, series => series.labels.join()).map(group =>
    table(["", ...(group[0].labels.length ? group[0].labels : ["value"])], group.map(series =>
      [titleOf(series), ...series.bins.map(value => (value === null ? "–" : value.toFixed(Number.isInteger(value) ? 0 : 4)))])));
}

function counters(list) {
  return table(["", "total"], list.flatMap(series => [
    [titleOf(series), whole(series.bins.reduce((sum, value) => sum + value, 0))],
    ...series.labels.flatMap((label, i) => (series.bins[i] ? [[`– ${label}`, whole(series.bins[i])]] : [])),
  ]));
}

function links({inputs, sources, outputs, run}) {
  const age = seconds => flagged(run > 0 && seconds > SILENT_SECONDS, duration(seconds));
  return [
    card("Inputs", table(["", "peers", "messages", "silent for"], inputs.map(input =>
      [input.endpoint, flagged(input.peers === 0, input.peers), whole(input.messages), age(input.age)]))),
    card("Sources", table(["id", "messages", "lost", "restarts", "silent for"], sources.map(source =>
      [source.id, whole(source.messages), count(source.lost), whole(source.restarts), age(source.age)]))),
    card("Outputs", table(["", "events", "dropped", "queued (MB)"], outputs.map(output =>
      [output.endpoint, whole(output.events), count(output.dropped), (output.queued / 1e6).toFixed(1)]))),
  ];
}

function draw(data) {
  const ofKind = kind => data.series.filter(series => series.kind === kind);
  const cardOf = (title, list, content) => (list.length ? [card(title, ...[content(list)].flat())] : []);
  showState(data.state);
  show("identity", `${data.host} · node ${data.node} · ${data.pipeline} on ${data.engine} · up ${duration(data.uptime)}`);
  show("tiles", ...tiles(data));
  show("trends", ...trends(data));
  show("maps", ...(data.modules.length ? [map(data)] : []));
  show("histograms", ...ofKind("histogram").map(series =>
    card(titleOf(series), note(remarkOf(series)), histogram(titleOf(series), series))));
  show("figures", books(data), ...cardOf("Present values", ofKind("gauge"), gauges),
    ...cardOf("Totals since the start", ofKind("counter"), counters));
  show("links", ...links(data));
  show("hashes", `trackd ${data.version} · settings ${data.settings} · conditions ${data.conditions}`,
    data.reloadPending ? " · in effect from the next section" : "");
}

async function refresh() {
  const data = await fetch("page.json", {signal: AbortSignal.timeout(5 * REFRESH_MS)})
    .then(response => response.json())
    .catch(() => null);
  setTimeout(refresh, REFRESH_MS);
  if (data) draw(data);
  else showState("unreachable");
}

refresh();
