// The checks of every twin. It follows the plan's constants, compilers.cl and the declarations of twin_abi.h.

// After a suppressed access, a loop that depends on data gets this many more passes.
#define CLSAN_MAX_SPINS 65536u
// Any other loop ends once its work-item has had this many.
#define CLSAN_MAX_FAULTS 1048576u

typedef volatile __global uint* __clsan_log;

// The object that a pointer came from. For an image, `base` is its pixel class; for a sampler, its bits.
typedef struct {
  size_t base, size, writable;
  uint object;
#if CLSAN_FINDS_FORBIDDEN_READS
  uint is_write_only;
#endif
#if CLSAN_TAGS
  uint tags;  // See tags_runtime.cl.
#endif
#if CLSAN_CHECKS_ALL
  volatile __global ulong* cells;
  volatile __global uchar* defined;
  uint shift, in_group;
#endif
} __clsan_bounds;

// A work-item's first fault at a site, kept until it ends.
typedef struct {
  ulong offset;
  uint object, bytes;
} __clsan_note;

// An operation that made a NaN or an infinity.
typedef struct {
  uint counter, what;  // The first is 1 more than the site's.
  ulong operands[3];
} __clsan_origin;

typedef struct {
  __clsan_log log;
  __clsan_note notes[CLSAN_NOTES + !CLSAN_NOTES];
  uint noted;  // A bit for each note that is in use, and CLSAN_NOTED_CUT.
  ulong item, group_size;
  ulong reported;  // A bit for each counter, modulo 64, that this work-item has added to.
  uint launch_flags, faults, spins;
  uint barriers, stopped;
  uint unawaited;  // The counter + 1 of the last asynchronous copy, until a wait.
  volatile __local uint* shared;  // The barrier at which the group's loops end; then two sets of votes.
#if CLSAN_CHECKS_ALL
  __global ulong* group_cells;
  uint group_start, group_items, sub_group_start, sub_group_items, tag_item;
  uint epoch, sub_epoch, fenced[2];  // Barriers passed; and as of the last global and local fence.
  uint missed;                       // Whether this work-item has skipped a barrier.
  uint split, votes;                 // The line at which the group parted ways, if it has.
#endif
#if CLSAN_TAGS
  uint returned_tag;
  uchar tags[CLSAN_TAGS];
#endif
#if CLSAN_FINDS_NANS
  __clsan_origin origins[CLSAN_ORIGINS];
#endif
  __clsan_bounds returned;
  __clsan_bounds objects[CLSAN_OBJECTS];
} __clsan_state;
#define CLSAN_STATE __private __clsan_state* __clsan

CLSAN_HOT __clsan_bounds __clsan_object(size_t base, size_t size, uint object) {
  __clsan_bounds bounds = {base, size, size, object};
  return bounds;
}
#define CLSAN_NULL __clsan_object(0, 0, CLSAN_NULL_OBJECT)
#define CLSAN_LOST __clsan_object(0, 0, CLSAN_LOST_OBJECT)
#define CLSAN_ANYWHERE __clsan_object(0, ~(size_t)0, CLSAN_NULL_OBJECT)

// A compiler drops the test of a char against 256, although one that came from a float may keep all of its bits.
#define CLSAN_SIZE(size) ((size) - (CLSAN_HIDES_SIZES ? CLSAN_ZERO : 0))
#define CLSAN_DECLARED(base, size, object) __clsan_object(base, CLSAN_SIZE(size), object)

// Where a literal or a temporary lives until its function ends.
#define CLSAN_STORAGE(object, size, alignment)                                  \
  typedef struct __attribute__((may_alias, aligned(alignment))) {               \
    uchar bytes[size];                                                          \
  } __clsan_bytes##object;                                                      \
  __clsan_bytes##object __clsan_storage##object
#define CLSAN_STORE(object, value) \
  (__clsan_storage##object = *(__clsan_bytes##object*)&value, &__clsan_storage##object)

CLSAN_HOT __clsan_bounds __clsan_argument(size_t pointer, __clsan_TwinExtent extent, uint index, uint unit) {
  // From this a compiler can see that `p[i]` is aligned, is never partly valid, and needs one comparison of `i`.
  if (CLSAN_PLAIN_EXTENTS) return __clsan_object(pointer, extent.size & (CLSAN_MAX_PLAIN_SIZE + 1 - unit), index);
  const size_t size = extent.size & CLSAN_MAX_EXTENT;
  __clsan_bounds bounds = {pointer - extent.before, size, extent.size & CLSAN_READ_ONLY ? 0 : size, index};
#if CLSAN_FINDS_FORBIDDEN_READS
  bounds.is_write_only = !!(extent.size & CLSAN_WRITE_ONLY);
#endif
  return bounds;
}

CLSAN_HOT void __clsan_start(CLSAN_STATE, __global uint* log, __clsan_TwinLaunch launch) {
  __clsan->log = log + launch.log_offset;
  __clsan->launch_flags = launch.flags;
  __clsan->item = get_global_id(0) - get_global_offset(0) +
                  get_global_size(0) * (ulong)(get_global_id(1) - get_global_offset(1) +
                                               get_global_size(1) * (ulong)(get_global_id(2) - get_global_offset(2)));
  __clsan->group_size = get_local_size(0) | (ulong)get_local_size(1) << 20 | (ulong)get_local_size(2) << 40;
}

// Recording faults

#define CLSAN_HEADER(log) ((volatile __global __clsan_LogHeader*)(log))
#define CLSAN_REPORTER __clsan_log log, ulong item, ulong group_size, ulong reported
#define CLSAN_REPORTER_OF(state) (state)->log, (state)->item, (state)->group_size, (state)->reported

CLSAN_HOT ulong __clsan_write_record(CLSAN_REPORTER, uint counter, uint object, ulong offset, ulong bytes, ulong third) {
  const ulong bit = (ulong)1 << (counter % 64);
  if (CLSAN_COUNTERS <= 64 && (reported & bit)) return reported;
  const __clsan_log count = log + CLSAN_COUNTERS_AT + counter;
  if (*count >= (reported & bit ? 1 : CLSAN_MAX_COUNTED) || atomic_inc(count) != 0) return reported | bit;
  const uint index = atomic_inc(&CLSAN_HEADER(log)->records);
  if (index < CLSAN_RECORDS) {
    volatile __global __clsan_FaultRecord* record = (volatile __global __clsan_FaultRecord*)(CLSAN_HEADER(log) + 1) + index;
    record->counter = counter;
    record->object = object;
    record->offset = offset;
    record->bytes = bytes;
    record->third = third;
    record->item = item;
    record->group_size = group_size;
  }
  return reported | bit;
}

CLSAN_COLD ulong __clsan_record(CLSAN_REPORTER, uint counter, uint object, ulong offset, ulong bytes) {
  return __clsan_write_record(log, item, group_size, reported, counter, object, offset, bytes, 0);
}

CLSAN_COLD void __clsan_flag(__clsan_log log, uint flag) {
  if (!(CLSAN_HEADER(log)->flags & flag)) atomic_or(&CLSAN_HEADER(log)->flags, flag);
}

CLSAN_HOT void __clsan_report(CLSAN_STATE, uint counter, uint object, ulong offset, ulong bytes) {
  __clsan->reported = __clsan_record(CLSAN_REPORTER_OF(__clsan), counter, object, offset, bytes);
}

// Even a call that never happens slows a loop down, so a twin with few sites has a note for each.
CLSAN_HOT void __clsan_warn(CLSAN_STATE, uint counter, uint object, ulong offset, uint bytes) {
  const uint site = counter / CLSAN_KINDS;
  if (site >= CLSAN_NOTES) return __clsan_report(__clsan, counter, object, offset, bytes);
  const __clsan_note note = {offset, object, bytes};
  if (!(__clsan->noted >> site & 1)) __clsan->notes[site] = note;
  __clsan->noted |= 1u << site;
}

// For an access that is suppressed as a whole.
CLSAN_HOT void __clsan_fault(CLSAN_STATE, uint counter, uint object, ulong offset, uint bytes) {
  ++__clsan->faults;
  __clsan_warn(__clsan, counter, object, offset, bytes);
}

#define CLSAN_NOTED_CUT (1u << CLSAN_NOTES)
CLSAN_HOT void __clsan_report_note(CLSAN_STATE, uint site) {
  if (site >= CLSAN_NOTES || !(__clsan->noted >> site & 1)) return;
  const __clsan_note note = __clsan->notes[site];
  __clsan_report(__clsan, site * CLSAN_KINDS, note.object, note.offset, note.bytes);
}
#define CLSAN_FOUR(step, first) step(__clsan, first), step(__clsan, first + 1), step(__clsan, first + 2), step(__clsan, first + 3)

// The test is in here, since PoCL mishandles a branch at the end of a kernel that has barriers.
CLSAN_COLD void __clsan_record_unawaited(CLSAN_REPORTER, uint unawaited) {
  if (unawaited) __clsan_record(log, item, group_size, reported, unawaited - 1, 0, 0, 0);
}

CLSAN_HOT void __clsan_end(CLSAN_STATE) {
  if (CLSAN_AWAITS_COPIES) __clsan_record_unawaited(CLSAN_REPORTER_OF(__clsan), __clsan->unawaited);
  if (!CLSAN_NOTES || CLSAN_LIKELY(!__clsan->noted)) return;
  CLSAN_FOUR(__clsan_report_note, 0);
  if (CLSAN_NOTES > 4) CLSAN_FOUR(__clsan_report_note, 4);
  if (CLSAN_NOTES > 8) CLSAN_FOUR(__clsan_report_note, 8), CLSAN_FOUR(__clsan_report_note, 12);
  if (__clsan->noted & CLSAN_NOTED_CUT) __clsan_flag(__clsan->log, CLSAN_LOOP_CUT);
}

CLSAN_HOT long __clsan_index(CLSAN_STATE, uint counter, long index, ulong count, bool only_warns) {
  if (CLSAN_LIKELY((ulong)index < count)) return index;
  __clsan->faults += !only_warns;
  __clsan_warn(__clsan, counter, 0, index, 0);
  return only_warns ? index : 0;
}

// Memory

CLSAN_HOT bool __clsan_inside(size_t offset, size_t bytes, size_t size) {
  return offset < (size >= bytes ? size - bytes + 1 : 0);
}

CLSAN_HOT bool __clsan_fits(__clsan_bounds bounds, size_t address, size_t bytes, uint alignment_bits, bool writes) {
  const ptrdiff_t offset = address - bounds.base;
  const uint alignment = 1u << alignment_bits;
  const size_t size = writes ? bounds.writable : bounds.size;
  const size_t places = bytes == alignment ? size / alignment : size >= bytes ? (size - bytes) / alignment + 1 : 0;
  return ((size_t)(offset >> alignment_bits) < places) & !(offset & (alignment - 1));
}

// An object may be less aligned than an access to it, if the program has aligned the pointer by hand.
CLSAN_HOT bool __clsan_is_realigned(__clsan_bounds bounds, size_t address, size_t bytes, uint alignment_bits, bool writes) {
  const size_t offset = address - bounds.base, low_bits = (1u << alignment_bits) - 1;
  return !!(offset & low_bits) & !(address & low_bits) & __clsan_inside(offset, bytes, writes ? bounds.writable : bounds.size);
}

// A compiler takes each argument to be aligned for its type, unless it cannot see that an address comes from one.
#define CLSAN_FITS(bounds, address, bytes, alignment_bits, writes)                                                         \
  (CLSAN_LIKELY(__clsan_fits(bounds, address, bytes, alignment_bits, writes)) ||                                           \
   __builtin_expect(__clsan_is_realigned(bounds, (address) + (CLSAN_PLAIN_EXTENTS ? 0 : CLSAN_ZERO), bytes, alignment_bits, \
                                         writes), 0))

#if CLSAN_FINDS_FORBIDDEN_READS
CLSAN_HOT void __clsan_check_readable(CLSAN_STATE, uint counter, __clsan_bounds bounds, size_t address, uint bytes) {
  if (bounds.is_write_only) __clsan_report(__clsan, counter + CLSAN_FORBIDDEN, bounds.object, address - bounds.base, bytes);
}
#endif

// Only a load of a vector can be partly right.
CLSAN_HOT uint __clsan_kind(size_t offset, size_t size, uint bytes, uint alignment, uint lane, bool writes) {
  if (__clsan_inside(offset, bytes, size)) return offset & (alignment - 1) ? CLSAN_MISALIGNED : CLSAN_FORBIDDEN;
  const bool some = !writes && lane < bytes && size >= lane && offset + (bytes - lane) <= size - lane + (bytes - lane);
  return some ? CLSAN_PARTIAL : CLSAN_OUTSIDE;
}

// What a cold function needs to know of an access, in one word. `lane` is 0 for anything but a vector.
#define CLSAN_SHAPE(lane, alignment, stores_now, site_writes) ((lane) << 16 | (alignment) << 2 | (stores_now) << 1 | (site_writes))
#define CLSAN_LANE(shape) ((shape) >> 16)
#define CLSAN_ALIGNMENT(shape) ((shape) >> 2 & 0x3fff)
#define CLSAN_STORES_NOW(shape) ((shape) & 2)
#define CLSAN_SITE_WRITES(shape) ((shape) & 1)

// Whether an access that does not fit is sure to have no valid lane. With plain extents a compiler can often tell, and
// drops the salvage.
CLSAN_HOT bool __clsan_is_hopeless(__clsan_bounds bounds, size_t offset, uint bytes, uint shape) {
  const uint alignment = CLSAN_ALIGNMENT(shape);
  const bool is_whole = !CLSAN_LANE(shape) | (bytes == alignment & bounds.size % alignment == 0);
  return CLSAN_PLAIN_EXTENTS && (is_whole & !(offset % alignment) & (!CLSAN_SITE_WRITES(shape) | bounds.writable == bounds.size));
}

// What is left of an access that does not fit: reports it, and moves its valid lanes byte by byte between memory
// and `copy`.
#define CLSAN_SALVAGE(name, space, store_byte)                                                                       \
  CLSAN_COLD ulong name##_cold(CLSAN_REPORTER, uint counter, uint object, size_t offset, size_t size,                \
                               space uchar* memory, __private uchar* copy, uint bytes, uint shape) {                 \
    const uint lane = CLSAN_LANE(shape) ? CLSAN_LANE(shape) : bytes;                                                 \
    _Pragma("nounroll") for (uint i = 0; i < bytes; ++i) {                                                           \
      if (!__clsan_inside(offset + i / lane * lane, lane, size)) continue;                                           \
      if (CLSAN_STORES_NOW(shape)) store_byte;                                                                       \
      else copy[i] = memory[i];                                                                                      \
    }                                                                                                                \
    counter += __clsan_kind(offset, size, bytes, CLSAN_ALIGNMENT(shape), lane, CLSAN_SITE_WRITES(shape));            \
    return __clsan_record(log, item, group_size, reported, counter, object, offset, bytes);                          \
  }                                                                                                                  \
  CLSAN_HOT void name(CLSAN_STATE, uint counter, __clsan_bounds bounds, size_t address, space uchar* memory,         \
                      __private uchar* copy, uint bytes, uint shape) {                                               \
    const size_t offset = address - bounds.base;                                                                     \
    if (__clsan_is_hopeless(bounds, offset, bytes, shape))                                                           \
      return __clsan_fault(__clsan, counter, bounds.object, offset, bytes);                                          \
    __clsan->reported = name##_cold(CLSAN_REPORTER_OF(__clsan), counter, bounds.object, offset, bounds.size, memory, \
                                    copy, bytes, shape);                                                             \
    const bool needs_all = CLSAN_SITE_WRITES(shape) || !CLSAN_LANE(shape);                                           \
    __clsan->faults += !__clsan_inside(offset, needs_all ? bytes : CLSAN_LANE(shape), bounds.size);                  \
  }

// Says whether an atomic that does not fit can run all the same.
CLSAN_HOT bool __clsan_excuse(CLSAN_STATE, uint counter, __clsan_bounds bounds, size_t address, uint bytes, bool writes) {
  const size_t offset = address - bounds.base;
  if (__clsan_is_hopeless(bounds, offset, bytes, CLSAN_SHAPE(0, bytes, writes, writes))) {
    __clsan_fault(__clsan, counter, bounds.object, offset, bytes);
    return false;
  }
  const uint kind = __clsan_kind(offset, bounds.size, bytes, bytes, bytes, true);
  __clsan_report(__clsan, counter + kind, bounds.object, offset, bytes);
  __clsan->faults += kind != CLSAN_FORBIDDEN;
  return kind == CLSAN_FORBIDDEN;
}

// Cuts `count`, what is left of the elements that an asynchronous copy was `asked` for, to those inside its object.
CLSAN_HOT size_t __clsan_shorten(CLSAN_STATE, uint counter, __clsan_bounds bounds, size_t address, size_t asked, size_t count,
                                 size_t element, size_t stride, bool writes) {
  const size_t offset = address - bounds.base;
  const bool aligned = !(offset & (element - 1)) | !(address & (element - 1));
  size_t room = 0;
  if (__clsan_inside(offset, element, bounds.size)) room = stride ? (bounds.size - offset - element) / element / stride + 1 : asked;
  if (asked == 0 || CLSAN_LIKELY(asked <= room && aligned && (!writes || bounds.writable))) return count;
  const uint kind = asked > room ? CLSAN_OUTSIDE : aligned ? CLSAN_FORBIDDEN : CLSAN_MISALIGNED;
  __clsan_report(__clsan, counter + kind, bounds.object, offset, ((asked - 1) * stride + 1) * element);
  ++__clsan->faults;
  return !aligned ? 0 : count < room ? count : room;
}

// Pointers whose origin is lost

typedef struct {
  __clsan_bounds bounds;
  size_t distance;
} __clsan_guess;

CLSAN_HOT __clsan_guess __clsan_nearer(__clsan_guess best, __clsan_bounds bounds, size_t address, size_t bytes) {
  const size_t offset = address - bounds.base;
  size_t distance = address < bounds.base ? 3 - offset : 3 + offset - bounds.size;
  if (offset < bounds.size) distance = 2 - __clsan_inside(offset, bytes, bounds.size) - __clsan_inside(offset, bytes, bounds.writable);
  if (bounds.size && distance < best.distance) {
    best.bounds = bounds;
    best.distance = distance;
  }
  return best;
}

CLSAN_HOT __clsan_bounds __clsan_settle(CLSAN_STATE, __clsan_guess best, bool may_be_foreign) {
  if (best.distance > 2 && may_be_foreign) {
    __clsan_flag(__clsan->log, CLSAN_LET_THROUGH);
    return CLSAN_ANYWHERE;
  }
  if (best.distance > 2) best.bounds.object |= CLSAN_NEAREST;
  return best.bounds;
}

// Images

CLSAN_HOT bool __clsan_pixel(CLSAN_STATE, uint counter, __clsan_bounds image, uint pixel_class, uint sampler, uint unfit,
                             bool inside, int x, int y, int z) {
  if (!CLSAN_LIKELY(!(sampler & unfit))) {
    __clsan_report(__clsan, counter + CLSAN_SAMPLER, image.object, sampler & unfit, 0);
#ifdef cl_intel_vec_len_hint
    // Intel's CPU runtime would end the process, and the finding with it.
    if ((sampler & (CLSAN_REPEATS_PIXELS | CLSAN_LINEAR)) == CLSAN_REPEATS_PIXELS) return false;
#endif
  }
  if (!CLSAN_LIKELY(image.base & pixel_class)) __clsan_report(__clsan, counter + CLSAN_IMAGE_FORMAT, image.object, 0, 0);
  if (CLSAN_LIKELY(inside)) return true;
  __clsan_fault(__clsan, counter + CLSAN_IMAGE_COORDINATE, image.object, (uint)x | (ulong)y << 32, z);
  return false;
}

CLSAN_HOT int __clsan_texel(float coordinate, int size, size_t sampler) {
  const float scaled = sampler & CLSAN_NORMALIZED ? coordinate * size : coordinate;
  // The far edge itself still belongs to the image.
  return scaled == size ? size - 1 : convert_int_sat_rtn(scaled);
}

// Loops, which may never end on the zeros that suppressed loads give

CLSAN_HOT bool __clsan_spent(CLSAN_STATE) { return !CLSAN_LIKELY(!__clsan->faults) && ++__clsan->spins > CLSAN_MAX_SPINS; }

CLSAN_HOT bool __clsan_cut(CLSAN_STATE, bool over) {
  if (CLSAN_LIKELY(!over)) return false;
  if (CLSAN_NOTES) __clsan->noted |= CLSAN_NOTED_CUT;
  else __clsan_flag(__clsan->log, CLSAN_LOOP_CUT);
  return true;
}
#define CLSAN_CUT_SEARCH __clsan_cut(__clsan, __clsan_spent(__clsan))
#define CLSAN_CUT_COUNT __clsan_cut(__clsan, __clsan->faults > CLSAN_MAX_FAULTS)
#define CLSAN_CUT_GROUP (__clsan->stopped)

#define CLSAN_SHARE                                    \
  __local uint __clsan_shared[11];                     \
  vstore8((uint8)0, 0, __clsan_shared);                \
  vstore3((uint3)0, 0, __clsan_shared + 8);            \
  __clsan->shared = __clsan_shared;                    \
  barrier(CLK_LOCAL_MEM_FENCE)

// A loop that holds barriers must end for the whole group at once. A work-item names the barrier at
// which that is to happen, so that it does not matter who reads the name early.
CLSAN_HOT void __clsan_before_barrier(CLSAN_STATE) {
  ++__clsan->barriers;
  if (__clsan_cut(__clsan, !__clsan->stopped && __clsan_spent(__clsan))) *__clsan->shared = __clsan->barriers;
}

CLSAN_HOT void __clsan_after_barrier(CLSAN_STATE) { __clsan->stopped |= *__clsan->shared - 1 < __clsan->barriers; }
