"""Usage: python3 scripts/reference.py dialect|passes > docs/NAME.md

Writes the dialect's or the passes' reference from its TableGen records. It needs
llvm-tblgen, which it takes from PATH if Debian's is not installed.
"""

import json
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
SECTIONS = {
    "ProgramOps.td": "Ops, helpers and imports",
    "ValueOps.td": "Values and reports",
    "MemoryOps.td": "Memory",
    "ShapeOps.td": "Shapes",
    "ReduceOps.td": "Reductions and scans",
    "SortOp.td": "Sorting",
    "Functions.td": "Positions and random numbers",
    "DotOp.td": "Matrix products",
    "Spellings.td": "Naming and control flow",
    "HostOps.td": "Host bodies",
    "ElementwiseOps.td": "Elementwise ops",
}
# Sections whose file opens with rules that hold for all of its ops.
INTRODUCED = {"MemoryOps.td", "HostOps.td", "ElementwiseOps.td"}
# Passes whose lit test is not named after them.
SHARED_TESTS = {"choose-schedule": "schedules", "expand-schedule": "schedules"}


def records(source: str) -> dict[str, Any]:
    tool = shutil.which("llvm-tblgen-22") or shutil.which("llvm-tblgen")
    if not tool:
        raise SystemExit("cannot find llvm-tblgen; run scripts/setup")
    include = Path(tool).resolve().parents[1] / "include"
    command = [tool, "--dump-json", str(ROOT / source), f"-I{ROOT}", f"-I{include}"]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    )


def place(record: Record) -> tuple[str, int]:
    file, line = record["!locs"][-1].split(":")
    return Path(file).name, int(line)


def text_of(file: str) -> str:
    (path,) = (*ROOT.glob(f"dialect/**/{file}"), *ROOT.glob(f"frontend/**/{file}"))
    return path.read_text()


def comment_before(file: str, line: int) -> str:
    """The comment just above a line of a .td file, as a paragraph."""
    lines = text_of(file).splitlines()[: line - 1]
    comment: list[str] = []
    while lines and lines[-1].startswith("//"):
        comment.insert(0, lines.pop()[3:])
    return "\n".join(comment)


def opening_comment(file: str) -> str:
    text = text_of(file).split("\n\n")[0]
    return comment_before(file, text.count("\n") + 2)


def entry(name: str, record: Record) -> Iterator[str]:
    yield f"### `{name}`"
    yield record["summary"] + "."
    if record["description"]:
        yield textwrap.dedent(record["description"]).strip()


def elementwise_tables(ops: list[Record]) -> Iterator[str]:
    rows: list[str] = []
    for op in ops:
        if group := comment_before(*place(op)):
            yield "\n".join(rows)
            yield group
            rows = ["| Op | Result |", "|---|---|"]
        operands = ", ".join(name for _, name in op["arguments"]["args"])
        rows.append(f"| `{op['opName']}({operands})` | {op['summary']} |")
    yield "\n".join(rows)


def dialect() -> Iterator[str]:
    known = records("frontend/text/Spellings.td")

    def instances(kind: str) -> list[Record]:
        return sorted((known[name] for name in known["!instanceof"][kind]), key=place)

    yield "# Dialect reference"
    yield "<!-- Written by scripts/reference.py from the dialect's .td files. -->"
    yield "For an introduction, see [Writing an op](language.md)."
    yield textwrap.dedent(known["Tile_Dialect"]["description"]).strip()
    yield "## Types"
    for record in instances("Tile_Type"):
        if record["mnemonic"] in ("tile", "view"):
            yield from entry(record["mnemonic"], record)

    public = [op for op in instances("Tile_Op") if place(op)[0] != "InternalOps.td"]
    if stray := {place(op)[0] for op in public} - SECTIONS.keys():
        raise SystemExit(f"add {', '.join(stray)} to SECTIONS")
    for file, title in SECTIONS.items():
        yield f"## {title}"
        if file in INTRODUCED:
            yield opening_comment(file)
        ops = [op for op in public if place(op)[0] == file]
        if file == "ElementwiseOps.td":
            yield from elementwise_tables(ops)
            continue
        for op in ops:
            top_level = op["opName"] in ("op", "func", "import")
            yield from entry(("tile." if top_level else "") + op["opName"], op)


def passes() -> Iterator[str]:
    known = records("passes/Passes.td")
    yield "# Pass reference"
    yield "<!-- Written by scripts/reference.py from passes/Passes.td. -->"
    yield (
        "The passes stand in the order that they run. Each runs alone in `tw-opt`,\n"
        "and its excerpt is cut down from its lit test, with most types left out and\n"
        "simple ops written as expressions. See also [Architecture](architecture.md)."
    )
    for record in sorted((known[n] for n in known["!instanceof"]["Pass"]), key=place):
        yield from entry(record["argument"], record)
        stem = record["argument"].removeprefix("tile-")
        name = f"{SHARED_TESTS.get(stem, stem)}.mlir"
        if not (found := list(ROOT.glob(f"test/passes/*/{name}"))):
            raise SystemExit(f"test/passes has no {name}")
        test = found[0].relative_to(ROOT)
        yield f"Examples: [{test}](../{test})."


if __name__ == "__main__":
    pages = {"dialect": dialect, "passes": passes}
    if len(sys.argv) != 2 or sys.argv[1] not in pages:
        raise SystemExit(__doc__)
    print("\n\n".join(filter(None, pages[sys.argv[1]]())))
