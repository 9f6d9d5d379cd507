// The codes of a block, as the fast path's encoder holds them before it knows where they go.
//
// An entry has up to two codes at the top of a word, and their length at the bottom. So if a block is built from its
// end, one funnel shift, with the entry as both the data and the distance, prepends them.
#pragma once

#include "gpu/packed.cuh"
#include "gpu/shared.cuh"
#include "stage/huffman/book.cuh"

namespace gosz::fast::huffman {

using namespace gosz::huffman;

// Above its length, an entry marks which of its two codes are those of outliers. A single outlier has both marks.
constexpr u32 kFirstEscapes = 32, kSecondEscapes = 64, kEscapes = kFirstEscapes | kSecondEscapes;

// The entry for a token of a book.
GOSZ_DEVICE u32 entry_of(const Tables* tables, u32 token) {
  const u32 code = load_constant(tables->codes + token), length = code % 32;
  return __funnelshift_r(0, code >> kCodeShift, length) | length | (code & kOutlierFlag ? kEscapes : 0);
}

// Joins two entries that have a code each, or none.
GOSZ_DEVICE u32 join(u32 first, u32 second) {
  return select_bits(63, first, __funnelshift_r(first, 0, second)) + (second & ~kFirstEscapes);
}

// A block has an entry for each pair of symbols, or with runs for each value and one that leads them.
template <bool kHasRuns>
struct Entries {
  static constexpr int kCount = kHasRuns ? kBlockLen : kBlockLen / 2, kQuarter = kCount / 4;

  u32 all[kCount], lead = 0;
  u32 quarters[4];  // the bits of each

  // Returns whether every quarter in the warp is shorter than a word, and free of outliers.
  GOSZ_DEVICE bool measure() {
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) {
      quarters[i / kQuarter] = add_byte_products<u32>(all[i], 1, i % kQuarter ? quarters[i / kQuarter] : 0);
    }
    return !any_lane((quarters[0] | quarters[1] | quarters[2] | quarters[3]) >= 32);
  }

  GOSZ_DEVICE bool has_outliers() const {
    u32 marks = 0;
    GOSZ_UNROLL
    for (const u32 entry : all) marks |= entry;
    return any_lane(marks & kEscapes);
  }

  // Clears the marks of the block's outliers, and returns their places.
  GOSZ_DEVICE u32 take_outliers() {
    u32 places = 0;
    GOSZ_UNROLL
    for (int i = kCount - 1; i >= 0; i--) {
      places = __funnelshift_l(all[i] << 25, places, kBlockLen / kCount);
      all[i] &= ~kEscapes;
    }
    return places;
  }

  GOSZ_DEVICE u32 bits() const { return quarters[0] + quarters[1] + quarters[2] + quarters[3] + lead % 32; }

  // Writes the block's codes backwards from bit `end`, a quarter or else an entry at a time. A lane stores the words
  // that start in its codes, and then adds its first bits to the word before. The whole warp must call it.
  template <bool kByQuarters>
  GOSZ_DEVICE void write(u32 out, u32 end) const {
    u32 held = 0, at = out + end / 32 * 4;
    const auto prepend = [&](u32 codes, u32 start, u32 more) {
      prepend_word(at, __funnelshift_l(codes, held, end), (start ^ end) & 32);
      held = more, end = start;
    };
    const auto prepend_entry = [&](u32 entry) {
      prepend(entry, add_byte_products<int>(entry, 0xff, end), __funnelshift_l(entry, held, entry));
    };
    GOSZ_UNROLL
    for (int q = 3; q >= 0; q--) {
      u32 more = held;
      GOSZ_UNROLL
      for (int i = kQuarter * (q + 1) - 1; i >= kQuarter * q; i--) {
        if (kByQuarters) more = __funnelshift_l(all[i], more, all[i]);
        if (!kByQuarters) prepend_entry(all[i]);
      }
      if (kByQuarters) prepend(__funnelshift_r(0, more, quarters[q]), end - quarters[q], more);
    }
    if (kHasRuns) prepend_entry(lead);
    __syncwarp();
    or_shared(at, __funnelshift_l(0, held, end));
  }
};

}  // namespace gosz::fast::huffman
