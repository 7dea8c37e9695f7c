"""Where frames come from: a RealSense, or anything that OpenCV opens."""

import time
from typing import Any, Protocol

import numpy as np

from dreamavoid_gym.envs.rig import FPS
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import require_extra
from real.config import CameraConfig

WAIT_SECONDS = 0.1


class Source(Protocol):
    def read(self) -> np.ndarray | None:
        """Wait briefly for a frame that is new, and return it as RGB in an array of its own."""

    def close(self) -> None: ...


class RealSense:
    def __init__(self, config: CameraConfig, context: Any = None) -> None:
        rs = require_extra("pyrealsense2", "real", "It also needs: apt-get install libusb-1.0-0")
        context = context or rs.context()
        found = [device.get_info(rs.camera_info.serial_number) for device in context.query_devices()]
        if config.realsense not in found:
            raise DreamAvoidError(f"No RealSense has the serial number {config.realsense}; connected are {found}.")
        streams = rs.config()
        streams.enable_device(config.realsense)
        streams.enable_stream(rs.stream.color, *config.size, rs.format.rgb8, FPS)
        self._pipeline, self._number = rs.pipeline(context), None
        try:
            self._pipeline.start(streams)
        except RuntimeError as error:
            raise DreamAvoidError(
                f"RealSense {config.realsense} cannot give {list(config.size)} at {FPS} Hz: {error}. "
                "It needs a USB 3 port, and no other program using it."
            ) from error

    def read(self) -> np.ndarray | None:
        arrived, frames = self._pipeline.try_wait_for_frames(round(1000 * WAIT_SECONDS))
        frame = arrived and frames.get_color_frame()
        if not frame or frame.get_frame_number() == self._number:
            return None
        self._number = frame.get_frame_number()
        return np.array(frame.get_data())  # A copy: the library stalls once 32 of its frames are held.

    def close(self) -> None:
        self._pipeline.stop()


class OpenCV:
    def __init__(self, config: CameraConfig) -> None:
        cv2 = require_extra("cv2", "real")
        self._capture, self._last = cv2.VideoCapture(config.opencv), np.empty(0)
        if not self._capture.isOpened():
            raise DreamAvoidError(f"OpenCV cannot open the camera {config.opencv!r}.")
        keys = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS, cv2.CAP_PROP_BUFFERSIZE
        for key, value in zip(keys, (*config.size, FPS, 1), strict=True):
            self._capture.set(key, value)
        given = [round(self._capture.get(key)) for key in keys[:2]]
        if given != list(config.size):  # It picks another size without saying so, and with it another field of view.
            self.close()
            raise DreamAvoidError(f"The camera {config.opencv!r} gives size = {given}, not {list(config.size)}.")

    def read(self) -> np.ndarray | None:
        arrived, image = self._capture.read()
        # There are no frame numbers here, but a live sensor's noise makes every frame differ.
        if not arrived or np.array_equal(image, self._last):
            time.sleep(0.25 / FPS)
            return None
        self._last = image
        return image[..., ::-1].copy()

    def close(self) -> None:
        self._capture.release()


def open_source(config: CameraConfig) -> Source:
    return RealSense(config) if config.realsense else OpenCV(config)
