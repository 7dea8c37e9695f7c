"""The real pyrealsense2 plays back what its own software device recorded; the real OpenCV reads a video."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError
from real.camera import Camera
from real.config import CameraConfig
from real.sources import OpenCV, RealSense

pytestmark = pytest.mark.real

FRAMES, SERIALS = 50, ("101", "102", "103")


def picture(serial, number):
    image = np.zeros((480, 640, 3), np.uint8)
    image[..., 0], image[..., 1], image[..., 2] = int(serial), number, np.arange(640) % 256
    return image


def record(path, serial):
    import pyrealsense2 as rs

    device = rs.software_device()
    device.register_info(rs.camera_info.name, "Recorded")
    device.register_info(rs.camera_info.serial_number, serial)
    sensor, stream, lens = device.add_sensor("RGB Camera"), rs.video_stream(), rs.intrinsics()
    stream.type, stream.fmt, stream.bpp, stream.fps, stream.uid = rs.stream.color, rs.format.rgb8, 3, 30, int(serial)
    stream.width, stream.height = lens.width, lens.height = 640, 480
    stream.intrinsics = lens
    profile = sensor.add_video_stream(stream, True)
    recorder = rs.recorder(str(path), device)
    sensor.open(profile)
    sensor.start(lambda frame: None)
    for number in range(FRAMES):
        frame = rs.software_video_frame()
        frame.pixels, frame.bpp, frame.stride = picture(serial, number), 3, 3 * 640
        frame.timestamp, frame.frame_number, frame.profile = (
            1000 * number / 30,
            number,
            profile.as_video_stream_profile(),
        )
        sensor.on_video_frame(frame)
        time.sleep(1 / 30)
    sensor.stop()
    sensor.close()
    del recorder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("realsense") / f"{serial}.db3" for serial in SERIALS]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(record, paths, SERIALS))
    return paths


@pytest.fixture
def context(recordings):
    import pyrealsense2 as rs

    context = rs.context({"device-mask": int(rs.product_line.sw_only)})  # A real camera is left alone.
    devices = [context.load_device(str(path)) for path in recordings]
    yield context
    del devices  # The context lists a device only while it is held.


def test_three_cameras_each_give_their_own_pixels_and_a_stopped_one_goes_stale(context, until):
    with ExitStack() as opened:
        configs = {serial: CameraConfig(realsense=serial) for serial in SERIALS}
        cameras = {
            serial: opened.enter_context(closing(Camera(serial, config, RealSense(config, context), 0.5)))
            for serial, config in configs.items()
        }
        for serial, camera in cameras.items():
            until(lambda camera=camera: camera.image.any())
            image = camera.image
            assert np.array_equal(image, picture(serial, image[0, 0, 1]))
        assert "camera 103 gave no new frame" in until(cameras["103"].fault)  # Its recording has ended.


def test_frames_can_be_kept_past_the_library_s_pool_of_32(context, until):
    with closing(RealSense(CameraConfig(realsense="101"), context)) as source:
        source._pipeline.get_active_profile().get_device().as_playback().set_real_time(False)  # Drops none.
        kept = [until(lambda: [image] if (image := source.read()) is not None else None)[0] for _ in range(36)]
    numbers = [int(image[0, 0, 1]) for image in kept]
    assert numbers == sorted(set(numbers))
    assert all(np.array_equal(image, picture("101", number)) for image, number in zip(kept, numbers, strict=True))


def test_a_frame_is_resized(context, until):
    config = CameraConfig(realsense="102", resize=(32, 24))
    with closing(Camera("wrist", config, RealSense(config, context), 5)) as camera:
        until(lambda: not camera.fault())
        assert camera.image.shape == (24, 32, 3)
        assert (camera.image[..., 0] == 102).all()


@pytest.mark.parametrize(
    ("config", "message"),
    [(CameraConfig(realsense="7"), "connected are .*'101'"), (CameraConfig("101", size=(320, 240)), "cannot give")],
)
def test_a_wrong_serial_or_size_is_named(context, config, message):
    with pytest.raises(DreamAvoidError, match=message):
        RealSense(config, context)


def test_opencv_gives_rgb_and_does_not_take_a_repeated_frame_for_a_new_one(tmp_path):
    import cv2

    path = str(tmp_path / "clip.avi")
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"MJPG"), 30, (64, 48))
    for red in (200, 100, 100):
        writer.write(np.full((48, 64, 3), (0, 0, red), np.uint8))
    writer.release()
    with closing(OpenCV(CameraConfig(opencv=path, size=(64, 48)))) as source:
        first, second, repeated, past_the_end = (source.read() for _ in range(4))
    assert first[9, 9].tolist() + second[9, 9].tolist() == pytest.approx([200, 0, 0, 100, 0, 0], abs=6)
    assert repeated is past_the_end is None
    with pytest.raises(DreamAvoidError, match=r"gives size = \[64, 48\]"):
        OpenCV(CameraConfig(opencv=path))
    with pytest.raises(DreamAvoidError, match="cannot open"):
        OpenCV(CameraConfig(opencv=str(tmp_path / "none.avi")))
