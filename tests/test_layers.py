"""Imports flow one way, and families are known by their properties."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import hdinfer
from hdinfer.families import FAMILIES

# A part imports only from the lines before its own.
LAYERS = [
    {"errors", "families", "tuning"},
    {"core", "methods"},
    {"problem", "simulate"},
    {"calls", "preparation", "results"},
    {"graphs", "prediction", "selection"},
    {"files", "plots"},
    {"report"},
    {"validation"},
    {"result"},
    {"inference"},
    {"cli", "sklearn"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
ROOT = Path(hdinfer.__file__).parent
TREES = {
    path: ast.parse(path.read_text(encoding="utf-8"))
    for path in ROOT.rglob("*.py")
    if path.stem != "__main__"
}


def module_of(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def imports():
    """Every import within the package, those inside functions and for type checkers too."""
    modules = {module_of(path) for path in TREES}
    for path, tree in TREES.items():
        found = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                origin = resolve_name(
                    "." * node.level + (node.module or ""), module_of(path.with_stem("__init__"))
                )
                found |= {
                    name if name in modules else origin for name in (f"{origin}.{n.name}" for n in node.names)
                }
        yield module_of(path), found


def test_no_files_import_each_other():
    graph = dict(imports())
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


def test_each_part_imports_only_from_earlier_ones():
    pairs = {
        (module.split(".")[1], other.split(".")[1])
        for module, others in imports()
        for other in others
        # Graph.save reaches for the file format, which knows nothing of Graph.
        if module != "hdinfer" and other != "hdinfer.files.graph_file"
    }
    assert len(pairs) > 50
    assert [(part, other) for part, other in pairs if part != other and RANK[other] >= RANK[part]] == []


def test_only_the_registry_and_the_simulator_name_a_family():
    naming = {
        module_of(path)
        for path, tree in TREES.items()
        if any(isinstance(node, ast.Constant) and node.value in [*FAMILIES] for node in ast.walk(tree))
    }
    assert naming == {"hdinfer.families", "hdinfer.simulate", "hdinfer.cli.demo"}
