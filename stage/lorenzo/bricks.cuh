// Lorenzo prediction for a tile of bricks, along the axes that the tile chooses. The twin of bricks.go.
// Neighbours along x are in other lanes, and those along z in other warps.
#pragma once

#include "stage/lorenzo/lorenzo.cuh"

namespace gosz {
namespace lorenzo {

class AdaptiveBricks {
  static constexpr u32 kX = 1, kY = 2, kZ = 4;
  using Brick = u32[kBlockLen];
  using Place = Tile<false>;

  static GOSZ_DEVICE u32 choices(const Place& tile) { return tile.grid.box ? 8 : 4; }

  static GOSZ_DEVICE u32 from_left(u32 x, const Place& tile) {
    const u32 left = from_below(x, 1);
    return tile.bx ? left : 0;
  }

  // Adds the prices of a row without and with a difference along x.
  static GOSZ_DEVICE void price(u32* sums, const Quad& row, const Place& tile) {
    u32 left = from_left(row.w[3], tile);
    GOSZ_UNROLL
    for (int c = 0; c < 4; c++) {
      if (tile.valid >> c & 1) {
        sums[0] = __sad(row.w[c], 0, sums[0]);
        sums[kX] = __sad(row.w[c], left, sums[kX]);
      }
      left = row.w[c];
    }
  }

  static GOSZ_DEVICE Quad minus(Quad a, const Quad& b) {
    GOSZ_UNROLL
    for (int c = 0; c < 4; c++) a.w[c] -= b.w[c];
    return a;
  }

  // Sums the brick along its own rows, or its own columns.
  template <int kStride>
  static GOSZ_DEVICE void sum_within(Brick& brick) {
    GOSZ_UNROLL
    for (int i = kStride; i < kBlockLen; i++) {
      if (kStride == 4 || i % 4) brick[i] += brick[i - kStride];
    }
  }

  // Sets what the bricks to the left add to each row.
  static GOSZ_DEVICE void carry_x(u32 (&carries)[8], const Brick& brick, const Place& tile) {
    const u32 width = 1 << tile.grid.across;
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) carries[j] = brick[4 * j + 3];
    GOSZ_NO_UNROLL
    for (u32 distance = 1; distance < width; distance *= 2) {
      GOSZ_UNROLL
      for (u32& sum : carries) add_from_below(sum, distance, width);
    }
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) carries[j] -= brick[4 * j + 3];
  }

  // Returns what the bricks above add to each column, given the brick's last row.
  static GOSZ_DEVICE Quad carry_y(Quad own, const Place& tile, Rows& rows) {
    Quad end = own;
    const u32 width = 1 << tile.grid.across;
    GOSZ_NO_UNROLL
    for (u32 distance = width; distance < 32; distance *= 2) {
      GOSZ_UNROLL
      for (u32& sum : end.w) add_from_below(sum, distance, 32);
    }
    if (!tile.grid.box) {
      rows.padding(threadIdx.x) = end;
      __syncthreads();
      GOSZ_UNROLL
      for (u32 w = 0; w < kWarps - 1; w++) {
        if (w < warp()) own = minus(own, rows.padding(32 * w + 32 - width + tile.bx));
      }
    }
    return minus(end, own);
  }

  // Each warp sums one row of every brick through all the planes.
  static GOSZ_DEVICE void sum_z(Brick& brick, Rows& rows) {
    rows.put(brick);
    __syncthreads();
    Quad sum = rows.quad(lane(), warp());
    GOSZ_UNROLL
    for (u32 z = 1; z < kWarps; z++) {
      Quad& row = rows.quad(32 * z + lane(), warp());
      const Quad residuals = row;
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) sum.w[c] += residuals.w[c];
      row = sum;
    }
    __syncthreads();
    rows.get(brick);
  }

 public:
  static constexpr bool kLine = false;
  u32 allowed;

  GOSZ_DEVICE Prediction forward(Brick& brick, const Place& tile, Rows& rows, Scratch& scratch) const {
    const Quad first = {{brick[0], brick[1], brick[2], brick[3]}};
    // The brick waits in shared memory, which leaves registers for the pricing.
    rows.put(brick);
    __syncthreads();
    const u32 base = rows.at(0, 0), above = threadIdx.x - (1 << tile.grid.across), behind = threadIdx.x - 32;
    const Quad outside = {{base, base, base, base}};
    const auto row_if = [&](bool exists, u32 thread, u32 j) {
      Quad row = outside;
      if (exists) row = rows.quad(thread, j);
      return row;
    };
    const Quad last_above = row_if(tile.by, above, 7);

    // The row above the brick and its first row: less the base, and less the plane behind.
    u32 sums[8] = {};
    Quad up = minus(last_above, outside), deep_up = up;
    price(sums, minus(first, outside), tile);
    price(sums + kY, minus(first, last_above), tile);
    if (tile.grid.box) {
      deep_up = minus(last_above, row_if(tile.by && tile.bz, above - 32, 7));
      const Quad deep = minus(first, row_if(tile.bz, behind, 0));
      price(sums + kZ, deep, tile);
      price(sums + kZ + kY, minus(deep, deep_up), tile);
    }
    const u32 axes = cheapest(sums, allowed, scratch);

    rows.get(brick);
    if (axes & kZ && tile.bz) {
      up = deep_up;
      GOSZ_UNROLL
      for (int j = 0; j < 8; j++) {
        const Quad row = rows.quad(behind, j);
        GOSZ_UNROLL
        for (int c = 0; c < 4; c++) brick[4 * j + c] -= row.w[c];
      }
    } else {
      add(brick, -base);
    }
    if (axes & kY) {
      GOSZ_UNROLL
      for (int i = kBlockLen - 1; i >= 0; i--) brick[i] -= i < 4 ? up.w[i % 4] : brick[i < 4 ? 0 : i - 4];
    }
    if (axes & kX) {
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 4) {
        const u32 left = from_left(brick[i + 3], tile);
        GOSZ_UNROLL
        for (int c = 3; c > 0; c--) brick[i + c] -= brick[i + c - 1];
        brick[i] -= left;
      }
    }
    return {axes, base};
  }

  GOSZ_DEVICE bool inverse(Brick& brick, Prediction p, const Place& tile, Rows& rows, Scratch&) const {
    if (p.choice >= choices(tile)) return false;
    if (p.choice & kX) sum_within<1>(brick);
    if (p.choice & kY) sum_within<4>(brick);
    u32 by_row[8] = {};
    Quad by_column = {};
    if (p.choice & kX) carry_x(by_row, brick, tile);
    if (p.choice & kY) {
      const u32 left = by_row[7];
      by_column = carry_y({{brick[28] + left, brick[29] + left, brick[30] + left, brick[31] + left}}, tile, rows);
    }
    // A sum along z takes the first plane's base to the others.
    const u32 base = p.choice & kZ && tile.bz ? 0 : p.base;
    GOSZ_UNROLL
    for (u32& carry : by_column.w) carry += base;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) brick[i] += by_row[i / 4] + by_column.w[i % 4];
    if (p.choice & kZ) sum_z(brick, rows);
    return true;
  }
};

template <>
constexpr bool kCountsFromBase<AdaptiveBricks> = true;

}  // namespace lorenzo
}  // namespace gosz
