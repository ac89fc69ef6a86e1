"""kernel-out-of-bounds: the buffer's last element is counted as a float, but the kernel stores a float4."""

import numpy as np
import pyopencl as cl
from sample import context, fixed, queue

SOURCE = """
kernel void weigh(global float4* weights, float rate) {
  weights[get_global_id(0)] = (float4)(1, 2, 3, 4) * rate;
}"""

cells = 2048
weights = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 16 * (cells - 1) + (16 if fixed else 4))
cl.Program(context, SOURCE).build().weigh(queue, (cells,), None, weights, np.float32(0.5))
queue.finish()
