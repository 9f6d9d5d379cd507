// Makes a stage from a function that guesses each code from those before it. The twin of predict.go.
#pragma once

#include "pipeline/stage.cuh"

namespace gosz {

// The codes before one value of a tile. They count steps from the tile's first code.
class Neighbours {
  const u32* own;
  int nx, ny;
  Staging* staging;

 public:
  int x, y, z;  // the value's place in its tile; x is the fastest axis
  u64 option;   // the stage's

  GOSZ_DEVICE Neighbours(const u32* box, int nx, int ny, int x, int y, int z, u64 option, Staging* staging)
      : own(box + (z * ny + y) * nx + x), nx(nx), ny(ny), staging(staging), x(x), y(y), z(z), option(option) {}

  // The code that lies so many steps back along each axis, as Neighbours.At in predict.go has it.
  GOSZ_DEVICE int at(int dx, int dy, int dz) const {
    if (!dx && !dy && !dz) return 0;
    if ((dx | dy | dz) < 0) {
      const bool is_earlier = (dz > 0 || (dz == 0 && dy > 0)) && dx + 2 * dy + 4 * dz > 0;
      if (staging->version == 1) return 0;
      if (!is_earlier) staging->fault = 1;
      if (!is_earlier || x - dx >= nx || y - dy >= ny) return 0;
    }
    return dx > x || dy > y || dz > z ? 0 : int(own[-((dz * ny + dy) * nx + dx)]);
  }
};

// The tile lies in the rows in C order.
template <bool kIsLine, int (*kGuess)(const Neighbours&)>
class Guessing {
  using Place = Tile<kIsLine>;
  u64 option;
  Staging* staging;

  // Calls f with each of the thread's codes that lies inside the array, and its place.
  template <class F>
  static GOSZ_DEVICE void each(Block& block, const Place& tile, F f) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (tile.valid >> i & 1)
        f(block[i], kIsLine ? kBlockLen * tile.bx + i : 4 * tile.bx + i % 4, kIsLine ? 0 : 8 * tile.by + i / 4,
          tile.bz);
    }
  }

  static GOSZ_DEVICE u32& at(Rows& rows, const Place& tile, u32 x, u32 y, u32 z) {
    return rows.words[(z * tile.sy + y) * tile.sx + x];
  }

  GOSZ_DEVICE u32 guess(Rows& rows, const Place& tile, u32 x, u32 y, u32 z) const {
    return kGuess(Neighbours(rows.words, tile.sx, tile.sy, x, y, z, option, staging));
  }

 public:
  static constexpr bool kLine = kIsLine;

  GOSZ_DEVICE Guessing(u64 option, Staging* staging) : option(option), staging(staging) {}

  GOSZ_DEVICE lorenzo::Prediction forward(Block& block, const Place& tile, Rows& rows,
                                          lorenzo::Scratch& scratch) const {
    if (threadIdx.x == 0) scratch.totals[0][0] = block[0];
    __syncthreads();
    const u32 base = scratch.totals[0][0];
    each(block, tile, [&](u32& code, u32 x, u32 y, u32 z) { at(rows, tile, x, y, z) = code -= base; });
    __syncthreads();
    each(block, tile, [&](u32& code, u32 x, u32 y, u32 z) { code -= guess(rows, tile, x, y, z); });
    return {0, base};
  }

  // The values of one wavefront, x + 2y + 4z, need only those of earlier ones.
  // A single row has no such freedom, so one thread takes it.
  GOSZ_DEVICE bool inverse(Block& block, lorenzo::Prediction p, const Place& tile, Rows& rows,
                           lorenzo::Scratch&) const {
    __syncthreads();
    each(block, tile, [&](u32& residual, u32 x, u32 y, u32 z) { at(rows, tile, x, y, z) = residual; });
    __syncthreads();
    const u32 row_count = tile.sy * tile.sz, fronts = tile.sx + 2 * (tile.sy - 1) + 4 * (tile.sz - 1);
    GOSZ_NO_UNROLL
    for (u32 front = 0; front < fronts && (row_count > 1 || threadIdx.x == 0); front++) {
      GOSZ_NO_UNROLL
      for (u32 row = threadIdx.x; row < row_count; row += kThreads) {
        const u32 z = kLine ? 0 : row / tile.sy, y = row - z * tile.sy, x = front - 2 * y - 4 * z;
        if (x < tile.sx) at(rows, tile, x, y, z) += guess(rows, tile, x, y, z);
      }
      if (row_count > 1) __syncthreads();
    }
    __syncthreads();
    each(block, tile, [&](u32& code, u32 x, u32 y, u32 z) { code = at(rows, tile, x, y, z) + p.base; });
    __syncthreads();
    return p.choice == 0;
  }
};

}  // namespace gosz

// Defines the kernels of a stage from `__device__ int function(const gosz::Neighbours&)`.
#define GOSZ_PREDICT_STAGE(name, function) \
  GOSZ_PREDICTOR_STAGE(name, (Guessing<true, function>(option, staging)), \
                       (Guessing<false, function>(option, staging)))
