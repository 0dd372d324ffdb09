# Do notes on these documents give better answers than retrieval alone?
# Run it:        judge run study.yaml
# Keys come from the environment, or from a .env file beside this one. Do not commit that file.
name: retrieval-vs-synthesis

# Derived from the documents with no model, so the questions keep the documents' own words.
# For questions as people ask them, use `judge tasks FOLDER --model MODEL --out FILE`, and name
# that file here. Tasks from one document count as one.
tasks: tasks.jsonl
rubric: correctness

# The documents' passages, as they were when the tasks were written. Secrets are redacted, but the
# rest is sent to the models below.
evidence: evidence.jsonl

arms:
  retrieval: {model: openai/gpt-5.4-mini, context: retrieval}
  synthesis: {model: openai/gpt-5.4-mini, context: synthesis}

synthesis:
  about: documents
  max_evidence_chars: 24000  # a note covers this much of its document, from the beginning

context:
  max_chars: 6000  # for both arms
  embedder: local/Xenova/all-MiniLM-L6-v2  # needs no key; or, say, openai/text-embedding-3-small

judge:
  # Use a capable judge from another family than the model that wrote the answers.
  models: [anthropic/claude-sonnet-5]
  repeats: 2

# verifier: anthropic/claude-sonnet-5    # checks each claim of each answer against the evidence
# limits: {max_cost_usd: 20}
