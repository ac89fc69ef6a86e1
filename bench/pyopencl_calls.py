"""Times calls from pyopencl, and prints them as Google Benchmark would."""

import json
import timeit
from collections.abc import Callable

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
host = np.zeros(64, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
scale = cl.Program(context, "kernel void scale(global float* a, float by) { a[get_global_id(0)] *= by; }").build().scale
factor = np.float32(1)


def launches() -> None:
    for _ in range(100):
        scale(queue, host.shape, None, buffer, factor)
    queue.finish()


def buffers() -> None:
    for _ in range(100):
        cl.Buffer(context, cl.mem_flags.READ_WRITE, 256)


def reads() -> None:
    for _ in range(100):
        cl.enqueue_copy(queue, host, buffer)


def record(work: Callable[[], None]) -> dict[str, object]:
    work()
    nanoseconds = sorted(timeit.repeat(work, number=5, repeat=15))[7] / 500 * 1e9
    return {"name": f"pyopencl/{work.__name__}", "real_time": nanoseconds}


print(json.dumps({"benchmarks": [record(work) for work in (launches, buffers, reads)]}))
