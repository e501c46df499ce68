"""Usage: count_tests.py BUILD. Adds up the JUnit reports that scripts/test made."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def outcomes(report: Path) -> Iterator[tuple[str, str]]:
    if not report.exists():
        yield f"{report} is missing", "failed"
        return
    for case in ElementTree.parse(report).iter("testcase"):
        name = case.attrib["name"]
        # To ctest, a folder of lit tests is one test.
        if report.name == "ctest.xml" and name.startswith("lit."):
            yield from outcomes(report.with_name(f"{name}.xml"))
        elif case.find("failure") is not None or case.find("error") is not None:
            yield f"{case.get('classname')} {name}", "failed"
        else:
            yield name, "passed" if case.find("skipped") is None else "skipped"


def main(build: str) -> int:
    total = Counter[str]()
    for report in "ctest.xml", "pytest.xml":
        for name, outcome in outcomes(Path(build, report)):
            total[outcome] += 1
            if outcome == "failed":
                print("FAILED:", name)
    print(", ".join(f"{total[o]} {o}" for o in ("passed", "failed", "skipped")))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
