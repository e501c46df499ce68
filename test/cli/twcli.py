"""Runs the tw command for the tests in test/cli, test/aot and test/gpu.

TILEWRIGHT_BIN names the folder that holds tw; by default build/bin.
TILEWRIGHT_PREFIX names an install tree; by default the build is installed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TILEWRIGHT_BIN", ROOT / "build" / "bin")).resolve()
MOCK_DRIVER = BIN.parent / "lib" / "libtilewright_mock_driver.so"


def run(*command, fails=False, **options):
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
        **options,
    )
    # A signal gives a negative status, and is never the right way to fail.
    expected = result.returncode > 0 if fails else result.returncode == 0
    assert expected, f"status {result.returncode}\n{result.stdout}{result.stderr}"
    return result


class Tw:
    """tw in a folder of its own, with a cache of its own."""

    def __init__(self, folder, driver=None):
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if "TILEWRIGHT_" not in k}
        self.env["TILEWRIGHT_CACHE_DIR"] = str(folder / "cache")
        self.env["TILEWRIGHT_PYTHON"] = sys.executable
        if driver:
            self.env["TILEWRIGHT_DRIVER"] = str(driver)

    def __call__(self, line, *more, fails=False):
        """`line` is split at spaces, and `more` is passed as it is."""
        command = (BIN / "tw", *line.split(), *more)
        return run(*command, fails=fails, cwd=self.folder, env=self.env)

    def error(self, line, *more):
        return self(line, *more, fails=True).stderr

    def counters(self, line):
        totals = self(line, "--stats").stderr.splitlines()[-1]
        return {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", totals)}


def without_gpu(folder):
    return Tw(folder, folder / "no-driver.so")


def on_mock_gpu(folder):
    """Its kernels load and launch, and compute nothing."""
    if not MOCK_DRIVER.exists():
        pytest.skip("needs the mock driver, which is built with the tests")
    return Tw(folder, MOCK_DRIVER)


def install(folder):
    """An install tree that is not where it was installed."""
    if prefix := os.environ.get("TILEWRIGHT_PREFIX"):
        return Path(prefix).resolve()
    if not (BIN.parent / "cmake_install.cmake").exists():
        if not list(BIN.parent.glob("lib*/cmake/Tilewright")):
            pytest.skip("needs a build folder, or an install in TILEWRIGHT_PREFIX")
        return BIN.parent
    run("cmake", "--install", BIN.parent, "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved tree")


def build_project(source, folder, prefix, *options):
    run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    run("cmake", "--build", folder)
    return folder
