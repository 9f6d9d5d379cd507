// Reads strips of Huffman codes on the fast path.
//
// A strip has only eight chunks, so a warp reads four strips at once, a chunk to a lane. The residuals wait in shared
// memory, at 16 bits each, until the skeleton comes to their strip.
#pragma once

#include "stage/huffman/chunks.cuh"
#include "stage/huffman/fast/waiting.cuh"
#include "stage/rle/rle.cuh"

namespace gosz::fast::huffman {

using namespace gosz::huffman;

constexpr u32 kStripsAtOnce = 32 / kChunks;

// A place in a stream of bits. It lags by two, so that a mask turns the next bits into an offset in a table.
struct Cursor {
  u32 low, high, ahead;  // The third word keeps its load out of the chain from one code to the next.
  u32 address;           // of the third
  u32 at;                // Only its low six bits count, so whole entries can be added.

  GOSZ_DEVICE Cursor(const u32* words, u32 bit) : at(bit - 2) {
    words += at / 32;
    low = words[0], high = words[1], ahead = words[2], address = shared_address(words + 2);
  }

  GOSZ_DEVICE u32 peek() const { return __funnelshift_r(low, high, at); }
  GOSZ_DEVICE u32 bit(const u32* words) const { return 8 * (address - shared_address(words + 2)) + at % 32 + 2; }

  GOSZ_DEVICE void skip(u32 first, u32 second) {
    const u32 before = at;
    at += first + second;
    refill((at ^ before) & 32, low, high, ahead, address);
  }
};

struct Progress {
  u32 first, end;  // the strips that wait
  u32 coded;       // in the first lane of each, the words of its codes
};

template <Layout kLayout, bool kMayRun, u32 kWindowWords>
class Decoder {
  using Extent = fast::Extent<kLayout>;
  using Window = fast::Window<kWindowWords>;
  static_assert(kWindowWords >= kMaxWords);

  static constexpr u32 kPairBits = 10, kZerosAt = 6;
  static constexpr u32 kMostPairedWords = 96;  // In longer strips, too many pairs lack an entry.

  // By the next bits of the stream. A single is a residual << 16 | the zeros before it << kZerosAt | its length.
  // A pair is two residuals << 6 | their length, or zero if it needs more bits than kPairBits.
  u32 singles[1 << kMaxLength], pairs[1 << kPairBits];
  u32 route;

  GOSZ_DEVICE bool has_runs() const { return kMayRun && any_lane(route == kRuns); }

  template <u32 kCount>
  static GOSZ_DEVICE Row look_up_twice(const u32 (&table)[kCount], u32 bits) {
    const auto entry = [&](u32 bits) {
      return *reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(table) + (bits & 4 * (kCount - 1)));
    };
    const u32 first = entry(bits);
    return {{first, entry(__funnelshift_r(bits, 0, first))}};
  }

  GOSZ_DEVICE Row row_by_singles(Cursor& cursor) const {
    Row row;
    GOSZ_UNROLL
    for (u32& pair : row.w) {
      const Row found = look_up_twice(singles, cursor.peek());
      cursor.skip(found.w[0], found.w[1]);
      pair = permute(found.w[0], found.w[1], 0x7632);
    }
    return row;
  }

  // If the first pair has no entry, the second look finds none either.
  GOSZ_DEVICE Row row_by_pairs(Cursor& cursor) const {
    const Row found = look_up_twice(pairs, cursor.peek());
    if (any_lane(found.w[1] == 0)) return row_by_singles(cursor);
    cursor.skip(found.w[0], found.w[1]);
    return {{u32(int(found.w[0]) >> 6), u32(int(found.w[1]) >> 6)}};
  }

  // read_row(b, j) gives row j of the chunk's block b.
  template <class ReadRow>
  static GOSZ_DEVICE void read_symbols(const Waiting& strip, ReadRow read_row) {
    GOSZ_NO_UNROLL
    for (u32 b = 0; b < kChunkBlocks; b++) {
      GOSZ_UNROLL
      for (u32 j = 0; j < 8; j += 2) {
        const Row upper = read_row(b, j), lower = read_row(b, j + 1);
        strip.rows(lane() % kChunks * kChunkBlocks + b, j) = {{upper.w[0], upper.w[1], lower.w[0], lower.w[1]}};
      }
    }
  }

  // Reads tokens until the places up to `end` are set, or so many bits have gone. Returns whether they are set.
  GOSZ_DEVICE bool read_tokens(const Waiting& strip, Cursor& cursor, u32 place, u32 end, int bits) const {
    const auto take = [&](u32 entry) {
      place += u16(entry) >> kZerosAt, bits -= entry % 32;
      if (place < end) strip.residual(place) = short(entry >> 16);
      place++;
    };
    GOSZ_NO_UNROLL
    while (place < end && bits > 0) {
      Row found = look_up_twice(singles, cursor.peek());
      take(found.w[0]);
      if (place < end && bits > 0) {
        take(found.w[1]);
      } else {
        found.w[1] = 0;
      }
      cursor.skip(found.w[0], found.w[1]);
    }
    return place >= end;
  }

  // Reads as many strips as the window holds, up to four. Returns whether their chunks join up.
  template <bool kHasRuns>
  GOSZ_DEVICE bool read_strips(const Strip& strip, Window& window, const Extent& tile, Progress& progress,
                               u32* scratch) const {
    const u32 chunk = lane() % kChunks, s = strip.number + lane() / kChunks;
    const Descriptor own = {from_lane(strip.listed.bits, s)};
    const Chunks<kHasRuns> chunks(own.tag());
    const u32 words = own.coder_words(), width = chunks.width;
    u32 start = own.words();
    add_from_below(start, kChunks, 32), add_from_below(start, 2 * kChunks, 32);
    start += strip.at - own.words();

    // The window moves up if that may bring in more strips. Outliers may stay outside it.
    const u32 reach = min(words, kMaxWords);
    if (any_lane(s < kStrips && start + reach > window.end) && int(strip.at + window.shift) > 7) {
      window.move_to(strip.at);
    }
    const bool is_in_window = s < kStrips && start + reach <= window.end;
    progress.first = strip.number, progress.end = strip.number + __popc(ballot(is_in_window)) / kChunks;
    if (any_lane(is_in_window && (width > kMaxSizeWidth || own.tag() >> kMergesAt != chunks.merges))) return false;
    const bool is_read = is_in_window && (!kHasRuns || (words && chunk <= chunks.last()));

    // The sizes say where each chunk starts. A lane with no strip reads whatever starts the window.
    const u32 first_bit = 32 * (is_read ? start + window.shift : 4), field_at = first_bit + chunk * width;
    const u32* field = window.words + field_at / 32;
    u32 size = __funnelshift_r(field[0], field[1], field_at) % (1 << width) + size_base(kHasRuns, words, width);
    u32 rows = 0x8888;  // a nibble for each block
    if (!kHasRuns) size += kChunkBlocks * kBlockLen;
    if (!kHasRuns && !tile.is_whole()) {
      GOSZ_NO_UNROLL
      for (u32 b = 0; b < kChunkBlocks; b++) {
        const u32 missing = kBlockLen - tile.values_of(s, kChunkBlocks * chunk + b);
        rows -= missing / 4 << 4 * b, size -= missing;
      }
    }
    u32 end = size;
    add_from_below(end, 1, kChunks), add_from_below(end, 2, kChunks), add_from_below(end, 4, kChunks);
    end += chunks.header_bits();
    const u32 begin = is_read ? min(end - size, 32 * reach) : 0;
    Cursor cursor(window.words, first_bit + begin);
    const Waiting waiting = {scratch + lane() / kChunks * Waiting::kWords};
    const bool is_last = chunk == chunks.last();
    bool is_full = true;
    __syncwarp();
    if (kHasRuns) {
      GOSZ_UNROLL
      for (u32 i = 0; i < kStripsAtOnce * Waiting::kWords / 4; i += 32)
        reinterpret_cast<Quad*>(scratch)[i + lane()] = {};
      __syncwarp();
      const u32 places = chunks.blocks() * kBlockLen, stop = is_last ? 32 * reach : min(end, 32 * reach);
      is_full = read_tokens(waiting, cursor, chunk * places, (chunk + 1) * places, is_read ? stop - begin : 0);
    } else if (!tile.is_whole()) {
      read_symbols(waiting, [&](u32 b, u32 j) { return j < (rows >> 4 * b & 15) ? row_by_singles(cursor) : Row{}; });
    } else if (any_lane(is_read && words > kMostPairedWords)) {
      read_symbols(waiting, [&](u32, u32) { return row_by_singles(cursor); });
    } else {
      read_symbols(waiting, [&](u32, u32) { return row_by_pairs(cursor); });
    }
    __syncwarp();
    const u32 stop = cursor.bit(window.words) - first_bit, coded = (stop + 31) / 32;
    progress.coded = from_lane(coded, lane() + chunks.last());
    const bool has_list = own.tag() % (1 << radius::kTagBits);
    const bool ends_well = is_full && coded <= reach && (has_list || coded == words);
    return !any_lane(is_read && !(is_last ? ends_well : stop == end));
  }

 public:
  GOSZ_DEVICE bool load(void* stored_table) {
    const Tables* tables = tables_of(stored_table);
    const u32 found = load_constant(reinterpret_cast<const u32*>(&tables->route));
    if (found == kDamaged) return false;
    if (threadIdx.x == 0) route = found;
    _Pragma("unroll 4") for (u32 i = threadIdx.x; i < 1 << kMaxLength; i += blockDim.x) {
      const int entry = load_constant(tables->entries + i);
      rle::Expander::Step step(found == kRuns ? entry >> kSymbolShift : 0);
      if (found != kRuns) step.value = entry >> kSymbolShift;
      singles[i] = u32(step.value) << 16 | u16(step.gap << kZerosAt) | u32(entry) % (1 << kSymbolShift);
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < 1 << kPairBits; i += blockDim.x) {
      const Row two = look_up_twice(singles, 4 * i);
      const u32 length = (two.w[0] + two.w[1]) % 32;
      const bool fits = length <= kPairBits && two.w[1] >> 16 != radius::kZero;
      pairs[i] = fits ? permute(two.w[0], two.w[1], 0x7632) << 6 | length : 0;
    }
    return true;
  }

  GOSZ_DEVICE bool add_strip(Block& sums, const Strip& strip, Window& window, const Extent& tile, Progress& progress,
                             u32* scratch) const {
    const bool runs = has_runs();
    if (runs && !strip.coder_words()) return !strip.tag();
    if (strip.number >= progress.end) {
      if (!(runs ? read_strips<kMayRun>(strip, window, tile, progress, scratch)
                 : read_strips<false>(strip, window, tile, progress, scratch))) {
        return false;
      }
    }
    const u32 turn = strip.number - progress.first;
    const Waiting waiting = {scratch + turn * Waiting::kWords};
    const u32 outlier_size = 1 << strip.tag() % (1 << radius::kTagBits) >> 1;
    Pairs flipped;
    waiting.fetch(flipped);
    if (outlier_size) {
      const u32 coded = from_lane(progress.coded, kChunks * turn);
      const bool is_inside = strip.at + strip.coder_words() <= window.end;
      const u32* list = is_inside ? window.at(strip.at + coded) : window.source + strip.at + coded;
      const BlockOutliers<kLayout> outliers(list, outlier_size, flipped);
      if (any_lane(lane() == 31 && coded + outliers.words() != strip.coder_words())) return false;
      if (!outliers.patch(waiting)) return outliers.add_block(sums, waiting, strip.is_along_x), true;
      waiting.fetch(flipped);
    }
    int r[kBlockLen];
    Signs<kLayout>::unflip(r, flipped);
    if (strip.is_along_x) {
      __syncwarp();  // which keeps this a branch
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 4) {
        const int three = r[i] + r[i + 1] + r[i + 2];
        sums[i] += r[i], sums[i + 1] += r[i] + r[i + 1], sums[i + 2] += three, sums[i + 3] += three + r[i + 3];
      }
    } else {
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) sums[i] += r[i];
    }
    return true;
  }
};

}  // namespace gosz::fast::huffman
