"""Single images, as HDF5 and Parquet files embed them."""

import io

import numpy as np
from PIL import Image

from dreamavoid_gym.data.limits import MOST_PIXELS, check_size

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")  # Of the others, EPS would start a program.


def open_image(content: bytes) -> Image.Image:
    """Only the header is read."""
    image = Image.open(io.BytesIO(content), formats=_FORMATS)
    check_size("an image", image.size[::-1], MOST_PIXELS)
    return image


def decode_image(content: bytes, swapped: bool = False) -> np.ndarray:
    """Return uint8 (height, width, 3), with red and blue exchanged if it is `swapped`."""
    image = open_image(content)
    image = image if image.mode == "RGB" else image.convert("RGB")  # Converting copies, even from RGB.
    packed = image.tobytes("raw", "BGR" if swapped else "RGB")
    return np.frombuffer(packed, np.uint8).reshape(image.height, image.width, 3)
