"""image-too-large: a long signal is described as one column of pixels."""

import numpy as np
import pyopencl as cl
from sample import COPY, RGBA_FLOAT, context, fixed

signal = np.zeros((1728 * 256, 4), np.float32)
cl.Image(context, COPY, RGBA_FLOAT, (1728, 256) if fixed else (1, len(signal)), hostbuf=signal)
