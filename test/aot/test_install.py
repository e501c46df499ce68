"""The install tree, and projects built against it outside the source tree."""

import os
import re
import shutil
import time

import twcli
from twcli import build_project, run

HELPER = "tile.func @grow(%x: f32) -> f32 {\n  yield %x * 2.0\n}\n"
OP = """\
tile.import "helper.mlir"

tile.op @grown(%x: view<N x f32>) -> (%y: view<N x f32>) grid(N) {
  %v = load %x[program_id(0)] : tile<1 x f32>
  store @grow(%v), %y[program_id(0)]
}
"""
PROJECT = """\
cmake_minimum_required(VERSION 3.20)
project(Service C CXX)
find_package(Tilewright 0.1 REQUIRED)
add_executable(service main.cpp)
tilewright_add_ops(service NAME ops FILES "my ops/grown.mlir")
add_executable(jit jit.cpp)
target_link_libraries(jit PRIVATE Tilewright::compiler)
"""
MAIN = """\
#include "ops.h"
#include <cstdio>
int main() {
  tw_module *module;
  return ops_module(&module) || std::puts(tw_module_fingerprint(module)) < 0;
}
"""
JIT = """\
#include <tilewright/tilewright.hpp>
int main() {
  float x[] = {1, 2, 3}, y[3] = {};
  int64_t size = 3;
  tw::Op copy = tw::Module::load("copy").op();
  copy({tw_tensor{x, TW_F32, TW_DEVICE_CPU, 1, &size},
        tw_tensor{y, TW_F32, TW_DEVICE_CPU, 1, &size}});
  char *ptx = nullptr;
  tw::check(tw_emit(copy.get(), "sm_80", TW_STAGE_PTX, &ptx));
  bool emitted = std::string(ptx).find(".entry") != std::string::npos;
  tw_text_release(ptx);
  emitted &= copy.emit("sm_80", TW_STAGE_EXPLANATION).find("copy for sm_80") == 0;

  tw::Module odd = tw::Module::fromSource(R"(
    tile.op @odd(%x: view<N x f32>) -> (%y: view<N x f32>) grid(N) {
      %i = let program_id(0) // 2
      %v = load %x[%i] : f32
      store %v, %y[%i]
    })", "odd.mlir");
  bool warns = odd.warnings().size() == 1 && odd.warnings()[0].find("odd.mlir:3:") == 0;
  tw::Module again = tw::Module::fromSource(odd.source());
  bool reloads = again.op().name() == "odd" && again.warnings().empty();
  return y[2] != 3 || !emitted || !warns || !reloads;
}
"""


def library(prefix, name):
    (path,) = prefix.glob(f"lib*/{name}")
    return path


def exported(path):
    lines = run("nm", "-DC", "--defined-only", path).stdout.splitlines()
    return [line.split(maxsplit=2)[2] for line in lines]


def test_runtime_is_small_and_needs_only_the_system(prefix):
    shared = library(prefix, "libtilewright_rt.so")
    assert shared.stat().st_size < 1_000_000
    assert all(name.startswith("tw_") for name in exported(shared))
    needed = run("readelf", "-d", shared).stdout
    assert not any(name in needed for name in ("LLVM", "MLIR", "cuda", "python"))


def test_static_runtime_adds_little_to_a_program(prefix, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    archive = library(prefix, "libtilewright_rt_static.a")
    whole = ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"]
    run("cc", "-s", "main.c", *whole, "-lstdc++", "-lm", cwd=tmp_path)
    assert (tmp_path / "a.out").stat().st_size < 1_000_000


def test_compiler_hides_llvm(prefix):
    names = exported(library(prefix, "libtilewright.so"))
    assert "tw_module_load" in names
    assert not [name for name in names if "llvm::" in name or "mlir::" in name]
    assert all(name.startswith("tw_") or "tilewright::" in name for name in names)


def test_compiler_needs_only_what_any_host_has(prefix):
    dynamic = run("readelf", "-d", library(prefix, "libtilewright.so")).stdout
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.so", dynamic))
    assert needed <= {"c", "m", "stdc++", "gcc_s", "z", "zstd"}


def test_examples_build_and_launch(prefix, mock):
    driver = f"-DCUDA_DRIVER={twcli.MOCK_DRIVER}"
    toolkit = f"-DCUDAToolkit_ROOT={twcli.ROOT}/.deps/nvidia/cu13"
    for example, program in (("aot", "normalize"), ("bare-driver", "launch")):
        source = shutil.copytree(
            twcli.ROOT / "examples" / example, mock.folder / example
        )
        built = build_project(source, source / "out", prefix, driver, toolkit)
        assert "libtilewright.so" not in run("readelf", "-d", built / program).stdout
        # The mock computes nothing, so only the last line's verdict can fail.
        result = run(built / program, env=mock.env, fails=True)
        assert (result.stdout.splitlines()[-1], result.stderr) == ("wrong", "")
    timings = run(mock.folder / "aot/out/host_time", env=mock.env).stdout
    assert re.findall(r"(\w+): +-?[\d.]+ us", timings) == [
        "cuLaunchKernel",
        "rms_gate_norm",
        "difference",
    ]


def test_add_ops_follows_imports(prefix, tmp_path):
    (tmp_path / "my ops").mkdir()
    helper = tmp_path / "my ops" / "helper.mlir"
    helper.write_text(HELPER)
    (tmp_path / "my ops" / "grown.mlir").write_text(OP)
    for name, text in (
        ("CMakeLists.txt", PROJECT),
        ("main.cpp", MAIN),
        ("jit.cpp", JIT),
    ):
        (tmp_path / name).write_text(text)
    out = build_project(tmp_path, tmp_path / "out", prefix, "-DCMAKE_CXX_STANDARD=17")
    run(out / "jit")
    before = run(out / "service").stdout

    assert "Compiling the ops" not in run("cmake", "--build", out).stdout
    helper.write_text(HELPER.replace("2.0", "3.0"))
    os.utime(helper, (time.time() + 1,) * 2)
    assert "Compiling the ops" in run("cmake", "--build", out).stdout
    assert run(out / "service").stdout != before
