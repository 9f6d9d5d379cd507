// Huffman coding of a strip. The twin of coder.go.
#pragma once

#include "stage/huffman/chunks.cuh"
#include "stage/rle/rle.cuh"

namespace gosz {
namespace huffman {

// Without kMayRun, the code for runs is left out.
template <bool kMayRun>
class Coder : public StripCoder {
  using Chunks = huffman::Chunks<kMayRun>;
  // The stream is staged in the warp's rows, with room for the chunk that starts last to run over.
  static_assert(kMaxWords + kChunkBlocks * kMaxLength + 2 <= rle::kCallersWords);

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

  // A warp's rows while its symbols are read.
  struct Strip {
    static constexpr u32 kChunks = 32 / kChunkBlocks, kChunkPitch = kChunkBlocks * kBlockLen / 2 + 4;
    u32 stream[512];
    alignas(16) u32 pairs[kChunks][kChunkPitch];  // of entries
    u8 counts[kChunks][kChunkBlocks];
    u32 places[kChunks];  // in bits: where each chunk starts, and then where it ends

    static GOSZ_DEVICE Strip& of(Rows& rows, u32 warp) { return *reinterpret_cast<Strip*>(&rows.at(32 * warp, 0)); }
  };
  static_assert(sizeof(Strip) <= sizeof(Rows) / kWarps && kMaxWords + kChunkBlocks * kMaxLength + 3 <= 512);

  GOSZ_DEVICE void read_chunk(Strip& strip, u32 chunk) const {
    const u32 start = strip.places[chunk];
    // The word after the two in use is loaded early, which takes it out of the chain from one symbol to the next.
    const u32* next = strip.stream + start / 32 + 2;
    u32 low = next[-2], high = next[-1], ahead = *next, at = start % 32;
    const auto read_pair = [&] {
      const u32 bits = __funnelshift_r(low, high, at);
      const int first = look_up(bits), second = look_up(__funnelshift_r(bits, 0, first));
      at += u32(first + second) % (1 << kSymbolShift);
      if (at >= 32) at -= 32, low = high, high = ahead, next++;
      ahead = *next;
      return permute(first, second, 0x5410);
    };
    GOSZ_NO_UNROLL
    for (u32 b = 0; b < kChunkBlocks; b++) {
      u32* pairs = strip.pairs[chunk] + b * kBlockLen / 2;
      const u32 count = strip.counts[chunk][b];
      GOSZ_UNROLL
      for (u32 i = 0; i < kBlockLen / 2; i += 2) {
        if (count <= 2 * i) break;
        pairs[i] = read_pair();
        pairs[i + 1] = read_pair();
      }
    }
    strip.places[chunk] = 32 * u32(next - 2 - strip.stream) + at;
  }

  // Takes where a chunk starts in its first lane, and returns where it ends. A strip has too few chunks to occupy its
  // own warp, so two warps read those of the whole tile. The whole thread block must call it.
  GOSZ_DEVICE u32 read_symbols(Block& block, Rows& rows, u32 at) const {
    Strip& own = Strip::of(rows, warp());
    const u32 chunk = lane() / kChunkBlocks, b = lane() % kChunkBlocks;
    Quad* quads = reinterpret_cast<Quad*>(own.pairs[chunk] + b * kBlockLen / 2);
    own.counts[chunk][b] = count;
    if (b == 0) own.places[chunk] = at;
    if (count < kBlockLen) quads[0] = quads[1] = quads[2] = quads[3] = {};
    __syncthreads();
    // Thread blocks differ in which two, so that all of a multiprocessor's schedulers get a share.
    const u32 reader = threadIdx.x - blockIdx.x % 2 * kWarps * Strip::kChunks;
    if (reader < kWarps * Strip::kChunks) read_chunk(Strip::of(rows, reader / Strip::kChunks), reader % Strip::kChunks);
    __syncthreads();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 8) {
      const Quad pairs = quads[i / 8];
      GOSZ_UNROLL
      for (int c = 0; c < 8; c++) block[i + c] = int(pairs.w[c / 2] << (c % 2 ? 0 : 16)) >> (16 + kSymbolShift);
    }
    return own.places[chunk];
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
    const u32 base = size_base(runs(), words, chunks.width);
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
    const bool has_merges = (tag >> kMergesAt) % 4;
    const bool is_sound = Chunks(tag).width <= kMaxSizeWidth && (runs() ? words : !has_merges);
    if (route == kDamaged || (runs() && !is_sound)) {
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) block[i] = 0;
      return runs() && !tag;
    }
    // The warp must go on to the barriers even so.
    if (!is_sound) words = tag = 0;
    const Chunks chunks(tag);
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
    const u32 size = count + (chunks.has_size() ? size_base(runs(), words, chunks.width) + stored : 0);
    const u32 end = chunks.header_bits() + scan::warp_inclusive(size), available = 32 * lesser(words, kMaxWords);
    const u32 at = runs()
                       ? read_tokens(block, rows, chunks, end - size, lane() < 31 ? lesser(end, available) : available)
                       : read_symbols(block, rows, lesser(end - size, available));
    const bool chained = !any_lane(chunks.has_size() ? at != end : lane() == 31 && at > available);
    const int before = radius::Outliers::patch(block, src, words, tag, rows);
    __syncwarp();
    return is_sound && chained && before == (from_lane(at, 31) + 31) / 32;
  }
};

}  // namespace huffman
}  // namespace gosz
