"use strict";
// Draws the descriptions that the layouts write, as SVG.
(() => {
  const { LINE, svg, segment, wrap, label, extent } = axes;
  const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

  const shown = (value, percent, digits = 2) => (percent ? `${(100 * value).toFixed(1)}%` : value.toFixed(digits));
  const circle = (cx, cy, r, kind) => svg("circle", { cx, cy, r, class: kind });
  const box = (x, y, width, height, kind) => svg("rect", { x, y, width, height, class: kind });
  const path = (xs, ys, { x, y }, kind) => svg("polyline", { points: xs.map((at, i) => [x(at), y(ys[i])]).join(" "), class: kind });
  const upright = (frame, value, kind) => segment(frame.x(value), frame.top, frame.x(value), frame.bottom, kind);
  // The title is shown on hover, and read by a screen reader.
  const mark = (title, ...shapes) => svg("g", { class: "mark", role: "img" }, svg("title", {}, title), shapes);

  // A click on the mark asks the page for another view. See report.js.
  function link(node, detail) {
    node.classList.add("link");
    node.addEventListener("click", () => dispatchEvent(new CustomEvent("choose", { detail })));
    return node;
  }

  function plane(spec, width, across, up) {
    const [first, second] = [across, up].map((axis, i) => ({ title: spec.axes[i], percent: spec.percent[i], ...axis }));
    return axes.plane(first, second, width);
  }

  function interval(spec, row, frame, y, radius) {
    if (row.estimate === undefined) {
      return mark(`${row.label}: no estimate`, label(["no estimate"], frame.left + 4, y - LINE / 2, "start", "tick"));
    }
    const [estimate, low, high] = [row.estimate, row.low, row.high].map((v) => shown(v, spec.percent, spec.plain ? 0 : 2));
    return mark(`${row.label} ${estimate} [${low}, ${high}], n=${row.n}`.trim(),
      box(frame.left, y - 12, frame.right - frame.left, 24, "target"),
      segment(frame.x(row.low), y, frame.x(row.high), y, "interval"),
      circle(frame.x(row.estimate), y, radius, "accent"));
  }

  function forest(spec, width) {
    const lines = spec.line == null ? [] : [spec.line];
    const ends = spec.rows.flatMap((row) => (row.estimate === undefined ? [] : [row.low, row.estimate, row.high]));
    const axis = { title: spec.axis, percent: spec.percent, range: extent([...ends, ...lines, ...(spec.span ?? [])]) };
    const frame = axes.rows(spec.rows.map((row) => row.label), axis, width);
    return [frame, [
      lines.map((line) => upright(frame, line, "reference")),
      spec.rows.map((row, i) => {
        const drawn = interval(spec, row, frame, frame.middles[i], 4.5);
        return row.chooses ? link(drawn, row.chooses) : drawn;
      }),
    ]];
  }

  // One interval, centred on no difference, with the name of the better arm on each side.
  function headline(spec, width) {
    const { line, margin, least, rows: [row] } = spec;
    const reach = 1.2 * Math.max(line - row.low, row.high - line, 1.5 * margin, least) || 0.5;
    const half = spec.percent ? Math.min(reach, 0.51) : reach;
    const [worse, better] = [`← ${spec.sides[0]}`, `${spec.sides[1]} →`].map((text) => wrap(text, width / 2 - 20));
    const top = LINE * Math.max(worse.length, better.length) + 6;
    const axis = { title: spec.axis, percent: spec.percent, range: [line - half, line + half] };
    const frame = axes.rows([""], axis, width, { top, rowHeight: 56 });
    const [from, to] = [-1, 1].map((side) => frame.x(line + side * Math.min(margin, half)));
    return [frame, [
      box(from, top, to - from, frame.bottom - top, "band"),
      upright(frame, line, "reference"),
      least > 0 && [line - least, line + least].map((value) => upright(frame, value, "reference dotted")),
      label(worse, frame.left, 1, "start"),
      label(better, frame.right, 1, "end"),
      svg("g", { class: "headline" }, interval(spec, row, frame, frame.middles[0], 7.5)),
    ]];
  }

  function dots(spec, width) {
    const across = spec.log
      ? { log: true, range: extent(spec.x.map(Math.log)).map(Math.exp) }
      : { whole: true, range: [0.5 - spec.x.at(-1) / 100, 0.5 + spec.x.at(-1) * 1.01] };
    const up = spec.percent[1]
      ? { range: [-0.06, 1.06], ticks: QUARTERS }
      : { range: extent([spec.line, ...spec.y, ...spec.low, ...spec.high]) };
    const frame = plane(spec, width, across, up);
    const { x, y } = frame;
    const tone = (value) => (spec.trend ? "neutral pale" : value === spec.line ? "neutral" : value < spec.line ? "bad" : "accent");
    const links = (radius, kindOf) => spec.tasks.map((task, i) => {
      const length = spec.log ? ` at ${shown(spec.x[i])}× the length` : "";
      const dot = mark(`${task}: ${shown(spec.y[i], spec.percent[1])}${length}`, circle(x(spec.x[i]), y(spec.y[i]), radius, kindOf(spec.y[i])));
      return link(dot, { task });
    });
    return [frame, [
      spec.low?.map((low, i) => segment(x(spec.x[i]), y(low), x(spec.x[i]), y(spec.high[i]), "spread")),
      segment(frame.left, y(spec.line), frame.right, y(spec.line), "reference"),
      // A larger, unseen dot makes each easy to tap. They lie below, so none covers a neighbour.
      svg("g", { "aria-hidden": true }, links(10, () => "target")),
      links(spec.x.length > 100 ? 2.2 : 3.5, tone),
      spec.trend && svg("g", { class: "trend" },
        path(...spec.trend, frame, "interval"),
        spec.trend[0].map((at, i) => circle(x(at), y(spec.trend[1][i]), 3.5, "accent"))),
    ]];
  }

  function bubbles(spec, width) {
    const axis = { range: [-0.12, 1.12], ticks: QUARTERS };
    const frame = plane(spec, width, axis, axis);
    const { x, y } = frame;
    const most = Math.max(...spec.counts);
    return [frame, [
      segment(x(0), y(0), x(1), y(1), "reference dotted"),
      spec.counts.map((count, i) => mark(
        `Tasks: ${count}. Wins: ${shown(spec.y[i], true)} when first, ${shown(spec.x[i], true)} when second`,
        circle(x(spec.x[i]), y(spec.y[i]), 2.5 + 16.5 * Math.sqrt(count / most), "accent pale"))),
    ]];
  }

  function bars(spec, width) {
    const axis = { title: spec.axis, percent: true, range: [0, 1.2], ticks: QUARTERS };
    const frame = axes.rows(spec.labels, axis, width, { rowHeight: 45 });
    return [frame, spec.x.map((share, i) => {
      const [end, y, text] = [frame.x(share), frame.middles[i], `${Math.round(100 * share)}%`];
      return mark(`${spec.labels[i]}: ${text}`,
        box(frame.left, y - 15, end - frame.left, 30, "accent"),
        label([text], end + 4, y - LINE / 2, "start"));
    })];
  }

  function history(spec, width) {
    const highest = Math.max(0.1, ...spec.y);
    const frame = plane(spec, width, { whole: true, range: [0.5, spec.x.length + 0.5] }, { range: extent([0, highest]) });
    const cross = (x, y) => [-5, 5].map((rise) => segment(x - 5, y - rise, x + 5, y + rise, "alarm"));
    return [frame, [
      path(spec.x, spec.y, frame, "spread"),
      spec.x.map((check, i) => {
        const [x, y, alarm] = [frame.x(check), frame.y(spec.y[i]), spec.alarms[i]];
        return mark(`Check ${check}: ${shown(spec.y[i], true)} changed${alarm ? ", drift found" : ""}`,
          circle(x, y, 10, "target"), alarm ? cross(x, y) : circle(x, y, 4, "accent"));
      }),
    ]];
  }

  drawPlots({ forest, headline, dots, bubbles, bars, history });
})();
