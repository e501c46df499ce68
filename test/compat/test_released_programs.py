"""Programs and command lines that were written against the release."""

import inspect
import re
import runpy
import shutil
from pathlib import Path

import pytest

import tilewright
import twcli
from released import FOLDER, LIBRARY_OPS, PUBLIC_OPS

SAMPLES = Path(__file__).parents[1] / "aot" / "v1"
# The header says that these may gain fields at their end.
GROWING = {"tw_call_options", "tw_compile_options", "tw_counters"}
LIBRARY_OWNED = {"tw_param", "tw_symbol", "tw_allocation", "tw_progress", "tw_launch"}


def build(source, headers, prefix, folder):
    (library,) = prefix.glob("lib*/libtilewright.so")
    compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++17"]
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{headers}"]
    link = [library, f"-Wl,-rpath,{library.parent}", "-lm"]
    twcli.run(*compiler, *flags, source, *link, "-o", folder / source.stem)
    return folder / source.stem


def released_header():
    text = "".join(path.read_text() for path in FOLDER.glob("include/*/*.h"))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


@pytest.mark.parametrize("program", ["program.c", "program.cpp"])
@pytest.mark.parametrize("headers", ["released", "today's"])
def test_program(tw, prefix, program, headers):
    include = (FOLDER if headers == "released" else prefix) / "include"
    built = build(FOLDER / program, include, prefix, tw.folder)
    files = SAMPLES / "sample.twb", SAMPLES / "tuning.json"
    assert twcli.run(built, *files, cwd=tw.folder, env=tw.env).stdout == "done\n"


def test_layouts_values_and_prototypes(prefix, tmp_path):
    """A program prints the same numbers with either set of headers."""
    header = released_header()
    numbers = ["TW_DEVICE_CPU", "TW_MAX_RANK", *re.findall(r"(TW_\w+) = \d", header)]
    for body, name in re.findall(r"typedef struct \w+ {(.*?)\n} (\w+);", header, re.S):
        body = re.sub(r"union {.*?}", "", body, flags=re.S)
        for field in re.findall(r"(\w+)(?:\[\w+\])?;", body):
            numbers += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
        if name not in GROWING | LIBRARY_OWNED:
            numbers.append(f"sizeof({name})")
    # C refuses a second declaration that differs from the first.
    prototypes = re.findall(r"^TW_API [^;]*;", header, re.MULTILINE)
    source = tmp_path / "numbers.c"
    source.write_text(
        "#include <stdio.h>\n#include <tilewright/compiler.h>\n"
        + "\n".join(prototypes)
        + "\nint main(void) {\n"
        + "".join(f'printf("{each} %ld\\n", (long){each});\n' for each in numbers)
        + "}\n"
    )
    before, now = (
        twcli.run(build(source, root / "include", prefix, tmp_path)).stdout.splitlines()
        for root in (FOLDER, prefix)
    )
    assert "offsetof(tw_call_options, on_launch) 64" in before
    assert now == before


def test_library_keeps_its_signatures(prefix, tmp_path):
    source = Path(__file__).with_name("describe.c")
    describe = build(source, FOLDER / "include", prefix, tmp_path)
    for name in LIBRARY_OPS:
        file = PUBLIC_OPS[name]
        before, now = (
            set(twcli.run(describe, each, name).stdout.splitlines())
            for each in (file, file.stem)
        )
        assert before and before - now == set(), name


def test_command_lines(mock):
    shutil.copy(FOLDER / "tutorial" / "softmax.mlir", mock.folder)
    for line in (FOLDER / "commands.txt").read_text().splitlines():
        if "--cubin" in line and not shutil.which("ptxas"):
            assert "cannot run 'ptxas'" in mock.error(line)
        else:
            mock(line)
    written = {path.name for path in mock.folder.iterdir()}
    assert {"copy.ptx", "kernels", "copy.txt", "layout.svg", "ops.d"} < written


def test_python_program():
    runpy.run_path(FOLDER / "program.py")["main"](SAMPLES / "bundle")


def functions(released, today):
    for name, before in released.items():
        if inspect.isclass(before):
            yield from functions(vars(before), getattr(today, name))
        elif inspect.isfunction(before):
            yield before, getattr(today, name)


def test_python_signatures():
    """A parameter may be added, if it has a default and moves no other."""
    pairs = list(functions(runpy.run_path(FOLDER / "signatures.py"), tilewright))
    assert len(pairs) == 31
    for before, now in pairs:
        old, new = (
            {
                param.name: (
                    param.kind,
                    param.default,
                    param.kind < param.KEYWORD_ONLY and i,
                )
                for i, param in enumerate(inspect.signature(each).parameters.values())
            }
            for each in (before, now)
        )
        assert {name: new.get(name) for name in old} == old, before.__qualname__
        inspect.signature(now).bind(**dict.fromkeys(old))
