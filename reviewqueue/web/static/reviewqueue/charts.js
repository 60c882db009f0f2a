// Draws each chart from the JSON beside it, in the stylesheet's colours.
const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function axis({ title, kind, log }) {
  const shared = { title: { text: title, standoff: 10 }, fixedrange: true, automargin: true, ticklabelstandoff: 4 };
  if (kind === "names") return { ...shared, type: "category", autorange: "reversed" };
  if (kind === "date") return { ...shared, type: "date", tickformat: "%d %b", gridcolor: token("--line") };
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

function traces({ name, x, y, low, high }, index) {
  const color = token(`--series-${index + 1}`);
  const line = { name, x, y, mode: x.length < 20 ? "lines+markers" : "lines", line: { color, width: 2, dash: index ? "dash" : "solid" } };
  if (!low) return [line];
  const known = x.map((_, at) => at).filter((at) => low[at] !== null);
  const back = [...known].reverse();
  const band = {
    x: [...known, ...back].map((at) => x[at]),
    y: [...known.map((at) => low[at]), ...back.map((at) => high[at])],
    mode: "none",
    fill: "toself",
    fillcolor: `${color}22`,
    hoverinfo: "skip",
    showlegend: false,
  };
  return [band, line];
}

// Plotly reads some markup in labels, and these may be a sender's column names.
const asText = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function bars({ name, x, y }) {
  return [{ name, x, y: y.map(asText), type: "bar", orientation: "h", marker: { color: token("--series-1") } }];
}

function draw(element) {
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
    cliponaxis: false,
    showlegend: false,
  }));
  const layout = {
    xaxis: axis(chart.x),
    yaxis: { rangemode: "tozero", ...axis(chart.y) },
    shapes: rules.map(({ name, x }) => ({
      type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1,
      line: { color: ink, width: 1, dash: "dot" },
      label: { text: name, textposition: "end", textangle: 0, yanchor: "bottom" },
    })),
    showlegend: chart.series.length > 1,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    hovermode: "closest",
    margin: { t: 24, r: 16, b: 44, l: 56 },
    font: { family: token("--font"), size: 12, color: token("--muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
  };
  Plotly.react(element, [...chart.series.flatMap(isBars ? bars : traces), ...marks], layout, { displayModeBar: false, responsive: true });
}

const drawAll = () => document.querySelectorAll(".chart").forEach(draw);
drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
