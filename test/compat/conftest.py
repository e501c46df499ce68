import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "cli"))
import twcli


@pytest.fixture
def tw(tmp_path):
    return twcli.without_gpu(tmp_path)


@pytest.fixture
def mock(tmp_path):
    return twcli.on_mock_gpu(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return twcli.install(tmp_path_factory.mktemp("install"))
