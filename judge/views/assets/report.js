"use strict";
// Reads the page's data, and draws the view that the address asks for.
(async () => {
  const all = (selector) => Promise.all([...document.querySelectorAll(selector)].map(unpacked));
  const [listings, parts] = await Promise.all([all(".listing"), all(".texts")]);
  const texts = new Map(parts.flat());
  const usual = Number(document.querySelector("#comparison [selected]")?.value ?? 0);
  let listing;

  function draw(view) {
    const index = Object.keys(listings).includes(view.comparison) ? Number(view.comparison) : usual;
    if (byId("comparison")) byId("comparison").value = index;
    for (const section of document.querySelectorAll("[data-comparison]")) {
      section.hidden = Number(section.dataset.comparison) !== index;
    }
    if (listing !== listings[index]) taskList.load((listing = listings[index]), texts);
    const found = taskList.show(view);
    const row = listing.rows.find((each) => each.task === view.task);
    if (row) taskDialog.show(row, found, listing, texts.get(row.task) ?? {}, view.view);
    else taskDialog.hide();
  }

  taskList.listen();
  byId("comparison")?.addEventListener("change", ({ target }) => address.go({ comparison: target.value, theme: "", task: "" }));
  addEventListener("choose", ({ detail }) => {
    address.go(detail);
    if (detail.tag) byId("tasks").scrollIntoView();
  });
  // A link to a section would otherwise take the view's place in the address.
  document.querySelector("nav").addEventListener("click", (event) => {
    if (!event.target.hash) return;
    event.preventDefault();
    byId(event.target.hash.slice(1)).scrollIntoView();
  });
  address.follow(draw);
  byId("tasks").setAttribute("aria-busy", false);
})();
