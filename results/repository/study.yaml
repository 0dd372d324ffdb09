# Retrieval against synthesis on pallets/flask. The size and these settings were fixed before the run.
#     git clone https://github.com/pallets/flask
#     python benchmarks/draw_study_tasks.py flask 2ac89889 21 > tasks.jsonl
name: retrieval-vs-synthesis
tasks: tasks.jsonl
evidence: {path: flask, ref: 2ac89889f4cc330eabd50f295dcef02828522c69}

arms:
  retrieval:
    model: &writer {name: local/HuggingFaceTB/SmolLM2-360M-Instruct, temperature: 0, max_tokens: 150}
    prompt: &prompt |-
      {{ context | replace('<context>', 'Notes:') | replace('</context>', '') }}
      Question: {{ question }}
      Answer in one short sentence.
    context: retrieval
  synthesis:
    model: *writer
    prompt: *prompt
    context: synthesis

context: {max_chars: 500}
synthesis:
  model: {name: local/HuggingFaceTB/SmolLM2-135M-Instruct, temperature: 0, max_tokens: 250}
  max_entities: 1
  max_evidence_chars: 700

judge:
  models: [{name: local/HuggingFaceTB/SmolLM3-3B, mode: probability}]
  repeats: 1
