tasks: many.jsonl
rubric: two_criteria.yaml
arms:
  old:
    answers: old.jsonl
  new:
    answers: new.jsonl
judge:
  models:
  - openai/simulated-stylish
  repeats: 1
