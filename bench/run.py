"""Times Tilewright beside its peers and a copy, and checks every result.

A file in bench/ops with a `cases()` function adds an op.
"""

import argparse
import dataclasses
import functools
import importlib
import importlib.metadata
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import report
import verdicts

if TYPE_CHECKING:
    from case import Case

OPS = sorted(path.stem for path in (Path(__file__).parent / "ops").glob("*.py"))
PEERS = ["tuned", "untuned", *verdicts.PEERS]
GROUPS = ["row", "cliff", "everyday", "gradient", "sweep"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--op", action="append", choices=[*OPS, "latency"], help="may be repeated")
    add("--group", action="append", choices=GROUPS, help="only these; may be repeated")
    add("--sweep", action="store_true", help="also run the sweeps")
    add("--quick", action="store_true", help="only the headline rows, in fewer rounds")
    add("--match", default="", help="only cases whose name has this text")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="who runs")
    add("--jobs", type=int, default=6, help="processes that compile at once")
    add("--json", type=Path, help="where to write results, as they come")
    add("--docs", action="store_true", help="also write docs/performance.md")
    options = parser.parse_args()
    groups = options.group or ["row"] + GROUPS[1:-1] * (not options.quick)
    groups += ["sweep"] * options.sweep
    options.group = [group for group in GROUPS if group in groups]
    return options


def select(options: argparse.Namespace) -> list["Case"]:
    configure_peers()
    return [
        case
        for group in options.group
        for op in options.op or OPS
        if op != "latency"
        for case in importlib.import_module(f"ops.{op}").cases()
        if case.group == group and options.match in case.name
    ]


def configure_peers() -> None:
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import torch
    import torch._inductor.config

    torch.set_float32_matmul_precision("highest")  # No TF32.
    # Cases share their formulas, and each has its own shapes.
    torch._dynamo.config.recompile_limit = 256
    # Choices made while warming, on a shared GPU, would be poor ones.
    torch._inductor.config.autotune_local_cache = False


def describe_machine() -> dict[str, str]:
    import torch

    import tilewright

    machine = {
        "GPU": torch.cuda.get_device_name(),
        "Tilewright": tilewright.__version__,
    }
    for package in ("torch", "triton", "liger-kernel", "helion"):
        for found in importlib.metadata.distributions(name=package):
            machine.setdefault(package, found.version)
    return machine


def entry_for(case: "Case", runs: dict[str, Any]) -> dict[str, Any]:
    fields = "name", "series", "group", "bytes", "x", "flops", "most_scratch"
    entry = {field: getattr(case, field) for field in fields}
    return entry | {"target": dataclasses.asdict(case.target), "runs": runs}


def run(options: argparse.Namespace, cases: list["Case"]) -> dict[str, Any]:
    import latency
    from crew import Crew
    from measure import describe

    results: dict[str, Any] = {
        "machine": describe_machine(),
        "latency": {},
        "cases": {},
    }

    def record(section: str, name: str, entry: dict[str, Any], line: str) -> None:
        results[section][name] = entry
        print(line, flush=True)
        if options.json:
            options.json.write_text(json.dumps(results, indent=1) + "\n")

    wants_latency = "latency" in options.op if options.op else "row" in options.group
    if wants_latency and not options.match:
        for name, function in latency.MEASUREMENTS.items():
            try:
                entry = function()
            except Exception as error:
                entry = {"fault": describe(error)}
            record("latency", name, entry, report.latency_line(name, entry))

    size = min(options.jobs, len(cases)) or 1
    with Crew(functools.partial(select, options), size) as crew:
        crew.warm(range(len(cases)), options.peers)
        for index, case in enumerate(cases):
            entry = entry_for(case, crew.measure(index, 7 if options.quick else 15))
            # A sweep may pass through a headline row's size.
            name = f"{case.group}: {case.name}"
            record("cases", name, entry, report.case_line(entry))
    return results


def main() -> int:
    options = parse()
    with tempfile.TemporaryDirectory() as folder:
        # Both caches start empty, or a new variant would not be new.
        os.environ["CUDA_CACHE_PATH"] = f"{folder}/driver"
        os.environ["TILEWRIGHT_CACHE_DIR"] = f"{folder}/tilewright"
        import torch

        if not torch.cuda.is_available():
            sys.exit("error: the benchmark needs a CUDA GPU")
        results = run(options, select(options))
    if options.docs:
        report.write_docs(results)
    return int(report.any_fault(results))


if __name__ == "__main__":
    sys.exit(main())
