"""Splits the variance of single judge calls among its sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judge.stats.intervals import Floats
from judge.stats.position import Codes


@dataclass(frozen=True)
class Level:
    """One source of variation in a nested design, such as the task, the order or the repeat."""

    name: str
    codes: Codes
    """Which member of this level each call belongs to, within the level above."""
    is_sampled: bool
    """True where the members are a random sample of many possible ones, as tasks are. The two
    orders and the judges of a panel are not."""


@dataclass(frozen=True)
class Component:
    """The variance that comes from one level."""

    variance: float
    in_estimate: float
    """What it adds to the variance of the overall mean."""


def split_variance(values: Floats, levels: Sequence[Level]) -> dict[str, Component | None]:
    """Estimate each level's variance by nested ANOVA (Searle, Casella and McCulloch, 1992).

    `levels` run from the outermost inward. From the inside out, each level's spread is taken less
    the noise that its members inherit from below. A level that never has two members is None, and
    stays inside the level above it.
    """
    parents = [np.zeros(len(values), dtype=np.int64)]
    for level in levels:
        codes = level.codes - level.codes.min()
        parents.append(np.unique(parents[-1] * (codes.max() + 1) + codes, return_inverse=True)[1])
    means = np.bincount(parents[-1], values) / np.bincount(parents[-1])
    variances: dict[str, float | None] = {}
    inherited: dict[str, Floats] = {}
    for depth, level in reversed(list(enumerate(levels))):
        parent = np.zeros(len(means), dtype=np.int64)
        parent[parents[depth + 1]] = parents[depth]
        sizes = np.bincount(parent)
        centres = np.bincount(parent, means) / sizes
        noise = sum(inherited.values(), np.zeros(len(means))) * (1 - 1 / sizes[parent])
        squares = float(np.sum((means - centres[parent]) ** 2) - noise.sum())
        degrees = int((sizes - 1).sum() if level.is_sampled else sizes[sizes > 1].sum())
        variances[level.name] = variance = max(0.0, squares / degrees) if degrees else None
        if level.is_sampled and variance:
            inherited[level.name] = np.full(len(means), variance)
        inherited = {name: np.bincount(parent, part) / sizes**2 for name, part in inherited.items()}
        means = centres
    return {
        name: None if variance is None else Component(variance, float(inherited.get(name, [0])[0]))
        for name, variance in reversed(variances.items())
    }
