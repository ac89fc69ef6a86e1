#pragma once

#include <optional>
#include <vector>

#include "layer/state/box.h"
#include "layer/state/context.h"
#include "layer/state/image_format.h"
#include "layer/state/mappings.h"
#include "layer/state/timeline.h"

namespace clsan {

// CL_MEM_IMMUTABLE_EXT, which Debian's headers lack.
inline constexpr cl_mem_flags kMemImmutable = 1 << 6;

struct Image {
  const ImageType* type = nullptr;
  cl_image_format format{};
  Triple size{};  // By the axes of an origin.
  size_t pixel_size = 0;
  size_t row_pitch = 0;  // In its backing buffer; otherwise as if packed.
  bool has_mipmaps = false;

  Box BoxOf(const Triple& origin, const Triple& region) const;
  // "16 x 12 pixels, 37 layers"
  std::string Dimensions() const;
};

// How a command uses a memory object.
struct Touch {
  const Memory* memory = nullptr;
  Box box;  // In the object's storage.
  bool reads = false, writes = false;
  // Set for a kernel's argument, of which these are only the bytes that it may touch.
  std::optional<uint32_t> parameter;
  bool atomic = false;
};

struct PendingAccess {
  std::shared_ptr<const Command> command;
  Touch touch;             // Its `memory` may be gone.
  bool forgotten = false;  // Stands for older accesses, up to this one, that had to be dropped.
};

struct Memory : ObjectOf<Kind::kMemory, cl_mem> {
  const char* noun() const override;
  std::string Traits() const override;
  bool is_buffer() const { return type == CL_MEM_OBJECT_BUFFER; }
  bool needs_map() const { return !is_shared || !(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER); }
  bool is_sub_buffer() const { return is_buffer() && parent; }
  Touch Use(const Box& box, bool reads, bool writes) const {
    return {this, box.MovedBy(storage_offset), reads, writes};
  }
  // For when something may write its storage unwatched.
  void CountAsDefined();
  void DieAsAllocation() {
    MarkDead();
    OnDeath();
  }

  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  bool is_shared = false;         // An allocation of SVM or USM, which has no handle.
  cl_mem_flags flags = 0;         // With those that it inherits.
  bool has_unknown_part = false;  // An extension had a part in making it.
  size_t size = 0;
  std::atomic<size_t> used_size = 0;  // Less than `size` where the program has declared padding.
  void* host_pointer = nullptr;
  std::unique_ptr<const Image> image;
  const Memory* parent = nullptr;
  // The object that owns the bytes, and where this one starts in it.
  const Memory* storage = this;
  size_t storage_offset = 0;

  // These are kept in the storage alone.
  std::atomic<bool> written = false;
  std::atomic<bool> has_mappings = false;
  std::atomic<bool> keeps_its_address = false;  // A freed allocation that the driver has not got back yet.
  bool all_defined = false;
  std::shared_ptr<struct Definedness> definedness;
  std::unique_ptr<const Mappings> mappings;  // Null until the first.
  std::vector<PendingAccess> accesses;
  std::shared_ptr<struct HostView> host_view;
  std::shared_ptr<const struct IntegerUpload> integers;
  std::optional<Intervals<const Memory*>::Place> host_place;  // In the context's `host_backed`.

 protected:
  void OnDeath() override;
};

}  // namespace clsan
