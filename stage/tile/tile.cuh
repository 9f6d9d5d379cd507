// Where a thread's block lies in the array. The twin of tile.go.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

constexpr int kThreads = 256, kWarps = 8, kBlockLen = 32, kTileLen = kThreads * kBlockLen;

// The unsigned integer that holds a T's bits.
template <class T> struct BitsOf;
template <> struct BitsOf<float> {
  using Type = u32;
};
template <> struct BitsOf<double> {
  using Type = u64;
};
template <class T> using Bits = typename BitsOf<T>::Type;

#define GOSZ_GRID_PARAMETERS                                                                                  \
  gosz::u64 nx, gosz::u64 ny, gosz::u64 nz, gosz::u64 counts, gosz::u64 reciprocal_x, gosz::u64 reciprocal_y, \
      gosz::u64 wholes, gosz::u64 form
#define GOSZ_GRID                                                                                             \
  Grid {                                                                                                      \
    nx, ny, nz, u32(counts), u32(counts >> 32), reciprocal_x, reciprocal_y, u32(wholes), u32(wholes >> 32),   \
        u32(form >> 32), u8(form), u8(form >> 8) == 2, u16(form >> 16)                                        \
  }

struct Grid {
  u64 nx, ny, nz;
  u32 count_x, count_y;
  u64 reciprocal_x, reciprocal_y;  // 2^63 / count, rounded up
  u32 whole_x, whole_y, whole_z;   // the tiles that the array's end does not cut
  u32 across;                      // a tile is 1 << across bricks wide
  bool box;
  u32 ahead;                       // how many tiles early to prefetch

  static GOSZ_DEVICE u32 divide(u32 n, u64 reciprocal) {
    return u32((u64(2 * n) * u32(reciprocal >> 32) + __umulhi(2 * n, u32(reciprocal))) >> 32);
  }
};

// The tile that is number k of `samples`.
GOSZ_DEVICE u32 sampled_tile(u32 k, u32 samples, u32 tiles) {
  return u32(u64(k) * tiles / samples) + __umulhi((k + 1) * 0x9e3779b9, tiles / samples);
}

// Shared memory with a row for each thread's block. Four words of padding in a row keep both rows and columns free of
// bank conflicts.
struct Rows {
  static constexpr int kPitch = kBlockLen + 4;
  alignas(16) u32 words[kThreads * kPitch];

  GOSZ_DEVICE u32& at(u32 thread, u32 i) { return words[thread * kPitch + i]; }
  GOSZ_DEVICE Quad& quad(u32 thread, u32 j) { return *reinterpret_cast<Quad*>(&at(thread, 4 * j)); }
  GOSZ_DEVICE u32* own() { return &at(32 * warp(), 0); }  // the warp's part
  GOSZ_DEVICE Quad& padding(u32 thread) { return quad(thread, 8); }

  GOSZ_DEVICE void put(const u32 (&block)[kBlockLen]) {
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) {
      quad(threadIdx.x, j) = {{block[4 * j], block[4 * j + 1], block[4 * j + 2], block[4 * j + 3]}};
    }
  }

  GOSZ_DEVICE void get(u32 (&block)[kBlockLen]) {
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) {
      const Quad q = quad(threadIdx.x, j);
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) block[4 * j + c] = q.w[c];
    }
  }
};

// One tile of a grid, as one thread sees it. kLine says whether the grid's layout is a line, or has bricks.
template <bool kLine>
struct Tile {
  const Grid& grid;
  u32 index;
  u64 origin;      // the array index of the tile's first value
  u32 sx, sy, sz;  // how far the tile extends inside the array
  u32 bx, by, bz;  // where the thread's brick lies in the tile
  u64 start;       // the array index of the first value of the thread's block
  u32 valid;       // the values of that block that lie inside the array

  GOSZ_DEVICE Tile(const Grid& g, u32 index) : grid(g), index(index) {
    if constexpr (kLine) {
      origin = u64(index) * kTileLen;
      sx = u32(lesser<u64>(kTileLen, g.nx - origin));
      sy = sz = 1, length = sx;
      bx = threadIdx.x;
      by = bz = 0;
      start = origin + bx * kBlockLen;
      valid = low_bits(int(sx - bx * kBlockLen), kBlockLen);
    } else {
      const u32 row = Grid::divide(index, g.reciprocal_x), plane = Grid::divide(row, g.reciprocal_y);
      const u32 column = index - row * g.count_x, line = row - plane * g.count_y;
      const u32 width = 4 << g.across, height = (g.box ? 256 : 2048) >> g.across, depth = g.box ? 8 : 1;
      const u64 x = u64(column) * width, y = u64(line) * height, z = u64(plane) * depth;
      origin = (z * g.ny + y) * g.nx + x;
      bx = threadIdx.x & ((1 << g.across) - 1);
      by = (g.box ? lane() : threadIdx.x) >> g.across;
      bz = g.box ? warp() : 0;
      start = ((z + bz) * g.ny + y + 8 * by) * g.nx + x + 4 * bx;
      sx = width, sy = height, sz = depth, valid = ~0u, length = kTileLen;
      if ((column < g.whole_x) & (line < g.whole_y) & (plane < g.whole_z)) return;
      keep_branch();
      sx = u32(lesser<u64>(width, g.nx - x));
      sy = u32(lesser<u64>(height, g.ny - y));
      sz = u32(lesser<u64>(depth, g.nz - z));
      length = sx * sy * sz;
      valid = bz < sz ? low_bits(int(sx - 4 * bx), 4) * 0x11111111 & low_bits(4 * int(sy - 8 * by), kBlockLen) : 0;
    }
  }

  GOSZ_DEVICE u32 size() const { return length; }

  // The distance in the array between a block's groups of four values.
  GOSZ_DEVICE u64 pitch() const { return kLine ? 4 : grid.nx; }

  // The array index of value i of the thread's block.
  GOSZ_DEVICE u64 index_in_block(u32 i) const { return start + (i >> 2) * pitch() + (i & 3); }

  // The array index of value i of the size() that lie inside the array, in C order.
  GOSZ_DEVICE u64 index_in_tile(u32 i) const {
    if constexpr (kLine) return origin + i;
    const u32 row = i / sx, plane = row / sy;
    return origin + (plane * grid.ny + (row - plane * sy)) * grid.nx + (i - row * sx);
  }

 private:
  u32 length;

  static GOSZ_DEVICE u32 low_bits(int n, int limit) { return u32((1ull << lesser(greater(n, 0), limit)) - 1); }
};

}  // namespace gosz
