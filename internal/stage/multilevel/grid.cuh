// The levels and passes of an array, and where their lattices are kept. The twin of grid.go.
#pragma once

#include "internal/base/fit/fit.cuh"
#include "internal/frame/payload/interleaved/interleaved.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kRank = 4, kMaxCandidates = fit::kWidth - 2, kMaxTaps = 20, kSizeTaps = 6, kMaxLevels = 32;
constexpr u32 kGroupContexts = 32, kFiltersInRecord = 4;

struct Level {
  u32 extents[kRank], strides[kRank], margins[kRank], padded[kRank], pitches[kRank];
  u32 cells, start, odd, unused;
  double divisor;

  GOSZ_DEVICE u32 lattice(u32 parity) const {
    u32 number = 0;
    GOSZ_UNROLL
    for (int axis = kRank - 1; axis >= 0; axis--) {
      if (odd >> axis & 1) number = 2 * number + (parity >> axis & 1);
    }
    return start + number * cells;
  }
};

struct Pass {
  u32 level, parity, points, candidates, group, share, at, samples, first_group, first_cell;
  u32 counts[kRank], size_weights[kSizeTaps];
  int distances[kMaxCandidates][2];
  signed char offsets[kMaxCandidates][kRank];
  fit::Filter filter;

  GOSZ_DEVICE u32 allowed() const { return ((1u << candidates) - 1) & ~1u; }
  GOSZ_DEVICE u32 groups() const { return (samples + fit::kGroupLen - 1) / fit::kGroupLen; }
};

struct Grid {
  u32 halves[kRank], pass_count, coarse_passes, groups, cells;
  Level levels[kMaxLevels];
  Pass passes[1];  // and the others

  // Where a point of a level is kept.
  GOSZ_DEVICE u32 cell(const Level& l, const u32 (&places)[kRank]) const {
    u32 parity = 0, own = 0;
    GOSZ_UNROLL
    for (u32 axis = 0; axis < kRank; axis++) {
      parity |= (places[axis] & halves[axis]) << axis;
      own += ((places[axis] >> halves[axis]) + l.margins[axis]) * l.pitches[axis];
    }
    return l.lattice(parity) + own;
  }
};

GOSZ_DEVICE Grid& grid_of(const interleaved::Call& call) { return *static_cast<Grid*>(call.state); }
GOSZ_DEVICE Pass& pass_of(const interleaved::Call& call, u32 number) {
  return reinterpret_cast<Pass*>(grid_of(call).levels + kMaxLevels)[number];
}

GOSZ_DEVICE u32 mirror(int place, u32 extent) {
  if (u32(place) < extent) return place;
  const u32 period = 2 * (extent - 1), folded = u32(greater(place, -place)) % period;
  return lesser(folded, period - folded);
}

}  // namespace multilevel
}  // namespace gosz
