"""Imports flow one way."""

import ast
from pathlib import Path

import hdinfer

LAYERS = [
    {"errors"},
    {"core"},
    {"problem", "simulate"},
    {"results"},
    {"graphs", "selection"},
    {"inference"},
    {"files", "plots", "sklearn"},
    {"report"},
    {"cli"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}


def test_each_part_imports_only_from_those_below_it():
    root = Path(hdinfer.__file__).parent
    upward = []
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        # Convenience methods such as Result.report import inside the function, and are not counted.
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if (
                isinstance(node, ast.ImportFrom)
                and node.level == len(parts)
                and node.module
                and parts[0] in RANK
            ):
                other = node.module.partition(".")[0]
                if other != parts[0] and RANK[other] >= RANK[parts[0]] + (parts[0] in LAYERS[6]):
                    upward.append(f"{'/'.join(parts)} imports {node.module}")
    assert upward == []
