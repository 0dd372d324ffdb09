criteria:
  correct: Right
  style: Nice
scale:
  0: bad
  3: good
