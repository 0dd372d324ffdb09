"use strict";
// Shows a text formatted. `html` must come from answer_markdown.py, which is the only source of markup.
// Without it, the text is shown as it was written.
function formatted(text, html) {
  return html ? el("div", { className: "text formatted", dir: "auto", innerHTML: html }) : quoted(text);
}
