"use strict";
// Reads the page's data, and draws the view that the address asks for.
(async () => {
  const all = (selector) => Promise.all([...document.querySelectorAll(selector)].map(unpacked));
  const [listings, parts] = await Promise.all([all(".listing"), all(".texts")]);
  const texts = new Map(parts.flat());
  // There is a section for each listing, or none where the page offers no choice.
  const sections = [...document.querySelectorAll(".view")];
  const usual = document.querySelector("#comparison [selected]")?.value;
  const placeOf = (comparison, judge) => sections.findIndex(({ dataset }) => dataset.comparison === comparison && dataset.judge === judge);
  let listing;

  // Shows the section that a view asks for, and returns its place. A choice that the page lacks is the usual one.
  function reveal(view) {
    const comparison = placeOf(view.comparison, "") < 0 ? usual : view.comparison;
    const judge = placeOf(comparison, view.judge) < 0 ? "" : view.judge;
    const place = placeOf(comparison, judge);
    [byId("comparison").value, byId("judge").value] = [comparison, judge];
    sections.forEach((section, i) => { section.hidden = i !== place; });
    Object.assign(byId("tasks").querySelector(".scope"), { textContent: sections[place].dataset.about, hidden: false });
    return place;
  }

  // A doubt's card leads to the tasks that it marks, if it marks any.
  function linkCards(section) {
    for (const button of section.querySelectorAll(".check button")) {
      const { doubt, tag } = button.dataset;
      const count = listing.rows.filter((row) => (tag ? row.tags.includes(tag) : row.doubts.includes(doubt))).length;
      button.textContent = `List the ${count === 1 ? "task" : `${count.toLocaleString("en")} tasks`}`;
      button.hidden = !count;
      button.onclick = () => choose({ ...taskList.NO_FILTERS, ...button.dataset });
    }
  }

  function draw(view) {
    const place = sections.length ? reveal(view) : 0;
    if (listing !== listings[place]) {
      listing = Object.assign(listings[place], { about: sections[place]?.dataset.about });
      taskList.load(listing, texts);
      linkCards(sections[place] ?? document);
    }
    const found = taskList.show(view);
    const row = listing.rows.find((each) => each.task === view.task);
    if (row) taskDialog.show(row, found, listing, taskList.textsOf(row), view.view);
    else taskDialog.hide();
  }

  // Another comparison has other themes, doubts and checks, so the filters on those are dropped.
  function choose(changes) {
    if (changes.judge && placeOf(usual, changes.judge) < 0) return;
    const isOtherView = "comparison" in changes || "judge" in changes;
    const sortsByArm = "comparison" in changes && address.read().sort.includes(":");
    const dropped = { theme: "", doubt: "", task: "", ...("comparison" in changes && { fails: "" }), ...(sortsByArm && { sort: "" }) };
    const anchor = byId("tasks").getBoundingClientRect().top;
    address.go(isOtherView ? { ...dropped, ...changes } : changes);
    if (changes.tag || changes.doubt || changes.theme) byId("tasks").scrollIntoView();
    // A reader who is at the tasks stays there, though the figures above them change in height.
    else if (isOtherView && anchor < innerHeight / 2) scrollBy(0, byId("tasks").getBoundingClientRect().top - anchor);
  }

  taskList.listen();
  for (const name of ["comparison", "judge"]) byId(name)?.addEventListener("change", ({ target }) => choose({ [name]: target.value }));
  for (const button of document.querySelectorAll("[data-chooses]")) button.onclick = () => choose(JSON.parse(button.dataset.chooses));
  addEventListener("choose", ({ detail }) => choose(detail));
  // A link to a section would otherwise take the view's place in the address.
  document.querySelector("nav").addEventListener("click", (event) => {
    if (!event.target.hash) return;
    event.preventDefault();
    byId(event.target.hash.slice(1)).scrollIntoView();
  });
  address.follow(draw);
  byId("tasks").setAttribute("aria-busy", false);
})();
