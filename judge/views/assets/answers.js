"use strict";
// Shows a task's answers side by side, each with its grades, tool calls and context.
// `view` is "" for formatted text, "raw" or "diff".
const answersOf = (() => {
  const LONGEST_UNFOLDED = 1000;
  const note = (text) => text && el("p", { className: "muted" }, text);
  const box = (...children) => el("div", { className: "text", dir: "auto" }, ...children);
  const folded = (title, size, ...children) => el("details", { open: size < LONGEST_UNFOLDED }, el("summary", {}, title), ...children);
  const lengthOf = (pieces) => pieces.reduce((sum, [text]) => sum + text.length, 0);

  // The marks' words come from the style sheet, so that copying an answer gives the answer alone.
  const piece = ([text, fate]) => (fate === "seen" ? text : el("mark", { className: fate }, text));

  function asSeen(pieces) {
    const isScrubbed = pieces.some(([, fate]) => fate === "scrubbed");
    return [box(pieces.map(piece)), isScrubbed && note("The judge saw [name] in place of what is struck out.")];
  }

  function body(answer, view, changes) {
    if (answer.missing) return [el("p", { className: "standing" }, answer.missing)];
    if (!answer.text && answer.files) return [];
    if (!answer.text) return [note(answer.steps ? "It gave no text." : "The file does not hold this answer's text.")];
    if (changes) return [box(changes), answer.pieces && note("The judge saw an altered text. The other views mark it.")];
    if (answer.pieces) return asSeen(answer.pieces);
    return [
      formatted(answer.text, view === "" ? answer.html : null),
      view === "" && answer.unformatted && note("Shown as written: a page this large formats only its worst tasks."),
    ];
  }

  function grade([check, outcome, reason, score, label]) {
    const byLabel = { 0: "Its label fails it.", 0.5: "Its labels are split.", 1: "Its label passes it." }[label];
    return el("li", { className: { passed: "passed", failed: "failed" }[outcome] ?? "" },
      el("strong", {}, `${check}: ${outcome}`), score !== null && ` (score ${+score.toFixed(2)})`,
      byLabel && `. ${byLabel}`, reason && el("div", { className: "reason", dir: "auto" }, reason));
  }

  function context({ passages, contextWasHidden }) {
    const title = `Context${passages.length > 1 ? `, ${passages.length} passages` : ""}${contextWasHidden ? ", which the judge did not see" : ""}`;
    return folded(title, lengthOf(passages.flat()), passages.flatMap(asSeen));
  }

  function transcript(title, parts, view) {
    return parts && folded(title, lengthOf(parts.map(({ text }) => [text])), partsOf(parts, view !== ""));
  }

  // The transcript of a simulated conversation, which has an `ending`, is the answer itself.
  function side(answer, name, view, changes) {
    const { steps, stepsAsSeen, thinking } = answer, isConversation = Boolean(answer.ending && steps);
    return el("div", { className: "answer" },
      el("h3", {}, name),
      note(answer.note),
      isConversation && [partsOf(steps, view !== ""), el("div", { className: "role" }, "Final answer")],
      body(answer, view, changes),
      answer.files && box(answer.files),
      answer.ending && el("p", { className: "muted ending" }, answer.ending),
      answer.cutOff && note("The answer ends here because it ran into max_tokens."),
      answer.grades && el("ul", { className: "grades" }, answer.grades.map(grade)),
      !isConversation && transcript("Tool calls and transcript", steps, view),
      transcript("The transcript as the judge saw it", stepsAsSeen, view),
      answer.passages && context(answer),
      thinking && folded("Thinking, which the judge did not see", thinking.length, quoted(thinking)),
      note(answer.spent && `The system reported ${answer.spent}.`));
  }

  // Returns a sentence on how two answers differ, and each one's text with its own words marked.
  function differences([one, other]) {
    if (!one?.text || !other?.text) return ["There are not two texts to compare."];
    if (one.text === other.text) return ["The two texts are the same."];
    const runs = wordDiff(one.text, other.text);
    if (!runs) return ["These texts are too long to compare word by word."];
    if (runs.flat().every((run) => run.shared)) return ["The two texts differ only in their spaces."];
    const marked = ["del", "ins"].map((tag, i) => runs[i].map(({ text, shared }) => (shared ? text : el(tag, {}, text))));
    return ["The marked words are those in which the two answers differ.", marked];
  }

  // There is a row for each sample. An arm with fewer samples reuses them, as it did for the judge.
  return (answers, arms, view) => {
    const byArm = arms.map((arm) => answers.filter((answer) => answer.arm === arm));
    const isSampled = answers.some((answer) => answer.sample > 1);
    return Array.from({ length: Math.max(...byArm.map((own) => own.length)) }, (_, row) => {
      const pair = byArm.map((own) => own[row % own.length]);
      const [summary, changes] = view === "diff" ? differences(pair) : [];
      const sides = pair.map((answer, i) => {
        const name = (arms.length > 1 ? `${"AB"[i]}: ` : "") + arms[i] + (isSampled && answer ? `, sample ${answer.sample}` : "");
        return side(answer ?? { missing: "No answer is recorded." }, name, view, changes?.[i]);
      });
      return el("div", {}, note(summary), el("div", { className: "sides" }, sides));
    });
  };
})();
