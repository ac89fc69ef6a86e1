#include "analyzer/twin/twin.h"

#include <fmt/format.h>

#include "analyzer/source/embed.h"
#include "analyzer/twin/rewriter.h"
#include "common/twin_abi.h"

CLSAN_EMBED(Runtime, CLSAN_SOURCE_DIR "/analyzer/twin/runtime.cl")
CLSAN_EMBED(DeepRuntime, CLSAN_SOURCE_DIR "/analyzer/twin/deep_runtime.cl")

namespace clsan {
namespace {

std::vector<const Function*> Entries(const Program& program, const TwinRequest& request) {
  std::vector<const Function*> entries;
  for (const Function& function : program.functions) {
    if (function.is_kernel() && llvm::is_contained(request.kernels, function.name()))
      entries.push_back(&function);
  }
  return entries;
}

std::string Constants(const TwinPlan& plan) {
  const LogLayout layout(plan.request.sites.size(), plan.request.deep);
  const std::pair<const char*, uint64_t> constants[] = {
      {"OBJECTS", std::max<size_t>(plan.slots.size(), 1)},
      {"NOTES", plan.notes},
      {"COUNTERS", layout.counters},
      {"COUNTERS_AT", layout.counters_offset() / sizeof(uint32_t)},
      {"RECORDS", layout.records},
      {"MAX_COUNTED", kMaxCountedItems},
      {"NULL_OBJECT", kNullObject},
      {"LOST_OBJECT", kLostObject},
      {"NEAREST", kObjectIsNearest},
      {"READ_ONLY", kExtentReadOnly},
      {"PLAIN_EXTENTS", plan.request.plain_extents},
      {"MAX_PLAIN_SIZE", kMaxPlainSize},
      {"FOREIGN_POINTERS", kLaunchHasForeignPointers},
      {"OUTSIDE", kFaultOutside},
      {"PARTIAL", kFaultPartial},
      {"MISALIGNED", kFaultMisaligned},
      {"READ_ONLY_WRITE", kFaultReadOnly},
      {"LOOP_CUT", kLogLoopCut},
      {"LET_THROUGH", kLogLetThrough},
      {"UNBOUNDED", kSamplerUnbounded},
      {"NORMALIZED", kSamplerNormalized},
      {"DEEP", plan.request.deep},
      {"SUB_GROUPS", plan.uses_sub_groups},
      {"FINDS_RACES", kLaunchFindsRaces},
      {"FINDS_UNDEFINED", kLaunchFindsUndefined},
      {"RACE", kFaultRace},
      {"SAME_VALUE", kFaultSameValue},
      {"FENCE", kFaultFence},
      {"UNDEFINED", kFaultUndefined},
      {"SHADOW_OVERFLOW", kLogShadowOverflow},
      {"NO_CELLS", ShadowPlace::kNone},
      {"KINDS", layout.kinds},
      {"CELL_WORDS", kCellWords},
      {"SITE_BITS", std::min(TagSiteBits(plan.request.sites.size()), kMaxTagSiteBits)},
      {"ITEM_BITS", kTagItemBits},
      {"LOCAL_SHIFT", std::countr_zero(LocalGranule(plan.program.sites, plan.request.sites))},
  };
  std::string text;
  for (const auto& [name, value] : constants) text += fmt::format("#define CLSAN_{} {}u\n", name, value);
  return text;
}

// The object that a lost pointer is in, or else nearest to.
std::string Finder(const TwinPlan& plan, Space space) {
  std::string text =
      fmt::format("CLSAN_HOT __clsan_bounds __clsan_find{}(CLSAN_STATE, size_t address, size_t bytes) {{\n",
                  static_cast<int>(space));
  text += "  __clsan_guess best = {CLSAN_NULL, address ? ~(size_t)0 : 0};\n";
  for (const auto& [object, slot] : plan.slots) {
    if (slot.second == space || (space == Space::kGeneric && slot.second != Space::kConstant)) {
      text +=
          fmt::format("  best = __clsan_nearer(best, __clsan->objects[{}], address, bytes);\n", slot.first);
    }
  }
  const bool global = space == Space::kGlobal || space == Space::kGeneric;
  const bool unlisted = plan.lets_lost_through ||
                        (plan.program.has_pointers_in_globals && (global || space == Space::kConstant)) ||
                        plan.program.unlisted_spaces.contains(space) ||
                        (space == Space::kGeneric && !plan.program.unlisted_spaces.empty());
  const char* may_be_foreign = unlisted ? "true"
                               : global || space == Space::kConstant
                                   ? "__clsan->launch_flags & CLSAN_FOREIGN_POINTERS"
                                   : "false";
  return text + fmt::format("  return __clsan_settle(__clsan, best, {});\n}}\n", may_be_foreign);
}

std::string Prelude(const TwinPlan& plan, const Dialect& dialect) {
  std::string text = Constants(plan) + std::string(Runtime());
  if (plan.request.deep) text += DeepRuntime();
  for (const Space space :
       {Space::kPrivate, Space::kGlobal, Space::kConstant, Space::kLocal, Space::kGeneric}) {
    if (space == Space::kGeneric && !dialect.generic) continue;
    if (plan.MayBeLost(space)) text += Finder(plan, space);
    if (!plan.salvaged_spaces.contains(space)) continue;
    text += fmt::format("CLSAN_SALVAGE(__clsan_salvage{}, {}, {})\n", static_cast<int>(space), Keyword(space),
                        space == Space::kConstant ? "(void)0" : "memory[i] = word >> CLSAN_BYTE_AT(i)");
  }
  return text;
}

}  // namespace

TwinPlan::TwinPlan(const Program& linked, const TwinRequest& wanted)
    : program(linked),
      request(wanted),
      entries(Entries(linked, wanted)),
      reachable(Program::Reachable(entries)),
      loops(linked, reachable, wanted.sites) {
  for (const Function* function : reachable)
    called.insert(function->callees.begin(), function->callees.end());
  constexpr size_t kMaxNotes = 16;
  if (request.plain_extents && request.sites.size() <= kMaxNotes) notes = request.sites.size();
  if (!request.deep) return;
  divergence.emplace(program, reachable);
  if (!divergence->has_regions()) divergence.reset();
  uses_sub_groups = llvm::any_of(reachable, [&](const Function* function) {
    return AnyInside(function->declaration->getBody(), [&](const Stmt* stmt) {
      const auto* call = dyn_cast<CallExpr>(stmt);
      return call && !program.Callee(call) && ClassifyBuiltin(*call).role == Builtin::kSubGroupCollective;
    });
  });
}

std::optional<uint32_t> TwinPlan::CounterOf(std::optional<uint32_t> site) const {
  const auto found = site ? std::ranges::lower_bound(request.sites, *site) : request.sites.end();
  if (found == request.sites.end() || *found != site) return std::nullopt;
  return (found - request.sites.begin()) * LogLayout(0, request.deep).kinds;
}

bool TwinPlan::MayBeLost(Space space) const {
  // A generic pointer may be made from, or cast to, one of any space but the constant.
  if (space == Space::kGeneric) return lost_spaces.size() > lost_spaces.count(Space::kConstant);
  const bool has_generic =
      llvm::any_of(program.units, [](const SourceUnit& source) { return source.unit.dialect.generic; });
  return lost_spaces.contains(space) ||
         (space != Space::kConstant && has_generic && MayBeLost(Space::kGeneric));
}

std::vector<std::string> WriteTwin(const Program& program, const TwinRequest& request) {
  TwinPlan plan(program, request);
  std::deque<Rewriter> rewriters;
  for (const SourceUnit& unit : program.units) rewriters.emplace_back(plan, unit).Run();
  std::vector<std::string> texts;
  texts.reserve(rewriters.size());
  for (Rewriter& rewriter : rewriters) texts.push_back(rewriter.Run());
  for (size_t i = 0; i < texts.size(); ++i) texts[i].insert(0, Prelude(plan, program.units[i].unit.dialect));
  return texts;
}

}  // namespace clsan
