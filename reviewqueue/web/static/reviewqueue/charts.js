// Draws each chart from the JSON beside it, in the stylesheet's colours.
const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function axis({ title, kind, log }) {
  const shared = { title: { text: title, standoff: 10 }, fixedrange: true, automargin: true, ticklabelstandoff: 4 };
  if (kind === "names") return { ...shared, type: "category", autorange: "reversed" };
  if (kind === "labels") return { ...shared, type: "category", showgrid: false };
  if (kind === "rate") return { ...shared, tickformat: ".2~%", gridcolor: token("--line"), zeroline: false };
  if (kind === "date") return { ...shared, type: "date", tickformat: "%-d %b", gridcolor: token("--line") };
  const isPercent = kind === "percent";
  return {
    ...shared,
    type: log ? "log" : "linear",
    dtick: log ? 1 : undefined,
    range: isPercent ? [-0.02, 1.04] : undefined,
    tickformat: isPercent ? ".0%" : ",~g",
    hoverformat: isPercent ? ".1%" : ",.4~r",
    gridcolor: token("--line"),
    zeroline: false,
  };
}

// Over a few days, Plotly would put a tick every few hours and repeat each date.
function wholeDays({ x, series }) {
  const times = x.kind === "date" ? series.flatMap((each) => each.x.map(Date.parse)) : [];
  const day = 86_400_000;
  return times.length && Math.max(...times) - Math.min(...times) < 8 * day ? { dtick: day } : {};
}

// Each unbroken run of known values, so that an interval is never drawn across a gap.
function runs(values) {
  const found = [[]];
  values.forEach((value, at) => (value === null ? found.push([]) : found.at(-1).push(at)));
  return found.filter((run) => run.length);
}

function traces({ name, x, y, low, high, links, stacked, colour }, index) {
  const color = token(colour || `--series-${index + 1}`);
  const style = { color, width: 2, dash: ["solid", "dash", "dot", "dash"][index] };
  if (stacked) {
    const fillpattern = { shape: ["", "/", "."][index], fgcolor: color, bgcolor: `${color}33`, size: 6, solidity: 0.15 };
    return [{ name, x, y, mode: "lines", line: { color, width: 1 }, stackgroup: "all", fillcolor: `${color}55`, fillpattern }];
  }
  const known = runs(y);
  const hasDots = x.length < 20 || known.some((run) => run.length === 1);
  const line = { name, x, y, customdata: links, mode: hasDots ? "lines+markers" : "lines", line: style, marker: { size: 5 } };
  if (!low) return [line];
  const bands = known.map((run) => ({
    x: [...run, ...run.toReversed()].map((at) => x[at]),
    y: [...run.map((at) => low[at]), ...run.toReversed().map((at) => high[at])],
    mode: "lines",
    line: { color: `${color}55`, width: run.length === 1 ? 4 : 0 },
    fill: "toself",
    fillcolor: `${color}22`,
    hoverinfo: "skip",
    showlegend: false,
  }));
  return [...bands, line];
}

// Plotly reads some markup in labels, and these may be a sender's column names.
const asText = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function bars({ name, x, y }) {
  return [{ name, x, y: y.map(asText), type: "bar", orientation: "h", marker: { color: token("--series-1") } }];
}

function draw(element, cursor) {
  const chart = JSON.parse(element.nextElementSibling.textContent);
  const isBars = chart.y.kind === "names";
  if (isBars) element.style.height = `${Math.max(280, 80 + 24 * chart.series[0].y.length)}px`;
  const ink = token("--text");
  const dots = chart.points.filter((point) => point.y !== null);
  const rules = chart.points.filter((point) => point.y === null);
  const marks = dots.map(({ name, x, y }, index) => ({
    name,
    x: [x],
    y: [y],
    text: [name],
    mode: "markers+text",
    textposition: index % 2 ? "bottom center" : "top center",
    marker: { color: ink, size: 10, symbol: ["circle", "diamond-open", "square-open"][index] },
    textfont: { color: ink, weight: 600, shadow: `0 0 3px ${token("--surface")}` },
    cliponaxis: false,
    showlegend: false,
  }));
  const upright = { type: "line", yref: "paper", y0: 0, y1: 1 };
  const layout = {
    xaxis: { ...axis(chart.x), ...wholeDays(chart) },
    yaxis: { rangemode: "tozero", ...axis(chart.y) },
    shapes: [
      ...chart.areas.map(({ name, start, end }) => ({
        ...upright, type: "rect", x0: start, x1: end, layer: "below", fillcolor: `${token("--edge")}33`, line: { width: 0 },
        name, showlegend: start === chart.areas[0].start,
      })),
      ...rules.map(({ name, x }, index) => ({
        ...upright, x0: x, x1: x, line: { color: ink, width: 1, dash: "dot" },
        label: { text: asText(name), textposition: "end", textangle: 0, xanchor: "right", yanchor: "top", padding: 2 + 14 * (index % 4) },
      })),
      ...(cursor === undefined ? [] : [{ ...upright, x0: cursor, x1: cursor, line: { color: token("--accent"), width: 2 } }]),
    ],
    showlegend: chart.series.length > 1,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", itemclick: false, itemdoubleclick: false },
    hovermode: "closest",
    margin: { t: 24, r: 16, b: 44, l: 56 },
    font: { family: token("--font"), size: 12, color: token("--muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
  };
  Plotly.react(element, [...chart.series.flatMap(isBars ? bars : traces), ...marks], layout, { displayModeBar: false, responsive: true });
}

const charts = document.querySelectorAll(".chart");
const drawAll = () => charts.forEach((element) => draw(element));
drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
// A chart has no width while its section is closed, and another on paper.
const resizeAll = () => charts.forEach((element) => element.offsetWidth && Plotly.relayout(element, { autosize: true }));
document.addEventListener("toggle", resizeAll, true);
matchMedia("print").addEventListener("change", () => (drawAll(), resizeAll()));
for (const element of charts) {
  element.addEventListener("cursor", ({ detail }) => draw(element, detail));
  element.on("plotly_click", ({ points: [{ x, customdata }] }) => {
    if (customdata) location.assign(customdata);
    else element.dispatchEvent(new CustomEvent("picked", { detail: x }));
  });
}
