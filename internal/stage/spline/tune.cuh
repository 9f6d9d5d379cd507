// Tunes the splines on a sample of the tiles. The twin of tune.go.
#pragma once

#include "internal/stage/spline/load.cuh"

namespace gosz {
namespace spline {

constexpr u32 kCostUnit = 16, kMaxCost = 1023;

struct Costs {
  u32 sums[kGroups][3][kSplines], points[kGroups][3];
};

// Adds the costs of one sample to the total.
template <class T>
GOSZ_DEVICE void price(Costs& total, const T* array, const Grid& grid, const Limits* limits) {
  __shared__ Box<T> box;
  __shared__ Tuning untuned;
  if (threadIdx.x == 0) untuned = {};
  __syncthreads();
  const u32 tile = sampled_tile(blockIdx.x, gridDim.x, grid.whole.tiles);
  box.locate({array, nullptr, nullptr}, grid, grid.whole, nullptr, tile, untuned, limits->bound, [] {});
  hide_fills<kBox>(box, load_originals<kBox>(box, limits), limits);
  __syncthreads();
  GOSZ_NO_UNROLL
  for (u32 turn = 0; turn < 3 * box.level_count; turn++) {
    const Level<T>& level = box.levels[turn / 3];
    const u32 axis = turn % 3, group = group_of(level.number), thread = (threadIdx.x + 96 * turn) % kThreads;
    if (level.odd_counts[axis] == 0 || thread - lane() >= level.cells.points()) continue;
    u32 sums[kSplines] = {}, points = 0;
    GOSZ_NO_UNROLL
    for (u32 i = thread; i < level.cells.points(); i += kThreads) {
      level.cells.split(i, [&](u32 kx, u32 ky, u32 kz) {
        const u32 k = axis == 0 ? kx : axis == 1 ? ky : kz, cell = level.cell(kx, ky, kz);
        if (k >= level.odd_counts[axis]) return;
        const T x = box.at(cell + level.offsets[1 << axis]);
        const Taps<T> n = box.neighbours(level, axis, k, cell);
        if (x != x || n.b != n.b || n.c != n.c) return;
        points++;
        GOSZ_UNROLL
        for (u32 s = 0; s < kSplines; s++) {
          const T cost = fabs((x - box.interpolate(s, n)) * level.loop.inverse) * kCostUnit;
          sums[s] += cost < kMaxCost ? u32(cost) : kMaxCost;
        }
      });
    }
    GOSZ_UNROLL
    for (u32 s = 0; s <= kSplines; s++) {
      const u32 sum = warp_sum(s < kSplines ? sums[s % kSplines] : points);
      if (lane() == 0) atomicAdd(s < kSplines ? &total.sums[group][axis][s] : &total.points[group][axis], sum);
    }
  }
}

// Sets the tuning from the costs, and clears them. One whole warp must call it. A lane takes each group and axis.
GOSZ_DEVICE void choose(Tuning& tuning, Costs& costs) {
  constexpr u32 kNoise = kCostUnit / 4 << 8;
  const bool used = lane() < 3 * kGroups;
  const u32 group = used ? lane() / 3 : 0, axis = lane() % 3;
  u32 best = 0, mean = kMaxCost << 8;
  if (used) {
    u32(&sums)[kSplines] = costs.sums[group][axis], &points = costs.points[group][axis];
    for (u32 s = 1; s < kSplines; s++) best = sums[s] < sums[best] ? s : best;
    if (points) mean = u32((u64(sums[best]) << 8) / points);
    for (u32& sum : sums) sum = 0;
    points = 0;
  }
  u32 least = ~0u, weight = 255;
  for (u32 other = 0; other < 3; other++) least = lesser(least, from_lane(mean, 3 * group + other));
  for (int power = 0; power < 4; power++) weight = weight * (least + kNoise) / (mean + kNoise);
  if (used) {
    tuning.splines[group][axis] = u8(best);
    tuning.weights[group][axis] = u8(greater(weight, 1u));
  }
  if (lane() == 0) tuning.decay = u16((least < kCostUnit << 8) + (least < kCostUnit << 7) + (least < kCostUnit << 6));
}

}  // namespace spline
}  // namespace gosz
