import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from boostviz.cli.app import main
from boostviz.data.bsds500 import download_bsds500
from boostviz.data.dataset.layouts import read_layout
from boostviz.errors import BoostvizError

NAMES = ["images/train/1.jpg", "groundTruth/train/1.mat", "images/val/2.jpg"]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a local server of the files in `served`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def download(tmp_path, mirror):
    for name in NAMES:
        (tmp_path / "served" / name).parent.mkdir(parents=True)
        (tmp_path / "served" / name).write_text(name)
    registry = tmp_path / "registry.txt"
    registry.write_text("".join(f"{n} {hashlib.sha256(n.encode()).hexdigest()}\n" for n in NAMES))
    return partial(download_bsds500, tmp_path / "my data", mirror=mirror, registry=registry)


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


def test_the_command_fetches_the_real_set(shared_data, mirror, tmp_path, capsys):
    command = ["download", "bsds500", "-o", str(tmp_path / "set"), "--mirror", mirror]
    (tmp_path / "served").symlink_to(shared_data / "bsds500")
    assert main(command) == 0 and capsys.readouterr().out == f"{tmp_path / 'set'}\n"
    pairings = read_layout(tmp_path / "set").pairings
    assert len(pairings) == 500 and all(pairing.annotations for pairing in pairings)


def test_the_command_reports_a_mirror_without_the_files(mirror, tmp_path, capsys):
    assert main(["download", "bsds500", "-o", str(tmp_path / "set"), "--mirror", mirror]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "cannot download" in line
