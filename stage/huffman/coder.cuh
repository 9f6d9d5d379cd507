// Huffman coding of a strip. The twin of coder.go.
#pragma once

#include "stage/huffman/book.cuh"
#include "stage/rle/rle.cuh"

namespace gosz {
namespace huffman {

// Without kMayRun, the code for runs is left out.
template <bool kMayRun>
class Coder : public StripCoder {
  static constexpr u32 kChunkBlocks = 4, kSizes = 32 / kChunkBlocks - 1, kMaxSizeWidth = 11;
  static constexpr u32 kMaxWords = (kSizes * kMaxSizeWidth + 32 * kBlockLen * kMaxLength + 31) / 32;
  // The stream is staged in the warp's rows, with room for the chunk that starts last to run over.
  static constexpr u32 kStagedWords = 448;
  static_assert(kMaxWords + kChunkBlocks * kMaxLength + 2 <= kStagedWords && kStagedWords + rle::Expander::kWords <= 32 * Rows::kPitch);

  Tables* tables;
  Route route;
  const u32* codes;      // in shared memory
  const short* entries;  // in shared memory
  radius::Outliers outliers;
  u32 count, bits, chunk_size;

  GOSZ_DEVICE bool runs() const { return kMayRun && route == kRuns; }

  template <class E, int N>
  GOSZ_DEVICE void stage(E (&shared)[N], const E (&table)[N]) {
    route = Route(load_constant(reinterpret_cast<const u32*>(&tables->route)));
    GOSZ_UNROLL
    for (u32 first = 0; first < sizeof table / 16; first += kThreads) {
      const u32 i = first + threadIdx.x;
      if (i < sizeof table / 16) reinterpret_cast<Quad*>(shared)[i] = load_constant(reinterpret_cast<const Quad*>(table) + i);
    }
    __syncthreads();
  }

  // Zero, but not to the compiler. Passes that each start from their own share no work, which would take 32 registers.
  GOSZ_DEVICE u32 fresh_zero() const { return *const_cast<const volatile u32*>(codes + rle::kNothing); }

  // Calls f with the entries of each two positions in turn.
  template <class F>
  GOSZ_DEVICE void each_pair(const Block& block, F f) const {
    const u32 zero = fresh_zero();
    if (runs()) {
      rle::Tokens tokens(zero);
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 2) {
        const u32 first = codes[tokens.at(block, i)];
        f(first, codes[tokens.at(block, i + 1)]);
      }
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 2) {
      // Past the count, every residual is zero and finds the entry that has no bits.
      const u32* table = (i & ~3) < count ? codes : codes + rle::kNothing - radius::kZero;
      f(table[radius::symbol(block[i], zero)], table[radius::symbol(block[i + 1], zero)]);
    }
  }

  static GOSZ_DEVICE bool is_all_zero(const Block& block) {
    u32 any = 0;
    GOSZ_UNROLL
    for (const u32 r : block) any |= r;
    return !any_lane(any);
  }

  static GOSZ_DEVICE u32 peek(const u32* stream, u32 at) { return __funnelshift_r(stream[at / 32], stream[at / 32 + 1], at); }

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

  // The last lane of a chunk reads all of it. Returns where the chunk ends, in that lane.
  GOSZ_DEVICE u32 read_tokens(Block& block, u32* stream, u32 at) const {
    const rle::Expander expander(stream + kStagedWords);
    at = from_below(at, kChunkBlocks - 1);
    __syncwarp();
    if (lane() % kChunkBlocks == kChunkBlocks - 1) {
      const u32 end = (lane() + 1) * kBlockLen;
      GOSZ_NO_UNROLL
      for (u32 place = end - kChunkBlocks * kBlockLen; place < end;) {
        const u32 next = peek(stream, at);
        const int first = look_up(next), second = look_up(__funnelshift_r(next, 0, first));
        place = expander.put(place, first >> kSymbolShift);
        at += u32(first) % (1 << kSymbolShift);
        if (place < end) {
          place = expander.put(place, second >> kSymbolShift);
          at += u32(second) % (1 << kSymbolShift);
        }
      }
    }
    expander.get(block);
    return at;
  }

 public:
  GOSZ_DEVICE explicit Coder(Tables* tables) : tables(tables) {}

  // Adds a strip to the histogram of a sample. The twin of Count in model.go. The whole warp must call it.
  static GOSZ_DEVICE void count_into(Histogram& histogram, const Block& block, u32 valid) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (i < reach(valid)) histogram.add(radius::symbol(block[i]));
    }
    if (!kMayRun || is_all_zero(block)) return;
    rle::Tokens tokens;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      const u32 token = tokens.at(block, i);
      if (token >= rle::kFirstRun && token <= rle::kRest) histogram.add(token);
    }
  }

  GOSZ_DEVICE void begin_encoding() {
    alignas(16) __shared__ u32 shared[kBins];
    stage(shared, tables->codes);
    codes = shared;
  }

  GOSZ_DEVICE void begin_decoding() {
    alignas(16) __shared__ short shared[1 << kMaxLength];
    stage(shared, tables->entries);
    entries = shared;
  }

  GOSZ_DEVICE void measure(Block& block, u32 valid, Rows&) {
    words = tag = 0;
    if (runs() && is_all_zero(block)) return;
    count = runs() ? 0 : reach(valid);
    u32 sum = 0;
    each_pair(block, [&](u32 first, u32 second) { sum += first + second; });
    bits = sum % kOutlierFlag;
    if (any_lane(u16(sum) >= kOutlierFlag)) {
      const u32 zero = fresh_zero();
      outliers.measure(block, radius::members(block, [&](u32 r) { return codes[radius::symbol(r, zero)] & kOutlierFlag; }));
    }
    chunk_size = bits - count;
    chunk_size += from_partner(chunk_size, 1);
    chunk_size += from_partner(chunk_size, 2);
    if (lane() / kChunkBlocks == kSizes) chunk_size = 0;
    const u32 width = bit_length(warp_or(chunk_size));
    tag = outliers.tag | width << radius::kTagBits;
    words = (kSizes * width + warp_sum(bits) + 31) / 32 + outliers.words;
  }

  // A lane stores each word that it fills. The bits that it has left over are merged in afterwards.
  GOSZ_DEVICE void prepare(Block& block, Rows& rows) const {
    if (!words) return;
    u32* stream = rows.own();
    const u32 width = tag >> radius::kTagBits, start = kSizes * width + scan::warp_inclusive(bits) - bits;
    if (lane() < 3) stream[lane() < 2 ? lane() : words - outliers.words - 1] = 0;
    __syncwarp();
    u32 *next = stream + start / 32, filled = start % 32, held = 0;
    each_pair(block, [&](u32 first, u32 second) {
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
    if (lane() % kChunkBlocks == 0 && chunk_size) {
      const u32 at = lane() / kChunkBlocks * width, over = __funnelshift_l(chunk_size, 0, at);
      atomicOr(stream + at / 32, chunk_size << at % 32);
      if (over) atomicOr(stream + at / 32 + 1, over);
    }
    __syncwarp();
  }

  GOSZ_DEVICE void write(u32* dst, const Block& block, Rows& rows) const {
    GOSZ_NO_UNROLL
    for (u32 i = lane(); i < words - outliers.words; i += 32) dst[i] = rows.own()[i];
    outliers.write(dst + words - outliers.words, block, rows);
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32 valid, Rows& rows) {
    const u32 width = tag >> radius::kTagBits;
    if (route == kDamaged || width > kMaxSizeWidth || (runs() && !words)) {
      GOSZ_UNROLL
      for (u32& r : block) r = 0;
      return runs() && !tag;
    }
    u32* stream = rows.own();
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < lesser(words, kMaxWords); first += 4 * 32) {
      u32 loaded[4];
      GOSZ_UNROLL
      for (u32 j = 0; j < 4; j++) loaded[j] = first + 32 * j + lane() < words ? load_constant(src + (first + 32 * j + lane())) : 0;
      GOSZ_UNROLL
      for (u32 j = 0; j < 4; j++) stream[first + 32 * j + lane()] = loaded[j];
    }
    __syncwarp();

    // A chunk's size counts in its last lane, so the sums give its start in its first lane and its end in its last.
    const bool is_last = lane() % kChunkBlocks == kChunkBlocks - 1;
    count = runs() ? 0 : reach(valid);
    const u32 size = count + (is_last ? peek(stream, lane() / kChunkBlocks * width) & ((1 << width) - 1) : 0);
    const u32 end = kSizes * width + scan::warp_inclusive(size), start = lesser(end - size, 32 * kMaxWords);
    const u32 at = runs() ? read_tokens(block, stream, start) : read_symbols(block, stream, start);
    const bool chained = !any_lane(is_last && lane() < 31 && at != end);
    const int before = radius::Outliers::patch(block, src, words, tag, rows);
    __syncwarp();
    return chained && before == (from_lane(at, 31) + 31) / 32;
  }
};

}  // namespace huffman
}  // namespace gosz
