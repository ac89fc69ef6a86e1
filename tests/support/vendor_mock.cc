// A layer that goes below clsan, and gives a CPU's driver what the vendors of GPUs document.
#include <CL/cl_ext.h>

#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include "tests/support/layer_entry.h"

namespace {

template <class T>
cl_int Answer(const T& answer, void* value, size_t* size_ret) {
  if (value) std::memcpy(value, &answer, sizeof answer);
  if (size_ret) *size_ret = sizeof answer;
  return CL_SUCCESS;
}

cl_int GetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* size_ret) {
  if (name == CL_DEVICE_EXTENSIONS)
    return Answer("cl_arm_non_uniform_work_group_size cl_ext_image_requirements_info", value, size_ret);
  // ROCm gives its preferred size.
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) return Answer(size_t{256}, value, size_ret);
  // The worst case over all formats.
  if (name == CL_DEVICE_IMAGE_PITCH_ALIGNMENT) return Answer(cl_uint{256}, value, size_ret);
  if (name == CL_DEVICE_SVM_CAPABILITIES)
    return Answer(cl_bitfield{CL_DEVICE_SVM_COARSE_GRAIN_BUFFER}, value, size_ret);
  return next.clGetDeviceInfo(device, name, size, value, size_ret);
}

// CL_MEM_IMMUTABLE_EXT, and the last buffer that had it.
constexpr cl_mem_flags kImmutable = 1 << 6;
cl_mem immutable = nullptr;

// Qualcomm's host_ptr is a descriptor of the memory.
cl_mem CreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* error) {
  if (flags & CL_MEM_EXT_HOST_PTR_QCOM) host = static_cast<cl_mem_ion_host_ptr*>(host)->ion_hostptr;
  cl_mem made =
      next.clCreateBuffer(context, flags & ~(CL_MEM_EXT_HOST_PTR_QCOM | kImmutable), size, host, error);
  if (flags & kImmutable) immutable = made;
  return made;
}

cl_int GetMemoryInfo(cl_mem memory, cl_mem_info name, size_t size, void* value, size_t* size_ret) {
  return memory == immutable && name == CL_MEM_FLAGS
             ? Answer(kImmutable, value, size_ret)
             : next.clGetMemObjectInfo(memory, name, size, value, size_ret);
}

// Intel's video frames and their planes, and images of buffers, are all stood in for by plain images.
cl_mem CreateImage(cl_context context, cl_mem_flags, const cl_image_format* format, const cl_image_desc* desc,
                   void*, cl_int* error) {
  static cl_image_desc frame;
  const cl_image_format plain = {CL_RGBA, CL_UNORM_INT8};
  if (format->image_channel_order == CL_NV12_INTEL) frame = *desc;
  cl_image_desc made =
      desc->image_width ? cl_image_desc{desc->image_type, desc->image_width, desc->image_height} : frame;
  return next.clCreateImage(context, 0, &plain, &made, nullptr, error);
}

// Intel's GPUs have one object for each tile.
cl_int CreateSubDevices(cl_device_id device, const cl_device_partition_property* properties, cl_uint,
                        cl_device_id* out, cl_uint* count) {
  static cl_device_id tile = nullptr;
  if (!tile) next.clCreateSubDevices(device, properties, 1, &tile, nullptr);
  if (count) *count = 1;
  return out ? next.clRetainDevice(*out = tile) : CL_SUCCESS;
}

cl_int BuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                    void (*notify)(cl_program, void*), void* data) {
  std::string known = options ? options : "";
  constexpr std::string_view kArms = "-cl-arm-non-uniform-work-group-size";
  if (known.contains(kArms)) known.erase(known.find(kArms), kArms.size());
  return next.clBuildProgram(program, count, devices, known.c_str(), notify, data);
}

cl_int Launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint count, const cl_event* events,
              cl_event* event) {
  if (local && global[0] % local[0]) local = nullptr;
  return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, events, event);
}

cl_mem MakeBuffer(cl_context context, size_t size) {
  return next.clCreateBuffer(context, 0, size, nullptr, nullptr);
}

cl_int Zero(cl_command_queue queue, cl_mem buffer, size_t size) {
  const char zero = 0;
  return next.clEnqueueFillBuffer(queue, buffer, &zero, 1, 0, size, 0, nullptr, nullptr);
}

cl_int Migrate(cl_command_queue queue, const void*, size_t, cl_bitfield, cl_uint count,
               const cl_event* events, cl_event* event) {
  return next.clEnqueueMarkerWithWaitList(queue, count, events, event);
}

template <cl_int Status>
cl_int Return() {
  return Status;
}

void* FindFunction(cl_platform_id, const char* name) {
  // As if each request were for another platform.
  static int requests = 0;
  if (name == std::string_view("clEnqueueCommandBufferKHR"))
    return reinterpret_cast<void*>(requests++ ? &Return<CL_INVALID_OPERATION> : &Return<CL_SUCCESS>);
  const std::map<std::string_view, void*> functions = {
      {"clConvertBufferMOCK", reinterpret_cast<void*>(&MakeBuffer)},
      {"clEnqueueZeroMOCK", reinterpret_cast<void*>(&Zero)},
      {"clEnqueueMigrateMemINTEL", reinterpret_cast<void*>(&Migrate)},
      {"clEnqueueWaitMOCK", reinterpret_cast<void*>(next.clEnqueueMarkerWithWaitList)},
      {"clSetKernelArgMOCK", reinterpret_cast<void*>(next.clSetKernelArg)},
      {"clSetKernelArgMemPointerINTEL", reinterpret_cast<void*>(next.clSetKernelArgSVMPointer)},
      {"clSVMAllocMOCK", reinterpret_cast<void*>(next.clSVMAlloc)}};
  return functions.contains(name) ? functions.at(name) : nullptr;
}

void Override() {
  own.clGetDeviceInfo = GetDeviceInfo;
  own.clCreateBuffer = CreateBuffer;
  own.clGetMemObjectInfo = GetMemoryInfo;
  own.clCreateImage = CreateImage;
  own.clCreateSubDevices = CreateSubDevices;
  own.clBuildProgram = BuildProgram;
  own.clEnqueueNDRangeKernel = Launch;
  own.clGetExtensionFunctionAddressForPlatform = FindFunction;
}

}  // namespace
