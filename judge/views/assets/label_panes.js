"use strict";
// Keeps a long question and long answers within reach of each other. On a large screen each has a
// pane that scrolls by itself. On a phone they stand in one column, and buttons jump between them.
const panes = (() => {
  const pair = byId("pair"), stacked = matchMedia("(max-width: 700px), (max-height: 500px)");
  const all = () => [...pair.querySelectorAll(".pane")];
  const strip = () => pair.querySelector("nav");
  // How far the reader is into a pane, on a phone.
  const depthIn = (pane) => strip().offsetHeight - pane.getBoundingClientRect().top;
  let leftAt = new Map();

  function current() {
    const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    return all().findLast((pane) => isAtEnd || depthIn(pane) > -2) ?? all()[0];
  }

  function showCurrent() {
    if (!stacked.matches || !strip()) return;
    const place = all().indexOf(current());
    [...strip().children].forEach((button, i) => button.setAttribute("aria-pressed", i === place));
  }

  // Goes to where the reader left a pane, or else to its start. A question starts at its last turn.
  function jumpTo(pane) {
    leftAt.set(current(), Math.max(0, depthIn(current())));
    const asked = pane.querySelector(".latest");
    if (asked) scrollBy(0, -depthIn(asked));
    else scrollBy(0, (leftAt.get(pane) ?? 0) - depthIn(pane));
    pair.focus({ preventScroll: true });
  }

  // A question that would crowd the answers out stands beside them. No answer affects this.
  function arrange() {
    const [question] = all();
    pair.classList.remove("beside");
    if (question && !stacked.matches) pair.classList.toggle("beside", innerWidth >= 1100 && question.scrollHeight > question.clientHeight + 1);
    showCurrent();
  }

  // `question` is a list of elements, and `answers` has a title and such a list for each answer.
  function show(question, answers) {
    const pane = (title, ...children) => el("section", { className: "pane", tabIndex: 0, ariaLabel: title }, ...children);
    const made = [pane("Question", question), ...answers.map(([title, parts]) => pane(title, el("h3", {}, title), parts))];
    const jumps = made.map((each) => el("button", { className: "button", onclick: () => jumpTo(each) }, each.ariaLabel));
    pair.replaceChildren(el("nav", {}, jumps), made[0], el("div", { className: "sides" }, made.slice(1)));
    [...made[0].querySelectorAll(".user")].at(-1)?.classList.add("latest");
    files.placeIn(pair);
    leftAt = new Map();
    arrange();
  }

  // Draws the same texts again, and keeps the reader's place in each.
  function redraw(draw) {
    const shares = all().map((pane) => pane.scrollTop / pane.scrollHeight);
    draw();
    all().forEach((pane, i) => { pane.scrollTop = shares[i] * pane.scrollHeight; });
  }

  function toQuestion() {
    const [question] = all();
    if (stacked.matches) jumpTo(question);
    else (document.activeElement === question ? pair : question).focus();
  }

  // Unless a pane or a control has the focus, the keys that scroll move the answers together.
  addEventListener("keydown", (event) => {
    if (stacked.matches || ![pair, document.body].includes(event.target) || event.ctrlKey || event.metaKey || event.altKey) return;
    for (const pane of all().slice(1)) {
      const page = 0.85 * pane.clientHeight, whole = pane.scrollHeight;
      const by = { ArrowDown: 60, ArrowUp: -60, PageDown: page, PageUp: -page, " ": event.shiftKey ? -page : page, End: whole, Home: -whole }[event.key];
      if (by) pane.scrollBy(0, by);
    }
  });
  addEventListener("scroll", showCurrent);
  addEventListener("resize", arrange);
  pair.addEventListener("load", arrange, true); // a picture has no height until then
  return { show, redraw, toQuestion };
})();
