from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("qkern", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("qkern")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets beside the checkout, which the project does not ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
