// Tiles as the fast path sees them: a warp takes several strips in turn. The array is aligned to 16 bytes and its rows
// are multiples of four values, so a row of a block is all inside the array or all outside.
// A line is taken as a plane that is one brick wide.
#pragma once

#include <type_traits>

#include "stage/tile/tile.cuh"

namespace gosz::fast {

enum Layout { kLine, kPlane, kBox };

constexpr u32 kStrips = kWarps;

// The type of float that a payload has for an array's type of element. One that is narrower names its own.
template <class E>
struct Itself {
  using Wide = E;
};
template <class E>
using Wide = typename std::conditional_t<std::is_floating_point_v<E>, Itself<E>, E>::Wide;

// How far a tile extends inside the array.
template <Layout kLayout>
struct Extent {
  u32 across;  // a tile is 1 << across bricks wide
  u32 sx, sy, sz;

  GOSZ_DEVICE u32 width() const { return 1 << across; }
  GOSZ_DEVICE u32 strip_rows() const { return 256 >> across; }
  GOSZ_DEVICE u32 size() const { return sx * sy * sz; }
  GOSZ_DEVICE bool is_whole() const { return size() == kTileLen; }

  // Where a block starts in its strip.
  GOSZ_DEVICE u32 column_of(u32 block) const { return 4 * (block & (width() - 1)); }
  GOSZ_DEVICE u32 row_of(u32 block) const { return 8 * (block >> across); }

  // How many columns of the lane's block lie inside the array.
  GOSZ_DEVICE u32 columns() const { return min(max(int(sx - column_of(lane())), 0), 4); }

  // The values by which the second half of a tile is the longer. Rows of a multiple of four leave none.
  GOSZ_DEVICE u32 odd_one() const { return 0; }

  // How many rows lie inside the array, from the first of a block of strip s. It may be more than 8, or negative.
  GOSZ_DEVICE int rows_from(u32 s, u32 block = lane()) const {
    const int rows = kLayout == kBox ? (s < sz ? sy : 0) : sy - s * strip_rows();
    return column_of(block) < sx ? rows - row_of(block) : 0;
  }

  GOSZ_DEVICE u32 values_of(u32 s, u32 block = lane()) const { return 4 * min(max(rows_from(s, block), 0), 8); }

  // The places of the lane's block that lie inside the array.
  GOSZ_DEVICE u32 valid(u32 s) const { return u32((1ull << values_of(s)) - 1); }
};

// These move values of 4 or 8 bytes. After a memcpy, the compiler would keep them in registers twice.
template <class Value, int kWords>
GOSZ_DEVICE void unpack(Value* values, const Words<kWords>& q) {
  GOSZ_UNROLL
  for (int i = 0; i < 4 * kWords / int(sizeof(Value)); i++) {
    if constexpr (sizeof(Value) == 4) values[i] = bit_cast<Value>(q.w[i]);
    if constexpr (sizeof(Value) == 8) values[i] = bit_cast<Value>(q.w[2 * i] | u64(q.w[2 * i + 1]) << 32);
  }
}

template <class Value>
GOSZ_DEVICE Quad pack(const Value* values) {
  Quad q;
  GOSZ_UNROLL
  for (int i = 0; i < 4; i++) {
    if constexpr (sizeof(Value) == 4) q.w[i] = bit_cast<u32>(values[i]);
    if constexpr (sizeof(Value) == 8) q.w[i] = u32(bit_cast<u64>(values[i / 2]) >> i % 2 * 32);
  }
  return q;
}

// A place in a strip.
struct Place {
  u32 block, row, column;
};

// A batch is 4 KiB of a strip, which a warp moves in eight accesses of 16 bytes a lane. Each access covers whole
// sectors of memory. Floats of 16 bits move as their wide type does, in half the bytes.
template <class T, Layout kLayout>
struct Batching {
  static constexpr u32 kBatches = sizeof(T) / 4;  // of a strip
  static constexpr u32 kAccessLen = 16 / sizeof(T), kLen = 8 * kAccessLen;
  static constexpr u32 kAccessRows = kLayout == kLine ? 8 * kAccessLen : 1;  // from one access to the next
  static constexpr bool kIsOwnBlock = kLayout != kLine && kBatches == 1;     // whether a lane moves just that

  // Where a lane's first access of a batch starts.
  static GOSZ_DEVICE Place first(u32 batch, u32 mover = lane()) {
    if (kLayout != kLine) return {(32 * batch + mover) / kBatches, 0, mover % kBatches * kAccessLen};
    const u32 i = 32 * kLen * batch + mover * kAccessLen;
    return {i / kBlockLen, i % kBlockLen / 4, i % 4};
  }

  // How far after that access k starts.
  static GOSZ_DEVICE constexpr Place step(u32 k) { return {k * kAccessRows / 8, k * kAccessRows % 8, 0}; }
};

template <class T, Layout kLayout>
struct Tile : Extent<kLayout> {
  using Extent<kLayout>::across, Extent<kLayout>::sx, Extent<kLayout>::sy, Extent<kLayout>::sz;
  using Batching = fast::Batching<Wide<T>, kLayout>;
  using Access = Words<Batching::kAccessLen * sizeof(T) / 4>;

  T* origin;
  u32 pitch;  // of a row
  u64 strip_pitch;

  GOSZ_DEVICE Tile(void* array, const Grid& g, u32 index) {
    if constexpr (kLayout == kLine) {
      const u64 first = u64(index) * kTileLen;
      origin = static_cast<T*>(array) + first, pitch = 4, strip_pitch = kTileLen / kStrips;
      across = 0, sx = 4, sy = u32(lesser<u64>(kTileLen, g.nx - first)) / 4, sz = 1;
    } else {
      across = g.across, pitch = u32(g.nx);
      const u32 columns = 4 << across, rows = this->strip_rows() * (kLayout == kBox ? 1 : kStrips), ny = u32(g.ny);
      const u32 row = Grid::divide(index, g.reciprocal_x), slab = Grid::divide(row, g.reciprocal_y);
      const u32 x = (index - row * g.count_x) * columns, y = (row - slab * g.count_y) * rows;
      const u32 z = slab * (kLayout == kBox ? kStrips : 1);
      strip_pitch = u64(pitch) * (kLayout == kBox ? ny : this->strip_rows());
      origin = static_cast<T*>(array) + (u64(z) * ny + y) * pitch + x;
      sx = min(columns, pitch - x), sy = min(rows, ny - y), sz = kLayout == kBox ? min(kStrips, u32(g.nz) - z) : 1;
    }
  }

  GOSZ_DEVICE T* at(u32 s, Place p) const {
    return origin + s * strip_pitch + u64(this->row_of(p.block) + p.row) * pitch + this->column_of(p.block) + p.column;
  }

  // The same column, some rows further down.
  GOSZ_DEVICE Access* below(T* p, u32 rows) const {
    return reinterpret_cast<Access*>(reinterpret_cast<u8*>(p) + u64(pitch) * u32(rows * sizeof(T)));
  }

  // The access of kLen values at a place, or the nearest that lie inside the array.
  template <class Moved = Access, u32 kLen = Batching::kAccessLen>
  GOSZ_DEVICE const Moved* nearest(u32 s, Place p) const {
    const u64 plane = kLayout == kBox ? min(s, sz - 1) * strip_pitch : 0;
    const u32 y = min((kLayout == kBox ? 0 : s * this->strip_rows()) + this->row_of(p.block) + p.row, sy - 1);
    const u32 x = min(this->column_of(p.block) + p.column, sx - kLen);
    return reinterpret_cast<const Moved*>(origin + plane + u64(y) * pitch + x);
  }

  // Value i of the size() that lie inside the array, in C order.
  GOSZ_DEVICE T* value(u32 i) const { return origin + i / sx / sy * strip_pitch + u64(i / sx % sy) * pitch + i % sx; }

  // Doubles are a little faster past the L1 cache, and floats through it. A row of halves is part of a line.
  static GOSZ_DEVICE Access load_access(const Access* p) {
    if constexpr (sizeof(T) == 2) {
      return load_with_line(p);
    } else {
      return sizeof(T) == 4 ? load_constant(p) : load_once(p);
    }
  }

  // Loads one of the tile's batches. Places outside the array repeat its edge, and so need no test until their
  // residuals are cleared. Floats of 16 bits stay two to a word.
  template <class Value, int kCount>
  GOSZ_DEVICE void load(Value (&values)[kCount], u32 batch) const {
    const u32 s = batch / Batching::kBatches;
    Place first = Batching::first(batch % Batching::kBatches);
    Access accesses[8];
    if (this->is_whole()) {
      T* start = at(s, first);
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++) accesses[k] = load_access(below(start, k * Batching::kAccessRows));
    } else {
      first.block = from_lane(first.block, lane());  // which keeps this arithmetic out of the common path
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++, first.row += Batching::kAccessRows) accesses[k] = load_access(nearest(s, first));
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < 8; k++) unpack(values + k * kCount / 8, accesses[k]);
  }

  // Loads the lane's own block, likewise.
  GOSZ_DEVICE void load_block(Bits<Wide<T>> (&values)[kBlockLen], u32 s) const {
    GOSZ_UNROLL
    for (u32 i = 0; i < kBlockLen; i += Batching::kAccessLen) {
      unpack(values + i, load_constant(nearest(s, {lane(), i / 4, i % 4})));
    }
  }

  // Starts to bring a whole tile's strip of floats into the L2 cache. A lane asks for one of its own rows.
  GOSZ_DEVICE void prefetch_strip(u32 s) const { prefetch(at(s, {lane(), lane() % 8, 0})); }

  // Stores a strip. quad(first, step) gives the access that is a step after the first of a batch.
  template <class Source>
  GOSZ_DEVICE void store(u32 s, Source quad) const {
    GOSZ_UNROLL
    for (u32 batch = 0; batch < Batching::kBatches; batch++) {
      const Place first = Batching::first(batch);
      T* start = at(s, first);
      const int rows = this->rows_from(s, first.block) - first.row;
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++) {
        const bool is_inside = int(k * Batching::kAccessRows) < rows;
        store_output_if(is_inside, below(start, k * Batching::kAccessRows), quad(first, Batching::step(k)));
      }
    }
  }
};

}  // namespace gosz::fast
