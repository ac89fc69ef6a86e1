// Follows private values by their tags, which twin_abi.h explains. The state holds those of all variables.

// Where a variable's are: the first, the log2 of the bytes that one stands for, and whether it may have padding.
#define CLSAN_TAGS_OF(first, shift, is_padded) ((first) | (shift) << 24 | (is_padded) << 29)
#define CLSAN_FIRST_TAG(place) ((place) & 0xffffff)
#define CLSAN_TAG_SHIFT(place) ((place) >> 24 & 31)
#define CLSAN_IS_PADDED(place) ((place) >> 29)
// One tag for a whole variable, which is never that of an unset one. Only a store to all of it clears that.
#define CLSAN_IS_COARSE(place) (CLSAN_TAG_SHIFT(place) == 31)

// An unset variable comes before an origin.
CLSAN_HOT uint __clsan_merge(uint tag, uint other) { return (tag - 1 < other - 1 ? tag - 1 : other - 1) + 1; }
CLSAN_HOT uint __clsan_unset_part(uint tag) { return tag * (tag < CLSAN_FIRST_ORIGIN); }
CLSAN_HOT uint __clsan_origin_part(uint tag) { return tag * (tag >= CLSAN_FIRST_ORIGIN); }

CLSAN_HOT __clsan_bounds __clsan_tagged(__clsan_bounds bounds, uint place) {
  bounds.tags = place;
  return bounds;
}

// Bytes count as unset only if they all are, since lanes and members may go unused.
CLSAN_APART uint __clsan_read_tags(__private const uchar* tags, uint place, size_t size, size_t offset, uint bytes) {
  // A copy byte by byte takes the padding along.
  if (!place || !__clsan_inside(offset, bytes, size) || (bytes == 1 && CLSAN_IS_PADDED(place))) return 0;
  tags += CLSAN_FIRST_TAG(place);
  uint unset = tags[offset >> CLSAN_TAG_SHIFT(place)], origin = 0;
  for (size_t at = offset >> CLSAN_TAG_SHIFT(place); at <= (offset + bytes - 1) >> CLSAN_TAG_SHIFT(place); ++at) {
    if (!__clsan_unset_part(tags[at])) unset = 0;
    origin = __clsan_merge(origin, __clsan_origin_part(tags[at]));
  }
  return __clsan_merge(unset, origin);
}

CLSAN_APART void __clsan_write_tags(__private uchar* tags, uint place, size_t size, size_t offset, size_t bytes, uint tag) {
  if (CLSAN_IS_COARSE(place)) tag = __clsan_origin_part(tag);
  if (!place || !__clsan_inside(offset, bytes, size) || (CLSAN_IS_COARSE(place) && bytes < size && !tag)) return;
  for (size_t at = offset >> CLSAN_TAG_SHIFT(place); at <= (offset + bytes - 1) >> CLSAN_TAG_SHIFT(place); ++at)
    tags[CLSAN_FIRST_TAG(place) + at] = tag;
}

CLSAN_HOT void __clsan_use(CLSAN_STATE, uint counter, uint tag) {
  if (!CLSAN_LIKELY(!__clsan_unset_part(tag))) __clsan_report(__clsan, counter, tag, 0, 0);
}

#if CLSAN_FINDS_NANS

// A number or a vector in private memory.
#define CLSAN_NUMBER(name) __private const uchar* name, uint name##_form
#define CLSAN_NUMBER_IN(variable, size, lanes, is_real) (__private const uchar*)&variable, (size) | (lanes) << 8 | (is_real) << 16
#define CLSAN_NO_NUMBER (__private const uchar*)0, 0
#define CLSAN_LANE_SIZE(form) ((form) & 0xff)
#define CLSAN_LANES(form) ((form) >> 8 & 0xff)

// A lane that it lacks is its first.
CLSAN_APART ulong __clsan_lane_bits(CLSAN_NUMBER(number), uint lane) {
  ulong bits = 0;
  const uint size = CLSAN_LANE_SIZE(number_form), start = lane < CLSAN_LANES(number_form) ? lane * size : 0;
  for (uint i = 0; i < size; ++i) bits |= (ulong)number[start + i] << 8 * i;
  return bits;
}

// 0 for a finite number, 1 for an infinity and 2 for a NaN.
CLSAN_APART uint __clsan_classify(CLSAN_NUMBER(number), uint lane) {
  const uint size = CLSAN_LANE_SIZE(number_form);
  if (!(number_form >> 16)) return 0;
  const ulong infinity = size == 2 ? 0x7c00 : size == 4 ? 0x7f800000 : 0x7ff0000000000000;
  const ulong magnitude = __clsan_lane_bits(number, number_form, lane) & (((ulong)1 << (8 * size - 1)) - 1);
  return (magnitude >= infinity) + (magnitude > infinity);
}

// For a result that is not finite. Returns its tag: a new one if it comes from finite operands, and else theirs.
CLSAN_APART uint __clsan_blame(__private __clsan_origin* origins, uint counter, uint tag, uint by_lanes, CLSAN_NUMBER(result),
                               CLSAN_NUMBER(a), CLSAN_NUMBER(b), CLSAN_NUMBER(c)) {
  for (uint lane = 0; lane < CLSAN_LANES(result_form); ++lane) {
    const uint kind = __clsan_classify(result, result_form, lane);
    uint is_passed_on = 0;
    for (uint from = by_lanes ? lane : 0; kind && from < (by_lanes ? lane + 1 : 16); ++from)
      is_passed_on |= __clsan_classify(a, a_form, from) | __clsan_classify(b, b_form, from) | __clsan_classify(c, c_form, from);
    if (!kind || is_passed_on) continue;
    uint slot = 0;
    while (slot + 1 < CLSAN_ORIGINS && origins[slot].counter && origins[slot].counter != counter + 1) ++slot;
    origins[slot].counter = counter + 1;
    origins[slot].what = lane << CLSAN_LANE_AT | (kind == 2 ? CLSAN_IS_NAN : 0);
    origins[slot].operands[0] = __clsan_lane_bits(a, a_form, lane);
    origins[slot].operands[1] = __clsan_lane_bits(b, b_form, lane);
    origins[slot].operands[2] = __clsan_lane_bits(c, c_form, lane);
    return __clsan_merge(__clsan_unset_part(tag), CLSAN_FIRST_ORIGIN + slot);
  }
  return tag;
}

CLSAN_COLD ulong __clsan_record_origin(CLSAN_REPORTER, __private const __clsan_origin* origin, uint line) {
  return __clsan_write_record(log, item, group_size, reported, origin->counter - 1, origin->what | line, origin->operands[0],
                              origin->operands[1], origin->operands[2]);
}

CLSAN_HOT void __clsan_store_real(CLSAN_STATE, uint tag, bool is_finite, uint line) {
  if (CLSAN_LIKELY(is_finite | (tag < CLSAN_FIRST_ORIGIN))) return;
  __clsan->reported = __clsan_record_origin(CLSAN_REPORTER_OF(__clsan), __clsan->origins + (tag - CLSAN_FIRST_ORIGIN), line);
}

#endif
