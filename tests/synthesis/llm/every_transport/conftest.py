"""Runs each test in this folder over real HTTP by every route: direct, litellm and Ray."""

from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from every_transport import KEY
from synthesis.llm.transports import routing
from synthesis.llm.transports.hosted import HostedTransport
from synthesis.llm.transports.ray_pool import RayPool, RayTransport


@pytest.fixture(scope="package")
def ray_pool():
    """One Ray worker, with keys in its own environment."""
    pytest.importorskip("ray")
    with pytest.MonkeyPatch.context() as while_starting:
        while_starting.setenv("MINE", KEY)
        started = RayPool(None, 1, Path())
    with closing(started):
        yield started


@pytest.fixture(
    autouse=True,
    params=[
        "direct",
        pytest.param("litellm", marks=pytest.mark.slow),
        pytest.param("ray", marks=pytest.mark.ray),
    ],
)
def transport(request, monkeypatch):
    if request.param == "litellm":
        monkeypatch.setattr(routing, "DirectTransport", HostedTransport)
    if request.param == "ray":
        through_ray = partial(RayTransport, request.getfixturevalue("ray_pool"))
        monkeypatch.setattr(routing, "DirectTransport", through_ray)
