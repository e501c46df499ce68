"""Usage: check_package.py [WHEEL]. Checks the package that this Python has installed.

It runs the README's first example and both commands outside the checkout, and looks
for the notices. Given the wheel that was installed, it checks its tags and size too.
It needs NumPy.
"""

import importlib.metadata
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

README = Path(__file__).resolve().parents[1] / "README.md"
BIN = Path(sys.executable).parent
MOST_BYTES = 30_000_000
NOTICES = [
    "CLI11",
    "DLPack",
    "LLVM-and-MLIR",
    "XLA",
    "libdevice",
    "nanobind",
    "nlohmann-json",
    "robin-map",
    "xxHash",
    "zstd",
]
CALL = """
x = np.linspace(-1, 2, 24, dtype=np.float32).reshape(3, 8)
r = np.sqrt((x * x).mean(axis=1, keepdims=True))
np.testing.assert_allclose(rms_gate_norm(x, 1.0, 0.0), x / (1 + np.exp(-r)), rtol=1e-5)
assert tw._C.xla_handler(True) is not None, "it was built without XLA's headers"
"""


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"check_package.py: error: {problem}")


def run(folder: str, *command: str | Path, given: str = "") -> str:
    """With no environment, so that nothing leads back to a checkout."""
    done = subprocess.run(
        command,
        cwd=folder,
        env={"TILEWRIGHT_CACHE_DIR": f"{folder}/cache"},
        input=given,
        capture_output=True,
        text=True,
    )
    require(done.returncode == 0, f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def check_example(folder: str) -> None:
    example = re.findall(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[0]
    imports = "import numpy as np\nimport tilewright as tw\n"
    Path(folder, "example.py").write_text(imports + example + CALL)
    run(folder, sys.executable, "example.py")


def check_commands(folder: str) -> None:
    ptx = run(folder, BIN / "tw", "compile", "rms_gate_norm", "--arch", "sm_90a")
    require(".entry" in ptx, "tw compiled no kernel")
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    texts = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    given = "".join(f"Content-Length: {len(text)}\r\n\r\n{text}" for text in texts)
    answer = run(folder, BIN / "tw-lsp", given=given)
    require("hoverProvider" in answer, "tw-lsp did not answer")


def check_notices() -> None:
    package = importlib.metadata.distribution("tilewright")
    missing = [n for n in NOTICES if not package.read_text(f"licenses/{n}.txt")]
    require(not missing, f"it lacks the licence of {', '.join(missing)}")


def check_wheel(wheel: Path) -> None:
    tag = "cp312-abi3" if sys.version_info >= (3, 12) else "cp311-cp311"
    require(f"-{tag}-manylinux" in wheel.name, f"{wheel.name} is not {tag}-manylinux")
    size = wheel.stat().st_size
    print(f"{wheel.name}: {size / 1e6:.1f} MB")
    require(size < MOST_BYTES, f"the limit is {MOST_BYTES / 1e6:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_example(folder)
        check_commands(folder)
    check_notices()
    for wheel in sys.argv[1:]:
        check_wheel(Path(wheel))


if __name__ == "__main__":
    main()
