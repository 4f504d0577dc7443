"""Saving models through fsspec: chained URLs, and killed saves."""

import os
import subprocess
import sys
import time

import pytest
from fsspec.implementations.dirfs import DirFileSystem

from lp.apps.intents import Labeller
from lp.apps.intents.folders import Folder
from lp.apps.service.store import Missing, Store


@pytest.fixture(scope="module")
def models():
    return [Labeller("lsa").fit(["up", "down"], list(labels)) for labels in ("ab", "cd", "ef")]


@pytest.mark.parametrize("base", ["memory://{}", "file://{}"])
@pytest.mark.parametrize(
    "layers", ["", "filecache::", "simplecache::", "blockcache::", "filecache::simplecache::"]
)
def test_chained_urls(models, tmp_path, monkeypatch, layers, base):
    monkeypatch.chdir(tmp_path)
    plain = base.format((tmp_path / "store").as_posix())
    url = layers + plain
    store = Store(url)
    assert store.names() == []
    savers = [
        lambda model: store.put("help", model),
        lambda model: model.save(f"{url}/help"),
        lambda model: model.save(f"{plain}/help"),
    ]
    for save, model in zip(savers, models, strict=True):
        save(model)
        for loaded in (store.get("help"), *(Labeller.load(f"{u}/help") for u in (url, plain))):
            assert loaded.classes_.tolist() == model.classes_.tolist()
    assert store.names() == ["help"] and store.get("help") is store.get("help")
    assert Folder.at(f"{plain}/help").names() == ["model.npz"]
    assert os.listdir(tmp_path) == ([] if "memory" in base else ["store"])
    store.delete("help")
    assert store.names() == []
    with pytest.raises(Missing):
        store.get("help")
    with pytest.raises(FileNotFoundError):
        Labeller.load(f"{url}/help")


def test_a_chain_whose_path_is_not_at_its_end(models, tmp_path):
    store = Store(f"dir://store::file://{tmp_path.as_posix()}")
    store.put("help", models[0])
    assert store.names() == ["help"] and store.get("help").classes_.tolist() == ["a", "b"]
    assert (tmp_path / "store/help/model.npz").exists()


def test_a_cache_over_a_plain_path(models, tmp_path):
    models[0].save(f"simplecache::{tmp_path}")
    assert os.listdir(tmp_path) == ["model.npz"]


# Like SFTP, "dir" is neither the local disk nor an object store.
UPLOADING = """
import sys
from fsspec.implementations.dirfs import DirFileSystem
from lp.apps.intents.folders import Folder
move = DirFileSystem.mv
def paused(*args):
    print(flush=True)
    sys.stdin.readline()
    move(*args)
DirFileSystem.mv = paused
Folder(DirFileSystem(sys.argv[1], target_protocol="file"), "help").write("model.npz", b"theirs")
"""


def paused_upload(root):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writer = subprocess.Popen([sys.executable, "-c", UPLOADING, root], **pipes)
    writer.stdout.readline()
    return writer


def test_a_remote_save_clears_abandoned_drafts_and_nothing_else(tmp_path):
    folder = Folder(DirFileSystem(str(tmp_path), target_protocol="file"), "help")
    from_elsewhere = f".lp-upload-{int(time.time())}-{'0' * 16}"
    kept = {"model.npz", "model.npz.20260105", from_elsewhere}
    for name in kept:
        folder.write(name, b"old")
    with paused_upload(tmp_path) as living:
        before = set(folder.names())
        with paused_upload(tmp_path) as killed:
            killed.kill()
        (tmp_path / "help" / f".lp-upload-1000-{'0' * 16}").touch()
        assert len(folder.names()) == len(before) + 2
        folder.write("model.npz", b"ours")
        assert set(folder.names()) == before
    assert living.returncode == 0
    assert set(folder.names()) == kept
    assert (tmp_path / "help/model.npz").read_bytes() == b"theirs"
