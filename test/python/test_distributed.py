"""DDP, FSDP2 and DTensors, on gloo ranks. The two imported modules have the checks."""

import json
import os
import subprocess
import sys

import pytest

import class_ranks
import ranks


def faults_of(checks, folder):
    """For each rank, each check's traceback or nothing."""
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    settings["CUDA_VISIBLE_DEVICES"] = ""
    processes = [
        subprocess.Popen(
            [sys.executable, checks.__file__, str(rank), folder],
            env=os.environ | settings,
        )
        for rank in range(checks.RANKS)
    ]
    try:
        assert [process.wait(600) for process in processes] == [0] * checks.RANKS
    finally:
        for process in processes:
            process.kill()
    return [json.loads(path.read_text()) for path in folder.glob("*.json")]


@pytest.mark.parametrize("checks", [ranks, class_ranks], ids=["rows", "classes"])
def test_sharded_results_equal_unsharded_ones(checks, tmp_path):
    """One test for many checks, so that the ranks start only once."""
    faults = faults_of(checks, tmp_path)
    assert [list(rank) for rank in faults] == [list(checks.CHECKS)] * checks.RANKS
    failed = {name: fault for rank in faults for name, fault in rank.items() if fault}
    assert not failed, "\n".join(f"{name}: {fault}" for name, fault in failed.items())
