"""What a fresh process loads and compiles."""

import inspect

from processes import run

import hdinfer as hd

FITS = """
import hdinfer as hd
for name in ("toeplitz", "ar2-cox"):
    hd.mnr(*hd.simulate.study(name)[:2]).summary()
"""


def test_a_second_process_compiles_nothing():
    run(FITS)
    done = run(FITS, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in done.stdout
    assert "saved" not in done.stdout
    assert done.stderr == ""


def test_other_libraries_compile_undisturbed():
    code = """
import hdinfer.core.jit, numba.experimental
@numba.experimental.jitclass([("value", numba.int64)])
class Box:
    def __init__(self, value):
        self.value = value
print(Box(3).value)
"""
    done = run(code)
    assert (done.stdout.strip(), done.stderr) == ("3", "")


def test_every_public_name_loads():
    assert all(getattr(hd, name) is not None for name in hd.__all__)


def test_every_plot_has_a_readable_signature():
    assert all(inspect.signature(getattr(hd.plots, name)).parameters for name in hd.plots.__all__)
