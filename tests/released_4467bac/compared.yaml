tasks: tasks.jsonl
arms:
  terse:
    model: openai/simulated-writer
  full:
    model: openai/simulated-writer
    system: Be full.
judge:
  models:
  - openai/simulated-judge
  - openai/simulated-second
  repeats: 2
checks:
  good:
    regex: quality=[23]
  asked:
    ask: Is it good?
claim:
  verdict: better
