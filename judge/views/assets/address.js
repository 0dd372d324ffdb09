"use strict";
// The address holds the whole view, so a link, Back and a reload all show the same thing.
// Controls only change the address, and the page is drawn from the address alone.
const address = (() => {
  const DEFAULTS = { comparison: "", judge: "", search: "", tag: "", theme: "", doubt: "", fails: "", marks: "", sort: "", rows: "", view: "", task: "" };
  let draw;

  function read() {
    const parts = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, parts.get(name) ?? usual]));
  }

  // Returns the address of the present view with some changes. An empty value removes its part.
  const to = (changes) => `#${new URLSearchParams(Object.entries({ ...read(), ...changes }).filter(([, value]) => value))}`;

  // With `replace`, Back passes over the view that is left.
  function go(changes, { replace = false } = {}) {
    if (to(changes) !== to({})) history[replace ? "replaceState" : "pushState"](null, "", to(changes));
    draw(read());
  }

  function follow(drawView) {
    draw = drawView;
    addEventListener("hashchange", () => draw(read()));
    draw(read());
  }

  return { read, to, go, follow };
})();
