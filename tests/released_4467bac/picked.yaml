tasks: many.jsonl
arms:
  a:
    answers: a.jsonl
  b:
    answers: b.jsonl
  c:
    answers: c.jsonl
judge:
  models:
  - openai/simulated-judge
decision:
  goal: best
