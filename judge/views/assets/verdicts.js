"use strict";
// Shows the judge's calls on one task. A is the baseline in every reason that is in sight: those
// of the other order are folded away, under words that say who A is there.
const verdictsOf = (() => {
  // The order of the fields is that of _CALL in task_list.py.
  const named = ([first, second, orderKnown, judge, repeat, sample, share, scoreFirst, scoreSecond, reasoning, failure]) =>
    ({ first, second, orderKnown, judge, repeat, sample, share, scoreFirst, scoreSecond, reasoning, failure });

  function outcome({ first, second, share, failure }) {
    if (share === null) return `Failed${failure ? ` (${failure})` : ""}`;
    if (share === 0.5) return "Tie";
    const lead = Math.max(share, 1 - share);
    return `${share > 0.5 ? first : second} wins${lead < 1 ? ` (${(100 * lead).toFixed(1)}%)` : ""}`;
  }

  function setting(call, [baseline]) {
    const scores = [[call.first, call.scoreFirst], [call.second, call.scoreSecond]];
    if (call.first !== baseline) scores.reverse();
    const scored = scores.every(([, score]) => score !== null) ? `${scores.map(([arm, score]) => `${arm} ${+score.toFixed(2)}`).join(", ")}. ` : "";
    const order = call.orderKnown ? `${call.first} shown first` : "Order not known";
    return ` ${scored}${order}. ${call.judge}, repeat ${call.repeat}${call.sample > 1 ? `, sample ${call.sample}` : ""}`;
  }

  function reason(call, calls, { arms, otherOrder }) {
    if (!call.reasoning) return [];
    const text = quoted(call.reasoning);
    if (!call.orderKnown) return [el("div", { className: "muted" }, "A may be either arm here:"), text];
    if (call.first === arms[0]) return [text];
    const isAlone = !calls.some((other) => other.judge === call.judge && other.first === arms[0] && other.reasoning);
    if (isAlone) return [el("div", { className: "muted" }, otherOrder), text];
    return [el("details", {}, el("summary", {}, `Its reason, in which A is ${call.first}`), text)];
  }

  return (all, listing) => {
    const { arms } = listing;
    const calls = all.map(named);
    calls.sort((a, b) => a.judge.localeCompare(b.judge) || a.sample - b.sample || a.repeat - b.repeat || arms.indexOf(a.first) - arms.indexOf(b.first));
    if (!calls.length) return [];
    return [
      el("h3", {}, "Verdicts"),
      calls.some((call) => call.reasoning && call.orderKnown) && el("p", { className: "muted" }, listing.legend),
      el("ul", { className: "verdicts" }, calls.map((call) => el("li", {},
        el("strong", {}, outcome(call)), el("span", { className: "muted" }, setting(call, arms)), reason(call, calls, listing)))),
    ];
  };
})();
