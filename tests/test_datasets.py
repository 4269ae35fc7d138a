import hashlib
import http.server
import threading
from functools import partial

import pytest
from cases import native_table, random_cases

import gazedrift as gd


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Stands a small file on a local server in for a published one."""
    content = native_table(random_cases(4, 2, seed=1)).to_csv().encode()
    (tmp_path / "data.csv").write_bytes(content)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(gd.datasets._URLS, "krajbich2010", url)
        hashes = {"krajbich2010/data.csv": hashlib.sha256(content).hexdigest()}
        monkeypatch.setattr(gd.datasets, "_hashes", lambda: hashes)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.delenv("GAZEDRIFT_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "data.csv"
        server.shutdown()


def test_a_download_is_kept(served):
    assert len(gd.datasets.krajbich2010().trials) == 4
    served.unlink()
    assert len(gd.datasets.krajbich2010().trials) == 4


def test_a_changed_download_is_refused(served):
    served.write_text("something else")
    with pytest.raises(gd.InputError, match="could not be downloaded"):
        gd.datasets.krajbich2010()


def test_a_local_copy_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEDRIFT_DATA", str(tmp_path))
    with pytest.raises(gd.InputError, match="does not exist"):
        gd.datasets.krajbich2011()
    (tmp_path / "krajbich2011").mkdir()
    (tmp_path / "krajbich2011" / "data.csv").write_text("something else")
    with pytest.raises(gd.InputError, match="differs from the published file"):
        gd.datasets.krajbich2011()
