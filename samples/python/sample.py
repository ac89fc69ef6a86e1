"""The set-up that the samples share. Each makes one mistake, unless it is run with the argument `fixed`."""

import sys

import pyopencl as cl

fixed = sys.argv[1:] == ["fixed"]
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
COPY = cl.mem_flags.COPY_HOST_PTR
RGBA_FLOAT = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
