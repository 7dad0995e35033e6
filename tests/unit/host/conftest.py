import pytest
from fake_host import FakeHost


@pytest.fixture
def host(fs):
    with pytest.MonkeyPatch.context() as patch:
        yield FakeHost(patch)
