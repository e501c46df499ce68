"""Op files that go past a limit, with what the compiler says of each."""

import resource


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def write(folder, source):
    """`source` is op.mlir, or a list of it and the files 1.mlir, 2.mlir and so on."""
    for index, text in enumerate([source] if isinstance(source, str) else source):
        (folder / f"{index or 'op'}.mlir").write_text(text)


def kernel(body="", tile=1024, tune="", before=""):
    return f"""{before}
tile.op @f(%x: view<N x f32>, %b: i1) -> (%y: view<N x f32>) {tune} grid(1) {{
  %v = load %x[0] : tile<{tile} x f32>
  {body}
}}"""


def attribute(text, before=""):
    return f"{before}\ntile.op @f() grid(1) attributes {{a = {text}}} {{}}"


def chain(count, first, step):
    """`first`, then `step` for each number `{i}` and the one before it, `{j}`."""
    steps = (step.format(i=i, j=i - 1) for i in range(1, count + 1))
    return "\n".join([first, *steps])


def doubling(count, tile=1024):
    helpers = chain(
        count,
        "tile.func @h0(%a: f32) -> f32 { yield %a * %a + %a }",
        "tile.func @h{i}(%a: f32) -> f32 {{ yield @h{j}(@h{j}(%a)) }}",
    )
    return kernel(f"store @h{count}(%v), %y[0]", tile, before=helpers)


def doubling_size():
    helpers = chain(
        60,
        "tile.func @h0<A>() -> i64 { yield A }",
        "tile.func @h{i}<A>() -> i64 {{ yield @h{j}<A * A>() }}",
    )
    return kernel("store %v, %y[@h60<N>()]", before=helpers)


def doubling_shape():
    helper = """tile.func @h(%a: tile<A x f32>) -> tile<A * A x f32> {
      yield 0.0 : tile<A * A x f32>
    }"""
    return kernel(f"%w = let {'@h(' * 60}%v{')' * 60}", "N", before=helper)


def deepening():
    step = "tile.func @h{i}(%b: i1) {{" + "if %b {{" * 60 + "call @h{j}(%b)" + "}}" * 61
    return kernel("call @h9(%b)", before=chain(9, "tile.func @h0(%b: i1) {}", step))


def deepest():
    store = f"store {'(' * 198}%v{')' * 198}, %y[0]"
    return kernel("if %b {" * 63 + store + "}" * 63)


def launches():
    ops = chain(
        2000, "tile.op @h0() grid(1) {}", "tile.op @h{i}() {{ launch @h{j}() }}"
    )
    return ops + "\ntile.op @f() { launch @h2000() }"


def listed(form, count):
    return ", ".join(form.format(i) for i in range(1, count + 1))


NESTED = "brackets are nested more than 300 deep"
OVERSIZED = {
    "source": (lambda: kernel("// padding\n" * 100_000), "at most 1 MiB"),
    "source with imports": (
        lambda: ['tile.import "1.mlir"' + " " * 600_000, " " * 600_000],
        "at most 1 MiB",
    ),
    "imports": (
        lambda: [f'tile.import "{i + 1}.mlir"' for i in range(100)],
        "at most 64 files",
    ),
    "attribute": (lambda: attribute("[" * 500_000), NESTED),
    "imported attribute": (
        lambda: ['tile.import "1.mlir"', attribute("[" * 500_000)],
        NESTED,
    ),
    "modules": (lambda: "module {" * 100_000, NESTED),
    "alias chain": (
        lambda: attribute("#a40000", chain(40_000, "#a0 = 1", "#a{i} = [#a{j}]")),
        NESTED,
    ),
    "doubling alias": (
        lambda: attribute("#a60", chain(60, "#a0 = 1", "#a{i} = [#a{j}, #a{j}]")),
        "aliases written out",
    ),
    "affine map": (
        lambda: attribute(f"affine_map<() -> ({'-' * 500_000}1)>"),
        "cannot use affine_map",
    ),
    "number": (lambda: kernel("%n = let " + "9" * 900_000), "at most 1024 characters"),
    "result number": (lambda: kernel("%n = let %v#2000000000"), "at most 1023"),
    "expression": (lambda: kernel("%n = let %v" + " + %v" * 100_000), "200 deep"),
    "blocks": (lambda: kernel("if %b {" * 64 + "}" * 64), "more than 64 deep"),
    "inlined blocks": (deepening, "nests blocks more than 128 deep"),
    "inlined ops": (lambda: doubling(60), "more than 200000 ops"),
    "ops": (lambda: doubling(14), "and the limit is 20000"),
    "doubling size": (doubling_size, "more than 128 terms"),
    "doubling name": (
        lambda: kernel(chain(60, "A0 = N", "A{i} = A{j} * A{j}")),
        "more than 128 terms",
    ),
    "else if": (
        lambda: kernel("if %b {}" + " else if %b {}" * 50_000),
        "more than 64 deep",
    ),
    "doubling shape": (doubling_shape, "more than 128 terms"),
    "tile": (lambda: kernel("store %v, %y[0]", 1 << 40), "registers a thread"),
    "unrolling": (lambda: doubling(13, 16384), "unrolls to"),
    "parameters": (
        lambda: f"tile.op @f({listed('%a{}: f32', 50_000)}) grid(1) {{}}",
        "50000 parameters, and the limit is 256",
    ),
    "tunables": (
        lambda: kernel(tune=f"tune({listed('A{} in [1, 2]', 50_000)})"),
        "50000 tunables, and the limit is 8",
    ),
    "choices": (
        lambda: kernel(tune=f"tune(A in [{listed('{}', 100_000)}])"),
        "100000 choices, and the limit is 256",
    ),
    "launches": (launches, "nests launches more than 16 deep"),
}
