import av
import h5py
import numpy as np
import pytest
from recorded import aloha, clip

from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.readers.batches import blank
from dreamavoid_gym.data.readers.video import Clip
from dreamavoid_gym.h264 import H264Writer


def test_memory_is_used_again_only_when_no_view_of_it_is_left():
    corner = blank(3, 5, 7)[0][:2].T
    address = corner.ctypes.data
    assert blank(3, 5, 7).ctypes.data != address
    del corner
    assert blank(3, 5, 7).ctypes.data == address


def test_chunks_of_many_rows_give_the_right_ones(tmp_path):
    with h5py.File(path := aloha(tmp_path / "a.hdf5", 200, cameras=[]), "a") as file:
        file.create_dataset("observations/images/top", data=clip(200), chunks=(25, 8, 8, 1), compression="gzip")
    steps = [0, 49, 50, 51, 199]
    np.testing.assert_array_equal(open_dataset(path)[0].frames(steps)["top"], clip(200)[steps])


@pytest.mark.parametrize(
    "encoder", [{"g": "2", "bf": "0"}, {"g": "250"}, {"g": "12", "bf": "3", "flags": "-cgop"}], ids=str
)
def test_seeking_finds_the_frames_that_playing_does(encoder, tmp_path):
    writer = H264Writer(tmp_path / "a.mp4", 30, 18, **encoder)
    for step in range(90):
        writer.add(np.roll(clip(1)[0], step, axis=1))
    writer.close()
    with av.open(str(tmp_path / "a.mp4")) as container:
        played = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    for steps in (np.arange(first, 90, stride) for first in range(12) for stride in (7, 23)):
        found = Clip(tmp_path / "a.mp4").images(steps, np.arange(90, dtype=np.float32) / 30, 30, 1, "episode 0")
        np.testing.assert_array_equal(list(found), played[steps])
