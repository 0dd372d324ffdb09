tasks: many.jsonl
arms:
  a:
    answers: a.jsonl
  c:
    answers: c.jsonl
judge:
  models:
  - openai/simulated-judge
decision:
  stop_early: true
