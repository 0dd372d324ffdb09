"use strict";
// Draws the charts that layouts/history.py and watch.py describe: an interval for each run, along lines.
(() => {
  const { svg, segment, extent } = axes;

  function timeline(spec, width) {
    const points = spec.lines.flat();
    const levels = spec.level == null ? [] : [spec.level];
    const range = extent([...levels, ...points.flatMap((point) => [point.low, point.high])]);
    const frame = axes.plane(
      { title: spec.across ?? "Run, oldest first", whole: true, range: [0.5, spec.runs + 0.5] },
      { title: spec.axis, percent: spec.percent, range }, width);
    const { x, y, left, right } = frame;
    const shown = (value) => (spec.percent ? `${(100 * value).toFixed(1)}%` : value.toFixed(2));
    // The points of one run stand side by side, so that no interval hides another.
    const across = (point) => {
      const beside = points.filter((other) => other.x === point.x);
      return x(point.x + (0.5 * (beside.indexOf(point) + 0.5)) / beside.length - 0.25);
    };
    const room = (right - left) / spec.runs; // Where runs crowd, their bars are faint and their dots small.
    const mark = (point) => svg("g", { class: "mark", role: "img" },
      svg("title", {}, `${point.label}: ${shown(point.estimate)} [${shown(point.low)}, ${shown(point.high)}], n=${point.n}`),
      segment(across(point), y(point.low), across(point), y(point.high), point.current && room > 8 ? (point.alarm ? "alarm" : "interval") : "spread"),
      svg("circle", { cx: across(point), cy: y(point.estimate), r: Math.min(4.5, Math.max(2, room / 2)), class: point.alarm ? "bad" : point.current ? "accent" : "neutral" }));
    return [frame, [
      levels.map((level) => segment(left, y(level), right, y(level), "reference")),
      spec.lines.map((line) => svg("polyline", { points: line.map((point) => [across(point), y(point.estimate)]).join(" "), class: "spread" })),
      points.map(mark),
    ]];
  }

  drawPlots({ timeline });
})();
