"""sub-buffer-misaligned: a view into a padded array starts at byte 71."""

import numpy as np
import pyopencl as cl
from sample import COPY, context, fixed

whole = cl.Buffer(context, COPY, hostbuf=np.zeros(700, np.uint8))
# The mended program passes the 71 to its kernel instead.
whole.get_sub_region(0 if fixed else 71, 600)
