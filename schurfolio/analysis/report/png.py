"""This module turns a figure into a PNG image for a page to embed.

`Figure.savefig` takes half as long again. It draws the figure twice, and then tries five filters on
each row of pixels, none of which makes flat colours any smaller.
"""

import base64
import struct
import warnings
import zlib
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

_DOTS_PER_INCH = 150
_COMPRESSION = 3  # the highest of zlib's fast levels
_BITS, _RGBA = 8, 6  # the bits in a channel, and PNG's code for four channels


def as_png(figure: Figure) -> str:
    """Draw a figure, and return it as a PNG in base64."""
    figure.set_dpi(_DOTS_PER_INCH)
    canvas: Any = FigureCanvasAgg(figure)
    # A name in a script that the font lacks is drawn as boxes, and stands whole in the tables.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        canvas.draw()
    return base64.b64encode(_encoded(np.asarray(canvas.buffer_rgba()))).decode()


def _encoded(pixels: NDArray[np.uint8]) -> bytes:
    """Return the PNG file of `pixels`, which are by row, column and channel."""
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # a leading 0 means "no filter"
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, _BITS, _RGBA, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.data, _COMPRESSION),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
