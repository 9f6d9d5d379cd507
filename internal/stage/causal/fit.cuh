// Finds the model for an array, in kernels of 256 threads that follow one another. The twin of fit.go.
#pragma once

#include "internal/stage/causal/grid.cuh"
#include "stage/quantize/quantize.cuh"

namespace gosz {
namespace causal {

constexpr u32 kLeastSetSamples = 256, kLeastPopulation = 32;

struct Sample {
  fit::Row row, sizes;
  int place;  // −1 if it meets a special value
  u32 size_class;

  GOSZ_DEVICE double own_size() const { return -double(sizes.at[kZeroColumn]); }

  // With no weights, all count alike.
  GOSZ_DEVICE double mean_size(const u32* weights) const {
    double sum = 0, total = 0;
    for (u32 k = 0; k < kSizeTaps; k++) {
      const double weight = weights ? weights[k] : 1;
      sum += weight * double(sizes.at[k]), total += weight;
    }
    return greater(sum / total + own_size(), 0.0);
  }
};

// The scratch memory of a fit: the samples, a Gram matrix for each group and set, and a count for each.
struct Fitter {
  const interleaved::Call& call;
  State& state = state_of(call);
  const Grid& grid = state.grid;
  Settings& settings = state.model.settings;
  const u32 groups = grid.samples / fit::kGroupLen;
  Sample* const samples = static_cast<Sample*>(call.scratch);
  fit::Gram* const grams = reinterpret_cast<fit::Gram*>(samples + grid.samples);
  u32* const members = reinterpret_cast<u32*>(grams + kInnerSets * groups);

  static_assert(sizeof(Sample) + (kInnerSets * sizeof(fit::Gram) + 16) / fit::kGroupLen < 512, "sampleSize");

  GOSZ_DEVICE u32 own_number() const { return blockIdx.x % groups * fit::kGroupLen + threadIdx.x; }

  template <class T>
  GOSZ_DEVICE double count_at(i64 index) const {
    const T x = static_cast<const T*>(call.array)[lesser(greater(index, 0ll), i64(grid.len) - 1)];
    const auto rounded = Quantizer<T>(call.limits).round(x);
    return rounded.in_range && !call.fills<T>().is_special(x, call.limits) ? double(rounded.code) : NAN;
  }

  template <class T>
  GOSZ_DEVICE bool gather(fit::Row& row, i64 index, u32 columns) const {
    const double own = count_at<T>(index);
    double sum = own;
    columns &= grid.all_candidates();
#pragma unroll 4
    for (u32 k = 0; k < kZeroColumn; k++) {
      const double difference = columns >> k & 1 ? count_at<T>(index - grid.index_back[k]) - own : 0;
      row.at[k] = float(difference), sum += difference;
    }
    row.at[kZeroColumn] = float(-own);
    return sum == sum;
  }

  GOSZ_DEVICE fit::Problem whole() const {
    return {0, grid.all_candidates() | 1u << kZeroColumn, kMaxTaps - 1, double(grid.len), 0};
  }

  template <class T>
  GOSZ_DEVICE void sample() const {
    Sample& own = samples[own_number()];
    u64 place = fit::scatter(own_number()), index = 0;
    for (u32 axis = 0; axis < kRank; axis++) {
      const u64 at = fit::pick(place, grid.extents[axis] - grid.back[axis] - grid.forward[axis]);
      index += (grid.back[axis] + at) * grid.strides[axis];
    }
    own.place = gather<T>(own.row, index, ~0u) ? int(index) : -1;
    if (own.place < 0) own.row = {};
    double sum = 0;
    for (u32 k = 0; k < 6; k++) sum += fabs(double(own.row.at[k]));
    fit::sum_group(grams[blockIdx.x], own.row, fit::scale_for(sum / 6));
  }

  GOSZ_DEVICE void fit_pilot() const {
    __shared__ fit::Gram gram;
    fit::add_groups(gram, grams, groups);
    fit::solve(state.pilot, gram, whole());
  }

  template <class T>
  GOSZ_DEVICE void sample_sizes() const {
    Sample& own = samples[own_number()];
    const double size = state.pilot.miss(own.row);
    const u32 columns = state.pilot.columns() | 1;
    own.sizes = {};
    own.sizes.at[kZeroColumn] = float(-size);
    GOSZ_NO_UNROLL
    for (u32 k = 0; k < kSizeTaps && k < grid.candidates && own.place >= 0; k++) {
      fit::Row row;
      if (gather<T>(row, i64(own.place) - grid.index_back[k], columns)) {
        own.sizes.at[k] = float(state.pilot.miss(row) - size);
      }
    }
    fit::sum_group(grams[blockIdx.x], own.sizes, float(1 / (own.mean_size(nullptr) + own.own_size() / 8 + 0.2)));
  }

  // Sets all of the settings but the columns.
  GOSZ_DEVICE void fit_settings() const {
    __shared__ fit::Gram gram;
    __shared__ fit::Filter filter;
    __shared__ u32 valid, lengths, counts[32];
    if (threadIdx.x < 32) counts[threadIdx.x] = 0;
    if (threadIdx.x == 0) valid = lengths = 0;
    fit::add_groups(gram, grams, groups);
    fit::solve(filter, gram, {kZeroColumn, grid.all_candidates() & ((1 << kSizeTaps) - 1), kSizeTaps, 1e9, 0});
    u32 weights[kSizeTaps], own_valid = 0, own_lengths = 0;
    for (u32 k = 0; k < kSizeTaps; k++) {
      weights[k] = lesser(greater(filter.weights[k] >> (fit::kWeightBits - 6), 1), 64);
    }
#pragma unroll 8
    for (u32 s = threadIdx.x; s < grid.samples; s += kThreads) {
      const u64 first = u64(fabs(samples[s].row.at[0]));
      own_valid += samples[s].place >= 0;
      own_lengths += first >> 32 ? 32 + bit_length(u32(first >> 32)) : bit_length(u32(first));
    }
    atomicAdd(&valid, own_valid), atomicAdd(&lengths, own_lengths);
    __syncthreads();
    const u32 shift = lesser(greater(lengths / greater(valid, 1u), 13u) - 13, u32(kMaxShift));
#pragma unroll 4
    for (u32 s = threadIdx.x; s < grid.samples; s += kThreads) {
      const double size = lesser(samples[s].mean_size(weights) * 32 / (1 << shift), 65535.0);
      const u32 size_class = samples[s].size_class = ans::size_class(u32(size));
      if (samples[s].place >= 0) atomicAdd(counts + size_class, 1u);
    }
    __syncthreads();
    if (threadIdx.x) return;
    settings.shift = shift;
    for (u32 k = 0; k < kSizeTaps; k++) settings.size_weights[k] = weights[k];
    for (u32 i = 0; i < kInnerSets - 1; i++) {
      const u32 percent = i == 0 ? 38 : i == 1 ? 62 : 82;
      u32 limit = 0;
      for (u32 seen = counts[0]; 100 * seen < percent * valid; seen += counts[limit]) limit++;
      settings.limits[i] = limit;
    }
  }

  GOSZ_DEVICE void sum_sets() const {
    const Sample& own = samples[own_number()];
    const bool is_member = own.place >= 0 && settings.set_of(own.size_class) == blockIdx.x / groups;
    const u32 count = __syncthreads_count(is_member);
    if (threadIdx.x == 0) members[blockIdx.x] = count;
    fit::sum_group(grams[blockIdx.x], own.row, is_member ? fit::scale_for(own.own_size()) : 0);
  }

  // A thread block takes a filter. Each finds the same taps, and the first keeps them.
  GOSZ_DEVICE void fit_filters() const {
    __shared__ fit::Gram gram;
    __shared__ fit::Filter all;
    const Class& c = grid.class_of(blockIdx.x);
    const int set = int(blockIdx.x) - int(kClasses);
    double population = c.population;
    if (set >= 0) {
      u32 count = 0;
      for (u32 k = 0; k < groups; k++) count += members[set * groups + k];
      population = count < kLeastSetSamples ? 0 : population * count / grid.samples;
    }
    if (warp() == 0) state.filters[blockIdx.x].weights[lane()] = 0;
    if (population < kLeastPopulation && blockIdx.x) return;
    fit::add_groups(gram, grams, groups, kInnerSets);
    fit::solve(all, gram, whole());
    const Settings own = {0, taps_among(all.columns())};
    if (blockIdx.x == 0 && threadIdx.x == 0) settings.columns = own.columns;
    if (population < kLeastPopulation) return;
    if (set >= 0) fit::add_groups(gram, grams + set * groups, groups);
    fit::solve(state.filters[blockIdx.x], gram, {u32(c.base), own.allowed(c), kMaxTaps, population, 0});
  }

  GOSZ_DEVICE void store_model() const {
    if (threadIdx.x == kThreads - 1) settings.write(call.model()[0]);
    for (u32 first = warp() * kFiltersInRecord; first < kFilters && lane() == 0; first += kWarps * kFiltersInRecord) {
      records::Writer w(call.model()[1 + first / kFiltersInRecord]);
      for (u32 i = first; i < first + kFiltersInRecord && i < kFilters; i++) {
        state.filters[i].write(w, settings.allowed(grid.class_of(i)));
      }
      w.close();
    }
    __syncthreads();
    state.model.load(grid, call.model());
  }
};

}  // namespace causal
}  // namespace gosz
