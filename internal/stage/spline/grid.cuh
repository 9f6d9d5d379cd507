// The grid and the tuning in device memory. The twin of grid.go and device.go.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {
namespace spline {

constexpr u32 kMaxPasses = 32, kMaxLevels = 13, kGroups = 3, kSplines = 4, kDecays = 4;

GOSZ_DEVICE u32 group_of(u32 level) { return lesser(level, kGroups - 1); }

struct Pass {
  u64 start, counts[3];
  u32 level, odd;
};

struct Layer {
  u64 extents[3];
  u32 tile_bits[3], tile_counts[3], tiles, pass_count, shift, levels;
  u64 reciprocals[2];  // of the first two counts, for Grid::divide in tile.cuh
  u64 is_usual;  // whether its plain tiles have a sweep of their own
};

struct Grid {
  u64 extents[3];
  u64 marks_at;  // in bytes from the seeds: a byte for each tile of a usual layer, which is zero if it was plain
  Layer whole, first, last;
  Pass last_passes[7], passes[kMaxPasses + 7];  // those of a seeded layer, and all
};

GOSZ_DEVICE double tension(u32 spline) { return spline == 3 ? 3.0 / 40 : spline / 32.0; }

struct alignas(4) Tuning {
  u8 splines[kGroups][3], weights[kGroups][3];
  u16 decay;

  // An axis's share in the blend of the splines along the axes of a parity.
  template <class T>
  GOSZ_DEVICE T weight(u32 group, u32 parity, u32 axis) const {
    u32 total = 0;
    GOSZ_UNROLL
    for (int other = 0; other < 3; other++) total += parity >> other & 1 ? weights[group][other] : 0;
    return T(weights[group][axis]) / T(greater(total, 1u));
  }

  GOSZ_DEVICE double divisor(u32 level) const {
    const u32 k = decay % kDecays;
    double divisor = 1;
    for (u32 l = 0; l < level; l++) divisor *= k == 3 ? 1.5 : 1 + k / 8.0;
    return lesser(divisor, k == 3 ? 4.0 : 2.0);
  }
};

}  // namespace spline
}  // namespace gosz
