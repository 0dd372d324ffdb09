"""The scripts behind the docs' figures follow the source when its names move."""

from importlib import import_module

import pytest
from repository import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("benchmarks/*.py")))
def test_a_benchmark_imports_and_says_what_it_measures(name):
    assert import_module(name).__doc__
