// Tunes, encodes and decodes one tile in each block. The twin of spline.go and tune.go.
#pragma once

#include "stage/spline/sweep.cuh"

namespace gosz {
namespace spline {

template <class T>
struct EncodeStep {
  Loop<T> loop;
  short* code;
  u64 pitch;
  const Fills& fills;

  GOSZ_DEVICE void begin(bool) const {}

  GOSZ_DEVICE bool finish(T& value, T predicted) {
    T x = value;
    const bool done = predicted == predicted || x != x;
    store_global(code, short(loop.quantize(x, predicted, fills)));
    value = x;
    code += pitch;
    return done;
  }

  template <class AtEdge>
  GOSZ_DEVICE void redo(T& value, short* place, AtEdge at_edge) const {
    store_global(place, short(loop.quantize(value, at_edge(), fills)));
  }
};

template <class T>
struct DecodeStep {
  Loop<T> loop;
  const short* place;
  u64 pitch;
  Box<T>& box;
  const Fills& fills;
  int next, code;

  // The next code is asked for a step early.
  GOSZ_DEVICE void begin(bool more) {
    code = next;
    place += pitch;
    if (more) next = load_constant(place);
  }

  GOSZ_DEVICE bool finish(T& value, T predicted) const {
    value = loop.restore(code, predicted);
    return (predicted == predicted) & (code != kExact);
  }

  template <class AtEdge>
  GOSZ_DEVICE void redo(T& value, const short* place, AtEdge at_edge) const {
    const int code = load_constant(place);
    value = code == kExact ? box.usable(*box.whole.find(box.in_array, u32(&value - box.values)), fills) : loop.restore(code, at_edge());
  }
};

// A tile writes the codes of its far faces too. They are the same as its neighbours write.
template <class T>
GOSZ_DEVICE void encode(short* codes, const T* array, const Grid& grid, const Tuning& tuning, const Limits* limits) {
  __shared__ Box<T> box;
  const Fills fills = Fills::of(limits);
  box.locate(array, codes, grid, blockIdx.x, tuning, limits->bound);
  box.load(fills);
  sweep(box, [&](const Loop<T>& loop, short* code, u64 pitch, bool) { return EncodeStep<T>{loop, code, pitch, fills}; });
}

// The values whose code is kExact must be in the array already.
template <class T>
GOSZ_DEVICE void decode(T* array, const short* codes, const Grid& grid, const Tuning& tuning, double bound, const Fills& fills) {
  __shared__ Box<T> box;
  box.locate(array, codes, grid, blockIdx.x, tuning, bound);
  // Each phase would otherwise wait for memory in turn.
  GOSZ_NO_UNROLL
  for (u32 pass = warp(); pass < box.passes; pass += kWarps) {
    const Shares& s = box.work[pass].shares;
    GOSZ_NO_UNROLL
    for (u32 i = 16 * lane(); i < s.nx * s.ny * s.nz; i += 16 * 32) prefetch(s.find(box.work[pass].codes, i));
  }
  sweep(box, [&](const Loop<T>& loop, short* code, u64 pitch, bool exists) {
    return DecodeStep<T>{loop, code, pitch, box, fills, exists ? load_constant(code) : 0};
  });
  __syncthreads();
  box.store();
}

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
  box.locate(array, nullptr, grid, sampled_tile(blockIdx.x, gridDim.x, grid.tiles), untuned, limits->bound);
  box.load(Fills::of(limits));
  __syncthreads();
  GOSZ_NO_UNROLL
  for (u32 pass = 0; pass < box.passes; pass++) {
    const Work<T>& w = box.work[pass];
    const u32 thread = (threadIdx.x + 96 * pass) % kThreads;
    if (__popc(w.odd) != 1 || thread - lane() >= w.shares.lanes) continue;
    const u32 axis = lowest_bit(w.odd), group = group_of(w.level);
    u32 sums[kSplines] = {}, points = 0;
    w.shares.each(thread, [&](u32 kx, u32 ky, u32 kz) {
      for (; kz < w.shares.nz; kz += w.shares.lanes_z) {
        const u32 at = box.point(w, kx, ky, kz);
        const T x = box.at(at);
        const Taps<T> n = box.neighbours(w, axis, axis == 0 ? kx : axis == 1 ? ky : kz, at);
        if (x != x || n.b != n.b || n.c != n.c) continue;
        points++;
        GOSZ_UNROLL
        for (u32 s = 0; s < kSplines; s++) {
          const T cost = fabs((x - box.interpolate(s, n)) * w.loop.inverse) * kCostUnit;
          sums[s] += cost < kMaxCost ? u32(cost) : kMaxCost;
        }
      }
    });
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
    u32 (&sums)[kSplines] = costs.sums[group][axis], &points = costs.points[group][axis];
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
  if (lane() == 0) tuning.taper = u16((least < kCostUnit << 8) + (least < kCostUnit << 7) + (least < kCostUnit << 6));
}

}  // namespace spline
}  // namespace gosz
