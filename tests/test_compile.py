"""`hdinfer compile` leaves nothing for a later run to compile."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
from processes import run

from hdinfer.core import jit, subset
from hdinfer.core.linalg import dot
from hdinfer.inference.mnr import pooling
from hdinfer.inference.mnr.assistant import compile_table

UNREACHED = """
import importlib, pkgutil, numba, hdinfer
from hdinfer.cli.exercises import exercises

for exercise in exercises().values():
    exercise()
names = [each.name for each in pkgutil.walk_packages(hdinfer.__path__, "hdinfer.") if "__" not in each.name]
values = [value for name in names for value in vars(importlib.import_module(name)).values()]
kernels = {value for value in values if isinstance(value, numba.core.dispatcher.Dispatcher)}
reached, unreached = {each for each in kernels if each.signatures}, None
while unreached != kernels - reached:  # a cached kernel holds those that it calls
    unreached = kernels - reached
    called = {name for each in reached for name in each.py_func.__code__.co_names}
    reached |= {each for each in unreached if each.__name__ in called}
print(len(reached), *(each.__name__ for each in unreached))
"""


def compile_kernels(**environment):
    command = [sys.executable, "-m", "hdinfer", "compile"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_every_kernel_is_built():
    built = compile_kernels()
    assert built.returncode == 0, built.stderr
    assert "100%" in built.stderr
    done = run(UNREACHED)
    count, *unreached = done.stdout.split()
    assert int(count) > 100
    assert (unreached, done.stderr) == ([], "")


def test_it_fails_where_nothing_can_be_stored(tmp_path):
    (tmp_path / "file").touch()
    built = compile_kernels(NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert built.returncode == 2
    assert "Set NUMBA_CACHE_DIR" in built.stderr.splitlines()[-1]


def test_a_first_compilation_starts_the_assistant_once(monkeypatch):
    started, listener = [], jit.FirstCompilation()
    monkeypatch.setattr(jit, "_start", started.append)
    compilation = SimpleNamespace(data={"dispatcher": dot})
    with jit.assisted_by("idle"):
        pass
    listener.on_start(compilation)
    with jit.assisted_by("module", "cox"):
        listener.on_start(compilation)
        listener.on_start(compilation)
    assert started == [("module", "cox")]


def test_the_assistant_calls_the_kernels_of_the_table(monkeypatch):
    called = set()
    for module, name in (
        (pooling, "fit_under_each"),
        (subset, "fit_least_squares"),
        (subset, "fit_likelihoods"),
    ):
        monkeypatch.setattr(module, name, lambda *_, name=name: called.add(name))
    with np.errstate(all="ignore"):
        compile_table("cox")
    assert len(called) == 3
