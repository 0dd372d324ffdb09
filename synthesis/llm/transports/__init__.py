"""The ways of reaching a model. `routing.py` chooses one for each model."""
