// Stores a closed-loop predictor's codes with a codebook for each segment. The twin of segments.go.
// A block takes one tile. `run_of(position)` gives where in the array a code's value lies (index), and how many values
// from there on (length, from 1 to 32) lie evenly spaced (stride).
#pragma once

#include "pipeline/layout.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/huffman/coder.cuh"
#include "stage/quantize/loop.cuh"

namespace gosz {
namespace segments {

constexpr u32 kMaxSegments = 16, kSamples = 96;
using Coder = huffman::Coder<true>;

struct Table {
  u64 lengths[kMaxSegments];
  u32 first_tiles[kMaxSegments + 1];  // all that follow the last segment are the number of tiles
  u32 count;

  GOSZ_DEVICE u32 tiles() const { return first_tiles[kMaxSegments]; }
  GOSZ_DEVICE u64 head_words() const { return count + 2 * (u64(tiles()) + 1); }

  // The whole warp must call it.
  GOSZ_DEVICE u32 segment_of(u32 tile) const { return __popc(ballot(lane() < kMaxSegments && first_tiles[lane() % kMaxSegments + 1] <= tile)); }

  // The values of the thread's block that exist.
  GOSZ_DEVICE u32 valid(u32 segment, u32 tile) const {
    const i64 left = lengths[segment] - u64(tile - first_tiles[segment]) * kTileLen - threadIdx.x * kBlockLen;
    return left >= kBlockLen ? ~0u : left > 0 ? (1u << left) - 1 : 0;
  }
};

// A stream in a frame. `room` is the words that the buffer has, or the stream has, after the index.
struct Stream {
  const Table& table;
  u32* words;
  i64 room;

  GOSZ_DEVICE u32* entry(u32 tile) const { return words + table.count + 2 * u64(tile); }
  GOSZ_DEVICE u32* body() const { return words + table.head_words(); }
};

GOSZ_DEVICE u64 first_position(u32 tile, u32 thread) { return u64(tile) * kTileLen + thread * kBlockLen; }

// Sets the thread's block, with zero in place of kExact, and returns the set of those places.
GOSZ_DEVICE u32 load_codes(Block& block, const short* codes, u32 tile, u32 valid) {
  int least = 0;
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i += 8) {
    const Quad pairs = load_constant(reinterpret_cast<const Quad*>(codes + first_position(tile, threadIdx.x) + i));
    GOSZ_UNROLL
    for (int c = 0; c < 8; c++) {
      block[i + c] = permute(pairs.w[c / 2], 0, c % 2 ? 0xbb32 : 0x9910);
      least = lesser(least, int(block[i + c]));
    }
  }
  if (!any_lane(least == kExact || ~valid)) return 0;
  const u32 exact = valid & radius::members(block, [](u32 code) { return int(code) == kExact; });
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if ((exact | ~valid) >> i & 1) block[i] = 0;
  }
  return exact;
}

// Visits each member of the warp's sets, with neighbours in neighbouring lanes. It calls fetch(is member, array index) on
// several blocks, so that their loads overlap, and then put(word of the rows, array index, what was fetched) on the members.
template <class RunOf, class Fetch, class Put>
GOSZ_DEVICE void each_exact(u32 set, Rows& rows, RunOf run_of, Fetch fetch, Put put) {
  constexpr int kBatch = 8;
  GOSZ_NO_UNROLL
  while (any_lane(set)) {
    u32 part = 0, stride = 0;
    u64 origin = 0;
    if (set) {
      const u32 first = lowest_bit(set);
      const auto run = run_of(first_position(blockIdx.x, threadIdx.x) + first);
      part = set & (~0u >> (32 - run.length)) << first, stride = run.stride, origin = run.index - u64(first) * stride;
    }
    set &= ~part;
    GOSZ_NO_UNROLL
    for (u32 holders = ballot(part); holders;) {
      const u32 start = lowest_bit(holders) / kBatch * kBatch;
      holders &= ~(((1u << kBatch) - 1) << start);
      bool members[kBatch];
      u64 indices[kBatch];
      u32 fetched[kBatch];
      GOSZ_UNROLL
      for (int j = 0; j < kBatch; j++) {
        members[j] = from_lane(part, start + j) >> lane() & 1;
        indices[j] = from_lane(origin, start + j) + u64(lane()) * from_lane(stride, start + j);
        fetched[j] = fetch(members[j], indices[j]);
      }
      GOSZ_UNROLL
      for (int j = 0; j < kBatch; j++) {
        if (members[j]) put(rows.at(32 * warp() + start + j, lane()), indices[j], fetched[j]);
      }
    }
  }
}

// Adds one sample of one segment to that segment's histogram. It runs kSamples blocks for each segment.
GOSZ_DEVICE void count(huffman::Tables* tables, const short* codes, const Table& table, Rows& rows) {
  __shared__ Histogram histogram;
  const u32 segment = blockIdx.x / kSamples, k = blockIdx.x % kSamples, first = table.first_tiles[segment];
  const u32 tiles = table.first_tiles[segment + 1] - first, samples = lesser(lesser(tiles, 16 + tiles / 16), u32(kSamples));
  if (k >= samples) return;
  const u32 tile = first + sampled_tile(k, samples, tiles), valid = table.valid(segment, tile);
  Block block;
  load_codes(block, codes, tile, valid);
  histogram.clear();
  Coder::count_into(histogram, block, valid, rows);
  histogram.flush(tables[segment].counts);
}

// The words of the codebooks before number `count`. The whole warp must call it.
GOSZ_DEVICE u32 book_words(const huffman::Tables* tables, u32 count) { return warp_sum(lane() < count ? tables[lane()].stored_words : 0); }

// Writes a tile and its entry. The last tile leaves the stream's words after the index at `end`.
template <class T, class RunOf>
GOSZ_DEVICE void encode(const Stream& stream, u64* end, const short* codes, const Bits<T>* array, RunOf run_of,
                        huffman::Tables* tables, scan::Slot* slots, Shared& shared) {
  scan::LookBack look_back(slots);
  if (warp() == 0) look_back.begin();
  const u32 segment = stream.table.segment_of(blockIdx.x), valid = stream.table.valid(segment, blockIdx.x);
  Block block;
  const u32 exact = load_codes(block, codes, blockIdx.x, valid);
  exceptions::Section<T> section;
  if (any_lane(exact)) {
    Bits<T> values[kBlockLen] = {};
    int half = 0;
    transfer::by_words(values, [&](Block& words) {
      each_exact(exact, shared.rows, run_of,
                 [&](bool is_member, u64 index) { return bit_cast<u32>(load_if(is_member, reinterpret_cast<const float*>(array + index) + half)); },
                 [](u32& word, u64, u32 fetched) { word = fetched; });
      half++;
      __syncwarp();
      shared.rows.get(words);
    });
    section = exceptions::Section<T>(values, exact, valid, 0, array);
    // Loading the block again, by a route that the compiler cannot see through, frees its registers for the values.
    load_codes(block, codes, from_lane(blockIdx.x, 0), valid);
  }
  Coder coder(tables + segment);
  coder.begin_encoding();
  coder.measure(block, valid, shared.rows);
  if (lane() == 0) shared.listings[warp()] = Listing::of(coder.words, section.words, coder.tag).bits;
  __syncthreads();
  const Listing listed = {lane() < kWarps ? shared.listings[lane()] : 0};
  const u32 stored = directory::transpose(listed.bits), nibbles = ballot(stored), words = __popc(nibbles) + warp_sum(listed.words());
  const u32 books = blockIdx.x == 0 ? book_words(tables, stream.table.count) : 0;
  if (warp() == 0) look_back.announce(books + words);
  coder.prepare(block, shared.rows);
  if (warp() == 0) {
    const u64 start = look_back.start(books + words) + books;
    if (lane() == 0) shared.start = start;
    if (lane() == 0 && blockIdx.x == gridDim.x - 1) *end = start + words;
  }
  __syncthreads();
  if (i64(shared.start + words) > stream.room) return;
  u32* dst = stream.body() + shared.start;
  if (threadIdx.x == 0) store_pair(stream.entry(blockIdx.x), Entry::of(shared.start, kCoded, 0, nibbles).bits);
  if (warp() == 0 && stored) dst[__popc(nibbles & lanes_below())] = stored;
  dst += __popc(nibbles) + warp_sum(lane() < warp() ? listed.words() : 0);
  coder.write(dst, block, shared.rows);
  if (section.words) {
    section.write(dst + coder.words, valid, [&](u32 i) { return load_constant(array + run_of(first_position(blockIdx.x, threadIdx.x) + i).index); });
  }
}

// Writes what the tiles leave of a stream that fits: the codebooks, where each ends, and the last entry. One whole block must call it.
GOSZ_DEVICE void finish(const Stream& stream, u64 end, const huffman::Tables* tables) {
  for (u32 book = warp(); book < stream.table.count; book += kWarps) {
    const u32 start = book_words(tables, book), words = tables[book].stored_words;
    for (u32 i = lane(); i < words; i += 32) stream.body()[start + i] = tables[book].stored[i];
    if (lane() == 0) stream.words[book] = start + words;
  }
  if (threadIdx.x == 0) store_pair(stream.entry(stream.table.tiles()), end);
}

// Sets a tile's codes, and puts its exact values into the array. Returns whether the warp's part is well formed.
template <class T, class RunOf>
GOSZ_DEVICE bool decode(short* codes, Bits<T>* array, const Stream& stream, RunOf run_of, huffman::Tables* tables, Rows& rows) {
  const Entry entry = {load_pair(stream.entry(blockIdx.x))}, next = {load_pair(stream.entry(blockIdx.x + 1))};
  const u32 segment = stream.table.segment_of(blockIdx.x), valid = stream.table.valid(segment, blockIdx.x), preamble = __popc(entry.nibbles());
  if (entry.start() + preamble > next.start() || i64(next.start()) > stream.room) return false;
  if (blockIdx.x == gridDim.x - 1 && i64(next.start()) != stream.room) return false;
  const u32* src = stream.body() + entry.start();
  const Listing listed = directory::read(src, entry.nibbles()), own = {from_lane(listed.bits, warp())};
  Coder coder(tables + segment);
  coder.begin_decoding();
  if (preamble + warp_sum(listed.words()) != next.start() - entry.start()) return false;
  src += preamble + warp_sum(lane() < warp() ? listed.words() : 0);

  u32 exact = 0;
  if (own.exception_words()) {
    Bits<T> values[kBlockLen] = {};
    if (!exceptions::patch(values, exact, src + own.coder_words(), own.exception_words(), valid, [](Bits<T> bits) { return bits; })) return false;
    int half = 0;
    transfer::by_words(values, [&](Block& words) {
      rows.put(words);
      __syncwarp();
      each_exact(exact, rows, run_of, [](bool, u64) { return 0u; }, [&](u32& word, u64 index, u32) { reinterpret_cast<u32*>(array + index)[half] = word; });
      half++;
    });
    __syncwarp();
  }
  Block block;
  if (!coder.read(block, src, own.coder_words(), own.tag(), valid, rows)) return false;
  if (any_lane(exact)) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (exact >> i & 1) block[i] = u32(kExact);
    }
  }
  // Through the rows, so that each store of the warp covers whole lines.
  GOSZ_UNROLL
  for (int j = 0; j < 4; j++) {
    const auto pair = [&](int c) { return permute(block[8 * j + c], block[8 * j + c + 1], 0x5410); };
    rows.quad(threadIdx.x, j) = {{pair(0), pair(2), pair(4), pair(6)}};
  }
  __syncwarp();
  Quad* strip = reinterpret_cast<Quad*>(codes + first_position(blockIdx.x, 32 * warp()));
  GOSZ_UNROLL
  for (int j = 0; j < 4; j++) strip[32 * j + lane()] = rows.quad(32 * warp() + 8 * j + lane() / 4, lane() % 4);
  return true;
}

}  // namespace segments
}  // namespace gosz
