"use strict";
// Puts each picture and PDF in the place that its mark holds in a text, and enlarges it on request.
const files = (() => {
  const MARK = /(\[(?:image|pdf):[0-9a-f]{20}\])/;
  const STEP = 1.5, MOST_SCALE = 12, WIDEST_PDF_PAGE = 900;
  const dialog = byId("zoom"), sheets = dialog.querySelector(".sheets");
  const imagesOf = (template) => [...document.importNode(template.content, true).children];
  let scale = 1;

  // At the scale 1 a picture fits the screen, and a PDF's page fits its width. The middle stays put.
  function zoomTo(wanted) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight, scrollWidth, scrollHeight } = sheets;
    const [x, y] = [(scrollLeft + clientWidth / 2) / scrollWidth, (scrollTop + clientHeight / 2) / scrollHeight];
    scale = Math.min(MOST_SCALE, Math.max(1, wanted));
    for (const image of sheets.children) {
      const limit = sheets.dataset.kind === "pdf" ? WIDEST_PDF_PAGE : clientHeight * (image.naturalWidth / image.naturalHeight || 1);
      image.style.width = `${Math.floor(scale * Math.min(clientWidth, limit))}px`;
    }
    sheets.scrollTo(x * sheets.scrollWidth - clientWidth / 2, y * sheets.scrollHeight - clientHeight / 2);
  }

  async function enlarge(template) {
    const images = imagesOf(template);
    sheets.dataset.kind = template.id.startsWith("[pdf") ? "pdf" : "image";
    sheets.replaceChildren(...images);
    dialog.querySelector("span").textContent = template.dataset.caption;
    await Promise.allSettled([images[0].decode()]);
    dialog.showModal();
    zoomTo(1);
    sheets.scrollTo(0, 0);
  }

  function figure(template) {
    const { caption } = template.dataset, first = template.content.firstElementChild;
    if (!first) return el("span", { className: "file absent" }, caption);
    return el("button", { className: "file", onclick: () => enlarge(template) }, document.importNode(first), el("small", {}, `${caption}. Enlarge`));
  }

  function placeIn(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), marked = [];
    while (walker.nextNode()) if (MARK.test(walker.currentNode.data)) marked.push(walker.currentNode);
    for (const node of marked) node.replaceWith(...node.data.split(MARK).map((piece, i) => (i % 2 && byId(piece) ? figure(byId(piece)) : piece)));
  }

  const actions = { larger: [() => zoomTo(scale * STEP), "+", "="], smaller: [() => zoomTo(scale / STEP), "-"], fit: [() => zoomTo(1), "0"], unzoom: [() => dialog.close()] };
  for (const [id, [act]] of Object.entries(actions)) byId(id).addEventListener("click", act);
  dialog.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey) Object.values(actions).find((action) => action.includes(event.key))?.[0]();
  });
  sheets.addEventListener("dblclick", () => zoomTo(scale > 1 ? 1 : STEP * STEP));
  addEventListener("hashchange", () => dialog.close());

  // For a line of text, in which there is no room for the file itself.
  const inWords = (text) => text.replace(new RegExp(MARK, "g"), (mark) => (mark.startsWith("[pdf") ? "[PDF]" : "[picture]"));
  return { placeIn, inWords, leftOut: Number(dialog.dataset.leftOut), isOpen: () => dialog.open };
})();
