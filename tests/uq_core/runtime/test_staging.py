"""Outputs under the rules of Windows and of shared drives, imposed on Linux."""

import os
from pathlib import Path

import pytest
from support import files, windows

from uq_core import PixelUQError
from uq_core.runtime import staging
from uq_core.runtime.staging import FileHolder, Staging


def write(paths, during=lambda _staging: None):
    with Staging(paths, (), paths) as staged:
        for target in staged.targets.values():
            staged.write_text(target, "new")
        during(staged)
        return staged.commit()


def test_drafts_lie_in_folders_with_ordinary_permissions(tmp_path):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    (tmp_path / "ordinary").mkdir()
    target = tmp_path / "a.shp"
    with Staging({"A": target}, (), "A") as staged, staged.named_draft(target) as draft:
        modes = {folder.stat().st_mode for folder in (draft.parent, draft.parent.parent)}
    assert modes == {(tmp_path / "ordinary").stat().st_mode}


def test_a_folder_that_only_claims_to_be_writable_is_tried_once(tmp_path, monkeypatch):
    """On Windows, os.access ignores a folder's access list."""
    tries = []

    def refuse(path, *_arguments, mkdir=os.mkdir):
        if Path(path).parent != tmp_path:
            return mkdir(path)
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(PixelUQError, match="Access is denied.*a folder that you may write in"):
        write({"A": tmp_path / "a.txt"})
    assert len(tries) == 1


@pytest.mark.parametrize("locked", ["b.txt", "1.partial"])
def test_a_passing_lock_at_the_end_loses_nothing(locked, tmp_path, monkeypatch):
    (tmp_path / "b.txt").write_text("old")

    def lock(_staged):
        def is_held(path):
            return path.name == locked and len(refused[0]) < 3

        refused.append(windows.impose_locks(monkeypatch, is_held))

    refused = []
    write({"A": tmp_path / "a.txt", "B": tmp_path / "b.txt"}, lock)
    assert len(refused[0]) == 3
    assert files.contents(tmp_path) == {"a.txt": b"new", "b.txt": b"new"}


def test_a_file_that_another_program_holds_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_LOCK_SECONDS_BEFORE", 0.1)
    windows.impose_locks(monkeypatch)
    with open(tmp_path / "a.csv", "w"), pytest.raises(PixelUQError, match="Close it in any"):
        write({"A": tmp_path / "a.csv"}, lambda _staged: pytest.fail("the work began"))


def test_paths_come_back_as_they_were_spelt(tmp_path):
    """QGIS writes C:/a, and Python would make that C:\\a."""
    spelt = f"{tmp_path}//sub/./a.txt"
    assert write({"A": spelt}) == {"A": spelt}


def test_a_file_that_comes_with_an_output_does_not_replace_an_input(tmp_path):
    (tmp_path / "dem.prj").write_text("a grid's")
    with Staging({"A": tmp_path / "dem.shp"}, (), "A") as staged:
        staged.protect([tmp_path / "dem.prj"])
        refusal = pytest.raises(PixelUQError, match="“dem.prj”, which is an input")
        with refusal, staged.named_draft(tmp_path / "dem.shp") as draft:
            draft.write_text("shapes")


def test_an_earlier_shapefile_s_index_goes_with_it(tmp_path):
    for name in ("a.shp", "a.qix", "a.prj", "a.qml"):
        (tmp_path / name).write_text("old")
    with Staging({"A": tmp_path / "a.shp"}, (), "A") as staged:
        with staged.named_draft(tmp_path / "a.shp") as draft:
            draft.write_text("new")
            draft.with_suffix(".prj").write_text("new")
        staged.commit()
    assert files.contents(tmp_path) == {"a.shp": b"new", "a.prj": b"new", "a.qml": b"old"}


def test_a_job_s_files_wait_for_its_host_and_are_taken_back_if_its_last_step_fails(tmp_path):
    def fail():
        assert report.read_text() == "new"
        raise PixelUQError("the database is full")

    (report := tmp_path / "report.txt").write_text("old")
    host = FileHolder()
    with Staging({}, (), (), host) as outer:
        host.staging = outer
        with Staging({"A": report}, (), "A", host) as job:
            job.write_text(report, "new")
            assert job.commit() == {"A": str(report)}
        assert report.read_text() == "old"
        with pytest.raises(PixelUQError, match="is full"):
            outer.commit(fail)
    assert files.contents(tmp_path) == {"report.txt": b"old"}
