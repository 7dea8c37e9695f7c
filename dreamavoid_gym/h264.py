"""Writing RGB frames as H.264 in an MP4."""

import io
from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

_OPTIONS = {"preset": "veryfast", "x264-params": "log=0"}  # Errors alone, even if LeRobot has turned logging on.


def pixel_format(height: int, width: int) -> str:
    """Browsers play only the usual format, which needs even sizes."""
    return "yuv444p" if height % 2 or width % 2 else "yuv420p"


class H264Writer:
    """Takes uint8 (height, width, 3) frames, all of the first one's size. `options` are the encoder's."""

    def __init__(self, file: Path | io.BytesIO, fps: float, crf: int, **options: str) -> None:
        self.frames, self._converter = 0, VideoReformatter()  # Making a converter for each frame is slow.
        self._container = av.open(str(file) if isinstance(file, Path) else file, "w", format="mp4")
        rate = Fraction(fps).limit_denominator(10_000)
        self._stream = self._container.add_stream("h264", rate, options=_OPTIONS | {"crf": str(crf)} | options)

    def add(self, image: np.ndarray) -> None:
        codec = self._stream.codec_context
        if not self.frames:
            codec.height, codec.width, codec.pix_fmt = *image.shape[:2], pixel_format(*image.shape[:2])
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        self._container.mux(self._stream.encode(self._converter.reformat(frame, format=codec.pix_fmt)))
        self.frames += 1

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode() if self.frames else [])


def to_mp4(frames: Iterable[np.ndarray], fps: float, crf: int) -> bytes:
    file = io.BytesIO()
    with closing(H264Writer(file, fps, crf)) as writer:
        for frame in frames:
            writer.add(frame)
    return file.getvalue()
