import pytest

from tests.plugin.inspector.visitor import Visitor


@pytest.fixture
def visitor(bench):
    return Visitor(bench)
