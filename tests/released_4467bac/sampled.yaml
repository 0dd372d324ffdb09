tasks: tasks.jsonl
arms:
  bot:
    model: openai/simulated-writer
samples: 3
checks:
  good:
    regex: quality=[23]
