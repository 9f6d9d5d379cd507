// How the fast path's encoder keeps a tile's quantization codes in shared memory, at 16 bits each.
#pragma once

#include "gpu/packed.cuh"
#include "stage/tile/fast.cuh"

namespace gosz::fast {

constexpr u32 kTeam = 2, kOwnStrips = kStrips / kTeam;  // the warps that share a tile, and the strips of each

// Two codes share a word, as the sum `first + (second << 16)`. Differences of such words are the words of the
// differences, so plain subtraction serves for both. With kBias added, each half stands alone.
constexpr u32 kBias = 0x8000 * kBothHalves;
constexpr int kBlockPairs = kBlockLen / 2;
using Pairs = u32[kBlockPairs];
using Row = Words<2>;

GOSZ_DEVICE u32 pair_of(u32 first, u32 second) { return first + second * 65536; }

// A strip's codes. They lie in four runs, each with two rows of every block.
template <Layout kLayout>
struct Slot {
  static constexpr u32 kRuns = 4, kRunWords = 4 * 32, kWords = kRuns * kRunWords;

  // Where the code of a place is, in words. A line's lanes store along a block, so against bank conflicts its blocks
  // have another order in each run.
  static GOSZ_DEVICE constexpr u32 at(Place p) {
    const u32 run = p.row / 2, block = kLayout == kLine ? p.block ^ 2 * run : p.block;
    return run * kRunWords + 4 * block + p.row % 2 * 2 + p.column / 2;
  }

  // Likewise for a place that is a constant step after another.
  static GOSZ_DEVICE u32 at(Place first, Place step) {
    constexpr u32 kReordered = 4 * 2 * (kRuns - 1);
    return (at(first) ^ (at(step) & kReordered)) + (at(step) & ~kReordered);
  }

  // Stores the codes of a batch, of which pair(i) gives two.
  template <class Batching, class Pair>
  static GOSZ_DEVICE void put_pairs(u32* slot, u32 batch, Pair pair) {
    constexpr u32 kAccessWords = Batching::kAccessLen / 2, kStoreWords = Batching::kIsOwnBlock ? 4 : kAccessWords;
    GOSZ_UNROLL
    for (u32 i = 0; i < 8 * kAccessWords; i += kStoreWords) {
      Words<kStoreWords> some;
      GOSZ_UNROLL
      for (u32 k = 0; k < kStoreWords; k++) some.w[k] = pair(i + k);
      *reinterpret_cast<Words<kStoreWords>*>(slot + at(Batching::first(batch), Batching::step(i / kAccessWords))) =
          some;
    }
  }

  // Likewise, where code(i) gives one.
  template <class Batching, class Code>
  static GOSZ_DEVICE void put(u32* slot, u32 batch, Code code) {
    put_pairs<Batching>(slot, batch, [&](u32 i) { return pair_of(code(2 * i), code(2 * i + 1)); });
  }

  // Likewise for the lane's own block.
  template <class Code>
  static GOSZ_DEVICE void put_block(u32* slot, Code code) {
    put<Batching<float, kBox>>(slot, 0, code);
  }
};

// The lane's block in the slot of one strip after another.
template <Layout kLayout>
struct Codes {
  using Slot = fast::Slot<kLayout>;

  const u32* slot;
  int back;    // to the slot of the strip before, in words, or zero if this is the tile's first
  u32 origin;  // the word of two codes that equal the tile's base

  GOSZ_DEVICE void next() { slot += Slot::kWords, back = -int(Slot::kWords); }
  GOSZ_DEVICE Codes behind() const { return {slot + back, back, origin}; }
  GOSZ_DEVICE Quad origins() const { return {{origin, origin, origin, origin}}; }
  GOSZ_DEVICE Quad run(u32 i) const {
    return *reinterpret_cast<const Quad*>(slot + Slot::at({lane(), 0, 0}, {0, 2 * i, 0}));
  }
  GOSZ_DEVICE Row first_row() const { return *reinterpret_cast<const Row*>(slot + 4 * lane()); }

  // The last row of the block above, in a tile so many bricks wide. In a line, that is the block before.
  GOSZ_DEVICE Row above(u32 width) const {
    const bool is_top = lane() < width;
    const u32* row = slot + Slot::at({(lane() - width) % 32, 7, 0}) + (is_top && kLayout != kBox ? back : 0);
    Row last = {{origin, origin}};
    if (!is_top || (kLayout != kBox && back)) last = *reinterpret_cast<const Row*>(row);
    return last;
  }

  // Sets codes that count from the base, plus half of kBias.
  template <int kCount>
  GOSZ_DEVICE void unpack(int* to, const Words<kCount>& some) const {
    GOSZ_UNROLL
    for (u32 word : some.w) {
      word += kBias - origin;
      *to++ = u16(word), *to++ = word >> 16;
    }
  }
};

// Replaces the words of a block's rows that lie outside the array.
template <u32 kFiller, Layout kLayout>
GOSZ_DEVICE void clear_outside(Pairs& block, const Extent<kLayout>& tile, u32 s) {
  if (tile.is_whole()) return;
  const int rows = tile.rows_from(s);
  __syncwarp();  // which keeps this a branch
  GOSZ_UNROLL
  for (int i = 0; i < kBlockPairs; i++) block[i] = i / 2 < rows ? block[i] : kFiller;
}

}  // namespace gosz::fast
