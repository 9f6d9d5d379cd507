// Reads Huffman codes whose residuals fit 16 bits. A strip has too few chunks to occupy a warp, so a warp takes four
// strips, and gives each chunk a lane.
#pragma once

#include "stage/huffman/chunks.cuh"
#include "stage/rle/rle.cuh"

namespace gosz {
namespace huffman {

// It lives in shared memory, and serves the warps of a thread block.
struct Reader {
  static constexpr u32 kStrips = 32 / kChunks, kChunkLen = kChunkBlocks * kBlockLen, kStripLen = kChunks * kChunkLen;

  // What a warp holds.
  struct Desk {
    static constexpr u32 kWindow = 640, kPadding = 8;
    // A chunk may run over the window's end by all its length, and then reads the residuals.
    alignas(16) u32 window[kWindow + 4];
    alignas(16) short residuals[kStrips * kChunks * (kChunkLen + kPadding)];

    // A warp's rows, once it has taken the first strip's residuals.
    GOSZ_DEVICE u32* spare_rows() { return reinterpret_cast<u32*>(this); }
    static_assert(sizeof window + kStripLen * sizeof(short) >= sizeof(Rows) / kWarps);
  };

  // A strip, as each of its lanes is told of it.
  struct Strip {
    u32 start, words, tag;  // start counts words from where the warp reads
    u32 length;             // its values that exist
  };

  alignas(16) short entries[1 << kMaxLength];
  Route route;

  // The whole thread block must call it, and synchronize.
  template <u32 kBlockThreads>
  GOSZ_DEVICE void load(const Tables& tables) {
    GOSZ_UNROLL
    for (u32 i = 0; i < sizeof entries / sizeof(Quad); i += kBlockThreads) {
      const Quad* from = reinterpret_cast<const Quad*>(tables.entries);
      reinterpret_cast<Quad*>(entries)[i + threadIdx.x] = load_constant(from + i + threadIdx.x);
    }
    if (threadIdx.x == 0) route = Route(load_constant(reinterpret_cast<const u32*>(&tables.route)));
  }

  // Where residual number i of the warp's strips lies. Without runs the lanes write in step, so their chunks must start
  // in different banks.
  GOSZ_DEVICE short* at(Desk& desk, u32 i) const {
    return desk.residuals + i + i / kChunkLen * (route == kRuns ? 0 : Desk::kPadding);
  }

  // Sets the desk's residuals, and returns whether the strips are well formed. The whole warp must call it.
  GOSZ_DEVICE bool read(Desk& desk, const u32* src, const Strip& strip) const {
    const Chunks<true> chunks(strip.tag);
    const bool is_empty = route == kRuns && !strip.words;
    const bool is_sound = is_empty ? !strip.tag : chunks.width <= kMaxSizeWidth && (route == kRuns || !chunks.merges);
    if (any_lane(route == kDamaged || !is_sound)) return false;
    GOSZ_UNROLL
    for (u32 i = 0; i < sizeof desk.residuals / sizeof(Quad); i += 32) {
      reinterpret_cast<Quad*>(desk.residuals)[i + lane()] = {};
    }

    // Each round takes as many strips as the window holds.
    const u32 reach = strip.start + lesser(strip.words, kMaxWords);
    u32 coded_words = 0;
    bool is_chained = true;
    GOSZ_NO_UNROLL
    for (u32 waiting = ballot(!is_empty); waiting;) {
      const u32 first = from_lane(strip.start, lowest_bit(waiting));
      const bool is_taken = waiting >> lane() & 1 && reach - first <= Desk::kWindow;
      fill_window(desk, src + first, warp_max(is_taken ? reach - first : 0));
      const u32 end = read_chunks(desk, strip, is_taken ? strip.start - first : 0, is_taken, is_chained);
      if (is_taken) coded_words = (end + 31) / 32;
      waiting &= ~ballot(is_taken);
    }
    __syncwarp();
    if (any_lane(!is_chained)) return false;

    const bool has_outliers = strip.tag % (1 << radius::kTagBits);
    bool fits = has_outliers || coded_words == strip.words;
    GOSZ_NO_UNROLL
    for (u32 left = ballot(has_outliers && lane() % kChunks == 0); left; left &= left - 1) {
      const u32 owner = lowest_bit(left), coded = from_lane(coded_words, owner);
      fits &= patch(at(desk, owner * kChunkLen + lane() * kBlockLen), src + from_lane(strip.start, owner) + coded,
                    from_lane(strip.words, owner) - coded, from_lane(strip.tag, owner));
    }
    __syncwarp();
    return !any_lane(!fits);
  }

 private:
  GOSZ_DEVICE int look_up(u32 next_bits) const { return entries[next_bits % (1 << kMaxLength)]; }

  static GOSZ_DEVICE u32 peek(const u32* stream, u32 at) {
    return __funnelshift_r(stream[at / 32], stream[at / 32 + 1], at);
  }

  static GOSZ_DEVICE void fill_window(Desk& desk, const u32* src, u32 words) {
    constexpr u32 kBatch = 10;
    static_assert(Desk::kWindow % (32 * kBatch) == 0 && Desk::kWindow >= kMaxWords);
    __syncwarp();
    GOSZ_NO_UNROLL
    for (u32 first = lane(); first < words; first += 32 * kBatch) {
      u32 batch[kBatch];
      GOSZ_UNROLL
      for (u32 j = 0; j < kBatch; j++) batch[j] = first + 32 * j < words ? load_constant(src + first + 32 * j) : 0;
      GOSZ_UNROLL
      for (u32 j = 0; j < kBatch; j++) desk.window[first + 32 * j] = batch[j];
    }
    __syncwarp();
  }

  // Reads the lane's chunk of a strip that starts at a word of the window. Returns the bit at which the strip ends.
  GOSZ_DEVICE u32 read_chunks(Desk& desk, const Strip& strip, u32 word, bool is_taken, bool& is_chained) const {
    const Chunks<true> chunks(strip.tag);
    const u32* stream = desk.window + word;
    const u32 chunk = lane() % kChunks, available = 32 * lesser(strip.words, kMaxWords);
    const bool has_size = chunk < chunks.last(), is_last = chunk == chunks.last();
    // Symbols come in rows of four, and a size leaves out the first bit of each.
    const u32 left = greater<int>(strip.length - chunk * kChunkLen, 0);
    const u32 symbols = route == kRuns ? 0 : lesser((left + 3) & ~3u, kChunkLen);
    const u32 stored = peek(stream, chunk * chunks.width) & ((1 << chunks.width) - 1);
    const u32 size = symbols + (has_size ? size_base(route == kRuns, strip.words, chunks.width) + stored : 0);
    u32 end = size;
    add_from_below(end, 1, kChunks), add_from_below(end, 2, kChunks), add_from_below(end, 4, kChunks);
    end += chunks.header_bits();

    u32 bit = end - size;
    if (is_taken && (has_size || is_last)) {
      const u32 length = kChunkLen << chunks.merges;
      short* residuals = at(desk, lane() / kChunks * kStripLen + chunk * length);
      bool is_whole = true;
      if (route == kRuns) {
        is_whole = read_tokens(residuals, length, stream, bit, is_last ? available : lesser(end, available));
      } else {
        bit = read_symbols(residuals, symbols, stream, lesser(bit, available));
      }
      is_chained &= is_last ? is_whole && bit <= available : bit == end;
    }
    return from_lane(bit, lane() - chunk + chunks.last());
  }

  // Starts no token from the bit `stop` on. Returns whether the tokens reach the chunk's end.
  GOSZ_DEVICE bool read_tokens(short* residuals, u32 length, const u32* stream, u32& bit, u32 stop) const {
    u32 place = 0;
    const auto take = [&](int entry) {
      const rle::Expander::Step step(entry >> kSymbolShift);
      place += step.gap;
      if (place < length) residuals[place] = short(step.value);
      place++, bit += u32(entry) % (1 << kSymbolShift);
    };
    GOSZ_NO_UNROLL
    while (place < length && bit < stop) {
      const u32 next = peek(stream, bit);
      const int first = look_up(next), second = look_up(__funnelshift_r(next, 0, first));
      take(first);
      if (place < length && bit < stop) take(second);
    }
    return place >= length;
  }

  // Returns the bit after the last symbol. Their count is a multiple of four.
  GOSZ_DEVICE u32 read_symbols(short* residuals, u32 count, const u32* stream, u32 bit) const {
    // The word after the two in use is loaded early, which takes it out of the chain from one symbol to the next.
    const u32* next = stream + bit / 32 + 2;
    u32 low = next[-2], high = next[-1], ahead = *next;
    bit %= 32;
    const auto read_pair = [&] {
      const u32 bits = __funnelshift_r(low, high, bit);
      const int first = look_up(bits), second = look_up(__funnelshift_r(bits, 0, first));
      bit += u32(first + second) % (1 << kSymbolShift);
      if (bit >= 32) bit -= 32, low = high, high = ahead, ahead = *++next;
      return permute(first >> kSymbolShift, second >> kSymbolShift, 0x5410);
    };
    _Pragma("unroll 4") for (u32 i = 0; i < count; i += 4) {
      const u32 first = read_pair();
      *reinterpret_cast<u64*>(residuals + i) = first | u64(read_pair()) << 32;
    }
    return 32 * u32(next - 2 - stream) + bit;
  }

  // Replaces the escapes in each lane's block from a strip's list of outliers. Returns whether that has so many words.
  static GOSZ_DEVICE bool patch(short* block, const u32* list, u32 words, u32 tag) {
    constexpr u32 kEscape = radius::kOutlier - radius::kZero;
    u32 escapes = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 8) {
      const Quad pairs = *reinterpret_cast<const Quad*>(block + i);
      GOSZ_UNROLL
      for (int c = 0; c < 8; c++) escapes |= u32(u16(pairs.w[c / 2] >> c % 2 * 16) == kEscape) << (i + c);
    }
    const u32 size = radius::Outliers::size_of(tag), end = scan::warp_inclusive(__popc(escapes));
    if ((from_lane(end, 31) * size + 3) / 4 != words) return false;
    GOSZ_NO_UNROLL
    for (u32 at = (end - __popc(escapes)) * size; escapes; escapes &= escapes - 1, at += size) {
      block[lowest_bit(escapes)] = short(radius::Outliers::listed(list, at, size));
    }
    return true;
  }
};

}  // namespace huffman
}  // namespace gosz
