"""The parts of the benchmark that need no GPU: its rule for error, and its report."""

import pytest
import torch

import reference
import report
import timing


def test_rule_catches_small_and_rare_errors():
    oracle = torch.randn(100_000, dtype=torch.float64)
    eager = oracle.float()
    assert not reference.fault(eager, eager, oracle)
    assert "relative error" in reference.fault(eager * (1 + 4e-7), eager, oracle)
    for wrong in (0.0, torch.nan):
        result = oracle.bfloat16()
        result[oracle.argmax()] = wrong
        assert "1 of 100000" in reference.fault(result, oracle.bfloat16(), oracle)


def results(gpu="A", group="row", **runs):
    entry = {"series": "op", "group": group, "bytes": 10**6, "x": 8, "runs": runs}
    entry["name"] = f"op {group}"
    entry["target"] = {"versus": "peer", "ratio": 1.1}
    return {"machine": {"GPU": gpu}, "latency": {}, "cases": {f"op {group}": entry}}


def test_report_marks_misses_and_ignores_wrong_peers(tmp_path):
    pytest.importorskip("matplotlib")
    runs = {"tuned": {"us": 10}, "untuned": {"us": 12}, "eager": {"us": 10.5}}
    runs["liger"] = {"us": 1, "fault": "off"}
    earlier, sweep = results(tuned={"us": 99}), results(group="sweep", **runs)
    report.write_docs(report.merge([earlier, results(**runs), sweep]), tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "| op row | 10 | **12** | 10.5 | wrong | **1.050x** |" in page
    assert "| sweep: **1.050x**, **untuned** |" in page


def test_report_sums_up_each_kind(tmp_path):
    pytest.importorskip("matplotlib")
    runs = [
        results(group="gradient", untuned={"us": 4}, eager={"us": t}) for t in (2, 32)
    ]
    runs[1]["cases"] = {"other": runs[1]["cases"]["op gradient"]}
    report.write_docs(report.merge(runs), tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "derived gradients | 2 | 2.00x | 0.50x | 8.00x |" in page
    assert (tmp_path / "performance.png").read_bytes().startswith(b"\x89PNG")


def test_report_marks_too_much_scratch_and_failures(tmp_path):
    pytest.importorskip("matplotlib")
    large = results(untuned={"us": 1, "scratch_bytes": 3 << 20}, eager={"us": 2})
    large["cases"]["op row"] |= {"most_scratch": 2 << 20, "flops": 10**9}
    failed = results(group="cliff", tuned={"fault": "off"})
    report.write_docs(report.merge([large, failed]), tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "0 of 2 workloads" in page
    assert "| op row | **3** | 2 |" in page
    assert "| op cliff | failed | **failed** |" in page


def test_everyone_goes_first_and_slow_work_takes_few_rounds():
    orders = [timing.turns("abcde", number) for number in range(5)]
    assert [order[0] for order in orders] == list("abcde")
    assert all(sorted(order) == list("abcde") for order in orders)
    rounds = [timing.rounds_within_budget(ms, 15) for ms in (0.1, 200, 5000)]
    assert rounds == [15, 5, 3]


def test_only_our_faults_fail_a_run():
    assert report.any_fault(results(untuned={"fault": "off"}))
    assert not report.any_fault(results(tuned={"us": 1}, liger={"fault": "absent"}))


def test_rows_from_another_gpu_say_so(tmp_path):
    runs = results("A", untuned={"us": 1}), results("B", "cliff", untuned={"us": 2})
    report.write_docs(report.merge(runs), tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "| op row | 1 |" in page
    assert "| op cliff (B) | 2 |" in page
