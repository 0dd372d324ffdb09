"use strict";
// The list of tasks, with its filters and its order.
const taskList = (() => {
  const PAGE = 25;
  const LONGEST_LINE = 160;
  const SELECTS = ["tag", "theme", "doubt", "fails"];
  const NO_FILTERS = Object.fromEntries(["search", "marks", ...SELECTS].map((name) => [name, ""]));
  // The marks whose sentences say why a task is in doubt.
  const DOUBTS = ["doubtful", "lost", "ungraded", "left_out"];
  const boxes = [...document.querySelectorAll("#marks input")];
  const names = new Map(boxes.map((box) => [box.value, box.nextElementSibling.textContent]));
  const searchable = new Map();
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  let listing, texts, columns, reasons, shown;

  const count = (number) => number.toLocaleString("en");
  const clipped = (text) => (text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text);
  const short = (text) => clipped(files.inWords(text));
  const textsIn = (parts = []) => parts.map(({ text }) => text);
  const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(2);
  const percent = (value) => `${Math.round(100 * value)}%`;
  const passed = (share) => ({ 0: "fail", 1: "pass" })[share] ?? percent(share);
  const badge = (mark) => el("span", { className: `badge ${mark}` }, names.get(mark));
  const marksOf = (row) => [...names.keys()].filter((mark) => mark in row.marks);

  // A column's `key` names it in the address, and `isBad` says which rows it shows in red.
  function columnsOf({ arms, rows }) {
    const isWorse = (row) => "regression" in row.marks;
    const judged = [
      { key: "delta", title: "Delta", hint: `The score of ${arms[1]} minus that of ${arms[0]}`, value: (row) => row.delta, text: signed, isBad: isWorse },
      { key: "win_rate", title: "Win rate", hint: `The share that ${arms[1]} won`, value: (row) => row.win_rate, text: percent, isBad: isWorse },
    ];
    const graded = Object.keys(rows[0]?.passes ?? {}).flatMap((check) => arms.map((arm, i) => {
      const value = (row) => row.passes[check]?.[i] ?? null;
      const title = arms.length > 1 ? `${check}: ${arm}` : check;
      return { key: `${arm}:${check}`, title, check, arm, value, text: passed, isBad: (row) => value(row) !== null && value(row) < 1 };
    }));
    return [{ key: "task", title: "Task", value: (row) => row.task }, ...judged.filter(({ value }) => rows.some((row) => value(row) !== null)), ...graded];
  }

  function offer(select, all, options) {
    select.replaceChildren(el("option", { value: "" }, all));
    for (const [value, text] of options) select.append(el("option", { value }, text));
    select.hidden = !options.length;
  }

  // Offers the filters that this listing has tasks for.
  function load(chosen, allTexts) {
    [listing, texts, columns, reasons] = [chosen, allTexts, columnsOf(chosen), new Map(chosen.reasons)];
    searchable.clear();
    const tags = new Map();
    for (const tag of listing.rows.flatMap((row) => row.tags)) tags.set(tag, (tags.get(tag) ?? 0) + 1);
    offer(byId("tag"), "All tags", [...tags.keys()].sort(compare).map((tag) => [tag, `${tag} (${count(tags.get(tag))})`]));
    offer(byId("theme"), "All themes", listing.themes.map(([name, tasks], i) => [i + 1, `${i + 1}. ${name} (${count(tasks.length)})`]));
    offer(byId("doubt"), "All doubts", Object.entries(listing.doubts)
      .map(([code, title]) => [code, `${title} (${count(listing.rows.filter((row) => row.doubts.includes(code)).length)})`]));
    offer(byId("fails"), "All checks", columns.filter((column) => column.check)
      .map(({ key, arm, check, isBad }) => [key, `${arm} fails ${check} (${count(listing.rows.filter(isBad).length)})`]));
    for (const box of boxes) {
      const having = listing.rows.filter((row) => box.value in row.marks).length;
      box.parentElement.querySelector("small").textContent = count(having);
      box.dataset.having = having;
    }
    byId("listing").tHead.replaceChildren(el("tr", {}, columns.map(({ key, title, hint = "" }) => el("th", {},
      el("button", { title: hint, onclick: () => address.go({ sort: address.read().sort === key ? `-${key}` : key, rows: "" }) }, title)))));
  }

  // A choice that the listing lacks is added, so that the control shows why nothing is found.
  function choose(select, value) {
    select.value = value;
    if (select.value === value) return;
    select.append(el("option", { value, selected: true }, `${value} (0)`));
    select.hidden = false;
  }

  function setControls(view) {
    if (byId("search").value !== view.search) byId("search").value = view.search;
    for (const name of SELECTS) choose(byId(name), view[name]);
    for (const box of boxes) {
      box.checked = view.marks.split(" ").includes(box.value);
      box.parentElement.hidden = !box.checked && box.dataset.having === "0";
    }
    byId("clear").hidden = !Object.keys(NO_FILTERS).some((name) => view[name]);
    columns.forEach(({ key }, i) => byId("listing").tHead.rows[0].cells[i].setAttribute(
      "aria-sort", view.sort === key ? "ascending" : view.sort === `-${key}` ? "descending" : "none"));
  }

  // The page holds each task's texts once, for all its arms and judges. Returns those of this listing.
  function textsOf(row) {
    const { answers = [], calls = [], ...rest } = texts.get(row.task) ?? {}, { arms, judge } = listing;
    const isOwn = ([first, second, , by]) => arms.includes(first) && arms.includes(second) && (!judge || by === judge);
    return { ...rest, answers: answers.filter(({ arm }) => arms.includes(arm)), calls: calls.filter(isOwn) };
  }

  function textOf(row) {
    if (!searchable.has(row.task)) {
      const { question, reference, answers, calls } = textsOf(row);
      const given = answers.flatMap(({ text, steps, passages = [], grades = [] }) =>
        [text, ...textsIn(steps), ...passages.flat().map(([passage]) => passage), ...grades.map(([, , reason]) => reason)]);
      const parts = [row.task, ...row.tags, ...textsIn(question), reference, ...given, ...calls.map((call) => call.at(-2))];
      searchable.set(row.task, parts.join("\n").toLowerCase());
    }
    return searchable.get(row.task);
  }

  // Returns the rows of a view. Without a `sort`, they keep their order, which is the worst first.
  function rowsOf(view) {
    const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
    const marks = boxes.filter((box) => box.checked).map((box) => box.value);
    const failed = columns.find((column) => column.check && column.key === view.fails);
    const themed = new Set(listing.themes[view.theme - 1]?.[1]);
    const rows = listing.rows.filter((row) =>
      marks.every((mark) => mark in row.marks)
      && (!view.tag || row.tags.includes(view.tag))
      && (!view.theme || themed.has(row.task))
      && (!view.doubt || row.doubts.includes(view.doubt))
      && (!view.fails || failed?.isBad(row))
      && words.every((word) => textOf(row).includes(word)));
    const column = columns.find(({ key }) => [key, `-${key}`].includes(view.sort));
    const sign = view.sort === column?.key ? 1 : -1;
    const order = (a, b) => (a === null) - (b === null) || sign * (typeof a === "string" ? compare(a, b) : a - b);
    return column ? rows.sort((a, b) => order(column.value(a), column.value(b))) : rows;
  }

  function line(row) {
    const { question: parts = [], answers } = textsOf(row);
    // Of a conversation, the last thing that was asked says most.
    const question = (parts.findLast(({ title }) => title === "User") ?? parts[0])?.text;
    // Where checks alone decide, the answer that failed says most.
    const failed = !listing.legend && answers.find(({ arm, grades }) => arm === listing.arms.at(-1) && grades?.some(([, outcome]) => outcome === "failed"));
    const why = reasons.get(row.task) ?? row.marks.failing ?? row.marks.label_differs;
    const doubts = DOUBTS.map((mark) => row.marks[mark]).filter(Boolean).join(" ");
    return el("tr", {},
      el("td", {},
        el("a", { href: address.to({ task: row.task }) }, short(row.task)), " ",
        marksOf(row).map(badge),
        row.tags.length > 0 && el("span", { className: "muted" }, row.tags.join(", ")),
        question && question !== row.task && el("div", { dir: "auto" }, short(question)),
        failed?.text && el("div", { dir: "auto" }, el("span", { className: "muted" }, "Answer: "), short(failed.text)),
        doubts && el("div", { className: "doubt why", dir: "auto" }, doubts),
        why && el("div", { className: "muted why", dir: "auto" }, why)),
      columns.slice(1).map(({ title, value, text, isBad }) => el("td", { className: isBad(row) ? "loss" : "" },
        value(row) !== null && [el("small", {}, `${title} `), text(value(row))])));
  }

  // Shows a view, and returns all the rows that it finds.
  function show(view) {
    setControls(view);
    const found = rowsOf(view);
    shown = Math.max(PAGE, Number(view.rows) || 0);
    byId("listing").tBodies[0].replaceChildren(...found.slice(0, shown).map(line));
    byId("more").hidden = found.length <= shown;
    byId("count").textContent = [
      `${count(found.length)} of ${count(listing.rows.length)} tasks${view.sort ? "" : ", the worst first"}.`,
      listing.unlisted > 0 && `There was no room for another ${count(listing.unlisted)}. See per_task.csv.`,
      files.leftOut > 0 && `There was no room for ${count(files.leftOut)} of the pictures and PDFs. Their tasks say where each is.`,
      view.task && !listing.rows.some((row) => row.task === view.task) && `The task ${view.task} is not among them.`,
      reasons.size > 0 && listing.legend,
    ].filter(Boolean).join(" ");
    return found;
  }

  function listen() {
    const filter = (changes, options) => address.go({ ...changes, rows: "" }, options);
    // Back undoes a whole search, and not each of its letters.
    byId("search").addEventListener("input", ({ target }) => filter({ search: target.value }, { replace: Boolean(address.read().search && target.value) }));
    for (const name of SELECTS) byId(name).addEventListener("change", ({ target }) => filter({ [name]: target.value }));
    byId("marks").addEventListener("change", () => filter({ marks: boxes.filter((box) => box.checked).map((box) => box.value).join(" ") }));
    byId("clear").addEventListener("click", () => filter(NO_FILTERS));
    byId("more").addEventListener("click", () => address.go({ rows: shown + 4 * PAGE }, { replace: true }));
  }

  return { NO_FILTERS, load, show, listen, badge, marksOf, textsOf };
})();
