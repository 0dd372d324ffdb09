"""The checks that a model grades. Each kind is one class, with its settings and its logic.

Importing a subclass of `ModelCheck` here registers it, as for the checks by code.
"""

# ruff: noqa: F401
from judge.study.model_checks.base import ModelCheck
from judge.study.model_checks.questions import Ask, Checklist
from judge.study.model_checks.scores import RubricScore

MODEL_CHECKS = {kind.key(): kind for kind in ModelCheck.__subclasses__()}
"""Each kind of check, by the key that asks for it in a study."""
