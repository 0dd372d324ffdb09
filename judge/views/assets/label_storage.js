"use strict";
// Keeps records in the browser, each under a key of its own, so that no tab writes over what
// another did. A record that cannot be stored stays in memory, and is tried again.
function openStorage(prefix) {
  const records = new Map(), unsaved = new Set(), damaged = new Set();

  function parsed(key) {
    try {
      const record = JSON.parse(localStorage.getItem(prefix + key));
      if (Number.isFinite(record.at)) return record;
    } catch { /* counted below */ }
    damaged.add(key);
    return null;
  }

  function write(key) {
    try {
      localStorage.setItem(prefix + key, JSON.stringify(records.get(key)));
      unsaved.delete(key);
    } catch {
      unsaved.add(key);
    }
  }

  // Takes in what other tabs stored, and stores again what the browser lacks.
  function refresh() {
    const lacking = new Set(records.keys());
    let keys = [];
    try {
      keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    } catch { /* every write fails too, which the page shows */ }
    damaged.clear();
    for (const key of keys.map((whole) => whole.slice(prefix.length))) {
      const stored = parsed(key);
      if (!stored || stored.at < records.get(key)?.at) continue;
      records.set(key, stored);
      lacking.delete(key);
      unsaved.delete(key);
    }
    lacking.forEach(write);
  }

  // `after` is the time of a record that this one replaces, in case the clock was set back.
  function put(key, record, after = 0) {
    records.set(key, { ...record, at: Math.max(Date.now(), after + 1, (records.get(key)?.at ?? 0) + 1) });
    write(key);
  }

  refresh();
  return {
    refresh, put, unsaved, damaged,
    get: (key) => records.get(key),
    under: (start) => [...records].filter(([key]) => key.startsWith(start)).map(([, record]) => record),
  };
}
