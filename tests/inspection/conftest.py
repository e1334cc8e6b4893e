import pytest

from tests.inspection.runs import trained

PRESETS = ["objects-fast", "objects-beamer", "boundaries-fast", "boundaries-f3boost"]


@pytest.fixture(params=PRESETS)
def run(request):
    """A small finished run of each kind of model."""
    return trained(request.param)


@pytest.fixture
def trees():
    return trained("objects-fast")


@pytest.fixture
def programs():
    return trained("objects-beamer")


@pytest.fixture
def f3():
    return trained("boundaries-f3boost")
