// Huffman coding of a strip. The twin of coder.go.
#pragma once

#include "stage/huffman/book.cuh"
#include "stage/rle/rle.cuh"

namespace gosz {
namespace huffman {

// Without kMayRun, the code for runs is left out.
template <bool kMayRun>
class Coder : public StripCoder {
  static constexpr u32 kChunkBlocks = 4, kChunkValues = 32, kMergesAt = radius::kTagBits + 4, kMaxSizeWidth = 12;
  static constexpr u32 kMaxWords = ((32 / kChunkBlocks - 1) * kMaxSizeWidth + 32 * kBlockLen * kMaxLength + 31) / 32;
  // The stream is staged in the warp's rows, with room for the chunk that starts last to run over.
  static_assert(kMaxWords + kChunkBlocks * kMaxLength + 2 <= rle::kCallersWords);

  // How a strip is cut into chunks, which its tag says.
  struct Chunks {
    u32 merges, width;

    GOSZ_DEVICE explicit Chunks(u32 tag)
        : merges(kMayRun ? (tag >> kMergesAt) % 4 : 0), width(tag % (1 << kMergesAt) >> radius::kTagBits) {}
    GOSZ_DEVICE u32 blocks() const { return kChunkBlocks << merges; }
    GOSZ_DEVICE u32 header_bits() const { return ((32 / kChunkBlocks >> merges) - 1) * width; }
    GOSZ_DEVICE u32 size_at() const { return (lane() / kChunkBlocks >> merges) * width; }
    // A chunk's last lane holds its size.
    GOSZ_DEVICE bool is_last() const { return !(~lane() & (blocks() - 1)); }
    GOSZ_DEVICE bool has_size() const { return is_last() && lane() < 31; }
  };

  Tables* tables;
  Route route;
  const u32* codes;      // in shared memory
  const short* entries;  // in shared memory
  radius::Outliers outliers;
  u32 count;  // of the quant codes, or with runs the set of the values that are not zero
  int run_start;
  u32 start, chunk_size;

  GOSZ_DEVICE bool runs() const { return kMayRun && route == kRuns; }

  template <class E, int N>
  GOSZ_DEVICE void fetch(E (&shared)[N], const E (&table)[N]) {
    route = Route(load_constant(reinterpret_cast<const u32*>(&tables->route)));
    GOSZ_UNROLL
    for (u32 first = 0; first < sizeof table / 16; first += kThreads) {
      const u32 i = first + threadIdx.x;
      if (i < sizeof table / 16) {
        reinterpret_cast<Quad*>(shared)[i] = load_constant(reinterpret_cast<const Quad*>(table) + i);
      }
    }
    __syncthreads();
  }

  // Zero, but not to the compiler. Passes that each start from their own share no work, which would take 32 registers.
  GOSZ_DEVICE u32 fresh_zero() const { return *const_cast<const volatile u32*>(codes + rle::kNothing); }

  GOSZ_DEVICE u32 size_base(u32 words, u32 width) const {
    return runs() || width == kMaxSizeWidth
               ? 0
               : greater(int(kChunkBlocks * (words - 32) - width - 2 - (1 << width) / 2), 0);
  }

  static GOSZ_DEVICE u32 merges_for(u32 nonzero) {
    return 3 - lesser(3u, bit_length((warp_sum(__popc(nonzero)) - 1) / kChunkValues));
  }

  // Calls f with the block's entries in order, two at a time.
  template <class F>
  GOSZ_DEVICE void each_pair(const Block& block, Rows& rows, F f) const {
    if (runs()) {
      rle::Tokens(count, run_start, rows).each([&](u32 first, u32 second) { f(codes[first], codes[second]); });
      return;
    }
    const u32 zero = fresh_zero();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 2) {
      // Past the count, every residual is zero and finds the entry that has no bits.
      const u32* table = (i & ~3) < count ? codes : codes + rle::kNothing - radius::kZero;
      f(table[radius::symbol(block[i], zero)], table[radius::symbol(block[i + 1], zero)]);
    }
  }

  static GOSZ_DEVICE u32 peek(const u32* stream, u32 at) {
    return __funnelshift_r(stream[at / 32], stream[at / 32 + 1], at);
  }

  GOSZ_DEVICE int look_up(u32 next_bits) const { return entries[next_bits % (1 << kMaxLength)]; }

  // The lanes of a chunk take turns, each starting where the last one stopped. Returns where the lane's own block ends.
  GOSZ_DEVICE u32 read_symbols(Block& block, const u32* stream, u32 at) const {
    GOSZ_UNROLL
    for (u32& r : block) r = 0;
    GOSZ_NO_UNROLL
    for (u32 turn = 0; turn < kChunkBlocks; turn++) {
      const u32 last_end = from_below(at, 1);
      if (lane() % kChunkBlocks != turn) continue;
      if (turn) at = last_end;
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 2) {
        if (i % 4 == 0 && count <= i) break;
        const u32 next = peek(stream, at);
        block[i] = look_up(next);
        block[i + 1] = look_up(__funnelshift_r(next, 0, block[i]));
        at += (block[i] + block[i + 1]) % (1 << kSymbolShift);
      }
    }
    GOSZ_UNROLL
    for (u32& r : block) r = int(r) >> kSymbolShift;
    return at;
  }

  // A chunk's last lane reads all of it, and no bits from `stop` on. Returns where it stopped, or ~0 if the strip has
  // no end.
  GOSZ_DEVICE u32 read_tokens(Block& block, Rows& rows, const Chunks& chunks, u32 at, u32 stop) const {
    const rle::Expander expander(rows);
    const u32 end = (lane() + 1) * kBlockLen;
    u32 place = chunks.is_last() ? end - chunks.blocks() * kBlockLen : end;
    const auto take = [&](int entry) {
      place = expander.put(place, rle::Expander::Step(entry >> kSymbolShift), end);
      at += u32(entry) % (1 << kSymbolShift);
    };
    GOSZ_NO_UNROLL
    while (place < end && at < stop) {
      const u32 next = peek(rows.own(), at);
      const int first = look_up(next), second = look_up(__funnelshift_r(next, 0, first));
      take(first);
      if (place < end && at < stop) take(second);
    }
    expander.get(block);
    return lane() == 31 && place < end ? ~0u : at;
  }

 public:
  GOSZ_DEVICE explicit Coder(Tables* tables) : tables(tables) {}

  // Adds a strip to the histogram of a sample. The twin of Count in model.go. The whole thread block must call it.
  static GOSZ_DEVICE void count_into(Histogram& histogram, const Block& block, u32 valid, Rows& rows) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (i < reach(valid)) histogram.add(radius::symbol(block[i]));
    }
    if (!kMayRun) return;
    __syncthreads();
    const u32 nonzero = rle::nonzero(block);
    if (!any_lane(nonzero)) return;
    const rle::Tokens tokens(nonzero, rle::Tokens::find_start(nonzero, kChunkBlocks << merges_for(nonzero)), rows);
    tokens.hold(block);
    tokens.each([&](u32 first, u32) {
      if (first != rle::kNothing) histogram.add(first);
    });
  }

  GOSZ_DEVICE void begin_encoding() {
    alignas(16) __shared__ u32 shared[kBins];
    fetch(shared, tables->codes);
    codes = shared;
  }

  GOSZ_DEVICE void begin_decoding() {
    alignas(16) __shared__ short shared[1 << kMaxLength];
    fetch(shared, tables->entries);
    entries = shared;
  }

  GOSZ_DEVICE void measure(Block& block, u32 valid, Rows& rows) {
    words = tag = 0;
    count = reach(valid);
    if (runs()) {
      count = rle::nonzero(block);
      __syncthreads();
      if (!any_lane(count)) return;
      tag = merges_for(count) << kMergesAt;
      run_start = rle::Tokens::find_start(count, Chunks(tag).blocks());
      rle::Tokens(count, run_start, rows).hold(block);
    }
    u32 sum = 0;
    each_pair(block, rows, [&](u32 first, u32 second) { sum += first + second; });
    if (any_lane(u16(sum) >= kOutlierFlag)) {
      const u32 zero = fresh_zero();
      outliers.measure(block,
                       radius::members(block, [&](u32 r) { return codes[radius::symbol(r, zero)] & kOutlierFlag; }));
    }
    // One prefix sum for both the bits, and the bits that count in sizes.
    Chunks chunks(tag);
    const u32 bits = sum % kOutlierFlag, ends = scan::warp_inclusive(bits | (bits - (runs() ? 0 : count)) << 16);
    const u32 before = from_below(ends, chunks.blocks());
    const u32 size = (ends - (lane() < chunks.blocks() ? 0 : before)) >> 16, total = u16(from_lane(ends, 31));
    const u32 least = warp_min(chunks.has_size() ? size : ~0u), most = warp_max(chunks.has_size() ? size : 0);
    // Each lane tries one width, since the base depends on it.
    chunks.width = lesser(lane(), u32(kMaxSizeWidth));
    words = (chunks.header_bits() + total + 31) / 32 + outliers.words;
    const u32 base = size_base(words, chunks.width);
    chunks.width = lowest_bit(ballot(least >= base && (most - base) >> chunks.width == 0));
    words = from_lane(words, chunks.width);
    chunk_size = size - from_lane(base, chunks.width);
    if (!chunks.has_size()) chunk_size = 0;
    tag |= outliers.tag | chunks.width << radius::kTagBits;
    start = chunks.header_bits() + u16(ends) - bits;
  }

  // A lane stores each word that it fills. The bits that it has left over are merged in afterwards.
  GOSZ_DEVICE void prepare(Block& block, Rows& rows) const {
    if (!words) return;
    u32* stream = rows.own();
    if (lane() < 3) stream[lane() < 2 ? lane() : words - outliers.words - 1] = 0;
    __syncwarp();
    u32 *next = stream + start / 32, filled = start % 32, held = 0;
    each_pair(block, rows, [&](u32 first, u32 second) {
      const u32 code = first >> kCodeShift | __funnelshift_l(0, second >> kCodeShift, first);
      const u32 over = __funnelshift_l(code, 0, filled);
      held |= code << filled;
      filled += (first + second) % 32;
      if (filled >= 32) {
        *next++ = held;
        held = over;
        filled -= 32;
      }
    });
    __syncwarp();
    if (held) atomicOr(next, held);
    if (chunk_size) {
      const u32 at = Chunks(tag).size_at(), over = __funnelshift_l(chunk_size, 0, at);
      atomicOr(stream + at / 32, chunk_size << at % 32);
      if (over) atomicOr(stream + at / 32 + 1, over);
    }
    __syncwarp();
  }

  // The rows hold the streams. This is what the codebook leaves of a thread block's share of shared memory.
  static GOSZ_DEVICE Spool spool(Rows&) {
    __shared__ u32 words[1600];
    return Spool::of(words);
  }

  GOSZ_DEVICE void write(u32* dst, const Block& block, Rows& rows) const {
    GOSZ_NO_UNROLL
    for (u32 i = lane(); i < words - outliers.words; i += 32) dst[i] = rows.own()[i];
    outliers.write(dst + words - outliers.words, block, rows);
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32 valid, Rows& rows) {
    const Chunks chunks(tag);
    const bool has_merges = (tag >> kMergesAt) % 4;
    if (route == kDamaged || chunks.width > kMaxSizeWidth || (runs() ? !words : has_merges)) {
      GOSZ_UNROLL
      for (u32& r : block) r = 0;
      return runs() && !tag;
    }
    u32* stream = rows.own();
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < lesser(words, kMaxWords); first += 4 * 32) {
      u32 loaded[4];
      GOSZ_UNROLL
      for (u32 j = 0; j < 4; j++) {
        loaded[j] = first + 32 * j + lane() < words ? load_constant(src + (first + 32 * j + lane())) : 0;
      }
      GOSZ_UNROLL
      for (u32 j = 0; j < 4; j++) stream[first + 32 * j + lane()] = loaded[j];
    }
    __syncwarp();

    // The sums give a chunk's start in its first lane, and its end in its last.
    count = runs() ? 0 : reach(valid);
    const u32 stored = peek(stream, chunks.size_at()) & ((1 << chunks.width) - 1);
    const u32 size = count + (chunks.has_size() ? size_base(words, chunks.width) + stored : 0);
    const u32 end = chunks.header_bits() + scan::warp_inclusive(size), available = 32 * lesser(words, kMaxWords);
    const u32 at = runs()
                       ? read_tokens(block, rows, chunks, end - size, lane() < 31 ? lesser(end, available) : available)
                       : read_symbols(block, stream, lesser(end - size, available));
    const bool chained = !any_lane(chunks.has_size() ? at != end : lane() == 31 && at > available);
    const int before = radius::Outliers::patch(block, src, words, tag, rows);
    __syncwarp();
    return chained && before == (from_lane(at, 31) + 31) / 32;
  }
};

}  // namespace huffman
}  // namespace gosz
