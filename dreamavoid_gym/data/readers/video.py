"""One episode's stretch of a video file, decoded in one pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from dreamavoid_gym.data.limits import MOST_PIXELS, check_size
from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.recording import Images

_PIXELS_WORTH_THREADS = 200 * 200
SPARE_FRAMES = 1  # Some recorders also film the observation after the last action.


@dataclass(frozen=True)
class Clip:
    path: Path
    start: float = 0  # Seconds.
    seconds: float | None = None  # None if it has the file to itself.

    def images(self, steps: np.ndarray, times: np.ndarray, fps: float, threads: int, where: str) -> Images:
        """Yield the frame at `times[step]` for each step. One that is not there is an error, never its neighbour."""
        where = f"{self.path}, {where}"
        # Left to guess the format, FFmpeg would follow a playlist to other files.
        with blaming(where), av.open(str(self.path), format="mp4") as container:
            stream = container.streams.video[0]
            rate = float(stream.average_rate or fps)
            seconds = stream.frames / rate if self.seconds is None else self.seconds
            if round(seconds * fps) > len(times) + SPARE_FRAMES:
                raise DatasetError(f"{where}: has {round(seconds * fps)} frames for {len(times)} steps.")
            end = self.start + (math.inf if self.seconds is None else self.seconds)
            tolerance, converter = 0.5 / max(rate, fps), VideoReformatter()  # Making a converter is slow.
            player = _Player(container, self.start, rate, threads)
            for step in steps:
                wanted = self.start + float(times[step])
                frame = player.advance(wanted, tolerance)
                if frame is None or abs(player.now - wanted) > tolerance or player.now > end - tolerance:
                    raise DatasetError(f"{where}: has no frame for step {step} of {len(times)}; it may be cut short.")
                yield converter.reformat(frame, format="rgb24").to_ndarray()


class _Player:
    """Goes forward through a video, and seeks where that is quicker than decoding what lies between."""

    def __init__(self, container: InputContainer, start: float, rate: float, threads: int) -> None:
        self._container, self._stream = container, container.streams.video[0]
        codec = self._stream.codec_context
        check_size("a frame", (codec.height, codec.width), MOST_PIXELS)
        codec.options = {"err_detect": "explode"}  # Otherwise H.264 paints over damage.
        codec.thread_type = "AUTO"
        codec.thread_count = threads if codec.width * codec.height > _PIXELS_WORTH_THREADS else 1
        # B-frames may refer to frames before their key frame, and would look damaged after a seek.
        self._seek_seconds = math.inf if codec.has_b_frames else (3 + codec.thread_count) / rate
        self._tick = float(self._stream.time_base or 0)
        self._key, self._longest_run = start, 0.0  # Since a key frame: what a seek may have to decode again.
        self._frame: av.VideoFrame | None = None
        self._seek(start)
        self.now = start - 1 / rate

    def advance(self, time: float, tolerance: float) -> av.VideoFrame | None:
        """Return the first frame that is not too early for `time`, or else the last that there is."""
        if time - self.now > self._seek_seconds + 2 * self._longest_run:
            self._seek(time)
        while (self._frame is None or self.now < time - tolerance) and (frame := next(self._frames, None)):
            self._frame, self.now = frame, (frame.pts or 0) * self._tick
            self._key = self.now if frame.key_frame else self._key
            self._longest_run = max(self._longest_run, self.now - self._key)
        return self._frame

    def _seek(self, time: float) -> None:
        self._container.seek(round(time / self._tick), stream=self._stream)
        self._frames = _decoded(self._container)


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame]:
    """As a method it would keep its player, and the decoder's buffers, alive until the next garbage collection."""
    stream = container.streams.video[0]
    for packet in container.demux(stream):
        if packet.is_corrupt:  # The file ends inside it. The frames before it are sound.
            yield from stream.codec_context.decode(None)
            return
        yield from stream.decode(packet)
