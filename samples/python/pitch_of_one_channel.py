"""row-pitch-invalid: the pitch counts one float a pixel, but each has four."""

import numpy as np
import pyopencl as cl
from sample import COPY, RGBA_FLOAT, context, fixed

pixels = np.zeros((13, 1728, 4), np.float32)
pitch = pixels.strides[0] if fixed else 1728 * pixels.itemsize
cl.Image(context, COPY, RGBA_FLOAT, (1728, 13), pitches=(pitch,), hostbuf=pixels)
