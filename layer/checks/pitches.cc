#include "layer/checks/pitches.h"

namespace clsan {
namespace {

std::string ShortRowHint(const Layout& layout, size_t pitch) {
  const size_t row = Product(layout.width, layout.element_size);
  if (layout.element_size > 1 && pitch == layout.width)
    return "this is the width in pixels, but a pitch counts bytes";
  if (layout.element_size > 1 && pitch == Product(layout.rows, layout.element_size)) {
    return "this is the height times the pixel size: are width and height swapped, or is the array in column "
           "order?";
  }
  if (layout.element_size > 1 && pitch % layout.width == 0) {
    return fmt::format("this pitch suits pixels of {} bytes, but the format's have {}", pitch / layout.width,
                       layout.element_size);
  }
  return fmt::format("a pitch counts bytes: pass at least {}, or 0 for packed rows", row);
}

bool CheckRowPitch(Call& call, const Layout& layout, Pitch pitch) {
  const size_t row = Product(layout.width, layout.element_size);
  if (pitch.bytes == 0) return true;
  if (pitch.bytes < row) {
    const std::string made_of =
        layout.element_size > 1 ? fmt::format(" ({} pixels of {} bytes)", layout.width, layout.element_size)
                                : " (region[0])";
    call.Report(kRowPitch, "{} ({}) is less than the {} bytes of a row{}", pitch.name, pitch.bytes, row,
                made_of)
        .hint = ShortRowHint(layout, pitch.bytes);
    return false;
  }
  if (!layout.whole_elements || pitch.bytes % layout.element_size == 0) return true;
  call.Report(kRowPitch, "{} ({}) is not a multiple of the {} bytes of a pixel", pitch.name, pitch.bytes,
              layout.element_size);
  return false;
}

}  // namespace

bool CheckPitches(Call& call, const Layout& layout, Pitch row, Pitch slice) {
  if (!CheckRowPitch(call, layout, row)) return false;
  const size_t row_bytes = row.bytes ? row.bytes : Product(layout.width, layout.element_size);
  const size_t needed = Product(row_bytes, layout.rows);
  if (slice.bytes == 0) return true;
  if (slice.bytes < needed) {
    Finding& finding =
        call.Report(kSlicePitch, "{} ({}) is less than the {} bytes of a slice ({} rows, {} bytes apart)",
                    slice.name, slice.bytes, needed, layout.rows, row_bytes);
    if (slice.bytes == layout.rows || slice.bytes == Product(layout.width, layout.rows)) {
      finding.Hint("a slice pitch counts bytes, not rows or pixels");
    }
    return false;
  }
  if (!layout.whole_rows || slice.bytes % row_bytes == 0) return true;
  call.Report(kSlicePitch, "{} ({}) is not a multiple of the row pitch ({})", slice.name, slice.bytes,
              row_bytes);
  return false;
}

}  // namespace clsan
