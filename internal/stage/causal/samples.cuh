// Reads the samples that the filters are fitted to. The twin of samples.go.
#pragma once

#include "internal/stage/causal/state.cuh"
#include "stage/quantize/quantize.cuh"

namespace gosz {
namespace causal {

constexpr u32 kProbeThreads = 256, kSampleThreads = 1024;

struct Sample {
  int distances[kMaxTaps];
  u32 variation;
};

GOSZ_DEVICE u32 variation_class(u32 variation) { return (bit_cast<u32>(float(variation + 1)) >> 21) - 4 * 127; }

GOSZ_DEVICE u32 scatter(u32 k) {
  k = (k ^ k >> 16) * 0x7feb352d, k = (k ^ k >> 15) * 0x846ca68b;
  return k ^ k >> 16;
}

GOSZ_DEVICE u64 magnitude(i64 x) { return x < 0 ? -x : x; }

// Where a sample lies.
struct Site {
  const Grid& grid;
  u32 start = 0;  // of its row
  int x;

  GOSZ_DEVICE Site(const Grid& grid, u32 number) : grid(grid) {
    u32 fraction = number * grid.spacing + high_product(scatter(number), grid.spacing);
    GOSZ_UNROLL
    for (int axis = 3; axis > 0; axis--) {
      start += (grid.first_sites[axis] + high_product(fraction, grid.site_counts[axis])) * grid.strides[axis];
      fraction *= grid.site_counts[axis];
    }
    x = grid.first_sites[0] + high_product(fraction, grid.site_counts[0]);
  }

  // Returns the array's index of the place that is nearest to an offset.
  GOSZ_DEVICE u32 index(Offset o) const {
    const int place = (o.is_from_quad ? x / kQuadLen * kQuadLen : x) + o.x;
    return start + o.row + lesser(greater(place, 0), int(grid.width - 1)) * grid.strides[0];
  }
};

template <class T>
struct Sampler {
  State& state;
  const T* array;
  const Limits* limits;
  const Quantizer<T> quantizer{limits};

  // It sets `is_foreign` if the value has no code.
  GOSZ_DEVICE i64 code_at(u32 index, bool& is_foreign) const {
    const T x = load_constant(array + index);
    const auto rounded = quantizer.round(x);
    is_foreign |= !rounded.in_range | state.watch<T>().fills.is_special(x, limits);
    return rounded.in_range ? rounded.code : 0;
  }

  // One thread block readies the state for an array.
  GOSZ_DEVICE void probe() const {
    for (u32 i = threadIdx.x; i < sizeof(Tally) / 4; i += kProbeThreads) reinterpret_cast<u32*>(&state.tally)[i] = 0;
    state.watch<T>().fills.set(Fills::of(limits));
    __syncthreads();
    if (warp()) return;
    const Site site(state.grid, lane() * (state.grid.samples / 32));
    bool is_foreign = false;
    i64 codes[3];
    GOSZ_UNROLL
    for (int k = 0; k < 3; k++) codes[k] = code_at(site.index({0, short(-k)}), is_foreign);
    const u32 good = ballot(!is_foreign);
    const i64 centre = from_lane(good ? codes[0] : 0, lowest_bit(good) % 32);
    const auto length = [&](i64 distance) {
      const u64 size = is_foreign ? 0 : magnitude(distance);
      return size >> 32 ? 32 + bit_length(u32(size >> 32)) : bit_length(u32(size));
    };
    const int slopes = warp_sum(length(codes[0] - codes[1])), span = warp_max(length(codes[0] - centre));
    const int bends = warp_sum(length(codes[0] - 2 * codes[1] + codes[2])), count = greater(__popc(good), 1);
    const int for_noise = bends / count - 10, for_wraps = lesser(span - (kCountBits - 1), slopes / count - 11);
    const u32 shift = lesser<u32>(greater(greater(for_noise, for_wraps), 0), state.grid.most_shift);
    const Clearings<T> clearings = clearings_around(quantizer.value_of(centre));
    if (lane() == 0) state.settings = {centre, shift}, state.watch<T>().clearings = clearings;
  }

  // The whole warp must call it.
  GOSZ_DEVICE Clearings<T> clearings_around(T centre) const {
    const Fills fills = Fills::of(limits);
    const T margin = T(2 * limits->bound);
    const T reach = quantizer.value_of(i64(1) << (sizeof(T) == 4 ? 21 : 50));
    Clearings<T> own = {{-reach, reach}, {-reach, reach}};
    const auto narrow = [&](Range<T>& clearing, T fill) {
      if (fill <= centre) clearing.low = greatest(clearing.low, fill + margin);
      if (fill > centre) clearing.high = least(clearing.high, fill - margin);
    };
    for (u32 i = lane(); i < fills.count; i += 32) {
      const T fill = T(fills[i]);
      narrow(own.of_fills, fill);
      if (quantizer.round(fill).value == fill) narrow(own.of_multiples, fill);
    }
    const auto common = [](const Range<T>& r) { return Range<T>{-warp_least(-r.low), warp_least(r.high)}; };
    return {common(own.of_fills), common(own.of_multiples)};
  }

  // A warp takes a sample. Each lane finds one distance: of a tap, or else of a pair.
  GOSZ_DEVICE void gather(Sample* samples) const {
    __shared__ u32 variations[kVariationClasses];
    if (threadIdx.x < kVariationClasses) variations[threadIdx.x] = 0;
    __syncthreads();
    const u32 number = blockIdx.x * (kSampleThreads / 32) + warp();
    const Site site(state.grid, number);
    bool is_foreign = false;
    const auto count_at = [&](int end) {
      const i64 code = code_at(site.index(state.grid.ends[lane()][end]), is_foreign);
      return (code - state.settings.centre) >> state.settings.shift;
    };
    const i64 distance = count_at(1) - count_at(0);
    const bool is_good = !any_lane(is_foreign || magnitude(distance) >> (kCountBits - 1));
    const u32 variation = warp_sum(is_good && lane() >= kMaxTaps ? u32(magnitude(distance)) : 0);
    if (lane() < kMaxTaps) samples[number].distances[lane()] = is_good ? int(distance) : 0;
    if (lane() == kMaxTaps) samples[number].variation = variation;
    if (lane() == 0 && variation) atomicAdd(variations + variation_class(variation), 1u);
    if (__syncthreads_count(is_foreign) && threadIdx.x == 0) state.settings.is_masked = true;
    if (threadIdx.x < kVariationClasses && variations[threadIdx.x]) {
      atomicAdd(state.tally.variations + threadIdx.x, variations[threadIdx.x]);
    }
  }
};

}  // namespace causal
}  // namespace gosz
