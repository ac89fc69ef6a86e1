"""kernel-out-of-bounds: a step of a prefix sum gets garbage for its scalars."""

import numpy as np
import pyopencl as cl
from sample import COPY, context, fixed, queue

SOURCE = """
kernel void scan_step(global int* sums, int first, int gap) {
  int left = first + 2 * gap * (int)get_global_id(0);
  sums[left + gap] += sums[left];
}"""

values = np.arange(32, dtype=np.int32)
sums = cl.Buffer(context, COPY, hostbuf=values)
first, gap = (0, 1) if fixed else (54668944, 54668944)
cl.Program(context, SOURCE).build().scan_step(queue, (16,), None, sums, np.int32(first), np.int32(gap))
cl.enqueue_copy(queue, values, sums)
