"""Replacing a file: beside killed writers, living ones, and the user's own files."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lp.runtime import files

WRITING = """
import sys
from lp.runtime.files import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("theirs")
    print(flush=True)
    sys.stdin.readline()
"""


def paused_writer(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writer = subprocess.Popen([sys.executable, "-c", WRITING, path], **pipes)
    writer.stdout.readline()
    return writer


def test_a_save_clears_killed_writers_drafts_and_nothing_else(tmp_path):
    own = [".out.0123abcd.csv", ".lp-draft-notes.csv", ".lp-draft-0123456789abcdef.csv"]
    for name in own:
        (tmp_path / name).write_text("mine")
    with paused_writer(tmp_path / "out.csv") as living:
        before = set(os.listdir(tmp_path))
        with paused_writer(tmp_path / "other.csv") as killed:
            killed.kill()
        assert set(os.listdir(tmp_path)) > before
        files.write_text(tmp_path / "out.csv", "ours")
        assert set(os.listdir(tmp_path)) == before | {"out.csv"}
    assert living.returncode == 0
    assert (tmp_path / "out.csv").read_text() == "theirs"
    assert set(os.listdir(tmp_path)) == {*own, "out.csv"}


def test_threads_that_save_at_once_all_succeed(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: files.write_text(tmp_path / f"{n}", "text"), range(200)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["text"] * 200


def test_with_no_locks_a_save_works_and_clears_nothing(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "no locks")

    monkeypatch.setattr(files, "lock_descriptor", refuse)
    with files.replacing(tmp_path / "a") as draft:
        files.write_text(tmp_path / "b", "text")
        assert draft.exists()
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_the_content_reaches_the_disk_before_the_name_does(tmp_path, monkeypatch):
    target = tmp_path / ("long" * 62)
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda fd: flushed.append((os.fstat(fd), target.exists())))
    files.write_text(target, "text")
    status, renamed = flushed[0]
    assert os.path.samestat(status, target.stat()) and status.st_size == 4 and not renamed


def test_an_error_names_the_target(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        files.write_text(tmp_path / "missing" / "out.csv", "text")
    assert caught.value.filename == str(tmp_path / "missing" / "out.csv")
