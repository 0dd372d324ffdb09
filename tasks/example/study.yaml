# The comparison of old.csv and new.csv, as a study file. Run it: judge run study.yaml
# The shop, its questions and both sets of answers are made up for the tutorial.
name: old-vs-new
tasks: old.csv  # a file of answers that has the questions can serve as the tasks
arms:
  old: {answers: old.csv}
  new: {answers: new.csv}
judge:
  models:
    - {name: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, mode: probability}
