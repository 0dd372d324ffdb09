"use strict";
// Whose votes and notes are whose, on one run, and the file that they are exported as.
// Work stays under the name that it was done with. A name can point on to the name that it became.
function openWork({ key, single }) {
  const storage = openStorage("blind-judge/");
  const run = `work/${key}/${single ? "answers" : "pairs"}/`;
  const folded = (name) => name.toLowerCase();
  const personNamed = (name) => storage.get(`person/${folded(name)}`);
  const savePerson = (person) => storage.put(`person/${folded(person.name)}`, person);
  let name = remembered() ?? storage.get("last-person")?.name;

  // Each tab stays with its own person, even through a reload.
  function remembered(value) {
    try {
      if (value) sessionStorage.setItem("blind-judge/person", value);
      return sessionStorage.getItem("blind-judge/person");
    } catch {
      return null;
    }
  }

  function personOf(given) {
    const seen = new Set();
    let person = personNamed(given) ?? { name: given };
    while (person.became && !seen.has(person)) {
      seen.add(person);
      person = personNamed(person.became) ?? { name: person.became };
    }
    return person;
  }
  const me = () => personOf(name);
  const isOf = (person, given) => folded(personOf(given).name) === folded(person.name);

  // With no name, the person gets one that no other labeller has.
  function become(given) {
    name = given || `unnamed-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
    if (!personNamed(name)?.became) savePerson({ name, isUnnamed: !given || personNamed(name)?.isUnnamed });
    storage.put("last-person", { name });
    remembered(name);
  }

  // By item, this person's newest record of a kind: "vote", "note" or "skip".
  function mine(kind) {
    const person = me(), own = storage.under(`${run}${kind}/`).filter((record) => isOf(person, record.by));
    return new Map(own.sort((a, b) => a.at - b.at).map((record) => [record.id, record]));
  }

  function save(kind, { id, task, masked }, value, earlier = mine(kind).get(id)) {
    const by = me().name;
    storage.put(`${run}${kind}/${id}/${folded(by)}`, { id, task, masked, value, by }, earlier?.at);
  }

  function cellsOf({ masked }) {
    const bytes = Uint8Array.from(atob(masked), (letter) => letter.charCodeAt(0)), half = bytes.length / 2;
    return JSON.parse(new TextDecoder().decode(bytes.slice(half).map((byte, i) => byte ^ bytes[i])));
  }

  // A page with another seed may have shown the pair the other way round.
  function choiceOn(item, vote) {
    const isTurned = vote && cellsOf(vote).first_hash !== cellsOf(item).first_hash;
    return (isTurned && { first: "second", second: "first" }[vote.value]) || vote?.value;
  }

  function csv() {
    const [choice, whose, hashes] = single
      ? ["passed", ["arm", "check"], ["answer_hash"]]
      : ["winner", ["first", "second"], ["first_hash", "second_hash"]];
    const columns = ["task", ...whose, choice, "judge", "labeller", "note", "labelled_at", "sample", ...hashes, "earlier_names"];
    // The apostrophe keeps a spreadsheet from running a cell. The labels' reader removes it.
    const cell = (value) => `"${String(value ?? "").replace(/^'*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
    const person = me(), votes = mine("vote"), notes = mine("note");
    const earlier = storage.under("person/").filter((each) => each.became && isOf(person, each.name));
    const noted = [...notes].filter(([, note]) => note.value);
    const rows = [...new Map([...mine("skip"), ...noted, ...votes]).values()].sort((a, b) => a.at - b.at).map((record) => {
      const note = notes.get(record.id), row = {
        ...cellsOf(record),
        task: record.task,
        [choice]: votes.get(record.id)?.value,
        judge: "human",
        labeller: person.name,
        note: note?.value,
        labelled_at: new Date(Math.max(record.at, note?.at ?? 0)).toISOString(),
        earlier_names: earlier.length ? JSON.stringify(earlier.map((each) => each.name)) : "",
      };
      return columns.map((column) => cell(row[column])).join(",");
    });
    return `\ufeff${[columns.join(","), ...rows].join("\n")}\n`;
  }

  if (!name || !personNamed(name)) become(name);
  remembered(name);
  return {
    storage, me, become, mine, save, choiceOn, csv, refresh: storage.refresh, personOf,
    people: () => storage.under("person/").filter((person) => !person.became),
    // A name holds for every run, so this counts the work on them all.
    countOf: (person) => new Set(storage.under("work/").filter((r) => r.id && r.value !== true && isOf(person, r.by)).map((r) => r.id)).size,
    link: (person, became) => savePerson({ ...person, became }),
  };
}
