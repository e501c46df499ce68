"""What release 0.1 had, and the definitions in its op files.

The files in v0.1/ are never edited: every release must work with them as they are.
"""

import dataclasses
import re
from pathlib import Path

FOLDER = Path(__file__).parent / "v0.1"
LIBRARY = sorted((FOLDER / "ops").glob("*.mlir"))
TUTORIAL = sorted((FOLDER / "tutorial").glob("*.mlir"))

# Those files start each definition at the margin, and end it with a lone brace.
_DEFINITION = re.compile(
    r"^tile\.(?P<kind>op private|op|func) @(?P<name>\w+)(?P<symbols><.*?>)?"
    r"(?P<signature>\(.*?)\s+(?:(?:tune|grid)\(|\{$).*?^\}$",
    re.MULTILINE | re.DOTALL,
)


@dataclasses.dataclass
class Definition:
    kind: str
    name: str
    # In angle brackets, or empty.
    symbols: str
    # The parameters and results.
    signature: str
    text: str


def text_of(file):
    return re.sub(r"//.*", "", file.read_text())


def definitions(file):
    text = text_of(file)
    found = [
        Definition(**match.groupdict(""), text=match[0])
        for match in _DEFINITION.finditer(text)
    ]
    assert len(found) == len(re.findall(r"tile\.(?:op|func) ", text))
    return found


def aliases(file):
    return re.findall(r"^!\w+ = .*", text_of(file), re.MULTILINE)


def imported(file):
    """The file, and all that an import of it brings in."""
    names = re.findall(r'^tile\.import "(.*)"', text_of(file), re.MULTILINE)
    return {file}.union(*(imported(file.with_name(name)) for name in names))


PUBLIC_OPS = {
    definition.name: file
    for file in LIBRARY + TUTORIAL
    for definition in definitions(file)
    if definition.kind == "op"
}
LIBRARY_OPS = [name for name, file in PUBLIC_OPS.items() if file in LIBRARY]
