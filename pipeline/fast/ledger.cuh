// Tickets hand out a call's tiles, and the ledger gives each its place in the frame. The twin of fast.go.
//
// A tile announces its size, and asks for its place later. That is the start of its group of 32, plus the sizes before
// it in the group. One warp, the keeper, does nothing but give each group its start. So no word has many writers or
// readers. The kernel in rest.cuh has no room to keep a tile meanwhile. It needs the place at once, which a look-back
// finds sooner.
//
// No call can hang, however few of its thread blocks are resident, and in whatever order they start:
//   - Only warps that are running draw tickets, and they get them in order. So every tile before a drawn one is held
//     by warps that are running, or is done.
//   - Those warps wait for nothing but the place of a tile whose size they have announced. That needs only the sizes of
//     earlier tiles, and a start. If no keeper is running, the first tile of the group, its head, works that out.
//   - So nothing keeps the earliest tile that is waited for from its place.
//   - A warp becomes the keeper only once another has drawn a ticket, and that one stays until all are drawn.
//   - Teams that keep step hold consecutive tiles, and announce each without a wait between. A head may be held up by
//     the team of a tile just after it, so that one works the start out too.
#pragma once

#include "gpu/packed.cuh"
#include "pipeline/layout.cuh"

namespace gosz::fast {

// A slot of the look-back for each tile comes after the last group.
//
// It starts as zeros, and each call leaves it ready for the next. A signal is a number << 1 | the call's phase. Every
// call rewrites every signal and flips the phase, so none needs clearing.
struct Ledger {
  static constexpr u32 kGroupLen = 32, kPauseNanoseconds = 400;
  static constexpr u32 kKeeper = ~0u;  // in place of a ticket
  static constexpr u16 kSkipped = 0xffff;  // in place of an entry's flags, which have no such form

  struct Group {
    alignas(128) u16 sizes[kGroupLen];  // signals, of words
    alignas(128) u64 start;  // a signal, of words after the index

    // What is left for rest.cuh to write: each entry's flags, and a uniform tile's value.
    u16 flags[kGroupLen];
    u64 values[kGroupLen];
  };

  alignas(128) u32 tickets;
  u32 rest_tickets;
  alignas(128) u32 phase_before;
  u32 left_over;  // the tiles from the first that the fast path refused
  u32 skipped;  // the tiles that it sized, but had no room to write
  u64 end;  // a signal, of where the last tile ends
  Group groups[1];

  GOSZ_DEVICE u32 phase() const { return phase_before ^ 1; }

  // Whether a ticket is drawn soon. The whole warp must call it.
  GOSZ_DEVICE bool has_workers() const {
    constexpr u32 kLooks = 16;
    GOSZ_NO_UNROLL
    for (u32 looks = 0; looks < kLooks; looks++) {
      if (any_lane(load_signal(&tickets))) return true;
      __nanosleep(kPauseNanoseconds);
    }
    return false;
  }

  // Ends the fast path at a tile that it has not announced. No later tile can then get a place from it.
  GOSZ_DEVICE void refuse(u32 index, u32 tiles) { atomicMax(&left_over, tiles - index), atomicMax(&tickets, tiles); }

  // One thread must call it, when all the others of the call have finished.
  GOSZ_DEVICE void reset(u32 phase) { tickets = rest_tickets = left_over = skipped = 0, phase_before = phase; }
};

static_assert(sizeof(Ledger::Group) == 512 && sizeof(Ledger) == 256 + 512, "fast.go has these sizes");

// A call's use of a ledger. Unless a call says otherwise, the whole warp must make it.
struct Places {
  static constexpr u32 kGroupLen = Ledger::kGroupLen, kPauseNanoseconds = Ledger::kPauseNanoseconds;
  static constexpr u32 kWindow = 12;  // about the groups that fill up while a look is on its way, with room to spare
  static constexpr u64 kNowhere = 1ull << 56;  // past the end of any buffer

  Ledger* ledger;
  u32 tiles, phase;
  const u32* table_words;  // which come before the first tile; null if there is no table
  u32 in_step;  // how many consecutive tiles have teams that keep step

  // What a tile has seen of its group's start, and each lane of an earlier tile of the group.
  struct Look {
    u64 start;
    u32 size;
  };

  GOSZ_DEVICE Places(const Call& call, Ledger* ledger, u32 phase, u32 in_step = 1)
      : ledger(ledger),
        tiles(call.tiles),
        phase(phase),
        table_words(call.table ? &call.table->words : nullptr),
        in_step(in_step) {}

  static GOSZ_DEVICE bool is_head(u32 index) { return index % kGroupLen == 0; }
  GOSZ_DEVICE u32 last_group() const { return (tiles - 1) / kGroupLen; }
  GOSZ_DEVICE bool is_current(u32 signal) const { return (signal & 1) == phase; }

  GOSZ_DEVICE u64 load_start(u32 group) const {
    if (group) return load_signal(&ledger->groups[group].start);
    return (table_words ? load_constant(table_words) : 0) << 1 | phase;
  }

  // One thread must call it. Announcing a tile again does no harm.
  GOSZ_DEVICE void announce(u32 index, u32 words) const {
    store_signal(&ledger->groups[index / kGroupLen].sizes[index % kGroupLen], u16(words << 1 | phase));
  }

  // It only starts loads, so it can be called well before `start`.
  GOSZ_DEVICE Look look(u32 index) const {
    Look found = {load_start(index / kGroupLen), phase};
    if (lane() < index % kGroupLen) found.size = load_signal(&ledger->groups[index / kGroupLen].sizes[lane()]);
    return found;
  }

  // Looks at kWindow groups, a lane at each. From the last that has a start, each that is complete gives the next its
  // own. Any warp may do that at any time, since all find the same numbers. It returns how many more than the first it
  // knows to have a start.
  GOSZ_DEVICE u32 pass_starts_on(int first_group) const {
    // Every lane loads, since a branch round the loads would make the compiler take its caller's loop for divergent.
    const bool exists = u32(first_group + lane()) < last_group() && lane() < kWindow;
    const u32 group = exists ? first_group + lane() : max(first_group, 0);
    u64 start = load_signal(&ledger->groups[group].start);
    u32 stale = 0, sum = 0;
    GOSZ_UNROLL
    for (u32 i = 0; i < kGroupLen; i += 8) {
      const Quad sizes = load_signal(reinterpret_cast<const Quad*>(ledger->groups[group].sizes + i));
      GOSZ_UNROLL
      for (const u32 pair : sizes.w) stale |= pair ^ phase * kBothHalves, sum = add_products<false>(pair, 0x101, sum);
    }
    const u64 first_start = load_start(0);
    start = group ? start : first_start;
    const u32 from = highest_bit(ballot(exists && is_current(u32(start))));
    const u32 gaps = ballot(!exists || stale & kBothHalves);
    if (from == ~0u) return 0;
    start = from_lane(start, from) + scan::warp_inclusive(lane() >= from ? sum - kGroupLen * phase : 0);
    const bool follows = lane() >= from && !((gaps & (2 * lanes_below() + 1)) >> from);
    if (follows) store_signal(&ledger->groups[group + 1].start, start);
    return from + __popc(ballot(follows));
  }

  GOSZ_DEVICE void keep_ledger() const {
    for (u32 group = 0; group < last_group();) {
      const u32 left_over = load_signal(&ledger->left_over), more = pass_starts_on(group);
      if (any_lane(left_over && (group + 1) * kGroupLen > tiles - left_over)) return;
      if (!more) __nanosleep(0);
      group += more;
    }
  }

  // Waits until an announced tile's place is known, and returns it in words after the index. That is kNowhere if an
  // earlier tile was refused.
  GOSZ_DEVICE u64 start(u32 index, Look seen) const {
    // Nearly always, an earlier tile is only slow. Asking for other reasons at each look would slow the keeper.
    constexpr u32 kLooksToAsk = 16;
    for (u32 looks = 1; any_lane(!is_current(u32(seen.start)) | !is_current(seen.size)); looks++) {
      if (looks % kLooksToAsk == 0) {
        if (any_lane(index >= tiles - load_signal(&ledger->left_over))) return kNowhere;
        if (index % kGroupLen < in_step) pass_starts_on(index / kGroupLen - kWindow);
      }
      __nanosleep(kPauseNanoseconds);
      seen = look(index);
    }
    return (seen.start >> 1) + warp_sum(seen.size >> 1);
  }

  // Where the first tiles end, once the fast path has done so many.
  GOSZ_DEVICE u64 end_of(u32 count) const {
    const u32 group = count ? (count - 1) / kGroupLen : 0;
    const u32 size = lane() < count - group * kGroupLen ? load_signal(&ledger->groups[group].sizes[lane()]) : 0;
    return (load_start(group) >> 1) + warp_sum(size >> 1);
  }

  GOSZ_DEVICE scan::Slot* slots() const { return reinterpret_cast<scan::Slot*>(ledger->groups + last_group() + 1); }

  // Leaves the writing of one tile to rest.cuh, unless so many need it that that kernel had better do all the later
  // tiles. The list of them lies in the slots' spare words.
  GOSZ_DEVICE bool skip(u32 index) const {
    const u32 count = agreed(lane() == 0 ? atomicAdd(&ledger->skipped, 1u) : 0);
    slots()[count].unused[0] = index;
    return count <= tiles / 64 + index / 8;
  }

  // Draws the next tile for rest.cuh, if the fast path has done those before `first`. One thread must call it.
  GOSZ_DEVICE u32 draw(u32 first, u32 skipped) const {
    for (;;) {
      const u32 ticket = atomicAdd(&ledger->rest_tickets, 1u);
      if (ticket >= skipped) return first + ticket - skipped;
      if (const u32 index = u32(slots()[ticket].unused[0]); index < first) return index;
    }
  }

  // Sets all the signals of a tile whose place is known, so that those that its path did not need keep their phase.
  // One thread must call it.
  GOSZ_DEVICE void record(u32 index, u64 start, u32 words, bool is_fast) const {
    if (index == tiles - 1) store_signal(&ledger->end, (start + words) << 1 | phase);
    if (is_fast) return store_signal(&slots()[index].signal, phase);
    announce(index, words);
    if (is_head(index)) store_signal(&ledger->groups[index / kGroupLen].start, start << 1 | phase);
  }

  // The last tile must have been recorded.
  GOSZ_DEVICE u64 end() const {
    u64 signal;
    while (any_lane(!is_current(u32(signal = load_signal(&ledger->end))))) __nanosleep(kPauseNanoseconds);
    return signal >> 1;
  }
};

}  // namespace gosz::fast
