"""Usage: assemble.py FILE OP [OPTION...] NAME=VALUE,VALUE... ...

Compiles an op for combinations of the values, and has ptxas assemble each kernel.
`arch` is one of the names. A default config must not use local memory for spills,
nor have its wgmma serialized.

    --every-config      Also assemble each config that tuning would try.

Every value of the longest list is used once, and the other lists cycle beside it,
each at its own pace. All combinations would take minutes.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{result.stderr}")
    return result.stdout + result.stderr


def combinations(lists):
    for index in range(max(map(len, lists.values()))):
        yield {
            name: values[(index + pace * (index // len(values))) % len(values)]
            for pace, (name, values) in enumerate(lists.items())
        }


def flaws(command, arch):
    """Assembles each kernel that `command` makes, and describes what slows it."""
    with tempfile.TemporaryDirectory() as folder:
        run(*command, "-o", f"{folder}/")
        kernels = sorted(Path(folder).glob("*.ptx"))
        if not kernels:
            sys.exit(f"{' '.join(command)} made no kernel")
        for ptx in kernels:
            report = run("ptxas", "-v", f"-arch={arch}", ptx, "-o", f"{folder}/cubin")
            spilled = sum(map(int, re.findall(r"(\d+) bytes spill stores", report)))
            if "Used" not in report:
                sys.exit(f"ptxas did not report on {ptx.name}:\n{report}")
            if spilled:
                yield f"{' '.join(command)}: {ptx.stem} spills {spilled} bytes"
            for warning in re.findall(r"Potential Performance Loss.*", report):
                yield f"{' '.join(command)}: {ptx.stem}: {warning}"


def main(file, op, *args):
    lists = dict(arg.split("=") for arg in args if arg != "--every-config")
    faults = []
    for chosen in combinations({name: text.split(",") for name, text in lists.items()}):
        arch = chosen.pop("arch")
        command = ["tw", "compile", file, "--op", op, "--arch", arch]
        command += ["--set", ",".join(map("=".join, chosen.items()))]
        faults += flaws(command, arch)
        if "--every-config" in args:
            for line in sorted(set(run(*command, "--list-configs").splitlines())):
                kernel, config = line.split(" ", 1)
                # The tuner drops a slow config, so these only have to assemble.
                list(flaws([*command, "--kernel", kernel, "--set", config], arch))
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
