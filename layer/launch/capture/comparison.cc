#include "layer/launch/capture/comparison.h"

#include <cmath>

namespace clsan {
namespace {

using Bytes = std::span<const std::byte>;

// A witness shows one way to round; another may err by this much more.
constexpr int kNoiseFactor = 16;
// Rounding tips a comparison or a conversion only for values on its edge: in one element of so many.
constexpr size_t kRareStep = 16, kRareJump = 256;

// Whether two reals are within what the specification's bounds on a few operations add up to.
bool AreCloseReals(Bytes a, Bytes b) {
  struct Precision {
    int tolerance, least_normal;  // Exponents of two.
  };
  const Precision precision = a.size() == 8   ? Precision{-46, -1022}
                              : a.size() == 4 ? Precision{-17, -126}
                                              : Precision{-8, -14};
  const long double x = RealIn(a), y = RealIn(b);
  if (!std::isfinite(x) || !std::isfinite(y)) return std::isnan(x) && std::isnan(y);
  const long double larger = std::max(std::abs(x), std::abs(y));
  return larger < std::ldexp(1.0L, precision.least_normal) ||
         std::abs(x - y) <= std::ldexp(larger, precision.tolerance);
}

// Structs hold reals, and kernels cast pointers. Small integers would be denormal, so those do not count.
bool MayBeCloseReals(Bytes a, Bytes b, size_t offset) {
  return std::ranges::any_of(std::array{sizeof(float), sizeof(double)}, [&](size_t size) {
    const size_t start = offset - offset % size;
    if (start + size > a.size()) return false;
    const long double magnitude = std::abs(RealIn(a.subspan(start, size)));
    return magnitude > 1e-30L && magnitude < 1e30L &&
           AreCloseReals(a.subspan(start, size), b.subspan(start, size));
  });
}

// One argument's results in two runs.
struct Lanes {
  bool Differ(size_t at) const { return std::memcmp(&a[at], &b[at], elements.lane_size()) != 0; }
  bool AreClose(size_t at, bool computes_reals) const {
    const size_t size = elements.lane_size();
    if (elements.is_real()) return AreCloseReals(a.subspan(at, size), b.subspan(at, size));
    return computes_reals && (elements.is_struct() || size == 1) && MayBeCloseReals(a, b, at);
  }
  long double Distance(size_t at) const {
    const long double distance = std::abs(elements.ValueAt(a, at) - elements.ValueAt(b, at));
    return std::isnan(distance) ? INFINITY : distance;
  }
  // Only where the first run put nothing, or a zero, that could mean something.
  bool DifferInPadding(size_t at, Bytes input) const {
    if (elements.IsUnused(at)) return true;
    for (size_t i = at; i < at + elements.lane_size(); ++i) {
      if (a[i] != b[i] && !(elements.MayBePadding(i) && (a[i] == input[i] || a[i] == std::byte{0})))
        return false;
    }
    return true;
  }

  const Elements& elements;
  Bytes a, b;
};

template <class Visit>
void ForEachLane(const Elements& elements, const Visit& visit) {
  const size_t size = elements.lane_size();
  const Placement& place = elements.place;
  for (size_t at = place.begin + (place.offset - place.begin) % size; at + size <= place.end; at += size)
    visit(at);
}

// Counts elements by their lanes, which come in order.
struct ElementCount {
  void Add(const Elements& elements, size_t at) {
    if (count == 0) first = at;
    if (count == 0 || elements.IndexAt(at) != elements.IndexAt(last)) ++count;
    last = at;
  }
  size_t count = 0, first = 0, last = 0;
};

// How far from the original a result may lie, by the evidence of a witness.
long double Noise(const Lanes& witnessed, Bytes input) {
  const Elements& elements = witnessed.elements;
  long double noise = 0;
  ForEachLane(elements, [&](size_t at) {
    if (!witnessed.Differ(at) || witnessed.DifferInPadding(at, input)) return;
    if (!elements.is_real() || !std::isnan(elements.ValueAt(witnessed.a, at)) ||
        !witnessed.AreClose(at, true))
      noise = std::max(noise, witnessed.Distance(at));
  });
  // An integer that jumps is an index, a count or a part of something else, and has no measure.
  return !elements.is_real() && noise > 1 ? INFINITY : noise * kNoiseFactor;
}

}  // namespace

Comparison::Comparison(const Snapshot& snapshot, const Contents& input, bool computes_reals)
    : input_(input), computes_reals_(computes_reals), outputs_(input.size()) {
  const Launch& launch = snapshot.launch();
  // The analysis is on trial too, so memory that it takes for unwritten is compared, where no writer claims
  // it.
  for (const bool writers : {true, false}) {
    const std::vector<bool> claimed = outputs_;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const std::optional<Placement>& place = snapshot.layout().placements[i];
      if (!place || !launch.info->parameters[i].writable || launch.verdict->uses[i].writes != writers ||
          claimed[place->region])
        continue;
      arguments_.emplace_back(launch, i, *place);
      outputs_[place->region] = true;
    }
  }
}

// Where arguments overlap, a byte has the type of the nearest one that points at or before it.
const Elements* Comparison::OwnerOf(size_t region, size_t offset) const {
  const Elements* owner = nullptr;
  for (const Elements& elements : arguments_) {
    const Placement& place = elements.place;
    if (place.region != region || offset < place.begin || offset >= place.end) continue;
    if (!owner || offset - place.offset < offset - owner->place.offset) owner = &elements;
  }
  return owner;
}

void Comparison::CompareArgument(const Elements& elements, const Contents& original, const Contents& other,
                                 const Contents* witness, Differences& differences) const {
  const size_t region = elements.place.region;
  const Bytes input = input_[region];
  const Lanes lanes{elements, original[region], other[region]};
  const Lanes written{elements, original[region], input};
  const Lanes witnessed{elements, original[region], (witness ? *witness : original)[region]};
  const long double noise = witness ? Noise(witnessed, input) : 0;
  ElementCount changed, unexplained;
  bool rounds = false, only_steps = computes_reals_ && !elements.is_real();
  ForEachLane(elements, [&](size_t at) {
    const bool differs = lanes.Differ(at);
    if ((!differs && !written.Differ(at)) || OwnerOf(region, at) != &elements) return;
    changed.Add(elements, at);
    if (!differs) return;
    if (lanes.DifferInPadding(at, input)) {
      differences.has_padding = true;
    } else if (lanes.AreClose(at, computes_reals_) || lanes.Distance(at) <= noise ||
               (witnessed.Differ(at) && !witnessed.AreClose(at, computes_reals_))) {
      rounds = true;
    } else {
      unexplained.Add(elements, at);
      only_steps &= lanes.Distance(at) <= 1;
    }
  });
  const bool is_tipped =
      unexplained.count && ((only_steps && unexplained.count * kRareStep <= changed.count) ||
                            (rounds && unexplained.count * kRareJump <= changed.count));
  differences.has_rounding |= rounds || is_tipped;
  if (unexplained.count && !is_tipped)
    differences.unexplained.push_back({&elements, unexplained.first, unexplained.count, changed.count});
}

bool Comparison::IsGross(const Difference& difference, const Contents& original,
                         const Contents& other) const {
  constexpr int kPartOfScale = 100;
  const Elements& elements = *difference.elements;
  const Lanes lanes{elements, original[elements.place.region], other[elements.place.region]};
  // Cancellation leaves errors as large as the result, but not as large as its neighbors, or as 1.
  long double scale = 1;
  ForEachLane(elements, [&](size_t at) {
    if (lanes.Differ(at)) scale = std::max(scale, std::abs(elements.ValueAt(lanes.a, at)));
  });
  const long double tolerance =
      computes_reals_ ? std::max(scale / kPartOfScale, elements.is_real() ? 0.0L : 1.0L) : 0;
  ElementCount far;
  ForEachLane(elements, [&](size_t at) {
    if (lanes.Differ(at) && lanes.Distance(at) > tolerance) far.Add(elements, at);
  });
  return std::min(far.count, difference.count) * 2 > difference.changed;
}

Differences Comparison::Compare(const Contents& original, const Contents& other,
                                const Contents* witness) const {
  Differences differences;
  for (const Elements& elements : arguments_) {
    const std::vector<std::byte>& bytes = original[elements.place.region];
    if (std::memcmp(bytes.data(), other[elements.place.region].data(), bytes.size()) != 0)
      CompareArgument(elements, original, other, witness, differences);
  }
  return differences;
}

}  // namespace clsan
