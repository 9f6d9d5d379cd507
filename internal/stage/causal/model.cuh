// Stores a model and loads it, and makes of it what a wave needs. The twin of model.go.
#pragma once

#include "internal/stage/causal/state.cuh"
#include "stage/scan/scan.cuh"

namespace gosz {
namespace causal {

// A warp takes each part of a model: the settings, and then each filter with its edge filter.
constexpr u32 kParts = 1 + kFilters, kModelThreads = 32 * kParts;

GOSZ_DEVICE u32 order_of(int coarseness) { return greater(9 - coarseness, 0); }

// Sets the filters of the waves. The whole thread block must call it.
GOSZ_DEVICE void set_filters(State& state, const Weights (&stored)[kFilters][2]) {
  const Grid& grid = state.grid;
  if (warp() == 0) return;
  const u32 number = warp() - 1, row_class = lesser<u32>(number, kInner);
  const auto weight = [&](u32 filter, bool is_edge, u32 tap) {
    const Task task = grid.tasks[filter][is_edge];
    return task.is_stored ? stored[filter][is_edge].taps[tap] : tap == lowest_bit(task.taps) ? kOne : 0;
  };
  Filter& f = state.filters.of[number];
  const Class& c = grid.classes[row_class];
  if (lane() < kMaxTaps) f.taps[lane()] = weight(grid.has_sets ? number : row_class, false, lane());
  if (lane() < kMaxRows) f.edge[lane()] = weight(row_class, true, grid.edge_taps[lane()]);
  if (lane() < kSizeRows) f.size_weights[lane()] = c.size_weights[lane()];
  if (lane() == 0) f.trail_weight = c.trail_weight, f.edge_scale = c.edge_scale;
}

// Up to 32 bits of a record.
struct Field {
  u32 bits, width;
};

// The lane's field of the settings.
GOSZ_DEVICE Field settings_field(const State& state) {
  const Settings& s = state.settings;
  const u64 centre = u64(s.centre) << 1 ^ u64(s.centre >> 63);
  const u32 high = bit_length(u32(centre >> 32)), low = high ? 32 : bit_length(u32(centre));
  if (lane() == 0) return {s.shift | s.is_masked << 5 | (low + high) << 6, 12};
  if (lane() == 1) return {u32(centre), low};
  if (lane() == 2) return {u32(centre >> 32), high};
  if (lane() < 3 + kSets - 1 && state.grid.has_sets) return {s.variations[lane() - 3], 7};
  return {};
}

// The field of the lane's tap. The coarseness takes the place of the first tap's weight.
GOSZ_DEVICE Field weight_field(const Task& task, const Weights& weights) {
  if (!task.is_stored || !(task.taps >> lane() & 1)) return {};
  if (lane() == lowest_bit(task.taps)) return {u32(weights.coarseness), 4};
  const u32 order = order_of(weights.coarseness), number = records::zigzag(weights.taps[lane()] >> weights.coarseness);
  const u32 high = (number >> order) + 1, prefix = highest_bit(high);
  const u32 rest = low_bits(high, prefix) | low_bits(number, order) << prefix;
  return {((1 << prefix) - 1) | rest << (prefix + 1), 2 * prefix + 1 + order};
}

// One thread block writes the records, each lane its own fields.
GOSZ_DEVICE void store_model(const ans::Call& call) {
  constexpr u32 kWords = sizeof(records::Record::words) / 4;
  __shared__ u32 words[kParts][kWords + 1], part_bits[kParts];
  State& state = state_of(call);
  for (u32 i = lane(); i <= kWords; i += 32) words[warp()][i] = 0;
  Field fields[2];
  u32 starts[2], bits = 0;
  GOSZ_UNROLL
  for (int k = 0; k < 2; k++) {
    const u32 filter = warp() - 1;
    fields[k] = warp() ? weight_field(state.grid.tasks[filter][k], state.weights[filter][k])
                : k    ? Field{}
                       : settings_field(state);
    const u32 end = bits + scan::warp_inclusive(fields[k].width);
    starts[k] = end - fields[k].width, bits = from_lane(end, 31);
  }
  if (lane() == 0) part_bits[warp()] = bits;
  __syncthreads();
  const bool is_joined = state.grid.records == 1;
  const u32 before = warp_sum(is_joined && lane() < warp() ? part_bits[lane()] : 0);
  GOSZ_UNROLL
  for (int k = 0; k < 2; k++) {
    u32* const pair = words[is_joined ? 0 : warp()] + (before + starts[k]) / 32;
    const u64 shifted = u64(fields[k].bits) << (before + starts[k]) % 32;
    if (shifted) atomicOr(pair, u32(shifted)), atomicOr(pair + 1, u32(shifted >> 32));
  }
  __syncthreads();
  u32 length = 0;
  for (u32 i = lane(); i < kWords && warp() < state.grid.records; i += 32) {
    if ((call.model()[warp()].words[i] = words[warp()][i])) length = i + 1;
  }
  length = warp_max(length);
  if (lane() == 0 && warp() < state.grid.records) call.model()[warp()].length = length;
  set_filters(state, state.weights);
}

GOSZ_DEVICE Settings read_settings(records::Reader& r, const Grid& grid) {
  Settings s = {};
  s.shift = lesser(r.take(5), grid.most_shift), s.is_masked = r.take(1);
  const u32 width = r.take(6), low = r.take(lesser(width, 32u));
  const u64 centre = u64(r.take(greater(width, 32u) - 32)) << 32 | low;
  s.centre = i64(centre >> 1 ^ -(centre & 1));
  GOSZ_UNROLL
  for (u32& variation : s.variations) variation = r.take(grid.has_sets ? 7 : 0);
  return s;
}

// The weights must be zero.
GOSZ_DEVICE void read_weights(Weights& weights, records::Reader& r, u32 taps) {
  const u32 coarseness = r.take(4);
  u32 first = kOne;
  for (u32 left = taps & (taps - 1); left; left &= left - 1) {
    first -= weights.taps[lowest_bit(left)] = u32(r.take_signed(order_of(coarseness))) << coarseness;
  }
  weights.taps[lowest_bit(taps)] = first;
}

// One thread block reads the records, which may be damaged. One thread takes each, from a copy in shared memory.
GOSZ_DEVICE void load_model(const ans::Call& call) {
  __shared__ records::Record copies[kParts];
  __shared__ Weights weights[kFilters][2];
  __shared__ Task tasks[kFilters][2];
  State& state = state_of(call);
  const u32 count = state.grid.records;
  if (!call.is_coded()) return;
  for (u32 i = threadIdx.x; i < count * sizeof(records::Record) / 4; i += kModelThreads) {
    reinterpret_cast<u32*>(copies)[i] = reinterpret_cast<const u32*>(call.model())[i];
  }
  if (threadIdx.x < 2 * kFilters) {
    const u32 filter = threadIdx.x / 2, is_edge = threadIdx.x % 2;
    tasks[filter][is_edge] = state.grid.tasks[filter][is_edge], weights[filter][is_edge] = {};
  }
  __syncthreads();
  if (lane() == 0 && warp() < count) {
    records::Reader r(copies[warp()]);
    if (warp() == 0) state.settings = read_settings(r, state.grid);
    for (u32 part = warp() ? warp() : count; part < kParts; part += count) {
      GOSZ_NO_UNROLL
      for (int is_edge = 0; is_edge < 2; is_edge++) {
        const Task task = tasks[part - 1][is_edge];
        if (task.is_stored) read_weights(weights[part - 1][is_edge], r, task.taps);
      }
    }
  }
  __syncthreads();
  set_filters(state, weights);
}

}  // namespace causal
}  // namespace gosz
