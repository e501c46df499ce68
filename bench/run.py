"""Times Tilewright beside its peers and a copy, and checks every result.

A file in bench/ops with a `cases()` function adds an op.
"""

import argparse
import dataclasses
import importlib
import importlib.metadata
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, Any

import report
import verdicts

if TYPE_CHECKING:
    from case import Case

OPS = sorted(path.stem for path in (Path(__file__).parent / "ops").glob("*.py"))
PEERS = ["tuned", "untuned", *verdicts.PEERS]
GROUPS = ["row", "cliff", "everyday", "gradient", "sweep"]
COMPILED = {"tuned", "compile", "triton", "liger", "file"}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--op", action="append", choices=[*OPS, "latency"], help="may be repeated")
    add("--group", action="append", choices=GROUPS, help="only these; may be repeated")
    add("--sweep", action="store_true", help="also run the sweeps")
    add("--quick", action="store_true", help="only the headline rows, in fewer rounds")
    add("--match", default="", help="only cases whose name has this text")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="who runs")
    add("--jobs", type=int, default=6, help="processes that compile first")
    add("--json", type=Path, help="where to write results, as they come")
    add("--docs", action="store_true", help="also write docs/performance.md")
    options = parser.parse_args()
    groups = options.group or ["row"] + GROUPS[1:-1] * (not options.quick)
    groups += ["sweep"] * options.sweep
    options.group = [group for group in GROUPS if group in groups]
    return options


def select(options: argparse.Namespace) -> list["Case"]:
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
    # Choices made while warming, on a shared GPU, would be poor ones.
    torch._inductor.config.autotune_local_cache = False


def warm_one(options: argparse.Namespace, index: int, name: str) -> None:
    """Runs in a worker. The timed run reports any failure."""
    import torch

    from measure import runners

    configure_peers()
    # Winners must not outlive this process; only the driver's machine code does.
    os.environ["TILEWRIGHT_CACHE_MIB"] = "0"
    case = select(options)[index]
    try:
        runners(case)[name]().function(*case.make())
    except Exception as error:
        print(f"not warmed: {case.name}: {name}: {type(error).__name__}")
    torch.cuda.empty_cache()


def warm(options: argparse.Namespace, cases: list["Case"]) -> None:
    """Fills the compile caches of the peers and the driver, slowest work first."""
    jobs = sorted(
        (name != "tuned" or not case.flops, index, name)
        for index, case in enumerate(cases)
        for name in COMPILED & {"tuned", *case.peers} & set(options.peers)
    )
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        for _, index, name in jobs:
            pool.submit(warm_one, options, index, name)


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


def run(options: argparse.Namespace, cases: list["Case"]) -> dict[str, Any]:
    import torch

    import latency
    from measure import describe, measure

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

    if len(cases) > options.jobs > 1:
        warm(options, cases)
    for case in cases:
        fields = "name", "series", "group", "bytes", "x", "flops", "most_scratch"
        entry = {field: getattr(case, field) for field in fields}
        entry["target"] = dataclasses.asdict(case.target)
        try:
            entry["runs"] = measure(case, options.peers, 7 if options.quick else 15)
            torch.cuda.empty_cache()
        except Exception as error:
            entry["runs"] = {"tuned": {"fault": describe(error)}}
        # A sweep may pass through a headline row's size.
        record("cases", f"{case.group}: {case.name}", entry, report.case_line(entry))
    return results


def main() -> int:
    options = parse()
    configure_peers()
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
