"use strict";
// The parts that charts share: SVG elements, wrapped text, scales and axes. page.css colours them.
const axes = (() => {
  const LINE = 15; // The height of a line of text, in pixels.
  const GAP = 8;
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`; // As .plot in page.css.
  const widthOf = (text) => ruler.measureText(text).width;
  const widest = (texts) => texts.reduce((most, text) => Math.max(most, widthOf(text)), 0);

  // Strings become text nodes, so nothing that a user or a model wrote is read as markup.
  function svg(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.flat(Infinity).filter(Boolean));
    return node;
  }

  const segment = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });

  // Breaks text into lines that fit the width: between words, or inside a word that is too long.
  function wrap(text, width) {
    const characters = (word) => Array.from(new Intl.Segmenter().segment(word), (each) => each.segment);
    const pieces = text.replace(/\s+/g, " ").split(/(?<=[ /_-])/)
      .flatMap((word) => (widthOf(word.trimEnd()) > width ? characters(word) : [word]));
    const lines = [""];
    for (const piece of pieces) {
      if (lines.at(-1) && widthOf(lines.at(-1) + piece.trimEnd()) > width) lines.push(piece);
      else lines[lines.length - 1] += piece;
    }
    return lines;
  }

  // Writes lines of text downward from `top`.
  function label(lines, x, top, anchor, kind = "") {
    const spans = lines.map((line, i) => svg("tspan", { x, y: top + LINE * (i + 0.75) }, line));
    return svg("text", { "text-anchor": anchor, class: kind }, spans);
  }

  // Returns the range of the values, with a little room at both ends.
  function extent(values) {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = 0.06 * (high - low) || 0.5;
    return [low - room, high + room];
  }

  // Returns about `count` or fewer multiples of 1, 2 or 5 times a power of ten.
  function roundValues([low, high], count, leastStep = 0) {
    const rough = Math.max((high - low) / count, leastStep);
    const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
  }

  // Returns round ratios for a logarithmic axis: the finest series that has `count` or fewer.
  function roundRatios([low, high], count) {
    if (high / low < 4) return roundValues([low, high], count);
    const powers = (base) => Array.from({ length: 17 }, (_, i) => base ** (i - 8));
    const series = [[1, 2, 5], [1, 3], [1]].map((leads) => powers(10).flatMap((power) => leads.map((n) => n * power)));
    const inRange = [...series, powers(100)].map((values) => values.filter((value) => low <= value && value <= high));
    return inRange.find((values) => values.length <= count) ?? inRange.at(-1);
  }

  // An axis is { title, range } and any of: percent, log, whole (it counts) and ticks (fixed values).
  function ticksOf({ range, percent, log, whole, ticks }, count) {
    const values = ticks ?? (log ? roundRatios(range, count) : roundValues(range, count, whole ? 1 : 0));
    const style = { style: percent ? "percent" : "decimal", maximumSignificantDigits: 6 };
    return values.map((value) => ({ value, text: value.toLocaleString("en", style).replace("-", "−") + (log ? "×" : "") }));
  }

  // Returns the function that turns a value of the axis into a position between two pixels.
  function scale({ range, log }, from, to) {
    const along = log ? Math.log : (value) => value;
    const [low, high] = range.map(along);
    return (value) => from + ((to - from) * (along(value) - low)) / (high - low);
  }

  // Draws the horizontal axis under a box, and over it too if the box is taller than a screen.
  function horizontal(axis, { left, right, top, bottom }, width) {
    const x = scale(axis, left, right);
    const ticks = ticksOf(axis, Math.min(10, Math.max(4, (right - left) / 55)));
    const centred = (lines, middle, y, kind) => {
      const half = widest(lines) / 2 + 1;
      return label(lines, Math.min(Math.max(middle, half), width - half), y, "middle", kind);
    };
    const title = wrap(axis.title, width - GAP);
    const nodes = [
      ticks.map(({ value, text }) => [
        segment(x(value), top, x(value), bottom, "grid"),
        centred([text], x(value), bottom + 4, "tick"),
        bottom - top > 600 && top >= LINE && centred([text], x(value), top - LINE, "tick"),
      ]),
      centred(title, (left + right) / 2, bottom + LINE + GAP),
    ];
    return { x, nodes, height: bottom + LINE * (1 + title.length) + GAP + 2 };
  }

  // Lays out two numeric axes. The vertical one has its title on top, where it has room to wrap.
  function plane(across, up, width) {
    const title = wrap(up.title, width - GAP);
    const ticks = ticksOf(up, 7);
    const top = LINE * title.length + GAP;
    const box = { left: widest(ticks.map((tick) => tick.text)) + GAP + 1, right: width - GAP, top, bottom: top + 240 };
    const y = scale(up, box.bottom, top);
    const { x, nodes, height } = horizontal(across, box, width);
    nodes.push(label(title, 1, 1, "start"), ticks.map(({ value, text }) => [
      segment(box.left, y(value), box.right, y(value), "grid"),
      label([text], box.left - GAP, y(value) - LINE / 2, "end", "tick"),
    ]));
    return { ...box, x, y, nodes, height };
  }

  // Lays out named rows over a numeric axis. A row is as tall as its wrapped name needs.
  function rows(names, across, width, { top = LINE, rowHeight = 27 } = {}) {
    const wrapped = names.map((name) => wrap(name, Math.min(0.42 * width, 320)));
    const left = widest(wrapped.flat()) + GAP + 1;
    let bottom = top;
    const middles = wrapped.map((lines) => {
      const tall = Math.max(rowHeight, LINE * lines.length + GAP);
      bottom += tall;
      return bottom - tall / 2;
    });
    const box = { left, right: width - GAP, top, bottom };
    const { x, nodes, height } = horizontal(across, box, width);
    nodes.push(wrapped.map((lines, i) => label(lines, left - GAP, middles[i] - (LINE * lines.length) / 2, "end")));
    return { ...box, x, middles, nodes, height };
  }

  return { LINE, svg, segment, wrap, label, extent, plane, rows };
})();
