"use strict";
// Compares two texts word by word. Returns each as runs of { text, shared }, or null if they are
// too long. A line break with its indent counts as a word, as does each character of a script
// that has no spaces, and the mark of a file.
function wordDiff(one, other) {
  const MOST_CELLS = 36e6;
  const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
  const FILE = String.raw`\[(?:image|pdf):[0-9a-f]{20}\]`;
  const WORD = new RegExp(String.raw`\n\s*|[^\S\n]*(?:${FILE}|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}_])+|\S)|[^\S\n]+`, "gu");
  const words = [one, other].map((text) => text.match(WORD) ?? []);
  const numbers = new Map();
  const number = (word) => numbers.get(word) ?? numbers.set(word, numbers.size).get(word);
  const [a, b] = words.map((side) => side.map((word) => number(word.trim() || word)));
  const shared = [a, b].map((side) => new Uint8Array(side.length));
  const share = (i, j) => { shared[0][i] = shared[1][j] = 1; };

  // Only what lies between a common start and a common end needs the table.
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) share(start, start);
  while (start < endA && start < endB && a[endA - 1] === b[endB - 1]) share(--endA, --endB);
  const width = endB - start + 1;
  if ((endA - start + 1) * width > MOST_CELLS) return null;

  // The length of the longest common subsequence from each pair of places onward.
  const longest = new Uint16Array((endA - start + 1) * width);
  const at = (i, j) => (i - start) * width + j - start;
  for (let i = endA - 1; i >= start; i--) {
    for (let j = endB - 1, cell = at(i, j); j >= start; j--, cell--) {
      longest[cell] = a[i] === b[j] ? longest[cell + width + 1] + 1 : Math.max(longest[cell + width], longest[cell + 1]);
    }
  }
  for (let i = start, j = start; i < endA && j < endB;) {
    if (a[i] === b[j]) share(i++, j++);
    else if (longest[at(i + 1, j)] >= longest[at(i, j + 1)]) i++;
    else j++;
  }

  return words.map((side, s) => side.reduce((runs, text, i) => {
    if (runs.at(-1)?.shared === Boolean(shared[s][i])) runs.at(-1).text += text;
    else runs.push({ text, shared: Boolean(shared[s][i]) });
    return runs;
  }, []));
}
