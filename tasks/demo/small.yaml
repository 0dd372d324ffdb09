# `judge demo --small`: eight model-written questions, sized for a 135M-parameter model that judges
# its own answers. It shows that the machinery runs, and what a poor judge looks like.
name: demo
tasks: small.jsonl
rubric: correctness
evidence: evidence.jsonl

arms:
  retrieval:
    model: &writer {name: local/HuggingFaceTB/SmolLM2-135M-Instruct, temperature: 0, max_tokens: 150}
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

context: {max_chars: 400}
synthesis:
  model: {name: local/HuggingFaceTB/SmolLM2-135M-Instruct, temperature: 0, max_tokens: 250}
  max_entities: 1
  max_evidence_chars: 900

judge:
  # Above 0, or the repeats of a local model would be copies and show no noise.
  models: [{name: local/HuggingFaceTB/SmolLM2-135M-Instruct, temperature: 0.3, max_tokens: 70}]
  repeats: 2
