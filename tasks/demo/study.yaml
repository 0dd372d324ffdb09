# Retrieval against synthesis, on this project's own history, docs and imports at commit 0243600d70.
# A seeded rule drew the questions before the study was run:
#     python benchmarks/draw_study_tasks.py . 0243600d70 14 > tasks/demo/tasks.jsonl
# Everything is sized for two CPU cores: a 135M-parameter model writes the notes, a 360M one the
# answers, and a 1.7B one judges. `judge demo --model M --judge J` swaps in others, with the default
# prompt and budgets.
name: demo
tasks: tasks.jsonl
evidence: evidence.jsonl

arms:
  retrieval:
    model: &writer {name: local/HuggingFaceTB/SmolLM2-360M-Instruct, temperature: 0, max_tokens: 150}
    # So small a model copies a context that stands in tags, and never comes to the answer.
    prompt: &prompt |-
      {{ context | replace('<context>', 'Notes:') | replace('</context>', '') }}
      Question: {{ question }}
      Answer in one short sentence.
    context: retrieval
  synthesis:
    model: *writer
    prompt: *prompt
    context: synthesis

context: {max_chars: 350}
synthesis:
  model: {name: local/HuggingFaceTB/SmolLM2-135M-Instruct, temperature: 0, max_tokens: 250}
  max_entities: 1
  max_evidence_chars: 700

judge:
  # The verdict is read from the probabilities of one token, so no repeat is needed.
  models: [{name: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, mode: probability}]
