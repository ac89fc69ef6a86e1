#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "layer/state/extensions.h"
#include "layer/state/object.h"
#include "layer/state/once.h"
#include "layer/state/registry.h"

namespace clsan {

// Versions are major * 10 + minor.
struct Platform : ObjectOf<Kind::kPlatform, cl_platform_id> {
  int version = 0;
  ExtensionTable extensions{};
};

int VersionOf(cl_platform_id platform);

struct DeviceInfo {
  std::string name;
  std::string identity;  // Differs wherever the compiler might.
  std::string extensions;
  int version = 0;
  cl_device_type type = 0;
  bool compiles_at_launch = false;  // PoCL does, and again to give a binary.
  // Before version 7, PoCL copies the rest of a kernel for each conditional barrier.
  bool doubles_at_barriers = false;
  // It also runs the first work-item twice between some barriers, if a group is one work-item wide.
  bool repeats_in_columns = false;
  cl_uint address_bits = 0;
  cl_ulong max_allocation = 0, global_memory = 0, local_memory = 0, constant_memory = 0;
  size_t base_alignment = 1;  // In bytes.
  size_t max_group = 0;
  std::vector<size_t> max_items;
  bool non_uniform_groups = false;
  bool sub_groups = false;
  cl_device_svm_capabilities svm = 0;
  bool system_usm = false;
  bool images = false;
  std::array<size_t, 2> max_2d{};
  std::array<size_t, 3> max_3d{};
  size_t max_layers = 0, max_buffer_pixels = 0;
  cl_uint pitch_alignment = 0, image_base_alignment = 0;  // In pixels.

  bool takes_host_pointers() const { return (svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) || system_usm; }
  bool Has(std::string_view extension) const;
  // Simulators claim every type.
  bool is_cpu() const { return (type & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU; }
};

struct Device : ObjectOf<Kind::kDevice, cl_device_id> {
  const DeviceInfo& info() const;
  // A sub-device also counts as each device that it was cut from.
  bool IsPartOf(const Device& other) const { return this == &other || (parent && parent->IsPartOf(other)); }

  const Device* parent = nullptr;

 private:
  mutable Once queried_;
  mutable DeviceInfo info_;
};

}  // namespace clsan
