import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from recorded import aloha_folder

from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.export import export_lerobot
from dreamavoid_gym.data.readers.hub import is_hub_id

COMMIT = "c" * 40
# In a process of its own, since the client reads its address once, on import.
CLIENT = """
from huggingface_hub import constants
from dreamavoid_gym.data.dataset import DatasetError, open_dataset

def show(source):
    try:
        last = open_dataset(source)[-1]
        print(last.name, len(last.frames()["cam_high"]))
    except DatasetError as error:
        print(str(error)[:60])

show("lab/plug@v3.0")
show("lab/typo")
constants.HF_HUB_OFFLINE = True
show("lab/plug@v3.0")
"""


@pytest.fixture
def root(tmp_path):
    return export_lerobot(open_dataset(aloha_folder(tmp_path / "aloha")), tmp_path / "home/lab/plug")


def hub(files, fetched):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            if path == f"/api/datasets/lab/plug/revision/{COMMIT}":
                body = json.dumps({"id": "lab/plug", "siblings": [{"rfilename": name} for name in files]}).encode()
            elif path.startswith(("/datasets/lab/plug/resolve/v3.0/", f"/datasets/lab/plug/resolve/{COMMIT}/")):
                body = files[name := path.split("/", 6)[6]]
                fetched.extend([name] if self.command == "GET" else [])
            else:
                return self.send_error(404)
            self.send_response(200)
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(body).hexdigest(), "Content-Length": len(body)}
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    return ThreadingHTTPServer(("127.0.0.1", 0), Hub)


def test_a_hub_id_is_downloaded_once_and_opens_offline(root, tmp_path):
    files, fetched = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}, []
    with hub(files | {"weights.bin": b"not part of it"}, fetched) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        variables = {key: value for key, value in os.environ.items() if not key.upper().startswith(("HF_", "HUGGING"))}
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "cache")}
        variables |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
        shown = subprocess.check_output([sys.executable, "-c", CLIENT], env=variables, cwd=tmp_path, text=True)
        server.shutdown()
    online, typo, offline = shown.splitlines()
    assert online == offline == "lab_plug-episode_000002 7"
    assert typo.startswith("lab/typo: no such folder, and no LeRobot dataset")
    assert sorted(fetched) == sorted(files)


def test_what_lerobot_recorded_under_an_id_needs_no_hub(root, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert open_dataset("lab/plug")[0].path.is_relative_to(root)


def test_a_mistyped_path_is_not_taken_for_an_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    sources = ["lab/plug", "data/plug", "./lab/plug", "lab/a.hdf5", "plug", "a/b/c"]
    assert list(filter(is_hub_id, sources)) == ["lab/plug"]
