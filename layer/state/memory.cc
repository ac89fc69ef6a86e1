#include "layer/state/memory.h"

#include "common/text.h"
#include "layer/state/writable.h"
#include "support/report/cl_names.h"

namespace clsan {

Box Image::BoxOf(const Triple& origin, const Triple& region) const {
  return Box::At({origin[0] * pixel_size, origin[1], origin[2]},
                 {region[0] * pixel_size, region[1], region[2]}, row_pitch, row_pitch * size[1]);
}

std::string Image::Dimensions() const {
  std::string pixels = std::to_string(size[0]);
  std::string layers;
  for (size_t i = 1; i < 3 && type->axes[i].size; ++i) {
    if (type->axes[i].size == &cl_image_desc::image_array_size) {
      layers = ", " + Count(size[i], "layer");
    } else {
      pixels += fmt::format(" x {}", size[i]);
    }
  }
  return pixels + " pixels" + layers;
}

const char* Memory::noun() const {
  if (is_shared) return std::string_view(created.api).contains("SVM") ? "SVM allocation" : "USM allocation";
  if (image) return "image";
  if (type == CL_MEM_OBJECT_PIPE) return "pipe";
  return parent ? "sub-buffer" : "buffer";
}

std::string Memory::Traits() const {
  if (is_shared) return fmt::format("{} bytes at {}", size, handle);
  const std::string access = MemFlagNames(flags);
  if (image)
    return fmt::format("{}, {}, {}, {}", image->type->description, image->Dimensions(),
                       FormatName(image->format), access);
  if (parent) return fmt::format("{} bytes at {} in {}, {}", size, storage_offset, *parent, access);
  return fmt::format("{} bytes, {}", size, access);
}

void Memory::CountAsDefined() {
  std::shared_ptr<Definedness> released_outside_the_lock;
  const std::lock_guard lock(storage->mutex);
  Writable(*storage).all_defined = true;
  released_outside_the_lock.swap(Writable(*storage).definedness);
}

void Memory::OnDeath() {
  if (host_pointer) {
    const std::lock_guard lock(context->mutex);
    if (host_place) Writable(*context).host_backed.Erase(*host_place);
  }
  // Commands point back at their arguments, and this breaks the cycle.
  std::vector<PendingAccess> dropped;
  std::shared_ptr<Definedness> shadow;
  std::shared_ptr<HostView> view;
  const std::lock_guard lock(storage->mutex);
  dropped.swap(accesses);
  shadow.swap(definedness);
  view.swap(host_view);
  if (storage->mappings) Writable(*storage->mappings).RemoveAll(*this);
}

}  // namespace clsan
