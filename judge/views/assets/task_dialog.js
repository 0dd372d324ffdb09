"use strict";
// One task in full, over the list.
const taskDialog = (() => {
  const dialog = byId("task");
  let opened;

  const button = (id, text, changes, more) =>
    el("button", { id, className: "button", onclick: () => address.go(changes, { replace: true }), ...more }, text);

  function resultOf({ delta, win_rate }, [baseline, candidate]) {
    const gap = delta ? `, and scores ${Math.abs(delta).toFixed(2)} points ${delta > 0 ? "higher" : "lower"}` : "";
    return `Against ${baseline}, ${candidate} has a win rate of ${Math.round(100 * win_rate)}% here${gap}.`;
  }

  function views(answers, arms, view) {
    const offered = [["", "Formatted"], ["raw", "Raw"], ...(arms.length > 1 ? [["diff", "Word diff"]] : [])];
    return answers.some((answer) => answer.text) && el("div", { className: "buttons views" },
      offered.map(([name, text]) => button(`view-${name}`, text, { view: name }, { ariaPressed: String(name === view) })));
  }

  // `rows` are those that the list has found, through which Previous and Next step.
  function show(row, rows, listing, { question, reference, answers, calls }, asked) {
    const view = asked === "raw" || (asked === "diff" && listing.arms.length > 1) ? asked : "";
    const place = rows.indexOf(row);
    const step = (id, text, to) => button(id, text, { task: to?.task }, { disabled: place < 0 || !to });
    const focused = document.activeElement?.id;
    dialog.replaceChildren(el("div", {},
      el("header", {},
        el("h2", { title: row.task }, `Task ${row.task}`),
        el("div", { className: "buttons" },
          step("previous", "Previous", rows[place - 1]),
          step("next", "Next", rows[place + 1]),
          el("button", { id: "close", className: "button", autofocus: true, onclick: () => dialog.close() }, "Close"))),
      listing.about && el("p", { className: "scope" }, listing.about),
      row.win_rate !== null && el("p", {}, resultOf(row, listing.arms)),
      el("ul", { className: "marks" }, taskList.marksOf(row).map((mark) => el("li", {}, taskList.badge(mark), row.marks[mark])),
        listing.themes.map(([name, tasks], i) => tasks.includes(row.task) && el("li", {}, el("span", { className: "badge" }, `Theme ${i + 1}`), name))),
      question && [el("h3", {}, "Question"), partsOf(question, view !== "")],
      titled("Reference", reference),
      views(answers, listing.arms, view),
      answersOf(answers, listing.arms, view),
      verdictsOf(calls, listing),
      !question && !answers.length && el("p", { className: "muted" }, "No question or answer is recorded for this task.")));
    files.placeIn(dialog);
    if (dialog.open) (dialog.querySelector(`[id="${focused}"]:enabled`) ?? byId("close")).focus({ preventScroll: true });
    else dialog.showModal();
    if (opened !== row) dialog.scrollTop = 0;
    opened = row;
  }

  function hide() {
    opened = undefined;
    dialog.close();
  }

  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("close", () => {
    if (dialog.open || !opened) return;
    const link = address.to({});
    address.go({ task: "" });
    // The list was drawn anew, so the browser cannot give the focus back.
    [...byId("listing").querySelectorAll("a")].find((each) => each.hash === link)?.focus();
  });

  return { show, hide };
})();
