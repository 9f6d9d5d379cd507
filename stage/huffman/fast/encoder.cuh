// Writes a strip in Huffman codes on the fast path. The words are those of coder.cuh.
#pragma once

#include "stage/huffman/chunks.cuh"
#include "stage/huffman/fast/entries.cuh"
#include "stage/lorenzo/signs.cuh"
#include "stage/rle/rle.cuh"
#include "stage/strips/fast.cuh"

namespace gosz::fast::huffman {

constexpr u32 kSmall = 16;                           // Pairs of residuals up to this size have entries.
constexpr u32 kNone = kBias + kSmall * kBothHalves;  // a word of residuals that are zero

// A block's residuals after the skew. If they are all small, they may be the bytes of the first eight words.
struct Flipped {
  const Pairs& words;
  bool are_bytes;

  // A tree of choices, since registers cannot be indexed.
  template <int kCount>
  static GOSZ_DEVICE u32 word_with(const u32* words, u32 bit) {
    if constexpr (kCount == 1) {
      return *words;
    } else {
      const u32 lower = word_with<kCount / 2>(words, bit), upper = word_with<kCount / 2>(words + kCount / 2, bit);
      return bit & 16 * kCount ? upper : lower;
    }
  }

  GOSZ_DEVICE int operator[](u32 place) const {
    const u32 bit = place << (are_bytes ? 3 : 4), word = word_with<kBlockPairs>(words, bit);
    return (__funnelshift_r(word, 0, bit) & (are_bytes ? 0xff : 0xffff)) - (are_bytes ? kSmall : u16(kNone));
  }
};

// The list that ends a strip.
struct Outliers {
  u32 places = 0, size = 0, words = 0;  // `size` is in bytes
  u32 end = 0;                          // of the lane's own, in bytes
  int last = 0;                         // of the lane's own, and nearly always the only one

  // Returns whether they are small enough for the skew to have been right.
  GOSZ_DEVICE bool measure(const Flipped& r, u32 largest_flipped) {
    u32 largest = 0;
    end = scan::warp_inclusive(__popc(places));
    GOSZ_NO_UNROLL
    for (u32 left = places; left; left &= left - 1) {
      last = r[lowest_bit(left)];
      largest = max(largest, u32(last ^ last >> 31));
    }
    largest = warp_max(largest);
    size = largest < 128 ? 1 : 2, end *= size, words = (warp_max(end) + 3) / 4;
    return largest < largest_flipped;
  }

  GOSZ_DEVICE void write(u32* list, const Flipped& r) {
    if (lane() == 0) list[words - 1] = 0;
    u8* to = reinterpret_cast<u8*>(list) + end;
    __syncwarp();
    GOSZ_NO_UNROLL
    while (places) {
      to -= size, places ^= 1 << highest_bit(places);
      to[0] = u8(last);
      if (size > 1) to[1] = u8(last >> 8);
      if (places) last = r[highest_bit(places)];
    }
    __syncwarp();
  }
};

template <Layout kLayout, bool kMayRun>
class Encoder {
  using Signs = fast::Signs<kLayout>;
  using Extent = fast::Extent<kLayout>;

  static constexpr u32 kPairPitch = 2 * kSmall + 5;  // which puts the commonest pairs in different banks
  // A row of runs for each value that has tokens of its own, and a last for the others. A row goes by the zeros before
  // the value. That of zero is empty, and has room before it for a block that starts within a run.
  static constexpr u32 kOthers = 2 * rle::kSmall + 1, kRunPitch = 63;

  u32 singles[radius::kOutlier + 1];
  union {
    u32 pairs[(2 * kSmall + 1) * kPairPitch];
    struct {
      u32 runs[(kOthers + 1) * kRunPitch], skips[33];  // The second goes by the multiples of 32 zeros.
    };
  };
  u32 route;

  GOSZ_DEVICE bool has_runs() const { return kMayRun && any_lane(route == kRuns); }

  // The entry that the low or the high half of a word numbers, in a table with so many bytes from each to the next.
  static GOSZ_DEVICE u32 look_up(u32 table, u32 pitch, u32 numbers, bool high) {
    return shared_word(add_products<false>(numbers, pitch << 8 * high, table));
  }

  // Adds an offset to a word's residuals, and keeps each to `most`.
  static GOSZ_DEVICE u32 offset_by(u32 pair, u32 offset, u32 most) {
    return add_halves_up_to(pair, u16(offset - kNone) * kBothHalves, most);
  }

  // An instruction has room for one constant, and the compiler would load this one anew for each.
  static GOSZ_DEVICE u32 in_both_halves(u32 x) { return agreed(x * kBothHalves); }

  // These skew the residuals in place, and find their entries. In the first, one dot product gives a pair's address.
  GOSZ_DEVICE void look_up_small(Entries<false>& entries, Pairs& r) const {
    constexpr u32 kWeights = 4 + (4 * kPairPitch << 8);
    u32 rows[8];
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) rows[j] = permute(r[2 * j], r[2 * j + 1], 0x6420);
    Signs::template flip_bytes<kSmall * 0x01010101>(rows);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockPairs; i++) {
      entries.all[i] = shared_word(add_byte_products<u32>(rows[i / 2], kWeights << i % 2 * 16, shared_address(pairs)));
    }
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) r[j] = rows[j];
  }

  GOSZ_DEVICE void look_up_any(Entries<false>& entries, Pairs& r) const {
    Signs::template flip_halves<kNone>(r);
    const u32 table = shared_address(singles), escapes = in_both_halves(radius::kOutlier);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockPairs; i++) {
      const u32 symbols = offset_by(r[i], radius::kZero, escapes);
      entries.all[i] = join(look_up(table, 4, symbols, false), look_up(table, 4, symbols, true));
    }
  }

  // Every value looks up the zeros before it, and itself. For a zero, both entries are empty.
  GOSZ_DEVICE void look_up_runs(Entries<true>& entries, Pairs& r, u32 nonzero, u32 chunk_blocks) const {
    Signs::template flip_halves<kNone>(r);
    const int start = rle::Tokens::find_start(nonzero, chunk_blocks), first = lowest_bit(nonzero) % kBlockLen;
    const bool is_other = u32(Flipped{r, false}[first] + rle::kSmall) >= kOthers;
    const int skipped = nonzero ? max(first - start - is_other, 0) / 32 : 0;
    entries.lead = skips[skipped];
    u32 row = shared_address(runs) + (nonzero ? 4 * (-start - 32 * skipped) : 0);  // for the block's first place
    const u32 escapes = in_both_halves(radius::kOutlier), others = in_both_halves(kOthers);
    GOSZ_UNROLL
    for (int pair = 0; pair < kBlockPairs; pair++) {
      const u32 rows = offset_by(r[pair], rle::kSmall, others), symbols = offset_by(r[pair], radius::kZero, escapes);
      GOSZ_UNROLL
      for (int i = 2 * pair; i < 2 * pair + 2; i++) {
        const u32 run = shared_word(add_products<false>(rows, 4 * kRunPitch << 8 * (i % 2), row) + 4 * i);
        entries.all[i] = join(run, look_up(shared_address(singles), 4, symbols, i % 2));
        if (nonzero >> i & 1) row = shared_address(runs) - 4 * (i + 1);
      }
    }
    if (lane() == 31 && nonzero >> 31 == 0) entries.all[kBlockLen - 1] = skips[32];
  }

  // Whether every residual of a strip is zero. `all` is the OR of its words.
  static GOSZ_DEVICE bool is_zeros(const Pairs& r, u32 all) {
    if (all != kNone) return false;
    u32 common = ~0u;
    GOSZ_UNROLL
    for (const u32 pair : r) common &= pair;
    return !any_lane(common != kNone);
  }

  static GOSZ_DEVICE u32 nonzero_of(const Pairs& r) {
    const u32 ones = in_both_halves(1);
    u32 set = 0;
    GOSZ_UNROLL
    for (int i = kBlockPairs - 4; i >= 0; i -= 4) {
      set <<= 8;
      GOSZ_UNROLL
      for (int k = 0; k < 4; k++) {
        set = add_products<false>(least_halves(r[i + k] ^ kNone, ones, ones), 0x201 << 2 * k, set);
      }
    }
    return set;
  }

  // `symbols` is how many of the lane's the sizes leave out a bit for.
  template <bool kHasRuns>
  static GOSZ_DEVICE Descriptor write(u32& out, u32 room_end, Entries<kHasRuns>& entries, const Flipped& flipped,
                                      u32 merges, u32 symbols) {
    bool is_short = entries.measure();
    Outliers outliers;
    if (!is_short && entries.has_outliers()) {
      outliers.places = entries.take_outliers();
      if (!outliers.measure(flipped, Signs::kLargest)) return {Descriptor::kRefused};
      is_short = entries.measure();
    }

    // One prefix sum for both the bits, and the bits that count in sizes. Two of its steps span a chunk.
    Chunks<kHasRuns> chunks(merges << kMergesAt);
    const u32 total = warp_sum(entries.bits());
    u32 ends = entries.bits() * kBothHalves - (symbols << 16), size = 0;
    GOSZ_UNROLL
    for (u32 distance = 1; distance < 32; distance *= 2) {
      if (distance == chunks.blocks()) size = ends >> 16;
      add_from_below(ends, distance, 32);
    }
    const u32 least = warp_min(chunks.has_size() ? size : ~0u), most = warp_max(chunks.has_size() ? size : 0);

    // The base of the sizes depends on their width, so each lane tries one.
    chunks.width = min(lane(), kMaxSizeWidth);
    const u32 words_tried = (chunks.header_bits() + total + 31) / 32 + outliers.words;
    const u32 base = size_base(kHasRuns, words_tried, chunks.width);
    const bool fits = least >= base && (most - base) >> chunks.width == 0;
    const u32 best = warp_min(fits ? chunks.width << 24 | base << 11 | words_tried : ~0u), words = best % 2048;
    chunks.width = best >> 24;
    const auto strip = Descriptor::of(words, 0, outliers.size | chunks.width << radius::kTagBits | merges << kMergesAt);
    // A word past the stream may be cleared.
    if (outliers.size && any_lane(out + 4 * words >= room_end)) return strip;

    // The sizes take up to three words. The rare third gets no reduction of its own, which would be under a predicate.
    const u32 field = chunks.has_size() ? size - best / 2048 % 8192 : 0, field_at = chunks.size_at();
    const u64 fields = field_at < 64 ? u64(field) << field_at : 0;
    const u32 first = warp_or(u32(fields)), second = warp_or(u32(fields >> 32));
    const u32 header = lane() == 0 ? first : lane() == 1 ? second : 0;
    store_shared_if(32 * lane() <= chunks.header_bits(), out + 4 * lane(), header);
    const u32 end = chunks.header_bits() + u16(ends);
    is_short ? entries.template write<true>(out, end) : entries.template write<false>(out, end);
    if (chunks.header_bits() > 64 && field_at >= 32) or_shared(out + 8, u32(u64(field) << (field_at - 32) >> 32));
    __syncwarp();
    out += 4 * words;
    if (outliers.size) outliers.write(&shared_word(out - 4 * outliers.words), flipped);
    return strip;
  }

 public:
  GOSZ_DEVICE void load(void* stored_table) {
    const Tables* tables = tables_of(stored_table);
    const u32 found = load_constant(reinterpret_cast<const u32*>(&tables->route));
    if (threadIdx.x == 0) route = found;
    for (u32 i = threadIdx.x; i <= radius::kOutlier; i += blockDim.x) singles[i] = entry_of(tables, i);
    if (kMayRun && found == kRuns) {
      for (u32 i = threadIdx.x; i < sizeof runs / 4; i += blockDim.x) {
        // Any other value follows a token that ends in a zero.
        const u32 row = i / kRunPitch, zeros = i % kRunPitch - (row == kOthers);
        const u32 token = rle::kFirstRun + 32 * (row == kOthers ? rle::kSmall : row) + zeros;
        runs[i] = zeros < 32 && row != rle::kSmall ? entry_of(tables, token) : 0;
      }
      if (threadIdx.x <= 32) skips[threadIdx.x] = threadIdx.x ? entry_of(tables, rle::kFirstSkip + threadIdx.x - 1) : 0;
      return;
    }
    constexpr u32 kFirst = radius::kZero - kSmall;
    for (u32 i = threadIdx.x; i < sizeof pairs / 4; i += blockDim.x) {
      pairs[i] = join(entry_of(tables, kFirst + i % kPairPitch), entry_of(tables, kFirst + i / kPairPitch));
    }
  }

  GOSZ_DEVICE bool are_zeros_free() const { return has_runs(); }

  GOSZ_DEVICE Descriptor put_strip(u32& out, u32 room_end, Pairs& r, const Extent& tile, u32 s) const {
    clear_outside<kNone>(r, tile, s);
    // With kSmall added, a small residual has only its low five bits and that of kBias.
    u32 all = 0;
    GOSZ_UNROLL
    for (const u32 pair : r) all |= pair;
    all = warp_or(all);
    if (has_runs()) {
      if (is_zeros(r, all)) return {};
      const u32 nonzero = nonzero_of(r), merges = merges_for(nonzero);
      Entries<true> entries;
      look_up_runs(entries, r, nonzero, kChunkBlocks << merges);
      return write(out, room_end, entries, {r, false}, merges, 0);
    }

    const u32 symbols = tile.is_whole() ? kBlockLen : tile.values_of(s);
    // If zero's code is one bit of zero, so is all of such a strip.
    if (is_zeros(r, all) && any_lane(singles[radius::kZero] == 1)) {
      const u32 words = (warp_sum(symbols) + 31) / 32;
      store_shared(out + 4 * lane(), 0), out += 4 * words;
      __syncwarp();
      return Descriptor::of(words, 0, 0);
    }
    const Flipped flipped = {r, !(all & ~(kBias | (2 * kSmall - 1) * kBothHalves))};
    Entries<false> entries;
    flipped.are_bytes ? look_up_small(entries, r) : look_up_any(entries, r);
    clear_outside<0>(entries.all, tile, s);
    return write(out, room_end, entries, flipped, 0, symbols);
  }
};

}  // namespace gosz::fast::huffman
