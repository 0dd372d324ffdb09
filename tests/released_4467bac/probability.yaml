tasks: many.jsonl
arms:
  a:
    answers: a.jsonl
  b:
    answers: b.jsonl
judge:
  models:
  - name: openai/simulated-judge
    mode: probability
