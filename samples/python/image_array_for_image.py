"""arg-image-type-mismatch: an array of one layer is still no image2d_t."""

import numpy as np
import pyopencl as cl
from sample import COPY, RGBA_FLOAT, context, fixed, queue

SOURCE = "kernel void width(read_only image2d_t photo, global int* out) { *out = get_image_width(photo); }"

pixels = np.zeros((16, 16, 4), np.float32)
photo = cl.Image(context, COPY, RGBA_FLOAT, (16, 16) if fixed else (16, 16, 1), hostbuf=pixels, is_array=not fixed)
out = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 4)
cl.Program(context, SOURCE).build().width(queue, (1,), None, photo, out)
queue.finish()
