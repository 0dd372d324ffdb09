"use strict";
// Draws each plot when it is first shown, and again when its width changes.
// Each of the `kinds` takes a description and a width, and returns a frame (see axes.js) and marks.
function drawPlots(kinds) {
  const { svg } = axes;
  for (const plot of document.querySelectorAll(".plot")) {
    if (!(plot.dataset.kind in kinds)) continue;
    const spec = JSON.parse(plot.textContent);
    let drawnAt;
    const draw = () => {
      const width = plot.clientWidth;
      if (!width || width === drawnAt) return;
      drawnAt = width;
      const [{ nodes, height }, marks] = kinds[spec.kind](spec, width);
      plot.replaceChildren(svg("svg", { width, height }, svg("g", { "aria-hidden": true }, nodes), marks));
    };
    // Drawing changes the plot's height, which an observer's own callback must not do.
    new ResizeObserver(() => setTimeout(draw)).observe(plot);
    draw();
  }
}
