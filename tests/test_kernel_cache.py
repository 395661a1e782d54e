"""The cache of compiled code never serves stale or damaged code, and never stops a run."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import run

DOT = "from hdinfer.core.linalg import dot, np; print(dot(np.ones(3, {0!r}), np.ones(3, {0!r})))"


@pytest.mark.parametrize(
    ("statement", "callee"),
    [
        ("from .middle import scaled", "scaled"),
        ("from . import (\n    middle,\n)", "middle.scaled"),
        ("import trial.middle", "trial.middle.scaled"),
    ],
)
def test_an_edit_two_imports_away_renews_a_kernel(tmp_path, statement, callee):
    template = "from hdinfer.core.jit import kernel\n{}\n@kernel\ndef {}(x):\n    return {}\n"
    package = tmp_path / "trial"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "middle.py").write_text(template.format("from .far import FACTOR", "scaled", "FACTOR * x"))
    (package / "caller.py").write_text(template.format(statement, "call", f"{callee}(x)"))
    code = f"import sys; sys.path.append({str(tmp_path)!r}); from trial.caller import call; print(call(1))"
    for factor in ("2", "30"):
        (package / "far.py").write_text(f"FACTOR = {factor}")
        assert run(code, NUMBA_CACHE_DIR=str(tmp_path)).stdout.strip() == factor


def test_without_a_cache_folder_it_warns_once_and_works(tmp_path):
    (tmp_path / "file").touch()
    done = run(f"{DOT.format('f8')}; {DOT.format('f4')}", NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert done.stdout.split() == ["3.0", "3.0"]
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1
    assert "compiling" in done.stderr


def test_a_cache_on_a_full_disk_does_not_stop_the_run(tmp_path):
    pytest.importorskip("resource")
    code = """
import numpy, resource
from hdinfer.core.linalg import dot
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(dot(numpy.ones(3), numpy.ones(3)))
"""
    done = run(code, NUMBA_CACHE_DIR=str(tmp_path))
    assert done.stdout.strip() == "3.0"
    compiling, unstored = done.stderr.splitlines()
    assert "compiling" in compiling
    assert "NUMBA_CACHE_DIR" in unstored


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:1000] + bytes(200) + content[1200:],  # within the machine code
    ],
    ids=["empty", "cut", "hole"],
)
def test_a_damaged_file_is_rebuilt(tmp_path, damage):
    run(DOT.format("f8"), NUMBA_CACHE_DIR=str(tmp_path))
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    runs = [run(DOT.format("f8"), NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [(done.stdout, "compiling" in done.stderr) for done in runs] == [("3.0\n", True), ("3.0\n", False)]


def test_first_runs_at_once_leave_a_sound_cache(tmp_path):
    calls = [DOT.format(kind) for kind in ("f8", "f4", "i8", "f8")]
    with ThreadPoolExecutor(len(calls)) as pool:
        list(pool.map(lambda code: run(code, NUMBA_CACHE_DIR=str(tmp_path)), calls))
    done = run("; ".join(calls), NUMBA_CACHE_DIR=str(tmp_path))
    assert (done.stdout.split(), done.stderr) == (["3.0"] * 4, "")
    assert [path.suffix for path in (tmp_path / "hdinfer").iterdir()] == [".nbc"] * 3


def test_a_folder_that_cannot_be_written_is_still_read(tmp_path):
    run(DOT.format("f8"), NUMBA_CACHE_DIR=str(tmp_path))
    # Permissions would not hold for root, so the process may write no bytes at all.
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
    done = run(limit + DOT.format("f8"), NUMBA_CACHE_DIR=str(tmp_path))
    assert (done.stdout, done.stderr) == ("3.0\n", "")
