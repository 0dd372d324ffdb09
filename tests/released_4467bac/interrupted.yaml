tasks: many.jsonl
arms:
  a:
    answers: a.jsonl
  c:
    answers: c.jsonl
judge:
  models:
  - openai/simulated-second
  repeats: 1
limits:
  max_calls: 20
  concurrency: 1
