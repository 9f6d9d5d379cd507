// An array's levels and passes, and what the kernels keep in their scratch memory. The twin of grid.go and device.go.
#pragma once

#include "internal/base/missing/set.cuh"
#include "internal/stage/ans/call.cuh"
#include "internal/stage/multilevel/stencil.cuh"
#include "stage/quantize/loop.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kMaxLevels = 24, kColumnLen = 8, kTopClass = 4, kMaxMaskValues = 3;
constexpr u32 kQuadSymbols = 81, kTokenSymbols = 32, kStepValues = 1 << ans::kStepBits;

// Unlike the CPU's, a code is the residual plus 128, since one instruction sums the distances of unsigned bytes.
// With these three, the wide plane has the residual as an int, or the exact value.
constexpr u32 kExactCode = 0, kLeastCode = 1, kGreatestCode = 255;
constexpr u32 kZeroCode = 128, kEachByte = 0x01010101, kZeroCodes = kZeroCode * kEachByte;

// Where a pass has its part of the wide plane. That goes by tile, row, lane and place, with only the odd places of
// class 0, so that each value of the array has one slot.
struct Wide {
  u64 at;  // in the scratch memory, like all the fields of 64 bits below
  u32 columns, height, inverse_height, planes;

  // Takes a column's number among those of the pass.
  GOSZ_DEVICE u32 slot(u32 column, u32 row, u32 place, bool is_class_0) const {
    const u32 band = high_product(2 * row, inverse_height), strand = band * columns + column;
    const u32 own = ((strand / 32 - band) * height + row) * 32 + strand % 32;
    return is_class_0 ? own * kColumnLen / 2 + place / 2 : own * kColumnLen + place;
  }
};

struct Level {
  u64 values;  // dense; level 0 has only its even planes there, and only in a volume
  u64 codes, masks;
  double divisor;
  u32 nz, ny, nx, pitch;  // the last counts the codes of a row
  u32 columns, is_line;
  Wide wide[kTopClass + 1];  // by class
  Stencil stencils[kFilters];
  u32 samples[kFilters], first_groups[kFilters], places[kFilters];
  u32 unused;
};

// Its distances count columns, and those in the level above halves of columns.
struct Pass {
  u64 codes, masks, up_codes, up_masks, wide;
  u32 kind, group, section;  // the first is its class
  u32 planes, columns, rows, height, strands, tiles, first_tile;
  u32 first_batch, room;  // of each tile
  u32 nz, ny, nx, level_columns, is_line;
  u32 beside, stride, up_stride, up_planes, up_plane_len, up_halves;
  u32 tile_bytes;  // in the wide plane
};

// They turn codes into steps and back. A step here lacks its context.
struct alignas(16) StepLookups {
  u16 quads[kQuadSymbols * kStepValues];  // by a symbol, and which of its places are negative
  u16 bigs[256];                          // by a code; all ones if it needs a round
};

struct alignas(16) CodeLookups {
  u32 quads[kQuadSymbols * kStepValues];  // by a symbol and its raw bits; a big place has the size 2
  u32 firsts[kTokenSymbols];              // how far each token's range starts past that size
  u8 widths[kTokenSymbols];
};

// Some thread block's part of the work.
struct Job {
  u32 owner, first;  // a pass and a tile; or a level's filter and a sample
};

// The state. The passes follow it, and then the jobs of the fit and of the listing.
struct Grid {
  StepLookups steps;
  CodeLookups codes;
  u64 samples, grams;
  u64 wide, part_size;  // the wide plane's start, and the bytes of each part in which it gives way to steps
  u32 nx, stride_x, stride_y, stride_z, layers, values, layer_extents[3], layer_strides[3];
  u32 top, value_size, pass_count, fit_jobs, list_jobs, first_batch, first_spare_batch, unused;
  Level levels[kMaxLevels];

  GOSZ_DEVICE const Pass* passes() const { return reinterpret_cast<const Pass*>(this + 1); }
  GOSZ_DEVICE const Job* jobs() const { return reinterpret_cast<const Job*>(passes() + pass_count); }

  GOSZ_DEVICE u32 layer_start(u32 layer) const {
    u32 index = 0;
    GOSZ_NO_UNROLL
    for (u32 axis = 0; layer; layer /= layer_extents[axis++])
      index += layer % layer_extents[axis] * layer_strides[axis];
    return index;
  }

  GOSZ_DEVICE u32 row_start(u32 level, u32 z, u32 y) const { return (z * stride_z + y * stride_y) << level; }
  GOSZ_DEVICE u32 along(u32 level, u32 x) const { return lesser(x << level, nx - 1) * stride_x; }
};

// The masks of an array. One thread makes each call.
struct Masks {
  u64 values[kMaxMaskValues];  // their bits
  u32 value_count, has_others;

  GOSZ_DEVICE u32 count() const { return value_count + has_others; }

  GOSZ_DEVICE void write(records::Writer& out, u32 value_size) const {
    out.put(value_count, 2), out.put(has_others, 1);
    GOSZ_NO_UNROLL
    for (u32 i = 0; i < value_count; i++) {
      for (u32 shift = 0; shift < 8 * value_size; shift += 32) out.put(u32(values[i] >> shift), 32);
    }
  }

  // Leaves out the values, unless it is given their size.
  static GOSZ_DEVICE Masks read(const records::Record& record, u32 value_size = 0) {
    records::Reader in(record);
    Masks m = {{}, in.take(2), in.take(1)};
    GOSZ_UNROLL
    for (u64& value : m.values) {
      for (u32 shift = 0; shift < 8 * value_size; shift += 32) value |= u64(in.take(32)) << shift;
    }
    return m;
  }
};

template <class T>
struct Quantizer {
  static constexpr bool kIsDouble = sizeof(T) == 8;
  static constexpr T kRounder = (kIsDouble ? 0x3p51 : 0x3p22) + kZeroCode;  // leaves the code in the low byte
  static constexpr T kWideReach = kIsDouble ? 0x1p30 : 0x1p21;
  T step, inverse, limit;

  static GOSZ_DEVICE Quantizer of(double bound, double divisor) {
    const auto loop = Loop<T>::of(bound, divisor);
    return {loop.step, loop.inverse, loop.limit};
  }
};

// All that a level's sweeps need of one call. They keep it in shared memory, where one load gives several weights.
template <class T>
struct alignas(16) Filters {
  T weights[kFilters][kMaxTaps + 3];
  Quantizer<T> quantizer;
  Bits<T> mask;  // for an encoder, the bits of the first mask, or of a NaN
  // An encoder's values that lie strictly inside are ordinary, and decode to no fill value. A decoder clamps to it.
  Range<T> range;
};

// What kernels leave for those that follow, at the start of the scratch memory. Its types have room for float64.
struct Work {
  Filters<double> filters[kMaxLevels];
  FillSieve sieve;
  FillSet<double> fills;
  Range<double> clear;  // the range of each encoder's filters
  Range<double> inner;  // the fill values strictly inside are exact values, and need no mask
  Masks masks;
  u32 has_masked, strays;
  u32 spare_batches, listed_batches, lists_again;
  Weights weights[kMaxLevels][kFilters];
  float shares[kMaxLevels][kFilters][kMaxTaps];

  GOSZ_DEVICE bool is_inner(double x) const { return x > inner.low && x < inner.high; }
};
static_assert(sizeof(Work) <= 64 << 10, "workSize in device.go");

// A kernel's view of all that.
struct Pyramid {
  const ans::Call& call;

  GOSZ_DEVICE const Grid& grid() const { return *static_cast<const Grid*>(call.state); }
  GOSZ_DEVICE Work& work() const { return *static_cast<Work*>(call.scratch); }

  template <class E>
  GOSZ_DEVICE E* at(u64 offset) const {
    return reinterpret_cast<E*>(static_cast<u8*>(call.scratch) + offset);
  }

  template <class T>
  GOSZ_DEVICE Filters<T>& filters(u32 level) const {
    return reinterpret_cast<Filters<T>&>(work().filters[level]);
  }

  template <class T>
  GOSZ_DEVICE FillSet<T>& fills() const {
    return reinterpret_cast<FillSet<T>&>(work().fills);
  }

  template <class T>
  GOSZ_DEVICE bool is_special(T x) const {
    return fills<T>().is_special(x, call.limits);
  }

  // Returns the slot in the wide plane of a place that a level codes itself.
  template <class T>
  GOSZ_DEVICE Bits<T>& wide(u32 level, u32 layer, u32 z, u32 y, u32 x) const {
    const Level& l = grid().levels[level];
    const u32 shift = level < grid().top, kind = shift ? 2 * (z % 2) + y % 2 : kTopClass;
    const Wide& w = l.wide[kind];
    const u32 cut = l.is_line ? x / kColumnLen / l.columns : 0;
    const u32 column = (layer * w.planes + (z >> shift) - cut) * l.columns + x / kColumnLen;
    return at<Bits<T>>(w.at)[w.slot(column, cut + (y >> shift), x % kColumnLen, kind == 0)];
  }

  // Makes a level's filters from their stored weights. The whole thread block must call it.
  template <class T>
  GOSZ_DEVICE void set_filters(u32 level, double bound, Range<T> range) const {
    const Level& l = grid().levels[level];
    Filters<T>& f = filters<T>(level);
    __syncthreads();
    for (u32 i = threadIdx.x; i < kFilters * kMaxTaps; i += blockDim.x) {
      const u32 filter = i / kMaxTaps, k = i % kMaxTaps;
      const Weights& stored = work().weights[level][filter];
      f.weights[filter][k] = T(k ? stored.of[k] : stored.first(l.stencils[filter])) * (T(1) / kWeightOne);
    }
    if (threadIdx.x != blockDim.x - 1) return;
    f.quantizer = Quantizer<T>::of(bound, l.divisor), f.range = range;
    f.mask = work().masks.value_count ? Bits<T>(work().masks.values[0]) : bit_cast<Bits<T>>(T(NAN));
  }
};

// Returns the place inside an extent that stands for any place.
GOSZ_DEVICE u32 mirror(int place, u32 extent) {
  const u32 period = greater(2 * extent - 2, 1u), folded = u32(greater(place, -place)) % period;
  return lesser(folded, period - folded);
}

// A cheaper mirror, which differs only where one reflection does not reach the inside.
GOSZ_DEVICE u32 mirror_once(int place, int extent) {
  place = greater(place, -place);
  return greater(lesser(place, 2 * extent - 2 - place), place & 1);
}

GOSZ_DEVICE u32 pick(u32 seed, u32 count) {
  seed = (seed ^ seed >> 16) * 0x7feb352d;
  seed = (seed ^ seed >> 15) * 0x846ca68b;
  return high_product(seed ^ seed >> 16, count);
}

}  // namespace multilevel
}  // namespace gosz
