"""No import cycles, even through an import in a function or under TYPE_CHECKING."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def import_graph(folder):
    """For each module under `folder`, those of them that it imports."""
    files = {
        ".".join(path.relative_to(folder).with_suffix("").parts): path
        for pattern in ("*.py", "*.pyi")
        for path in folder.rglob(pattern)
    }
    modules = {name.removesuffix(".__init__") for name in files}

    def imports(name, node):
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        if not isinstance(node, ast.ImportFrom):
            return []
        parents = name.split(".")[: -node.level] if node.level else []
        source = ".".join(filter(None, [*parents, node.module]))
        members = [f"{source}.{alias.name}" for alias in node.names]
        return [member if member in modules else source for member in members]

    return {
        name.removesuffix(".__init__"): modules.intersection(
            found
            for node in ast.walk(ast.parse(path.read_text()))
            for found in imports(name, node)
        )
        for name, path in files.items()
    }


@pytest.mark.parametrize("folder", ["python", "bench"])
def test_no_cycles(folder):
    graph = import_graph(ROOT / folder)
    assert any(graph.values())
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def test_a_cycle_through_a_function_is_found(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p" / "a.py").write_text("def f():\n    from p import b\n")
    (tmp_path / "p" / "b.py").write_text("from .a import f\n")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(tmp_path)).prepare()
