"""arg-not-a-buffer: a numpy array is passed where the kernel takes a buffer."""

import numpy as np
import pyopencl as cl
from sample import COPY, context, fixed, queue

SOURCE = "kernel void invert(global uchar* voxels) { voxels[get_global_id(0)] ^= 255; }"

voxels = np.zeros((8, 8, 7), np.uint8)
buffer = cl.Buffer(context, COPY, hostbuf=voxels)
cl.Program(context, SOURCE).build().invert(queue, (voxels.size,), None, buffer if fixed else voxels)
queue.finish()
