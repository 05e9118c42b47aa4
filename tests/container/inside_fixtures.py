"""A pytest plugin for use inside the container, which sets it up as a real run does."""

from types import SimpleNamespace

import pytest

from floatlab.classroom.bundle import SETTINGS
from floatlab.classroom.container import inside
from floatlab.sandbox.limits import Limits


@pytest.fixture(scope="module")
def confined():
    inside.receive_assignment()
    [solution] = inside.PRIVATE.glob("solutions/*/*.ipynb")
    secrets = inside.PRIVATE / SETTINGS, solution
    with inside.new_launcher(Limits()) as launcher:
        yield SimpleNamespace(launcher=launcher, secrets=secrets, solution=solution)
