tasks: many.jsonl
arms:
  c:
    answers: c.jsonl
judge:
  models:
  - openai/simulated-judge
checks:
  asked:
    ask: Is it good?
claim:
  min_pass_rate:
    asked: 0.6
decision:
  stop_early: true
