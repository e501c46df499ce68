"""Usage: demo_data.py FOLDER ROWS COLUMNS GAMMA BETA

Writes a random x.npy, and rms_gate_norm's y.npy worked out in float64. It uses
neither Tilewright nor NumPy, so the demo has an independent check on any machine.
"""

import math
import random
import struct
import sys
from array import array
from collections.abc import Sequence
from pathlib import Path


def save(path: Path, rows: Sequence[Sequence[float]]) -> None:
    shape = len(rows), len(rows[0])
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}"
    padded = header.ljust(117).encode() + b"\n"
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(padded)) + padded
    path.write_bytes(start + b"".join(array("f", row).tobytes() for row in rows))


def rms_gate_norm(row: Sequence[float], gamma: float, beta: float) -> list[float]:
    r = math.sqrt(math.fsum(v * v for v in row) / len(row))
    return [v / (1 + math.exp(-(gamma * r + beta))) for v in row]


def main(folder: str, rows: str, columns: str, gamma: str, beta: str) -> None:
    random.seed(0)
    x = [
        array("f", (random.gauss(0, 1) for _ in range(int(columns))))
        for _ in range(int(rows))
    ]
    y = [rms_gate_norm(row, float(gamma), float(beta)) for row in x]
    Path(folder).mkdir(parents=True, exist_ok=True)
    save(Path(folder, "x.npy"), x)
    save(Path(folder, "y.npy"), y)


if __name__ == "__main__":
    main(*sys.argv[1:])
