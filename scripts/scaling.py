"""Usage: scaling.py. Prints the CPU time and peak memory of `tw compile`.

First for kernels of growing length, and then for op files past each limit.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "test" / "cli"))
from oversized import OVERSIZED, cap_memory, chain, kernel, write  # noqa: E402

# The library's kernels have some tens of statements.
USUAL = 50
STATEMENTS = {
    "arithmetic": "%v{i} = let %v{j} * %v{j} + 1.0",
    "math functions": "%v{i} = tanh %v{j}",
    "reductions": "%r{i} = reduce add %v{j} %v{i} = let %v{j} / %r{i}",
    "scans": "%v{i} = scan add %v{j} along 0",
    "loads and stores": "%v{i} = load %x[{i}] : tile<4096 x f32> store %v{j}, %y[{i}]",
    "loops": "%v{i} = for %k = 0 to N iter(%s = %v{j}) {{ yield %s * %s }}",
}


def measure(source: str | list[str]) -> str:
    """Seconds, MiB, and whether it compiled."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), source)
        tw = str(ROOT / "build/bin/tw")
        command = [tw, "compile", "op.mlir", "--op=f", "-o", "out"]
        child = subprocess.Popen(
            command, cwd=folder, stderr=subprocess.DEVNULL, preexec_fn=cap_memory
        )
        _, status, usage = os.wait4(child.pid, 0)
    outcome = "crashed" if os.WIFSIGNALED(status) else "refused" if status else ""
    seconds = usage.ru_utime + usage.ru_stime
    return f"{seconds:5.2f} s {usage.ru_maxrss >> 10:4} MiB {outcome:8}"


def main() -> None:
    lengths = (1, USUAL, 10 * USUAL)
    print(f"{'steps':20}", *(f"{length:<25}" for length in lengths))
    for name, step in STATEMENTS.items():
        bodies = (
            chain(length, "%v0 = let %v", step) + f"\nstore %v{length}, %y[0]"
            for length in lengths
        )
        print(f"{name:20}", *(measure(kernel(body, 4096)) for body in bodies))
    print()
    for name, (make, _) in OVERSIZED.items():
        print(f"{name:20}", measure(make()))


if __name__ == "__main__":
    main()
