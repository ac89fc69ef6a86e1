#include "analyzer/twin/prelude.h"

#include <fmt/format.h>

#include "analyzer/source/embed.h"
#include "analyzer/twin/spelling.h"
#include "analyzer/twin/verify.h"
#include "common/twin_abi.h"

CLSAN_EMBED(Compilers, CLSAN_SOURCE_DIR "/analyzer/twin/compilers.cl")
CLSAN_EMBED(Runtime, CLSAN_SOURCE_DIR "/analyzer/twin/runtime.cl")
CLSAN_EMBED(AllChecksRuntime, CLSAN_SOURCE_DIR "/analyzer/twin/all_checks_runtime.cl")
CLSAN_EMBED(TagsRuntime, CLSAN_SOURCE_DIR "/analyzer/twin/tags_runtime.cl")

namespace clsan {
namespace {

std::string Constants(const TwinPlan& plan) {
  const LogLayout layout(plan.request.sites.size(), plan.request.checks_all);
  const std::pair<const char*, uint64_t> constants[] = {
      {"OBJECTS", std::max<size_t>(plan.listed.size(), 1)},
      {"WANTED_NOTES", plan.notes},
      {"KINDS", layout.kinds},
      {"COUNTERS", layout.counters},
      {"COUNTERS_AT", layout.counters_offset() / sizeof(uint32_t)},
      {"RECORDS", layout.records},
      {"PLAIN_EXTENTS", plan.request.plain_extents},
      {"FINDS_FORBIDDEN_READS", plan.request.forbidden_reads},
      {"AWAITS_COPIES", plan.awaits_copies},
      {"TAGS", plan.tag_count},
      {"FINDS_NANS", plan.tag_count && plan.program.scope.nans},
      {"HIDES_SIZES", plan.hides_sizes},
      {"SYNCHRONIZES", plan.synchronizes},
      {"CHECKS_ALL", plan.request.checks_all},
      {"SUB_GROUPS", plan.uses_sub_groups},
      {"SITE_BITS", std::min(TagSiteBits(plan.request.sites.size()), kMaxTagSiteBits)},
      {"LOCAL_SHIFT", std::countr_zero(LocalGranule(plan.program.sites, plan.request.sites))},
  };
  std::string text = fmt::format("enum {{ {} = 1 }};\n", kMarkName);
  for (const auto& [name, value] : constants) text += fmt::format("#define CLSAN_{} {}u\n", name, value);
  return text;
}

// When a lost pointer may validly lead to none of the listed objects.
const char* MayBeUnlisted(const TwinPlan& plan, Space space) {
  const bool outlives_launch = space != Space::kPrivate && space != Space::kLocal;
  if (plan.has_unlisted_objects || (outlives_launch && plan.program.has_pointers_in_globals)) return "true";
  return outlives_launch && plan.imports_pointers ? "__clsan->launch_flags & CLSAN_FOREIGN_POINTERS"
                                                  : "false";
}

// Finds the object that a lost pointer is in, or else nearest to.
std::string Finder(const TwinPlan& plan, Space space) {
  std::string text = fmt::format(
      "CLSAN_HOT __clsan_bounds __clsan_find{}(CLSAN_STATE, __clsan_bounds bounds, size_t address, size_t "
      "bytes) {{\n"
      "  if (bounds.object != CLSAN_LOST_OBJECT) return bounds;\n"
      "  __clsan_guess best = {{CLSAN_NULL, address ? ~(size_t)0 : 0}};\n",
      static_cast<int>(space));
  const auto may_lead_to = [&](Space other) {
    const bool is_flat = space == Space::kGeneric || (plan.casts_spaces && space != Space::kConstant);
    return other == space || (is_flat && other != Space::kConstant);
  };
  for (const auto& [slot, listed] : llvm::enumerate(plan.listed)) {
    if (llvm::any_of(listed.second, may_lead_to))
      text += fmt::format("  best = __clsan_nearer(best, __clsan->objects[{}], address, bytes);\n", slot);
  }
  return text + fmt::format("  return __clsan_settle(__clsan, best, {});\n}}\n", MayBeUnlisted(plan, space));
}

}  // namespace

std::string Prelude(const TwinPlan& plan, const Dialect& dialect) {
  std::string text = Constants(plan);
  text.append(Compilers()).append(AbiDeclarations()).append(Runtime());
  if (plan.request.checks_all) text += AllChecksRuntime();
  if (plan.tag_count) text += TagsRuntime();
  for (const Space space : plan.checked_spaces) {
    if (space == Space::kGeneric && !dialect.generic) continue;
    if (plan.MayBeLost(space)) text += Finder(plan, space);
    text += fmt::format("CLSAN_SALVAGE(__clsan_salvage{}, {}, {})\n", static_cast<int>(space), Keyword(space),
                        space == Space::kConstant ? "(void)0" : "memory[i] = copy[i]");
  }
  return text;
}

}  // namespace clsan
