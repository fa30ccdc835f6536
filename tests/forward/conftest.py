import pytest

from live_rig import Rig


@pytest.fixture
def rig():
    with Rig() as made:
        yield made
