// Stores a closed-loop predictor's codes, in segments. A thread block takes one tile.
// The twin of internal/frame/payload/closedloop.
#pragma once

#include "pipeline/stage.cuh"
#include "stage/quantize/loop.cuh"

namespace gosz {
namespace segments {

constexpr u32 kMaxSegments = 16, kMaxLattices = 40, kSamples = 96;

// The codes from position `start` on stand for the points of a lattice in the array, in C order.
struct Lattice {
  u64 start, origin, counts[3], strides[3];
};

// Points that lie evenly spaced in the array.
struct Run {
  u64 index;
  u32 stride, length;
};

struct Layout {
  u64 lengths[kMaxSegments];
  u32 first_tiles[kMaxSegments + 1];  // all that follow the last segment are the number of tiles
  u32 count, lattice_count;
  u32 table_stride;  // in bytes, from one segment's table to the next
  Lattice lattices[kMaxLattices];

  // Where in the array the point of a code lies, and up to 31 after it.
  GOSZ_DEVICE Run run(u64 position) const {
    u32 number = lattice_count - 1;
    while (lattices[number].start > position) number--;
    const Lattice& l = lattices[number];
    const u64 at = position - l.start, row = at / l.counts[0], z = row / l.counts[1];
    const u64 y = row - z * l.counts[1], x = at - row * l.counts[0];
    const int axis = l.counts[0] > 1 ? 0 : l.counts[1] > 1 ? 1 : 2;
    const u64 stride = l.strides[axis], left = l.counts[axis] - (axis == 0 ? x : axis == 1 ? y : z);
    const u64 index = l.origin + x * l.strides[0] + y * l.strides[1] + z * l.strides[2];
    return {index, u32(stride), stride >> 32 ? 1 : u32(lesser<u64>(left, 32))};
  }

  GOSZ_DEVICE u32 tiles() const { return first_tiles[kMaxSegments]; }
  GOSZ_DEVICE u64 head_words() const { return count + 2 * (u64(tiles()) + 1); }

  // The whole warp must call it.
  GOSZ_DEVICE u32 segment_of(u32 tile) const {
    return __popc(ballot(lane() < kMaxSegments && first_tiles[lane() % kMaxSegments + 1] <= tile));
  }

  // The codes that a tile has.
  GOSZ_DEVICE u32 length(u32 segment, u32 tile) const {
    return u32(lesser<u64>(lengths[segment] - u64(tile - first_tiles[segment]) * kTileLen, kTileLen));
  }

  // The values that exist in one of a tile's blocks.
  GOSZ_DEVICE u32 valid(u32 segment, u32 tile, u32 block = threadIdx.x) const {
    const int left = length(segment, tile) - block * kBlockLen;
    return left >= kBlockLen ? ~0u : left > 0 ? (1u << left) - 1 : 0;
  }
};

// A stream in a frame. `room` is the words that the buffer has, or the stream has, after the index.
struct Stream {
  const Layout& layout;
  u32* words;
  i64 room;
  StoredTable* tables;  // null unless the coder is fitted

  GOSZ_DEVICE u32* entry(u32 tile) const { return words + layout.count + 2 * u64(tile); }
  GOSZ_DEVICE u32* body() const { return words + layout.head_words(); }

  GOSZ_DEVICE const StoredTable& table(u32 segment) const {
    return *reinterpret_cast<const StoredTable*>(u64(tables) + segment * layout.table_stride);
  }

  // The words of the tables of the first `count` segments. The whole warp must call it.
  GOSZ_DEVICE u32 table_words(u32 count) const { return warp_sum(tables && lane() < count ? table(lane()).words : 0); }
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
  u32 exact = 0;
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if (int(block[i]) == kExact) exact |= 1u << i;
  }
  exact &= valid;
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if ((exact | ~valid) >> i & 1) block[i] = 0;
  }
  return exact;
}

// Visits each member of the sets of a strip's blocks, with neighbours in neighbouring lanes. It calls fetch(is member,
// array index) on several blocks, so that their loads overlap, and then put(word of the rows, array index, what was
// fetched) on the members. `rows` is the warp's own.
template <class Fetch, class Put>
GOSZ_DEVICE void each_exact(u32 set, u32 tile, u32 strip, u32* rows, const Layout& layout, Fetch fetch, Put put) {
  constexpr int kBatch = 8;
  GOSZ_NO_UNROLL
  while (any_lane(set)) {
    u32 part = 0, stride = 0;
    u64 origin = 0;
    if (set) {
      const u32 first = lowest_bit(set);
      const Run run = layout.run(first_position(tile, 32 * strip + lane()) + first);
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
        if (members[j]) put(rows[(start + j) * Rows::kPitch + lane()], indices[j], fetched[j]);
      }
    }
  }
}

// Loads the tile that the block is to count for its segment's table, if it has one. Each segment gets kSamples blocks.
GOSZ_DEVICE bool load_sample(Block& block, u32& segment, u32& valid, const short* codes, const Layout& layout) {
  segment = blockIdx.x / kSamples;
  const u32 k = blockIdx.x % kSamples, first = layout.first_tiles[segment];
  const u32 tiles = layout.first_tiles[segment + 1] - first;
  const u32 samples = lesser(lesser(tiles, 16 + tiles / 16), u32(kSamples));
  if (k >= samples) return false;
  const u32 tile = first + sampled_tile(k, samples, tiles);
  valid = layout.valid(segment, tile);
  load_codes(block, codes, tile, valid);
  return true;
}

// Writes a tile and its entry. The last tile leaves the stream's words after the index at `end`.
template <class T, class MakeCoder>
GOSZ_DEVICE void encode(const Stream& stream, u64* end, const short* codes, const Bits<T>* array, MakeCoder make_coder,
                        scan::Slot* slots, Shared& shared) {
  const scan::Ticket ticket = scan::draw_ticket(slots);
  const scan::LookBack look_back(slots, ticket);
  const u32 tile = ticket.index;
  const u32 segment = stream.layout.segment_of(tile), valid = stream.layout.valid(segment, tile);
  Block block;
  const u32 exact = load_codes(block, codes, tile, valid);
  exceptions::Section<T> section;
  if (any_lane(exact)) {
    Bits<T> values[kBlockLen] = {};
    int half = 0;
    transfer::by_words(values, [&](Block& words) {
      each_exact(
          exact, tile, warp(), shared.rows.own(), stream.layout,
          [&](bool is_member, u64 index) {
            return bit_cast<u32>(load_if(is_member, reinterpret_cast<const float*>(array + index) + half));
          },
          [](u32& word, u64, u32 fetched) { word = fetched; });
      half++;
      __syncwarp();
      shared.rows.get(words);
    });
    section = exceptions::Section<T>(values, exact, valid, 0, [&] { return load_constant(array); });
    // Loading the block again, by a route that the compiler cannot see through, frees its registers for the values.
    load_codes(block, codes, from_lane(tile, 0), valid);
  }
  auto coder = make_coder(segment, tile);
  coder.begin_encoding();
  coder.measure(block, valid, shared.rows);
  const auto directory = Directory::of_warps(Descriptor::of(coder.words, section.words, coder.tag), shared.descriptors);
  const u32 words = directory.words(), table_words = tile == 0 ? stream.table_words(stream.layout.count) : 0;
  if (warp() == 0) look_back.announce(table_words + words);
  coder.prepare(block, shared.rows);
  const auto place = [&] {
    if (warp() > 0) return;
    const u64 start = look_back.start(table_words + words) + table_words;
    if (lane() > 0) return;
    shared.entry = Entry::of(start, kCoded, 0, directory.nibbles);
    if (i64(start + words) <= stream.room) store_pair(stream.entry(tile), shared.entry.bits);
    if (tile == gridDim.x - 1) *end = start + words;
  };
  const auto destination = [&] {
    return i64(shared.entry.start() + words) <= stream.room ? stream.body() + shared.entry.start() : nullptr;
  };
  const auto write = [&](u32* dst) {
    directory.write(dst);
    dst += directory.own_start();
    coder.write(dst, block, shared.rows);
    if (!section.words) return;
    section.write(dst + coder.words, valid, [&](u32 i) {
      return load_constant(array + stream.layout.run(first_position(tile, threadIdx.x) + i).index);
    });
  };
  const u32* spooled = write_and_place(coder.spool(shared.rows), words, place, destination, write);
  if (!spooled) return;
  __syncthreads();
  u32* dst = destination();
  GOSZ_NO_UNROLL
  for (u32 i = threadIdx.x; dst && i < words; i += kThreads) dst[i] = spooled[i];
}

// Writes what the tiles leave of a stream that fits: the tables, where each ends, and the last entry.
// One whole thread block must call it.
GOSZ_DEVICE void finish(const Stream& stream, u64 end) {
  for (u32 segment = warp(); segment < stream.layout.count; segment += kWarps) {
    const u32 start = stream.table_words(segment), words = stream.tables ? stream.table(segment).words : 0;
    for (u32 i = lane(); i < words; i += 32) stream.body()[start + i] = stream.table(segment).stored[i];
    if (lane() == 0) stream.words[segment] = start + words;
  }
  if (threadIdx.x == 0) store_pair(stream.entry(stream.layout.tiles()), end);
}

// The thread block's tile, as the index and its directory describe it. The whole warp must make it.
struct OpenedTile {
  const Entry entry;
  const u64 end;
  const bool is_inside;
  const u32* words;
  const Directory directory;

  GOSZ_DEVICE explicit OpenedTile(const Stream& stream)
      : entry{load_pair(stream.entry(blockIdx.x))},
        end(Entry{load_pair(stream.entry(blockIdx.x + 1))}.start()),
        is_inside(entry.start() + __popc(entry.nibbles()) <= end &&
                  (blockIdx.x == gridDim.x - 1 ? i64(end) == stream.room : i64(end) <= stream.room)),
        words(stream.body() + entry.start()),
        directory(words, is_inside ? entry.nibbles() : 0) {}

  GOSZ_DEVICE bool is_sound() const { return (directory.words() == end - entry.start()) & is_inside; }
};

// Puts a strip's exact values into the array. `rows` is the warp's own, and the whole warp must call it.
template <class B>
GOSZ_DEVICE void put_exact(B* array, B (&values)[kBlockLen], u32 exact, u32 strip, u32* rows, const Layout& layout) {
  int half = 0;
  transfer::by_words(values, [&](Block& words) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 4) {
      const Quad quad = {{words[i], words[i + 1], words[i + 2], words[i + 3]}};
      *reinterpret_cast<Quad*>(rows + lane() * Rows::kPitch + i) = quad;
    }
    __syncwarp();
    each_exact(
        exact, blockIdx.x, strip, rows, layout, [](bool, u64) { return 0u; },
        [&](u32& word, u64 index, u32) { reinterpret_cast<u32*>(array + index)[half] = word; });
    half++;
  });
  __syncwarp();
}

// Sets a tile's codes, and puts its exact values into the array. Returns whether the warp's part is well formed.
template <class T, class MakeCoder>
GOSZ_DEVICE bool decode(short* codes, Bits<T>* array, const Stream& stream, MakeCoder make_coder) {
  __shared__ Rows rows;
  const OpenedTile tile(stream);
  const u32 segment = stream.layout.segment_of(blockIdx.x), valid = stream.layout.valid(segment, blockIdx.x);
  const Descriptor own = tile.directory.own();
  auto coder = make_coder(segment, blockIdx.x);
  coder.begin_decoding();
  if (!tile.is_sound()) return false;
  const u32* src = tile.words + tile.directory.own_start();

  u32 exact = 0;
  bool ok = true;
  if (own.exception_words()) {
    Bits<T> values[kBlockLen] = {};
    const auto unchanged = [](Bits<T> bits) { return bits; };
    ok = exceptions::patch(values, exact, src + own.coder_words(), own.exception_words(), valid, unchanged);
    put_exact(array, values, exact, warp(), rows.own(), stream.layout);
  }
  Block block;
  if (!coder.read(block, src, own.coder_words(), own.tag(), valid, rows) || !ok) return false;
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
