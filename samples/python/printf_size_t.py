"""printf-type-mismatch: get_global_size gives a size_t, and %d takes an int."""

import numpy as np
import pyopencl as cl
from sample import context, fixed, queue

cast = "(int)" if fixed else ""
source = f'kernel void trace(int gap) {{ printf("%d items, gap %d\\n", {cast}get_global_size(0), gap); }}'
cl.Program(context, source).build().trace(queue, (1,), None, np.int32(1)).wait()
