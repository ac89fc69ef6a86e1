// A layer that goes below clsan and makes the real driver look like one that is not at hand.
// MEDDLE says how; with none of these words, it only passes calls on.
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "tests/support/layer_entry.h"

namespace {

bool Wants(const char* word) {
  const char* how = std::getenv("MEDDLE");
  return how && std::strstr(how, word);
}

cl_int GetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* size_ret) {
  const cl_int status = next.clGetDeviceInfo(device, name, size, value, size_ret);
  if (name == CL_DRIVER_VERSION && size_ret && !value && Wants("endless-version")) *size_ret = SIZE_MAX - 8;
  if (status != CL_SUCCESS || !value) return status;
  if (name == CL_DEVICE_TYPE && Wants("own-memory"))
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_EXTENSIONS && Wants("pinning"))
    std::strncpy(static_cast<char*>(value), "cl_nv_create_buffer", size);
  if (name == CL_DEVICE_IMAGE_SUPPORT && Wants("no-images")) *static_cast<cl_bool*>(value) = CL_FALSE;
  return status;
}

cl_int Flush(cl_command_queue queue) {
  return Wants("failing-flush") ? CL_OUT_OF_RESOURCES : next.clFlush(queue);
}

cl_int ReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                  void* host, cl_uint count, const cl_event* events, cl_event* event) {
  // Only the reads of logs wait for an event.
  static cl_command_queue programs = nullptr;
  if (count && !programs) programs = queue;
  if (count && (Wants("no-reads") || (Wants("kernels-only") && queue == programs)))
    return CL_INVALID_OPERATION;
  const cl_int status =
      next.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, count, events, event);
  if (status == CL_SUCCESS && blocking && size == 1000 * sizeof(cl_uint) && Wants("wrong-reads"))
    ++*static_cast<char*>(host);
  return status;
}

// Each process that compiles a twin adds its name and number to the file "compilers".
void MeetTwin() {
  if (Wants("compiler"))
    std::ofstream("compilers", std::ios::app) << program_invocation_short_name << " " << getpid() << "\n";
  if (Wants("crashing-compiler")) std::abort();
  if (Wants("exiting-compiler")) _exit(1);
  if (Wants("killed-compiler")) std::raise(SIGKILL);
  while (Wants("stalling-compiler")) pause();
}

// The tests that ask this have originals of up to two arguments.
bool IsTwinKernel(cl_kernel kernel) {
  cl_uint count = 0;
  next.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
  return count > 2;
}

cl_int Launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint count, const cl_event* events,
              cl_event* event) {
  if (IsTwinKernel(kernel) && local && local[0] == 2) std::abort();
  return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, events, event);
}

cl_int GetWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                        void* value, size_t* size_ret) {
  const cl_int status = next.clGetKernelWorkGroupInfo(kernel, device, name, size, value, size_ret);
  if (value && name == CL_KERNEL_WORK_GROUP_SIZE && IsTwinKernel(kernel)) *static_cast<size_t*>(value) /= 2;
  return status;
}

cl_int GetSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                       size_t input_size, const void* input, size_t size, void* value, size_t* size_ret) {
  const cl_int status =
      next.clGetKernelSubGroupInfo(kernel, device, name, input_size, input, size, value, size_ret);
  if (value && IsTwinKernel(kernel)) *static_cast<size_t*>(value) *= 2;
  return status;
}

cl_program CreateProgram(cl_context context, cl_uint count, const char** strings, const size_t* lengths,
                         cl_int* error) {
  const char* broken = "#error no twins here";
  const bool is_twin = std::strstr(strings[0], "__clsan_state");
  if (is_twin) MeetTwin();
  while (Wants("stalling-votes") && std::strstr(strings[0], "__clsan_choice")) pause();
  const bool spoils = is_twin && Wants("no-twins");
  return spoils ? next.clCreateProgramWithSource(context, 1, &broken, nullptr, error)
                : next.clCreateProgramWithSource(context, count, strings, lengths, error);
}

cl_mem CreatePinnedBuffer(cl_context context, cl_mem_flags flags, cl_bitfield, size_t size, void* host,
                          cl_int* error) {
  return next.clCreateBuffer(context, flags | CL_MEM_ALLOC_HOST_PTR, size, host, error);
}

// As a driver whose binaries show no strings.
cl_int GetProgramInfo(cl_program program, cl_program_info name, size_t size, void* value, size_t* size_ret) {
  return name == CL_PROGRAM_BINARY_SIZES ? CL_INVALID_VALUE
                                         : next.clGetProgramInfo(program, name, size, value, size_ret);
}

void Override() {
  own.clGetDeviceInfo = GetDeviceInfo;
  own.clFlush = Flush;
  own.clEnqueueReadBuffer = ReadBuffer;
  own.clCreateProgramWithSource = CreateProgram;
  if (Wants("no-binaries")) own.clGetProgramInfo = GetProgramInfo;
  if (Wants("own-memory"))
    own.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char*) -> void* {
      return nullptr;
    };
  if (Wants("pinning"))
    own.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
      return std::strcmp(name, "clCreateBufferNV") == 0 ? reinterpret_cast<void*>(&CreatePinnedBuffer)
                                                        : nullptr;
    };
  if (Wants("every-extension"))
    own.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char*) -> void* { return &own; };
  if (Wants("crash-in-pairs")) own.clEnqueueNDRangeKernel = Launch;
  if (Wants("smaller-groups")) own.clGetKernelWorkGroupInfo = GetWorkGroupInfo;
  if (Wants("larger-sub-groups")) own.clGetKernelSubGroupInfo = GetSubGroupInfo;
  if (Wants("hasty-finish")) own.clFinish = next.clFlush;
}

}  // namespace
