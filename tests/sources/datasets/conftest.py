import pytest

import scoter
from harness import processes


@pytest.fixture(params=[0, 3], ids=["alone", "workers"])
def head(request):
    with scoter.connect(request.param, plugins=processes.plugin()) as connection:
        yield connection


@pytest.fixture
def spread():
    with scoter.connect(3, plugins=processes.plugin()) as connection:
        yield connection
