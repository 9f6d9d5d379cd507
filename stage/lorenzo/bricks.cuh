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

  static GOSZ_DEVICE void sum_x(Brick& brick, const Place& tile) {
    u32 ends[8];
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) {
      GOSZ_UNROLL
      for (int c = 1; c < 4; c++) brick[4 * j + c] += brick[4 * j + c - 1];
      ends[j] = brick[4 * j + 3];
    }
    GOSZ_NO_UNROLL
    for (u32 distance = 1; distance < 1u << tile.grid.across; distance *= 2) {
      GOSZ_UNROLL
      for (int j = 0; j < 8; j++) {
        const u32 left = from_below(ends[j], distance);
        if (tile.bx >= distance) ends[j] += left;
      }
    }
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) brick[i] += ends[i / 4] - brick[i | 3];
  }

  static GOSZ_DEVICE void sum_y(Brick& brick, const Place& tile, Rows& rows) {
    Quad total = {};
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) total.w[i % 4] += brick[i];
    Quad end = total;
    const u32 width = 1 << tile.grid.across;
    GOSZ_NO_UNROLL
    for (u32 distance = width; distance < 32; distance *= 2) {
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) {
        const u32 above = from_below(end.w[c], distance);
        if (lane() >= distance) end.w[c] += above;
      }
    }
    if (!tile.grid.box) {
      rows.padding(threadIdx.x) = end;
      __syncthreads();
      GOSZ_UNROLL
      for (u32 w = 0; w < kWarps - 1; w++) {
        if (w < warp()) total = minus(total, rows.padding(32 * w + 32 - width + tile.bx));
      }
    }
    const Quad carry = minus(end, total);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) brick[i] += i < 4 ? carry.w[i % 4] : brick[i < 4 ? 0 : i - 4];
  }

  // Each warp sums one row of every brick through all the planes.
  static GOSZ_DEVICE void sum_z(Brick& brick, u32 base, Rows& rows) {
    rows.put(brick);
    __syncthreads();
    Quad sum = {{base, base, base, base}};
    GOSZ_UNROLL
    for (u32 z = 0; z < kWarps; z++) {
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
    const Quad outside = {{base, base, base, base}}, last_above = tile.by ? rows.quad(above, 7) : outside;

    // The row above the brick and its first row: less the base, and less the plane behind.
    u32 sums[8] = {};
    Quad up = minus(last_above, outside), deep_up = up;
    price(sums, minus(first, outside), tile);
    price(sums + kY, minus(first, last_above), tile);
    if (tile.grid.box) {
      if (tile.by && tile.bz) deep_up = minus(last_above, rows.quad(above - 32, 7));
      const Quad deep = minus(first, tile.bz ? rows.quad(behind, 0) : outside);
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
    if (p.choice & kX) sum_x(brick, tile);
    if (p.choice & kY) sum_y(brick, tile, rows);
    if (p.choice & kZ) {
      sum_z(brick, p.base, rows);
    } else {
      add(brick, p.base);
    }
    return true;
  }
};

}  // namespace lorenzo
}  // namespace gosz
