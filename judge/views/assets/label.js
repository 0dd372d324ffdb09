"use strict";
(() => {
  const data = jsonIn("data"), { items, single } = data, work = openWork(data);
  // By button, its keys. No key that scrolls is among them.
  const choices = single ? { yes: ["y", "1"], no: ["n", "0"] } : { first: ["a", "1"], tie: ["t", "0"], second: ["b", "2"] };
  const chosen = { yes: "yes", no: "no", first: "A", tie: "tie", second: "B" };
  const noun = single ? "Answer" : "Pair";
  const DOUBLE_CLICK_MS = 400;
  const counted = (n, word) => `${n} ${word}${n === 1 ? "" : "s"}`;
  const button = (text, onclick) => el("button", { className: "button", onclick }, text);
  let place = firstOpen(), isRaw = false, isExported = true, isResting = false;

  function firstOpen() {
    const votes = work.mine("vote"), found = items.findIndex((item) => !votes.has(item.id));
    return found < 0 ? items.length : found;
  }

  // Everything but the texts, so that it can run while someone reads or types.
  function showState() {
    const item = items[place], votes = work.mine("vote"), { unsaved, damaged } = work.storage;
    const done = items.filter((each) => votes.has(each.id)).length;
    byId("progress").textContent = `${item ? `${noun} ${place + 1}. ` : ""}${done} of ${items.length} labelled`;
    const choice = item && work.choiceOn(item, votes.get(item.id));
    for (const id of Object.keys(choices)) byId(id).setAttribute("aria-pressed", choice === id);
    for (const id of [...Object.keys(choices), "skip", "comment"]) byId(id).disabled = !item;
    byId("back").disabled = !place;
    byId("raw").disabled = !item || ![item.question, ...item.answers].flat().some((part) => part.html);
    byId("raw").setAttribute("aria-pressed", isRaw);
    byId("export").disabled = !votes.size && !work.mine("note").size;
    byId("unsaved").hidden = !unsaved.size;
    byId("noting").hidden = !item;
    const note = (item && work.mine("note").get(item.id)?.value) ?? "";
    if (byId("note").value.trim() !== note) byId("note").value = note;
    if (document.activeElement !== byId("labeller")) byId("labeller").value = work.me().isUnnamed ? "" : work.me().name;
    byId("others").textContent = [
      votes.size > done && `Your export also holds ${counted(votes.size - done, "label")} of this run from outside this sample.`,
      damaged.size && `This browser holds ${counted(damaged.size, "damaged record")} of labelling, which cannot be read.`,
    ].filter(Boolean).join(" ");
    if (!item) byId("pair").replaceChildren(ending(items.length - done));
  }

  function ending(open) {
    return el("div", { className: "standing" },
      el("p", { className: "next" }, `That was the last ${noun.toLowerCase()}.`, open > 0 && ` You skipped ${open}.`),
      open > 0 && el("p", {}, button("Go to the first that you skipped", () => go(firstOpen()))),
      el("p", {}, "Export your labels, then run: ", el("code", {}, `judge report RUN --labels ${fileName()}`)));
  }

  function showTexts() {
    const item = items[place];
    if (!item) return;
    const question = [
      single && el("p", { className: "next ask", dir: "auto" }, item.ask),
      titled("What the check looks for", item.guidance),
      el("h3", {}, "Question"),
      partsOf(item.question, isRaw),
      titled("Reference", item.reference),
    ];
    const answer = (parts, i) => [partsOf(parts, isRaw), item.endings[i] && el("p", { className: "muted ending" }, item.endings[i])];
    panes.show(question, item.answers.map((parts, i) => [single ? "Answer" : `Answer ${"AB"[i]}`, answer(parts, i)]));
  }

  function go(to, last = "") {
    place = Math.min(items.length, Math.max(0, to));
    byId("last").textContent = last;
    showTexts();
    showState();
    scrollTo(0, 0);
  }

  function save(kind, value) {
    work.save(kind, items[place], value);
    isExported = false;
  }

  function vote(choice) {
    save("vote", choice);
    go(place + 1, `${noun} ${place + 1}: you chose ${chosen[choice]}.`);
  }

  // The export lists a skip, since skipping the hard ones would bias the sample.
  function skip() {
    if (!work.mine("vote").has(items[place].id)) save("skip", true);
    go(place + 1);
  }

  function fileName() {
    const { name, isUnnamed } = work.me(), part = name.match(/[\p{L}\p{N}]+/gu)?.join("-");
    return isUnnamed || !part ? "labels.csv" : `labels-${part}.csv`;
  }

  function download() {
    const file = new Blob([work.csv()], { type: "text/csv" });
    el("a", { href: URL.createObjectURL(file), download: fileName() }).click();
    isExported = !work.people().some((person) => person.name !== work.me().name && work.countOf(person));
  }

  // A name claims the work that had none, and any other name starts afresh. One click turns that.
  function rename() {
    work.refresh();
    const before = work.me(), count = work.countOf(before);
    const typed = byId("labeller").value.normalize("NFC").trim().replace(/\s+/g, " ");
    if (!typed && before.isUnnamed) return;
    work.become(typed);
    const now = work.me(), isOther = now.name.toLowerCase() !== before.name.toLowerCase();
    const earlier = `${counted(count, "label")} made here ${before.isUnnamed ? "without a name" : `as ${before.name}`}`;
    const settle = (isSame) => {
      work.link(before, isSame ? now.name : undefined);
      byId("naming").replaceChildren(
        `${isSame ? "Counted as yours" : "Kept apart from yours"}: ${earlier}. `,
        button(isSame ? "That was someone else" : "That was me", () => { settle(!isSame); go(firstOpen()); }));
    };
    byId("naming").hidden = !(isOther && count);
    if (isOther && count) settle(Boolean(before.isUnnamed));
    if (!isOther || place === firstOpen()) return showState();
    rest(true); // the click that left the field may be on its way to a button
    return go(firstOpen());
  }

  // The second half of a double click or tap would land on a pair that nobody has read.
  function rest(is) {
    isResting = is;
    for (const id of [...Object.keys(choices), "skip"]) byId(id).setAttribute("aria-disabled", is);
    if (is) setTimeout(rest, DOUBLE_CLICK_MS, false);
  }

  const actions = {
    ...Object.fromEntries(Object.entries(choices).map(([id, keys]) => [id, [() => vote(id), ...keys]])),
    back: [() => go(place - 1), "u", "backspace"],
    skip: [skip, "s"],
    comment: [() => byId("note").focus(), "c"],
    raw: [() => { isRaw = !isRaw; panes.redraw(showTexts); showState(); }, "r"],
    export: [download, "e"],
  };

  function act(id) {
    if (byId(id).disabled) return;
    byId("pair").focus({ preventScroll: true }); // or Space would press the button again
    work.refresh();
    actions[id][0]();
  }

  for (const id of Object.keys(actions)) {
    const movesOn = id in choices || id === "skip";
    byId(id).addEventListener("click", (event) => {
      const isRepeat = event.detail > 1 || (movesOn && isResting && event.detail > 0);
      if (isRepeat && (movesOn || id === "export")) return byId("pair").focus({ preventScroll: true });
      if (movesOn && event.detail) rest(true);
      return act(id);
    });
  }
  addEventListener("keydown", (event) => {
    if (files.isOpen()) return;
    if (event.target.matches("input, textarea")) {
      const isDone = event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"));
      if (isDone && !event.isComposing) byId("pair").focus({ preventScroll: true });
      return;
    }
    const id = Object.keys(actions).find((each) => actions[each].includes(event.key.toLowerCase()));
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.key.toLowerCase() === "q" && items[place]) panes.toQuestion();
    if (!id) return;
    event.preventDefault();
    act(id);
  });
  byId("note").addEventListener("input", () => { save("note", byId("note").value.trim()); showState(); });
  byId("labeller").addEventListener("change", rename);
  byId("labeller").addEventListener("focus", () => {
    const withWork = work.people().filter((person) => work.countOf(person));
    byId("labellers").replaceChildren(...withWork.map((person) => el("option", { value: person.name })));
  });
  addEventListener("storage", () => { work.refresh(); showState(); });
  addEventListener("beforeunload", (event) => {
    if (work.storage.unsaved.size && !isExported) event.preventDefault();
  });
  go(place);
})();
