// What a plan's kernels know of the array's shape, and what they hand on to one another. device.go sets the first.
#pragma once

#include "internal/base/missing/set.cuh"
#include "internal/stage/ans/call.cuh"
#include "internal/stage/causal/stencil.cuh"

namespace gosz {
namespace causal {

constexpr u32 kWideSymbol = 22, kExactSymbol = 29, kForeignSymbol = 30, kRepeatSymbol = 31, kSymbols = 32;
constexpr u32 kWideNumber = 128;  // the first of kWideSymbol

constexpr u32 kFlatGrades = 4, kLeaningGrades = 13, kContexts = 55, kMaskContexts = kContexts - 8;
constexpr u32 kPitch = 37, kFirstRaw = kContexts * kPitch;

// A slab of width zero is empty.
struct Slab {
  u64 bits;

  GOSZ_DEVICE u32 start() const { return u32(bits); }
  GOSZ_DEVICE u32 width() const { return u32(bits >> 32) % 65536; }
  GOSZ_DEVICE u32 rows() const { return u32(bits >> 32) >> 16 & 255; }
  GOSZ_DEVICE u32 depth() const { return u32(bits >> 32) >> 24; }
};

// What a wave looks at in every round. It comes as the kernel's arguments, and so takes no registers.
struct Course {
  u32 margin, track_pitch;  // Each track's slabs follow so many empty ones.
  u32 quads, rounds, pitch, lanes, streams, stream_tracks;
  u32 stride, row_stride, len;
  u32 is_aligned;  // whether each quad is whole, and starts at a multiple of four values
  u32 ring_size;  // of a warp's notes, in bytes
  u32 warps;      // of a thread block, that take a stream
  u32 far_rings;  // if not zero, the batch of the scratch memory at which they lie, for want of shared memory
  u32 page_len, pages, stream_runs;
};

struct Class {
  float size_weights[kSizeRows], trail_weight, edge_scale;
};

// A filter that is to be fitted, for so many places.
struct Task {
  u32 taps, is_stored;
  float places;
};

// From a sample's place, or from the first of its quad.
struct Offset {
  int row;  // in the array
  short x, is_from_quad;
};

struct alignas(16) Symbols {
  u32 firsts[kSymbols];
  u8 widths[kSymbols];
  u16 steps[kWideNumber];  // of the numbers, in context 0
};

struct Grid {
  Symbols symbols;
  u32 strides[4], first_sites[4], site_counts[4];
  u32 width, spacing, samples;
  u32 has_sets, records, most_shift;
  u32 edge_taps[kMaxRows];
  Offset ends[32][2];  // the two places that each lane compares for a sample: its own and a tap, or else a pair
  Class classes[kClasses];
  Task tasks[kFilters][2];  // a filter's, and its edge filter's
};

struct Settings {
  i64 centre;
  u32 shift, is_masked;
  u32 variations[kSets - 1];
};

struct Weights {
  int coarseness, taps[kMaxTaps];
};

// All that a wave needs of a filter and of its class.
struct alignas(16) Filter {
  int taps[kMaxTaps], edge[kMaxRows];
  float trail_weight, edge_scale, size_weights[kSizeRows];
};

// The values around the centre that no fill value comes near, and those that none bars by being a multiple of the step.
// The ends are not part of them. All of their values have codes.
template <class T>
struct Clearings {
  Range<T> of_fills, of_multiples;
};

template <class T>
struct alignas(16) Watch {
  FillSet<T> fills;
  Clearings<T> clearings;
};

struct Filters {
  Filter of[kFilters];
};

constexpr int kGramLen = kMaxTaps * (kMaxTaps + 1) / 2, kVariationClasses = 128;

// What the kernels of a call add up.
struct Tally {
  u64 grams[1 + kSets][kGramLen];  // the pilot's, and each set's
  u32 variations[kVariationClasses];
  u32 pages;  // that streams have taken after their first
};

struct alignas(16) State {
  Grid grid;
  Settings settings;
  Weights weights[kFilters][2];
  Filters filters;
  Tally tally;
  Watch<double> watch_room;

  template <class T>
  GOSZ_DEVICE Watch<T>& watch() {
    return reinterpret_cast<Watch<T>&>(watch_room);
  }
};

// device.go has these sizes.
constexpr u32 kStateSize = 32 << 10;
static_assert(sizeof(State) <= kStateSize && sizeof(Filters) == 2160 && sizeof(Symbols) == 416);
static_assert(sizeof(Watch<float>) == 4 * 1028 && sizeof(Watch<double>) == 8 * 1028);

GOSZ_DEVICE State& state_of(const ans::Call& call) { return *static_cast<State*>(call.state); }

GOSZ_DEVICE const Slab* slabs_of(const ans::Call& call) {
  return reinterpret_cast<const Slab*>(static_cast<const u8*>(call.state) + kStateSize);
}

// The least variation of each set but the first.
struct SetLimits {
  u32 least[kSets - 1];

  GOSZ_DEVICE explicit SetLimits(const u32 (&classes)[kSets - 1]) {
    GOSZ_UNROLL
    for (int k = 0; k < kSets - 1; k++) least[k] = u32(((u64(4 + classes[k] % 4) << classes[k] / 4) + 3) / 4 - 1);
  }

  GOSZ_DEVICE u32 set_of(u32 variation) const {
    const auto misses = [&](int k) { return int(variation - least[k]) >> 31; };
    return kSets - 1 + misses(0) + misses(1) + misses(2);
  }
};

}  // namespace causal
}  // namespace gosz
