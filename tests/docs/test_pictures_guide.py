"""The guide to pictures, as it is written, with the real model that it names."""

import runpy
import shlex

import pytest
from repository import blocks


@pytest.mark.real_model
def test_smolvlm_names_the_colours_in_the_guide(cli):
    draw, grade, finding, *_ = blocks("guides/pictures.md")["console"].splitlines()
    runpy.run_path(draw.removeprefix("$ python "))
    assert "100%" in finding
    assert finding in cli(*shlex.split(grade)[2:]).stdout
