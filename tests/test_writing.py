import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer.files import write_table
from hdinfer.files.atomic import atomic_write
from hdinfer.problem.storage import allocate

NAMES = ["=1+1", "{=1+1}", "@a", "-b", "<b>x</b>", "https://example.org", "001", "a,b"]
TABLE = pd.DataFrame(
    {"estimate": [-1 / 3, np.nan, np.inf, 1e-300, 0, 1, 2, 3], "kept": True, "status": "ok"},
    pd.Index(NAMES, name="feature"),
)


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.TSV", "\t"), ("a.csv.gz", ",")])
def test_text_keeps_every_digit_and_holds_no_formula(tmp_path, name, separator):
    write_table(TABLE, tmp_path / name)
    back = pd.read_csv(tmp_path / name, sep=separator, index_col="feature")
    assert list(back.index) == ["'=1+1", "{=1+1}", "'@a", "'-b", *NAMES[4:]]
    pd.testing.assert_frame_equal(back.set_axis(TABLE.index), TABLE, check_exact=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_parquet(tmp_path):
    write_table(TABLE, tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), TABLE.reset_index())


def test_excel_cells_have_their_types(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    write_table(TABLE, tmp_path / "a.xlsx")
    names, estimates, *_ = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_cols(min_row=2)
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in names] == [(n, "s", None) for n in NAMES]
    assert [cell.value for cell in estimates[:4]] == [pytest.approx(-1 / 3), None, "inf", 1e-300]


@pytest.mark.parametrize(
    "name", ["a.pdf", "a", "a.xlsx.gz", "absent/a.csv", "folder.csv", "x" * 300 + ".csv"]
)
def test_unusable_paths(tmp_path, name):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(hd.InputError):
        write_table(TABLE, tmp_path / name)


def test_a_folder_that_cannot_be_written(tmp_path):
    tmp_path.chmod(0o500)
    try:
        if os.access(tmp_path, os.W_OK):
            pytest.skip("this user may write anywhere")
        with pytest.raises(hd.InputError, match="Permission denied"):
            write_table(TABLE, tmp_path / "a.csv")
    finally:
        tmp_path.chmod(0o700)


def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]


def test_links_and_permissions_are_kept(tmp_path):
    target, link = tmp_path / "private.dat", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    write_table(TABLE, link)
    assert link.is_symlink()
    assert target.read_text().startswith("feature,")
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("table", "limit"),
    [
        (pd.DataFrame(np.zeros((1, 16_385))), "16,384 columns"),
        (pd.DataFrame({"a": ["x" * 32_768]}), "32,767"),
    ],
)
def test_what_excel_cannot_hold_is_refused(tmp_path, table, limit):
    with pytest.raises(hd.InputError, match=limit):
        write_table(table, tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@contextmanager
def little_room():
    """Files stop growing at 100 bytes, as on a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.xlsx"])
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(hd.InputError, match="Cannot write"), little_room():
        write_table(TABLE, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_under_the_working_copy():
    with pytest.raises(hd.InputError, match="TMPDIR"), little_room():
        allocate(100, 100, "1kB")


def test_the_default_budget_is_finite_where_the_system_does_not_tell(monkeypatch):
    monkeypatch.delattr(os, "sysconf", raising=False)
    with pytest.raises(hd.InputError, match="more than the memory budget"):
        allocate(5_000_000, 2_000_000, None)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_summary():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "hdinfer", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr


def test_control_characters_never_reach_a_message(base_case):
    X, y = base_case
    X.iloc[0, 0] = np.nan
    X = X.rename(columns={"g1": "\x1b[2Jµ\nb"})
    with pytest.raises(hd.InputError, match=re.escape(r"feature \x1b[2Jµ\nb in")):
        hd.mnr(X, y)
    assert hd.prepare(X, missing="drop").attrs["notes"][0].isprintable()
    assert str(hd.InputError("a\x07\u202eb")) == r"a\x07\u202eb"
