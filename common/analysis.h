// What the layer asks the analyzer, and what it answers.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kernel_summary.h"
#include "common/source_place.h"

namespace clsan {

inline constexpr size_t kMaxSourceBytes = size_t{16} << 20;

enum class Space : uint8_t { kPrivate, kGlobal, kConstant, kLocal, kGeneric };
enum class ParameterKind : uint8_t { kValue, kGlobal, kConstant, kLocal, kImage, kSampler, kPipe, kQueue };
enum class Number : uint8_t { kNone, kSigned, kUnsigned, kFloat };
enum class ImageShape : uint8_t { k1D, k1DBuffer, k1DArray, k2D, k2DArray, k3D };

struct Parameter {
  std::string name;
  std::string type;  // As written; for a pointer, what it points to.
  ParameterKind kind = ParameterKind::kValue;
  uint64_t size = 0;  // Of the value, or of what a pointer points to; 0 if unknown.
  uint32_t alignment = 1;
  Number number = Number::kNone;
  uint32_t lanes = 1;
  std::string layout;  // A struct's members with their offsets.
  ImageShape shape = ImageShape::k2D;
  bool depth_image = false;
  bool is_restrict = false;
  bool readable = true, writable = true;  // By an image's access qualifier.

  bool is_buffer() const { return kind == ParameterKind::kGlobal || kind == ParameterKind::kConstant; }
};

// Object numbers below this are indices of the launched kernel's parameters.
inline constexpr uint32_t kFirstDeclaredObject = 1 << 16;

// A variable or literal in the source that a pointer can point into.
struct DeclaredObject {
  std::string name;
  Space space = Space::kPrivate;
  uint64_t size = 0;
  std::string element_type;
  uint64_t element_size = 1;
  bool is_unnamed = false;  // Then `name` says what it is.
};

enum class SiteKind : uint8_t {
  kMemory,
  kImage,
  kDivision,
  kBarrier,
  kIndex,
  kConversion,
  kMember,    // The index of an array that is a member of a larger object,
  kRow,       // or a row of one.
  kCopy,      // An asynchronous copy, which a wait must follow.
  kLostCopy,  // One whose event nothing uses.
  // These need a Scope. `builtin` shows the operation, with a # for each operand.
  kOverflow,
  k24Bits,
  kToInteger,
  // No proof speaks of these.
  kRealResult,  // Which may be a new NaN or infinity.
  kUse,         // Of a value that may come from a variable that has none. `builtin` says how it is used.
};

constexpr bool NeedsScope(SiteKind kind) { return kind >= SiteKind::kOverflow; }

// Which of the read_image and write_image families a format takes.
enum PixelClass : uint8_t { kPixelFloat = 1, kPixelSigned = 2, kPixelUnsigned = 4, kPixelAny = 7 };
enum SamplerBits : uint8_t {
  kSamplerUnbounded = 1,
  kSamplerNormalized = 2,
  kSamplerLinear = 4,
  kSamplerRepeatsPixels = 8,  // It repeats, although its coordinates are not normalized.
};
constexpr uint8_t SamplerBitsOf(bool is_bounded, bool is_normalized, bool is_linear, bool repeats) {
  return (is_bounded ? 0 : kSamplerUnbounded) | (is_normalized ? kSamplerNormalized : 0) |
         (is_linear ? kSamplerLinear : 0) | (repeats && !is_normalized ? kSamplerRepeatsPixels : 0);
}

// A place in the source where a kernel can fault.
struct Site {
  SiteKind kind = SiteKind::kMemory;
  SourcePlace place;
  std::string through;  // The name that the access goes through; the type that a conversion yields.
  std::string builtin;
  Space space = Space::kGlobal;
  bool reads = false, writes = false, atomic = false;
  uint64_t size = 0;  // 0 where only the run knows it. An index must be below it.
  uint32_t alignment = 1;
  uint32_t lane_size = 0;                 // Of a vector's lanes; 0 for anything else.
  uint64_t used_begin = 0, used_end = 0;  // The bytes that a swizzle selects.
  uint8_t pixel_class = 0;
  std::vector<NumberType> operands;  // Of an operation; for a vector, of its lanes.
  uint8_t unfit_samplers = 0;        // The SamplerBits with which a read is undefined.
  uint32_t granule = 1;  // The largest power of two, up to 8, that divides all its offsets and sizes.
};

enum class SourceFault : uint8_t {
  kPrintfTooFew,
  kPrintfTooMany,
  kPrintfType,
  kPrintfFormat,
  kPrintfString,
  kUnsetVariable,
  kTestUnderFastMath,
};

// What the source alone shows.
struct SourceFinding {
  SourceFault fault = SourceFault::kPrintfFormat;
  std::string kernel;
  std::string message;
  std::string hint;
  SourcePlace place;
};

inline constexpr uint64_t kLocalPadding = 8;

// A private variable that may be read before it is written.
struct UnsetVariable {
  std::string name;
  uint32_t line = 0;
  uint8_t tag = 0;  // Which its bytes have until then. In a large program, several have one.
};

struct KernelInfo {
  std::string name;
  std::vector<Parameter> parameters;
  std::array<uint64_t, 3> required_group{};
  std::vector<uint32_t> sites;
  std::optional<KernelSummary> summary;
  bool is_summary_put_off = false;      // Ask again, for this kernel alone.
  std::string obstacle;                 // Why no twin can be made of it.
  std::string blind_spot;               // What a twin of it would not check.
  bool sees_groups = false;             // Whether its results could depend on the size of its work-groups,
  bool sees_sub_groups = false;         // or on that of its sub-groups.
  bool sees_private_addresses = false;  // Whether it may make a number of one.
  bool prints = false, computes_reals = false;
  bool uses_reals = false;  // As operands, rather than only moving them.
  std::vector<SourceFinding>
      findings;  // These wait for a launch, since libraries build kernels that nobody runs.

  // For checks=all.
  std::vector<uint32_t> barriers;     // Sites.
  uint64_t local_bytes = 0;           // Of its local variables, each padded to kLocalPadding.
  bool may_split = false;             // Whether a group may part ways around a barrier.
  uint32_t conditional_barriers = 0;  // What checking that would add.
  std::string race_obstacle, divergence_obstacle;
  std::vector<UnsetVariable> unset_variables;
  std::string unfollowed_variable;  // One that may be unset but is not checked, with the reason.
};

// The checks that have sites only when they are asked for.
struct Scope {
  bool values = false;  // Arithmetic, and private variables without a value.
  bool nans = false;
  bool operator==(const Scope&) const = default;
};

struct Analysis {
  Scope scope;
  std::string failure;
  std::string remedy;  // Empty where the failure is clsan's own.
  // What only the driver can say, worded as in questions.h; ask again with its answers.
  std::vector<std::string> unknown_macros;
  // The content hash of each file that was looked for, or 0 where there was none.
  std::map<std::string, uint64_t> files;
  // The preprocessed translation units, opaque to the layer.
  std::vector<std::string> units;
  std::vector<KernelInfo> kernels;
  std::vector<Site> sites;
  std::vector<DeclaredObject> objects;
  std::vector<SourceFinding> printf_findings;
  bool has_mutable_globals = false;
};

// The driver's answers, by question: a macro's expansion, or nothing where it does not define it.
using MacroValues = std::map<std::string, std::optional<std::string>>;

struct IncludeFolder {
  std::string path;
  std::string form;  // Of its -I option; see questions.h.
};

// Either `source` is to be preprocessed, or `units` are to be linked.
struct AnalysisRequest {
  std::string source;
  std::vector<std::string> options;  // As the driver reads them, each in one word without its quoting.
  std::vector<IncludeFolder> include_folders;
  std::string working_folder;
  // Macros among the options that the driver adds to every build, so to a twin's as well.
  std::vector<std::string> added_macros;
  std::map<std::string, std::string> headers;
  MacroValues macros;
  uint32_t address_bits = 64;
  std::vector<std::string> units;
  Scope scope;
  std::string only_kernel;  // If set, the answer has no other kernel, and no units.
};

struct TwinRequest {
  std::vector<std::string> units;
  Scope scope;
  std::vector<std::string> kernels;
  std::vector<uint32_t> sites;   // Those to check, ascending.
  bool checks_all = false;       // Also races and uninitialized reads.
  bool divergence = false;       // Also barrier divergence; only if `checks_all`.
  bool plain_extents = false;    // Whether every pointer argument's extent IsPlain.
  bool forbidden_reads = false;  // Also reads of write-only memory; only without `plain_extents`.
  uint32_t sub_group_size = 0;   // What the kernels must be compiled for; 0 leaves that to the driver.
};

struct TwinSource {
  std::string failure;
  std::vector<std::string> units;
};

// MessagePack, since source need not be UTF-8. Decode throws on anything malformed.
template <class Message>
std::string Encode(const Message& message);
template <class Message>
Message Decode(std::string_view bytes);

}  // namespace clsan
