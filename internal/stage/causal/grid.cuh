// Where a stream's rows lie, and the model that predicts them. The twin of grid.go and model.go.
#pragma once

#include "internal/base/fit/fit.cuh"
#include "internal/frame/payload/interleaved/interleaved.cuh"

namespace gosz {
namespace causal {

constexpr u32 kRank = 4, kZeroColumn = fit::kWidth - 1, kMaxTaps = 16, kSizeTaps = 8, kFixedTaps = 4;
constexpr u32 kClasses = 81, kInnerSets = 4, kFilters = kClasses + kInnerSets, kFiltersInRecord = 8, kMaxShift = 20;
constexpr u32 kContexts = 64;

struct Class {
  u32 available;
  int base;
  double population;
};

struct Row {
  u32 start, length, digits;
};

struct Grid {
  u32 extents[kRank], strides[kRank], box[kRank], box_counts[kRank], back[kRank], forward[kRank];
  u32 box_rows, boxes, stream_boxes, skew, period, steps, inner, margin, candidates, samples, len, unused;
  int index_back[fit::kWidth], steps_back[fit::kWidth], lanes_back[fit::kWidth];
  Class classes[kClasses];

  GOSZ_DEVICE u32 all_candidates() const { return (1u << candidates) - 1; }
  GOSZ_DEVICE const Class& class_of(u32 filter) const { return classes[filter < kClasses ? filter : inner]; }

  GOSZ_DEVICE u32 digit(u32 axis, u32 place) const {
    return place == 0 ? 0 : place < back[axis] || place >= box[axis] - forward[axis] ? 1 : 2;
  }

  GOSZ_DEVICE Row row(u32 stream, u32 number) const {
    u32 own_box = stream * stream_boxes + number / box_rows, in_box = number % box_rows;
    bool is_inside = number / box_rows < stream_boxes && own_box < boxes;
    const u32 first = own_box % box_counts[0] * box[0];
    Row r = {first * strides[0], lesser(box[0], extents[0] - first), 0};
    GOSZ_NO_UNROLL
    for (u32 axis = 1, weight = 3; axis < kRank && box[axis] > 1; axis++, weight *= 3) {
      own_box /= box_counts[axis - 1];
      const u32 place = in_box % box[axis], at = own_box % box_counts[axis] * box[axis] + place;
      in_box /= box[axis];
      is_inside &= at < extents[axis];
      r.start += at * strides[axis], r.digits += weight * digit(axis, place);
    }
    if (!is_inside) r.length = 0;
    return r;
  }

  // How far behind a lane a candidate lies in a history of 32 entries a step.
  GOSZ_DEVICE int history_back(u32 k) const {
    const int back = 32 * steps_back[k] + lanes_back[k];
    return int(lane()) >= lanes_back[k] ? back : back + 32 * int(period - 32 * skew) - 32;
  }
};

GOSZ_DEVICE u32 taps_among(u32 columns) {
  u32 taps = (columns & ~(1u << kZeroColumn)) | ((1 << kFixedTaps) - 1);
  while (__popc(taps) > kMaxTaps) taps &= ~(1u << (bit_length(taps) - 1));
  return taps | (columns & 1u << kZeroColumn);
}

struct Settings {
  u32 shift, columns, size_weights[kSizeTaps], limits[kInnerSets - 1];

  GOSZ_DEVICE void write(records::Record& record) const {
    records::Writer w(record);
    w.put(shift, 5), w.put(columns, 32);
    for (const u32 weight : size_weights) w.put(weight - 1, 6);
    for (const u32 limit : limits) w.put(limit, 5);
    w.close();
  }

  GOSZ_DEVICE void read(const records::Record& record) {
    records::Reader r(record);
    shift = lesser(r.take(5), u32(kMaxShift));
    columns = taps_among(r.take(32));
    for (u32& weight : size_weights) weight = r.take(6) + 1;
    for (u32& limit : limits) limit = r.take(5);
  }

  GOSZ_DEVICE u32 set_of(u32 size_class) const {
    return (size_class > limits[0]) + (size_class > limits[1]) + (size_class > limits[2]);
  }

  GOSZ_DEVICE u32 allowed(const Class& c) const {
    return c.base < 0 ? 0 : columns & (c.available | 1u << kZeroColumn) & ~(1u << c.base);
  }
};

// What a lane needs of its class besides the filter, in one load.
struct alignas(16) Neighbourhood {
  u32 size_weights[2];  // a byte each
  int base;
  u32 nearest;
};

struct Model {
  Quad weights[kFilters][kMaxTaps / 4];
  Neighbourhood neighbourhoods[kClasses];
  u32 taps[kMaxTaps];
  Settings settings;

  GOSZ_DEVICE u32& weight(u32 filter, u32 tap) { return weights[filter][tap / 4].w[tap % 4]; }

  // One whole thread block must call it. The records may be damaged.
  GOSZ_DEVICE void load(const Grid& grid, const records::Record* stored) {
    __shared__ fit::Filter filters[kFilters];
    if (threadIdx.x == 0) {
      settings.read(stored[0]);
      u32 left = settings.columns & grid.all_candidates();
      for (u32& k : taps) k = left ? lowest_bit(left) : 0, left &= left - 1;
    }
    __syncthreads();
    // Threads of one warp would take turns, since no two records take the same path.
    for (u32 first = warp() * kFiltersInRecord; first < kFilters && lane() == 0; first += kWarps * kFiltersInRecord) {
      records::Reader r(stored[1 + first / kFiltersInRecord]);
      for (u32 i = first; i < first + kFiltersInRecord && i < kFilters; i++) {
        filters[i].read(r, settings.allowed(grid.class_of(i)));
      }
    }
    __syncthreads();
    const u32 number = threadIdx.x;
    if (number >= kFilters) return;
    const Class& c = grid.class_of(number);
    const fit::Filter& f = filters[number >= kClasses && !filters[number].columns() ? grid.inner : number];
    u32 left = 1 << fit::kWeightBits;
    for (const int own : f.weights) left -= own;
    for (u32 tap = 0; tap < kMaxTaps; tap++) {
      weight(number, tap) = int(tap) == c.base ? left : tap && !taps[tap] ? 0 : f.weights[taps[tap]];
    }
    if (number < kClasses) neighbourhoods[number] = neighbourhood_of(c);
  }

  GOSZ_DEVICE Neighbourhood neighbourhood_of(const Class& c) const {
    if (c.base < 0) return {{0, 0}, c.base, 0};
    u32 total = 0, left = 64;
    for (u32 k = 0; k < kSizeTaps; k++) total += settings.size_weights[k] * (c.available >> k & 1);
    u64 bytes = 0;
    for (u32 k = 0; k < kSizeTaps; k++) {
      const u32 own = settings.size_weights[k] * (c.available >> k & 1) * 64 / total;
      bytes |= u64(own) << 8 * k, left -= own;
    }
    bytes += u64(left) << 8 * c.base;
    return {{u32(bytes), u32(bytes >> 32)}, c.base, c.available & 7};
  }
};

struct State {
  Grid grid;
  Model model;
  fit::Filter pilot, filters[kFilters];
};

static_assert(sizeof(State) <= sizeof(Grid) + (24 << 10), "modelRoom in device.go");

GOSZ_DEVICE State& state_of(const interleaved::Call& call) { return *static_cast<State*>(call.state); }

}  // namespace causal
}  // namespace gosz
