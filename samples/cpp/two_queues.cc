// unordered-commands: one queue reads what another fills, and only a flush stands between them.
#include "samples/cpp/sample.h"

int main(int argc, char** argv) {
  const Sample sample(argc, argv);
  cl_command_queue second = clCreateCommandQueue(sample.context, sample.device, 0, nullptr);
  cl_int value = 7;
  cl_mem buffer = clCreateBuffer(sample.context, CL_MEM_READ_WRITE, sizeof value, nullptr, nullptr);
  cl_event filled = nullptr;
  clEnqueueFillBuffer(sample.queue, buffer, &value, sizeof value, 0, sizeof value, 0, nullptr, &filled);
  clFlush(sample.queue);
  clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, sizeof value, &value, sample.fixed ? 1 : 0,
                      sample.fixed ? &filled : nullptr, nullptr);
  clReleaseEvent(filled);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(second);
}
