"""An op that is written in Python ships to C, with no Python."""

import os
import sys
import time
from pathlib import Path

import tilewright
from twcli import build_project, run

OPS = """\
from typing import Annotated

import tilewright as tw
import constants


@tw.op(settings={"warps": 2})
def scale(x, /, *, by: float):
    y = tw.empty_like(x)
    for i in tw.tiles(x.shape[0]):
        y[i] = x[i] * by + constants.SHIFT
    return y


scale_half = tw.op(scale, settings={"warps": 8})


@tw.op
def _unexported(x: Annotated[tw.Tensor, "float32[N]"]):
    return scale(x, by=1)
"""
ARGS = "--arg x=float32[N] --arg scale_half.x=float16[N]"
PROJECT = f"""\
cmake_minimum_required(VERSION 3.20)
project(Service C)
find_package(Tilewright REQUIRED)
add_executable(service main.c)
tilewright_add_ops(service NAME ops FILES ops.py:scale PYTHON "{sys.executable}"
                   ARGS "x=float32[N]" ARCH sm_90)
"""
MAIN = """\
#include "ops.h"
#include <stdio.h>
int main(void) {
  static float x[64], y[64];
  int64_t size = 64;
  tw_tensor input = {.data = x, .dtype = TW_F32, .rank = 1, .shape = &size};
  tw_tensor output = input;
  output.data = y;
  tw_module *module;
  if (ops_scale(&input, 2.0, &output, NULL) || ops_module(&module))
    return puts(tw_last_error()), 1;
  tw_counters counters = {sizeof(counters)};
  tw_get_counters(&counters);
  printf("%d %s", (int)counters.launches, tw_module_fingerprint(module));
  return 0;
}
"""


def write_files(folder):
    (folder / "ops.py").write_text(OPS)
    (folder / "constants.py").write_text("SHIFT = 1\n")


def test_a_file_exports_its_public_ops(mock):
    write_files(mock.folder)
    mock(f"aot ops.py {ARGS} -o out --depfile out.d")
    header = " ".join((mock.folder / "out/ops.h").read_text().split())
    for name in ("scale", "scale_half"):
        assert (
            f"ops_{name}( const tw_tensor *x_, double by_, const tw_tensor *y_,"
            in header
        )
    assert "unexported" not in header
    for name, warps in (("scale", 2), ("scale_half", 8)):
        report = mock(f"bench out --op {name} --set N=9999 --rounds 1").stdout
        assert f"warps={warps}" in report
    _, *read = (mock.folder / "out.d").read_text().split()
    assert read == [str(mock.folder / name) for name in ("ops.py", "constants.py")]


def test_chosen_ops_beside_an_op_file(tw):
    write_files(tw.folder)
    tw(f"aot ops.py copy --op scale_half --op copy --set T=i8 {ARGS} -o out")
    header = (tw.folder / "out/ops.h").read_text()
    assert "ops_copy(" in header and "ops_scale_half(" in header
    assert "ops_scale(" not in header


def test_a_c_program_launches_it_and_follows_an_edit(prefix, mock, monkeypatch):
    monkeypatch.setenv(
        "PYTHONPATH", str(Path(tilewright.__file__).absolute().parents[1])
    )
    source = mock.folder / "service"
    source.mkdir()
    write_files(source)
    (source / "CMakeLists.txt").write_text(PROJECT)
    (source / "main.c").write_text(MAIN)
    built = build_project(source, mock.folder / "built", prefix)
    needed = run("readelf", "-d", built / "service").stdout
    assert "python" not in needed and "libtilewright.so" not in needed
    driver = {"TILEWRIGHT_DRIVER": mock.env["TILEWRIGHT_DRIVER"]}
    launches, before = run(built / "service", env=driver).stdout.split()
    assert launches == "1"

    (source / "constants.py").write_text("SHIFT = 2\n")
    os.utime(source / "constants.py", (time.time() + 2,) * 2)
    run("cmake", "--build", built)
    assert run(built / "service", env=driver).stdout.split()[1] != before
