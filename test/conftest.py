"""Set-up for the pytest suites: test/python on the CPU, test/gpu on a GPU."""

import os
import tempfile
from pathlib import Path

import pytest

import twcli

GPU_TESTS = Path(__file__).parent / "gpu"


def pytest_configure(config):
    """Keeps the user's caches and tuning mode out of the tests."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    os.environ.update(
        TILEWRIGHT_CACHE_DIR=f"{folder.name}/tilewright",
        TILEWRIGHT_TUNING="off",
        # Inductor's cache does not notice a change to a custom op's formulas.
        TORCHINDUCTOR_CACHE_DIR=f"{folder.name}/inductor",
        # Several workers share the GPU and the cores.
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        TORCHINDUCTOR_COMPILE_THREADS="1",
        OMP_NUM_THREADS="1",
    )


@pytest.fixture(autouse=True)
def device(request):
    """Where a test's tensors go. Tests under test/gpu skip without a GPU."""
    import torch

    on_gpu = GPU_TESTS in request.node.path.parents
    if on_gpu and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    torch.manual_seed(0)
    yield "cuda" if on_gpu else "cpu"
    if on_gpu:
        _settle(torch)


@pytest.fixture
def tw(tmp_path):
    return twcli.without_gpu(tmp_path)


@pytest.fixture
def mock(tmp_path):
    return twcli.on_mock_gpu(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return twcli.install(tmp_path_factory.mktemp("install"))


def _settle(torch):
    """Charges a late GPU error to the test that caused it, and to no other."""
    import tilewright

    try:
        torch.cuda.synchronize()
    except RuntimeError:
        # The context is lost for good. pytest-xdist starts a new worker.
        if "PYTEST_XDIST_WORKER" in os.environ:
            os._exit(1)
        raise
    if torch.cuda.memory_reserved() > 1 << 30:
        torch.cuda.empty_cache()
    tilewright.check()
