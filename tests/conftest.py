import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The benchmark data sets, which may not ship with the project."""
    folder = os.environ.get("BOOSTVIZ_DATA")
    if not folder:
        pytest.skip("BOOSTVIZ_DATA is unset")
    return Path(folder)
