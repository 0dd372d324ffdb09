tasks: answers.jsonl
arms:
  bot:
    answers: answers.jsonl
judge:
  models:
  - openai/simulated-judge
checks:
  mentions:
    contains: reference
  asked:
    ask: Is it good?
claim:
  min_pass_rate:
    mentions: 0.2
