// The grid and the tuning in device memory. The twin of grid.go and device.go.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {
namespace spline {

constexpr u32 kMaxPasses = 32, kMaxLevels = 13, kGroups = 3, kSplines = 4, kTapers = 4;

GOSZ_DEVICE u32 group_of(u32 level) { return lesser(level, kGroups - 1); }

struct Pass {
  u64 start, counts[3];
  u32 level, odd;

  GOSZ_DEVICE u32 first(int axis) const { return (odd >> axis & 1) << level; }
};

// Points that lie evenly spaced in the array.
struct Run {
  u64 index;
  u32 stride, length;
};

struct Layer {
  u64 extents[3];
  u32 tile_bits[3], tile_counts[3], tiles, pass_count, shift, levels;
};

struct Grid {
  u64 extents[3];
  u32 pass_count, layer_count;
  Layer whole, first, last;
  Pass last_passes[7], passes[kMaxPasses + 7];  // those of a seeded layer, and all

  // Where in the array the point of a code lies, and up to 31 after it.
  GOSZ_DEVICE Run run(u64 position) const {
    u32 pass = pass_count - 1;
    while (passes[pass].start > position) pass--;
    const Pass& p = passes[pass];
    const u64 at = position - p.start, row = at / p.counts[0], z = row / p.counts[1], y = row - z * p.counts[1], x = at - row * p.counts[0];
    const auto along = [&](int axis, u64 k) { return p.first(axis) + (k << (p.level + 1)); };
    const bool by_x = p.counts[0] > 1, by_y = p.counts[1] > 1;
    const u64 stride = (by_x ? 1 : by_y ? extents[0] : extents[0] * extents[1]) << (p.level + 1);
    const u64 left = by_x ? p.counts[0] - x : by_y ? p.counts[1] - y : p.counts[2] - z;
    return {(along(2, z) * extents[1] + along(1, y)) * extents[0] + along(0, x), u32(stride), stride >> 32 ? 1 : u32(lesser<u64>(left, 32))};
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
