"use strict";
// Shows a text formatted. `html` must come from answer_markdown.py, which is the only source of markup.
// Without it, the text is shown as it was written.
function formatted(text, html) {
  return html ? el("div", { className: "text formatted", dir: "auto", innerHTML: html }) : quoted(text);
}

// Shows the parts of a question or an answer, such as the turns of a conversation, each under its title.
function partsOf(parts, isRaw) {
  return parts.map(({ title, text, html }) => {
    const body = formatted(text, isRaw ? null : html);
    return title ? el("div", { className: `turn ${title === "User" ? "user" : ""}` }, el("div", { className: "role" }, title), body) : body;
  });
}
