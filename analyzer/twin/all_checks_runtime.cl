// What a twin adds under checks=all: races, uninitialized reads and barrier divergence.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define CLSAN_READS 1u
#define CLSAN_WRITES 2u
#define CLSAN_ATOMIC 4u
#define CLSAN_WHOLE 8u       // One defined byte will do.
#define CLSAN_SOME_LANE 16u  // Which lane is not known, so nothing can be held against it.

// The fields of a tag; see twin_abi.h.
#define CLSAN_EPOCH_BITS 14
#define CLSAN_SUB_EPOCH_BITS (CLSAN_SUB_GROUPS ? 6 : 0)
#define CLSAN_EPOCH_AT (CLSAN_SITE_BITS + CLSAN_ITEM_BITS)
#define CLSAN_LOAD_ONLY ((ulong)1 << (CLSAN_EPOCH_AT + CLSAN_EPOCH_BITS))
#define CLSAN_SUB_EPOCH_AT (CLSAN_EPOCH_AT + CLSAN_EPOCH_BITS + 1)
#define CLSAN_HASH_AT (CLSAN_SUB_EPOCH_AT + CLSAN_SUB_EPOCH_BITS)
#define CLSAN_FIELD(tag, at, bits) ((uint)((tag) >> (at)) & ((1u << (bits)) - 1))
// A tag without a site: written, by nobody who could race.
#define CLSAN_DEFINED_TAG ((ulong)1 << 63)

// The words of a cell.
#define CLSAN_WRITER 0
#define CLSAN_READER 1
#define CLSAN_OTHER_READER 2
#define CLSAN_ATOMIC_USER 3

CLSAN_HOT void __clsan_give_up(CLSAN_STATE, uint checks) {
  if (__clsan->launch_flags & checks) __clsan_flag(__clsan->log, CLSAN_SHADOW_OVERFLOW);
  __clsan->launch_flags &= ~checks;
}

CLSAN_HOT void __clsan_start_all_checks(CLSAN_STATE, __global ulong* cells, __clsan_GroupCells layout) {
  const ulong group = get_group_id(0) + get_num_groups(0) * (ulong)(get_group_id(1) + get_num_groups(1) * (ulong)get_group_id(2));
  __clsan->group_items = layout.group_items ? layout.group_items : get_local_size(0) * get_local_size(1) * get_local_size(2);
  __clsan->group_start = group * __clsan->group_items;
  __clsan->tag_item = __clsan->group_start + get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
#if CLSAN_SUB_GROUPS
  __clsan->sub_group_start = __clsan->tag_item - get_sub_group_local_id();
  __clsan->sub_group_items = get_sub_group_size();
#endif
  if (group < layout.groups) __clsan->group_cells = cells + (layout.first + group * layout.granules) * CLSAN_CELL_WORDS;
  if (group >= layout.groups && layout.groups) __clsan_flag(__clsan->log, CLSAN_SHADOW_OVERFLOW);
  if ((group + 1) * __clsan->group_items >> CLSAN_ITEM_BITS) __clsan_give_up(__clsan, CLSAN_FINDS_RACES);
}

CLSAN_HOT __clsan_bounds __clsan_in_group(CLSAN_STATE, __clsan_bounds bounds, ulong first_cell) {
  if (__clsan->group_cells) bounds.cells = __clsan->group_cells + first_cell * CLSAN_CELL_WORDS;
  bounds.shift = CLSAN_LOCAL_SHIFT;
  bounds.in_group = 1;
  return bounds;
}

CLSAN_HOT __clsan_bounds __clsan_shadowed(__clsan_bounds bounds, __global ulong* cells, __global uchar* defined, __clsan_ShadowPlace place) {
  if (place.cells != CLSAN_NO_CELLS) bounds.cells = cells + ((long)place.cells >> 2) * (long)CLSAN_CELL_WORDS;
  if (defined) bounds.defined = defined + place.defined_offset;
  bounds.shift = place.cells & 3;
  return bounds;
}

// Races

CLSAN_HOT void __clsan_pass_barrier(CLSAN_STATE, uint fences) {
  if (++__clsan->epoch >> CLSAN_EPOCH_BITS) __clsan_give_up(__clsan, CLSAN_FINDS_RACES);
  if (fences & CLK_GLOBAL_MEM_FENCE) __clsan->fenced[0] = __clsan->epoch;
  if (fences & CLK_LOCAL_MEM_FENCE) __clsan->fenced[1] = __clsan->epoch;
  __clsan->sub_epoch = 0;
}

CLSAN_HOT void __clsan_pass_sub_group(CLSAN_STATE) { __clsan->sub_epoch += __clsan->sub_epoch < 63; }

CLSAN_APART ulong __clsan_hash(__private const uchar* bytes, uint count) {
  ulong hash = 0;
  for (uint i = 0; i < count; ++i) hash = hash * 257 + bytes[i];
  return (hash + 1) * 0x9e3779b97f4a7c15ul;
}

CLSAN_HOT bool __clsan_in_my_group(CLSAN_STATE, ulong tag) {
  return CLSAN_FIELD(tag, CLSAN_SITE_BITS, CLSAN_ITEM_BITS) - __clsan->group_start < __clsan->group_items;
}

// 0 if the access of `tag` happens before this one; otherwise what is wrong if the two conflict.
CLSAN_HOT uint __clsan_unordered(CLSAN_STATE, ulong tag, uint fenced) {
  const uint item = CLSAN_FIELD(tag, CLSAN_SITE_BITS, CLSAN_ITEM_BITS);
  const uint epoch = CLSAN_FIELD(tag, CLSAN_EPOCH_AT, CLSAN_EPOCH_BITS);
  if (!CLSAN_FIELD(tag, 0, CLSAN_SITE_BITS) || item == __clsan->tag_item) return 0;
  if (!__clsan_in_my_group(__clsan, tag)) return CLSAN_RACE;
  if (epoch != __clsan->epoch) return epoch < fenced ? 0 : CLSAN_FENCE;
#if CLSAN_SUB_GROUPS
  const uint sub_epoch = CLSAN_FIELD(tag, CLSAN_SUB_EPOCH_AT, CLSAN_SUB_EPOCH_BITS);
  const bool my_sub_group = item - __clsan->sub_group_start < __clsan->sub_group_items;
  if (my_sub_group && (sub_epoch != __clsan->sub_epoch || sub_epoch == 63)) return 0;
#endif
  return CLSAN_RACE;
}

// Makes later loads from `cell` wait for the exchange, so that of two racing accesses one sees the other.
#define CLSAN_EXCHANGE(old, cell, word, tag) ((old) = atom_xchg((cell) + (word), (tag)), (cell) += (old) == ~(ulong)0)

// Two readers are enough: whoever writes later is unordered with one of them if with any.
CLSAN_HOT volatile __global ulong* __clsan_note_reader(CLSAN_STATE, volatile __global ulong* cell, ulong tag, uint fenced) {
  ulong first = cell[CLSAN_READER];
  if (first == tag) return cell;
  if (!__clsan_unordered(__clsan, first, fenced)) {
    CLSAN_EXCHANGE(first, cell, CLSAN_READER, tag);
    if (!__clsan_unordered(__clsan, first, fenced)) return cell;
    tag = first;
  }
  ulong second = cell[CLSAN_OTHER_READER];
  // Readers of two groups beat readers of one, which a barrier could still order.
  const uint distance = abs_diff(CLSAN_FIELD(first, CLSAN_SITE_BITS, CLSAN_ITEM_BITS), CLSAN_FIELD(second, CLSAN_SITE_BITS, CLSAN_ITEM_BITS));
  const bool adds_a_group = !__clsan_in_my_group(__clsan, first) && !__clsan_in_my_group(__clsan, second) && distance < __clsan->group_items;
  if (adds_a_group || __clsan_unordered(__clsan, second, fenced) != CLSAN_RACE) {
    CLSAN_EXCHANGE(second, cell, CLSAN_OTHER_READER, tag);
  }
  return cell;
}

typedef struct {
  uint kind;
  ulong tag;
} __clsan_conflict;

// The kinds ascend from the worst.
CLSAN_HOT __clsan_conflict __clsan_worse(__clsan_conflict worst, uint kind, ulong tag) {
  if (kind && (!worst.kind || kind < worst.kind)) {
    worst.kind = kind;
    worst.tag = tag;
  }
  return worst;
}

CLSAN_HOT __clsan_conflict __clsan_race(CLSAN_STATE, __clsan_conflict worst, volatile __global ulong* cell, ulong tag, uint how, uint fenced) {
  ulong writer, user;
  if (how & CLSAN_ATOMIC) {
    user = cell[CLSAN_ATOMIC_USER];
    const bool only_loaded = (user & CLSAN_LOAD_ONLY) && (how & CLSAN_WRITES);
    if (only_loaded || !__clsan_unordered(__clsan, user, fenced)) CLSAN_EXCHANGE(user, cell, CLSAN_ATOMIC_USER, tag);
    writer = cell[CLSAN_WRITER];
  } else {
    if (how & CLSAN_WRITES) {
      CLSAN_EXCHANGE(writer, cell, CLSAN_WRITER, tag);
    } else {
      cell = __clsan_note_reader(__clsan, cell, tag, fenced);
      writer = cell[CLSAN_WRITER];
    }
    user = cell[CLSAN_ATOMIC_USER];
    if ((how & CLSAN_WRITES) || !(user & CLSAN_LOAD_ONLY)) worst = __clsan_worse(worst, __clsan_unordered(__clsan, user, fenced), user);
  }
  uint kind = __clsan_unordered(__clsan, writer, fenced);
  if (kind == CLSAN_RACE && (how & ~CLSAN_WHOLE) == CLSAN_WRITES && !((writer ^ tag) >> CLSAN_HASH_AT)) kind = CLSAN_SAME_VALUE;
  worst = __clsan_worse(worst, kind, writer);
  if (!(how & CLSAN_WRITES)) return worst;
  const ulong first = cell[CLSAN_READER], second = cell[CLSAN_OTHER_READER];
  worst = __clsan_worse(worst, __clsan_unordered(__clsan, first, fenced), first);
  return __clsan_worse(worst, __clsan_unordered(__clsan, second, fenced), second);
}

// Uninitialized reads. Global memory has a byte for each byte; in local memory, a cell that has a
// writer is defined.

CLSAN_HOT bool __clsan_is_undefined(volatile __global ulong* cells, volatile __global uchar* defined, uint shift, size_t offset, uint bytes, uint how) {
  uint found = 0, asked = 0;
  for (size_t at = offset; at < offset + bytes; at += defined ? 1 : (size_t)1 << shift, ++asked) {
    volatile __global ulong* cell = cells + (at >> shift) * CLSAN_CELL_WORDS;
    found += defined ? defined[at] : cell[CLSAN_WRITER] != 0;
  }
  return how & (CLSAN_WHOLE | CLSAN_SOME_LANE) ? found == 0 : found < asked;
}

CLSAN_HOT void __clsan_mark_defined(volatile __global ulong* cells, volatile __global uchar* defined, uint shift, size_t offset, size_t bytes) {
  for (size_t at = offset; at < offset + bytes; at += defined ? 1 : (size_t)1 << shift) {
    volatile __global ulong* cell = cells + (at >> shift) * CLSAN_CELL_WORDS;
    if (defined) defined[at] = 1;
    else if (!cell[CLSAN_WRITER]) atom_cmpxchg(cell + CLSAN_WRITER, 0, CLSAN_DEFINED_TAG);
  }
}

CLSAN_APART void __clsan_mark_elements(volatile __global ulong* cells, volatile __global uchar* defined, uint shift, size_t offset,
                                       size_t count, size_t element, size_t stride) {
  for (size_t i = 0; i < count; ++i) __clsan_mark_defined(cells, defined, shift, offset + i * stride * element, element);
}

// For an asynchronous copy, whose accesses belong to no work-item.
CLSAN_HOT void __clsan_define(__clsan_bounds bounds, size_t address, size_t count, size_t element, size_t stride) {
  if (bounds.in_group ? !bounds.cells : !bounds.defined) return;
  __clsan_mark_elements(bounds.cells, bounds.defined, bounds.shift, address - bounds.base, count, element, stride);
}

CLSAN_HOT void __clsan_watch_body(CLSAN_STATE, uint counter, volatile __global ulong* cells, volatile __global uchar* defined, uint shift,
                                  bool in_group, uint object, size_t offset, uint bytes, uint how, ulong hash) {
  const bool has_definedness = in_group ? __clsan->launch_flags & CLSAN_FINDS_UNINITIALIZED : defined != 0;
  // Behind a pointer that was aligned by hand, neighbors would share a cell.
  const bool straddles = cells && (offset & ((1 << shift) - 1));
  if (straddles) __clsan_flag(__clsan->log, CLSAN_SHADOW_OVERFLOW);
  const bool races = cells && (__clsan->launch_flags & CLSAN_FINDS_RACES) && !(how & CLSAN_SOME_LANE) && !straddles;
  if (has_definedness && (how & CLSAN_READS) && __clsan_is_undefined(cells, defined, shift, offset, bytes, how)) {
    __clsan_report(__clsan, counter + CLSAN_UNINITIALIZED, object, offset, bytes);
  }
  if (has_definedness && (how & CLSAN_WRITES) && (!in_group || !races || (how & CLSAN_ATOMIC))) __clsan_mark_defined(cells, defined, shift, offset, bytes);
  if (!races) return;
  const ulong tag = (counter / CLSAN_KINDS + 1) | (ulong)__clsan->tag_item << CLSAN_SITE_BITS | (ulong)__clsan->epoch << CLSAN_EPOCH_AT |
                    (how & CLSAN_WRITES ? 0 : CLSAN_LOAD_ONLY) | (ulong)__clsan->sub_epoch << CLSAN_SUB_EPOCH_AT | hash >> CLSAN_HASH_AT << CLSAN_HASH_AT;
  const uint fenced = in_group ? __clsan->fenced[1] : __clsan->fenced[0];
  __clsan_conflict worst = {0, 0};
  for (size_t cell = offset >> shift; cell << shift < offset + bytes; ++cell) {
    worst = __clsan_race(__clsan, worst, cells + cell * CLSAN_CELL_WORDS, tag, how, fenced);
  }
  if (worst.kind) __clsan_report(__clsan, counter + worst.kind, object, offset, worst.tag);
}

// One copy for plain reads and one for the rest keep a twin small enough to build quickly.
#define CLSAN_WATCHER(name, how_known)                                                                                              \
  CLSAN_APART void name(CLSAN_STATE, uint counter, volatile __global ulong* cells, volatile __global uchar* defined, uint layout,    \
                       uint object, size_t offset, uint bytes, uint how, ulong hash) {                                              \
    __clsan_watch_body(__clsan, counter, cells, defined, layout & 3, layout >> 2, object, offset, bytes, how_known, hash);          \
  }
CLSAN_WATCHER(__clsan_watch_read, CLSAN_READS | (how & CLSAN_WHOLE))
CLSAN_WATCHER(__clsan_watch_other, how)

CLSAN_HOT void __clsan_watch(CLSAN_STATE, uint counter, __clsan_bounds bounds, size_t address, uint bytes, uint how, ulong hash) {
  if (!bounds.cells && !bounds.defined) return;
  const uint layout = bounds.shift | bounds.in_group << 2;
  if ((how & ~CLSAN_WHOLE) == CLSAN_READS) {
    __clsan_watch_read(__clsan, counter, bounds.cells, bounds.defined, layout, bounds.object, address - bounds.base, bytes, how, 0);
  } else {
    __clsan_watch_other(__clsan, counter, bounds.cells, bounds.defined, layout, bounds.object, address - bounds.base, bytes, how, hash);
  }
}

// Barrier divergence

CLSAN_HOT void __clsan_miss_barrier(CLSAN_STATE, uint counter) {
  __clsan->missed = 1;
  __clsan_fault(__clsan, counter, 0, __clsan->split, 0);
}

#define CLSAN_NO_BARRIER (~0u)

// Returns `choice`, which is 0 to 3. `ahead` is the counter of a barrier that the choice is sure to lead to.
// A group that skips a barrier parts no more, since some compilers turn that into an endless loop: all take the
// jump that some took, or find false what some found false.
CLSAN_HOT uint __clsan_vote(CLSAN_STATE, uint choice, bool on_jump, uint line, uint ahead) {
  uint agreed = ahead == CLSAN_NO_BARRIER || on_jump ? choice : 0;
  if (!__clsan->split) {
    // Votes alternate between two sets, so that one barrier is enough.
    const uint round = ++__clsan->votes;
    volatile __local uint* ballots = __clsan->shared + 1 + round % 2 * 5;
    ballots[choice] = round;
    if (__clsan->missed || ahead != CLSAN_NO_BARRIER) ballots[4] = round;
    CLSAN_REJOIN;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint cast = (ballots[0] == round) | (ballots[1] == round) << 1 | (ballots[2] == round) << 2 | (ballots[3] == round) << 3;
    const bool stays_together = ballots[4] == round, is_unanimous = !(cast & (cast - 1));
    const uint farthest_jump = 31 - clz(cast), all_true = cast == 1 << true;
    agreed = !stays_together ? choice : on_jump ? farthest_jump : all_true;
    if (!is_unanimous) __clsan->split = line;
    CLSAN_REJOIN;
  }
  if (__clsan->split && ahead != CLSAN_NO_BARRIER) __clsan_miss_barrier(__clsan, ahead);
  CLSAN_REJOIN;
  return agreed;
}
