// The grid and the tuning in device memory. The twin of grid.go and device.go.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {
namespace spline {

constexpr u32 kMaxPasses = 32, kGroups = 3, kSplines = 4, kTapers = 4;

GOSZ_DEVICE u32 group_of(u32 level) { return lesser(level, kGroups - 1); }

struct Pass {
  u64 start, counts[3];
  u32 level, odd;

  GOSZ_DEVICE u32 first(int axis) const { return (odd >> axis & 1) << level; }
};

struct Grid {
  u64 extents[3];
  u32 tile_bits[3], tile_counts[3], pass_count, tiles;
  Pass passes[kMaxPasses];

  // The array index of the point whose code is at a position. `pass` is a guess that is not too high, and is updated.
  GOSZ_DEVICE u64 index(u64 position, u32& pass) const {
    while (pass + 1 < pass_count && passes[pass + 1].start <= position) pass++;
    const Pass& p = passes[pass];
    const u64 at = position - p.start, row = at / p.counts[0], plane = row / p.counts[1];
    const auto along = [&](int axis, u64 k) { return p.first(axis) + (k << (p.level + 1)); };
    return (along(2, plane) * extents[1] + along(1, row - plane * p.counts[1])) * extents[0] + along(0, at - row * p.counts[0]);
  }
};

GOSZ_DEVICE double tension(u32 spline) { return spline == 3 ? 3.0 / 40 : spline / 32.0; }

struct alignas(4) Tuning {
  u8 splines[kGroups][3], weights[kGroups][3];
  u16 taper;

  GOSZ_DEVICE double divisor(u32 level) const {
    const u32 k = taper % kTapers;
    double divisor = 1;
    for (u32 l = 0; l < level; l++) divisor *= k == 3 ? 1.5 : 1 + k / 8.0;
    return lesser(divisor, k == 3 ? 4.0 : 2.0);
  }
};

}  // namespace spline
}  // namespace gosz
