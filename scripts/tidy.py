"""Usage: tidy.py [FILE...]. Runs clang-tidy on the build's sources, or on FILEs.

A clean result is remembered under a hash of all that could change it: the tool,
its settings, the compile command, and the source with everything it includes.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
WORK = BUILD / "tidy"
# Outside the checkout, so that a fresh clone gains from it too.
CACHE = Path(
    os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tilewright-tidy"
)
TIDY = "clang-tidy-22"
PCH = re.compile(r'-Xclang -include-pch -Xclang ("[^"]*"|\S+)')
JOBS = len(os.sched_getaffinity(0))

# An entry of compile_commands.json.
Entry = dict[str, str]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_database(wanted: list[Path]) -> list[Entry]:
    """One command for each of our sources."""
    commands: dict[Path, Entry] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        generated = any(file.is_relative_to(d) for d in (BUILD, ROOT / ".venv"))
        if file.is_relative_to(ROOT) and not generated:
            commands.setdefault(file, entry)
    if unknown := [str(file) for file in wanted if file not in commands]:
        sys.exit(f"the build does not compile {', '.join(unknown)}")
    entries = [commands[file] for file in wanted or commands]
    WORK.mkdir(exist_ok=True)
    (WORK / "compile_commands.json").write_text(json.dumps(entries))
    return entries


def build_precompiled_headers(entries: list[Entry]) -> None:
    """They halve the time, but what is in them counts as a system header.

    So `dialect/Tile.h` is checked through the sources that do without, as tw-opt's.
    """
    paths = {path for entry in entries for path in PCH.findall(entry["command"])}
    if targets := [os.path.relpath(path.strip('"'), BUILD) for path in paths]:
        subprocess.run(["ninja", "-C", BUILD, "--quiet", *targets], check=True)


def find_includes(entries: list[Entry]) -> dict[str, list[str]]:
    # A precompiled header would hide the files that it was made from.
    plain = [{**entry, "command": PCH.sub("", entry["command"])} for entry in entries]
    database = WORK / "scan.json"
    database.write_text(json.dumps(plain))
    scan = output(
        "clang-scan-deps-22",
        "-format=experimental-full",
        f"-compilation-database={database}",
    )
    return {
        command["input-file"]: command["file-deps"]
        for unit in json.loads(scan)["translation-units"]
        for command in unit["commands"]
    }


def digest(*texts: str) -> str:
    joined = "\0".join(texts).replace(str(ROOT), "")
    return hashlib.sha256(joined.encode()).hexdigest()


@functools.cache
def file_digest(path: str | Path) -> str:
    return digest(Path(path).read_text(errors="replace"))


def check(
    entry: Entry, includes: dict[str, list[str]], version: str
) -> tuple[bool, bool]:
    """Whether the file is clean, and whether that was known already."""
    file = entry["file"]
    settings = [folder / ".clang-tidy" for folder in Path(file).parents]
    inputs: list[str | Path] = [*includes[file], *filter(Path.exists, settings)]
    mark = CACHE / digest(version, entry["command"], *map(file_digest, inputs))
    if mark.exists():
        return True, True
    result = subprocess.run(
        [TIDY, "--quiet", "-p", WORK, file], capture_output=True, text=True
    )
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    else:
        mark.touch()
    return result.returncode == 0, False


def main() -> int:
    entries = write_database([Path(file).resolve() for file in sys.argv[1:]])
    build_precompiled_headers(entries)
    job = functools.partial(
        check, includes=find_includes(entries), version=output(TIDY, "--version")
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        clean, cached = zip(*pool.map(job, entries), strict=True)
    print(f"{sum(clean)} of {len(clean)} files are clean ({sum(cached)} cached)")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
