"""One camera, read by its own thread, so that a stuck one blocks nothing and is seen to be stale."""

import math
import threading
import time

import numpy as np
from PIL import Image

from real.config import CameraConfig
from real.sources import WAIT_SECONDS, Source


class Camera:
    def __init__(self, name: str, config: CameraConfig, source: Source, timeout: float) -> None:
        self._name, self._shape, self._source, self._timeout = name, config.shape, source, timeout
        self.image = np.zeros(config.shape, np.uint8)  # Replaced by each frame, never written to.
        self._arrived, self._error = -math.inf, ""
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, name=f"camera {name}", daemon=True)
        self._reader.start()

    def fault(self) -> str | None:
        if time.monotonic() - self._arrived <= self._timeout:
            return None
        return (
            f"the camera {self._name} gave no new frame for {self._timeout:g} s{self._error}. Try plugging it in anew"
        )

    def close(self) -> None:
        self._closing.set()
        self._reader.join(1)

    def _read(self) -> None:
        while not self._closing.is_set():
            try:
                if (image := self._source.read()) is not None:
                    self.image, self._arrived, self._error = self._resized(image), time.monotonic(), ""
            except Exception as error:  # Each library has its own, and the camera may come back.
                self._error = f" ({error})"
                self._closing.wait(WAIT_SECONDS)
        self._source.close()  # Here, as closing a source during another thread's read can crash.

    def _resized(self, image: np.ndarray) -> np.ndarray:
        if image.shape == self._shape:
            return image
        return np.asarray(Image.fromarray(image).resize(self._shape[1::-1], Image.Resampling.BILINEAR))
