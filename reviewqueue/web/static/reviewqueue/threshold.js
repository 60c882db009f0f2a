// The slider under the cost chart, and the target that only some aims have.
const { objective, target } = document.getElementById("inputs")?.elements ?? {};
const showTarget = () => (target.closest(".field").hidden = ["cost", "f1"].includes(objective.value));
if (objective) showTarget();
objective?.addEventListener("change", () => {
  // A recall is no threshold.
  target.value = "";
  showTarget();
});

const slider = document.getElementById("stop");

// Apply does what was previewed, so it waits while the page shows anything else.
let isEdited = false;
function markStale() {
  const stale = document.getElementById("stale");
  if (!stale) return;
  stale.hidden = !isEdited && slider?.value === slider?.defaultValue;
  document.querySelector("#apply button").disabled = !stale.hidden;
}
document.getElementById("inputs")?.addEventListener("input", () => {
  isEdited = true;
  markStale();
});

if (slider) {
  const stops = JSON.parse(document.getElementById("stops").textContent);
  const chart = document.getElementById("cost-chart");
  const move = () => {
    const stop = stops[slider.value];
    for (const each of document.querySelectorAll("[data-stop]")) each.textContent = stop[each.dataset.stop];
    slider.setAttribute("aria-valuetext", stop.threshold);
    document.getElementById("use-stop").href = stop.link;
    chart.dispatchEvent(new CustomEvent("cursor", { detail: stop.x }));
    markStale();
  };
  slider.addEventListener("input", move);
  chart.addEventListener("picked", ({ detail }) => {
    slider.value = stops.findIndex((stop) => stop.x === detail);
    move();
  });
}
