import json
import socket
import threading
from dataclasses import asdict, replace

import dojo
import numpy as np
import pytest
import recorded
from websockets.sync.client import connect

from dreamavoid_gym import DreamAvoidError
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.export.dreamdojo import export_dreamdojo
from dreamavoid_gym.dreams.dreamdojo.client import DreamDojoWorld
from dreamavoid_gym.dreams.dreamdojo.layout import Layout, from_pictures
from dreamavoid_gym.dreams.dreamdojo.server import DreamServer
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.transport.wire import pack

INTERFACE = Interface({"left": [8, 8], "main": [6, 10]}, 2, [-1, -1], [1, 1], 24, 24, absolute_actions=True)
IMAGES, STATES = [np.full((1, 8, 8, 3), 50, np.uint8), np.full((1, 6, 10, 3), 150, np.uint8)], np.zeros((1, 2))
LAYOUT = dojo.layout(["main", "left"], stride=2)


@pytest.fixture(scope="module")
def server():
    with DreamServer(lambda: dojo.brighten, LAYOUT, port=0) as running:
        yield running


def test_actions_are_strided_scaled_and_relative_in_groups_of_four():
    layout = replace(LAYOUT, action_range=[[0.0] * 14, [100.0] + [0.0] * 13])
    chunks = np.arange(10.0, 34).reshape(1, 24, 1).repeat(2, axis=2)
    actions = layout.actions(np.array([[7.0, 7]]), chunks, np.array([[0.5, -0.25]]))[0]
    assert (50 * actions[:, 176]).tolist() == pytest.approx([3, 5, 7, 9, 2, 4, 6, 8, 2, 4, 6, 8])
    assert actions[0, :2].tolist() == [0.5, -0.25]
    assert (actions.shape, np.count_nonzero(actions)) == ((12, 384), 14)


def test_each_camera_gets_its_own_frames_for_every_candidate(server):
    chunks = np.linspace(0.1, 0.7, 7)[:, None, None] * np.ones((7, 24, 2))
    left, main = DreamDojoWorld(INTERFACE, server.url).dream(IMAGES, STATES, chunks, range(10))  # Two requests.
    assert (left.shape, main.shape) == ((7, 10, 8, 8, 3), (7, 10, 6, 10, 3))
    assert left[:, 1, 0, 0, 0].tolist() == list(range(51, 58))
    assert main[6, :, 0, 0, 0].tolist() == [150] + [157] * 4 + [150] * 5


def test_a_server_for_another_robot_or_a_bad_address_is_refused(server):
    with pytest.raises(DreamAvoidError, match=r"post-trained for .*2, 2\), not .*2, 1\)"):
        _ = DreamDojoWorld(replace(INTERFACE, replan=12), server.url).layout
    for url in ("dreamdojo://127.0.0.1", f"{server.url}?timeout=soon", f"{server.url}?timout=9"):
        with pytest.raises(DreamAvoidError, match="HOST:PORT"):
            _ = DreamDojoWorld(INTERFACE, url).layout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": np.full((1, 12, 384), np.nan)}, "finite floats"),
        ({"actions": np.full((1, 12, 384), 1e300)}, "finite floats"),
        ({"pictures": None}, "pictures"),
        ({"frames": np.array([13])}, "0 to 12"),
        ({"frames": np.zeros(65, int)}, "1 to 64"),
    ],
)
def test_a_bad_request_is_answered_and_the_server_goes_on(server, change, message):
    world = DreamDojoWorld(INTERFACE, server.url)
    good = {
        "pictures": np.zeros((1, 480, 640, 3), np.uint8),
        "actions": np.zeros((1, 12, 384)),
        "frames": np.array([0]),
    }
    with pytest.raises(DreamAvoidError, match=f"(?s)DreamDojo server.*{message}"):
        world._link.ask(pack(good | change))
    assert world.dream(IMAGES, STATES, np.zeros((1, 24, 2)), [0])[0].shape == (1, 1, 8, 8, 3)


def test_noise_is_answered_and_a_huge_message_ends_only_its_own_connection(server):
    with connect(server.url.replace("dreamdojo", "ws"), proxy=None) as line:
        line.recv(5)
        for noise in (b"\xc1", "text", pack([1])):
            line.send(noise)
            assert isinstance(line.recv(5), str)
    world = DreamDojoWorld(INTERFACE, server.url)
    with pytest.raises(DreamAvoidError, match="closed the connection"):
        world._link.ask(bytes(65 * 2**20))
    assert len(world.dream(IMAGES, STATES, np.zeros((1, 24, 2)), [0])) == 2


def test_a_client_that_gave_up_frees_the_model_for_the_next():
    calls, go = [], threading.Event()

    def stall(picture, actions):
        calls.append(go.wait(30))
        return dojo.brighten(picture, actions)

    with DreamServer(lambda: stall, LAYOUT, port=0) as server:
        with pytest.raises(DreamAvoidError, match="no reply in 1 s"):
            DreamDojoWorld(INTERFACE, f"{server.url}?timeout=1").dream(IMAGES, STATES, np.zeros((30, 24, 2)), [0])
        go.set()
        DreamDojoWorld(INTERFACE, server.url).dream(IMAGES, STATES, np.zeros((30, 24, 2)), [0])
    assert 30 < len(calls) < 45


def test_a_model_that_cannot_load_frees_its_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with pytest.raises(ZeroDivisionError) as held:
        DreamServer(lambda: 1 / 0, LAYOUT, port=port)
    with DreamServer(lambda: dojo.brighten, LAYOUT, port=port) as server:
        assert held and server.url.endswith(f":{port}")


@pytest.mark.parametrize("change", [{"cameras": 5}, {"cameras": ["a", "a"]}, {"stride": "2"}, {"state_range": [[0]]}])
def test_a_damaged_layout_is_refused(change):
    with pytest.raises(DreamAvoidError, match="its origin"):
        Layout.of(asdict(LAYOUT) | change, "its origin")


def test_a_server_with_a_token_wants_it(monkeypatch):
    monkeypatch.setenv("DREAMAVOID_TOKEN", "right")
    with DreamServer(lambda: dojo.brighten, LAYOUT, port=0) as server:
        assert DreamDojoWorld(INTERFACE, server.url).layout == LAYOUT
        monkeypatch.setenv("DREAMAVOID_TOKEN", "wrong")
        with pytest.raises(DreamAvoidError, match="refused the token"):
            _ = DreamDojoWorld(INTERFACE, server.url).layout


def test_the_export_has_a_tiled_row_for_each_dream_frame(tmp_path):
    source = dojo.dataset(tmp_path / "source")
    out = export_dreamdojo(source, tmp_path / "toy_agilex", 24, ["cam_right", "cam_high", "cam_left"])
    [exported], layout = open_dataset(out), Layout.load(out)
    assert (exported.length, exported.fps, layout.stride, layout.action_dim) == (16, 15, 2, 4)
    assert np.array_equal(exported.actions()[:, :4], source[0].actions()[::2])
    assert layout.action_range[1] == json.loads((out / "meta/stats.json").read_text())["action"]["max"]
    tiles = from_pictures(exported.frames([3])["cam_high"], [recorded.SIZE] * 3)
    assert all(map(recorded.alike, tiles, source[0].frames([6], layout.cameras).values()))


@pytest.mark.parametrize(
    ("name", "replan", "message"),
    [("toy", 24, "must contain agilex"), ("libero_agilex", 24, "none of"), ("agilex", 36, "all are shorter")],
)
def test_an_export_that_dreamdojo_would_misread_is_refused(tmp_path, name, replan, message):
    with pytest.raises(DreamAvoidError, match=message):
        export_dreamdojo(dojo.dataset(tmp_path / "source"), tmp_path / name, replan)
    assert not (tmp_path / name).exists()
