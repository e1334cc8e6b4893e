import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from boostviz.data.bsds500 import REGISTRY, download_bsds500
from boostviz.errors import BoostvizError

NAMES = ["images/train/1.jpg", "groundTruth/train/1.mat", "images/val/2.jpg"]


@pytest.fixture
def download(tmp_path, monkeypatch):
    """`download_bsds500` from a local server of the files in `served`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in NAMES:
        (tmp_path / "served" / name).parent.mkdir(parents=True)
        (tmp_path / "served" / name).write_text(name)
    registry = tmp_path / "registry.txt"
    registry.write_text("".join(f"{n} {hashlib.sha256(n.encode()).hexdigest()}\n" for n in NAMES))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        mirror = f"http://127.0.0.1:{server.server_port}/"
        yield partial(download_bsds500, tmp_path / "my data", mirror=mirror, registry=registry)
        server.shutdown()


def test_downloads_and_then_fetches_only_what_is_damaged(download, tmp_path):
    steps = []
    folder = download(lambda done, total: steps.append((done, total)))
    assert steps == [(1, 3), (2, 3), (3, 3)]
    (folder / NAMES[0]).write_text("damaged")
    (tmp_path / "served" / NAMES[1]).unlink()
    download()
    assert [(folder / name).read_text() for name in NAMES] == NAMES


@pytest.mark.parametrize("content, message", [("other", "not the file"), (None, "cannot download")])
def test_a_wrong_or_missing_file_is_not_kept(download, tmp_path, content, message):
    served = tmp_path / "served" / NAMES[2]
    served.write_text(content) if content else served.unlink()
    with pytest.raises(BoostvizError, match=message):
        download()
    assert not list((tmp_path / "my data/images/val").iterdir())


def test_the_registry_lists_the_real_set(shared_data):
    hashes = dict(line.split() for line in REGISTRY.read_text().splitlines())
    assert len(hashes) == 1000
    for name, digest in hashes.items():
        assert hashlib.sha256((shared_data / "bsds500" / name).read_bytes()).hexdigest() == digest
