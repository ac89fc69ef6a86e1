"""image-region-out-of-bounds: a copy starts at the number of layers, not at the last one."""

import numpy as np
import pyopencl as cl
from sample import COPY, RGBA_FLOAT, context, fixed, queue

layers = 37
pixels = np.zeros((layers, 12, 16, 4), np.float32)
stack = cl.Image(context, COPY, RGBA_FLOAT, (16, 12, layers), hostbuf=pixels, is_array=True)
single = cl.Image(context, COPY, RGBA_FLOAT, (16, 12, 1), hostbuf=pixels, is_array=True)
last = layers - 1 if fixed else layers
cl.enqueue_copy(queue, single, stack, src_origin=(0, 0, last), dest_origin=(0, 0, 0), region=(16, 12, 1)).wait()
