"""One episode's stretch of a video file, decoded in one pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.recording import Images

_SEEK_BEYOND_SECONDS = 2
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
        with blaming(where), av.open(str(self.path)) as container:
            stream = container.streams.video[0]
            codec = stream.codec_context
            codec.options = {"err_detect": "explode"}  # Otherwise H.264 paints over damage.
            codec.thread_type = "AUTO"
            codec.thread_count = threads if codec.width * codec.height > _PIXELS_WORTH_THREADS else 1
            tick, rate = float(stream.time_base or 0), float(stream.average_rate or fps)
            seconds = stream.frames / rate if self.seconds is None else self.seconds
            if round(seconds * fps) > len(times) + SPARE_FRAMES:
                raise DatasetError(f"{where}: has {round(seconds * fps)} frames for {len(times)} steps.")
            end = self.start + (math.inf if self.seconds is None else self.seconds)
            tolerance, converter = 0.5 / max(rate, fps), VideoReformatter()  # Making a converter is slow.
            frames, frame, now = iter(list[av.VideoFrame]()), None, -math.inf
            for step in steps:
                wanted = self.start + float(times[step])
                if wanted - now > _SEEK_BEYOND_SECONDS:
                    container.seek(round(wanted / tick), stream=stream)
                    frames = _decoded(container)
                while now < wanted - tolerance and (frame := next(frames, None)):
                    now = (frame.pts or 0) * tick
                if frame is None or abs(now - wanted) > tolerance or now > end - tolerance:
                    raise DatasetError(f"{where}: has no frame for step {step} of {len(times)}; it may be cut short.")
                yield converter.reformat(frame, format="rgb24").to_ndarray()


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    for packet in container.demux(stream):
        if packet.is_corrupt:  # The file ends inside it. The frames before it are sound.
            yield from stream.codec_context.decode(None)
            return
        yield from stream.decode(packet)
