// Fits the filters to the samples. The twin of fit.go and gram.go, with the same roundings in the same order.
#pragma once

#include "internal/stage/causal/samples.cuh"
#include "stage/scan/scan.cuh"

namespace gosz {
namespace causal {

constexpr int kGroupLen = 128, kFitThreads = (kGramLen + 31) / 32 * 32;
constexpr double kGramUnit = 64, kRidge = 32;
constexpr int kHeaviest = (1 << 15) - 1;

// A thread's cell of a triangle. Past the triangle's end, `high` is kMaxTaps.
struct Cell {
  int high = 0, low = threadIdx.x;

  GOSZ_DEVICE Cell() {
    while (low > high) low -= ++high;
  }
};

// The equations of a filter. The first n columns are its other taps less the first, and the next is the place itself
// less that.
struct Solver {
  double cells[kMaxTaps][kMaxTaps + 1];
  int columns[kMaxTaps];  // the tap of each, and then the first tap

  // Sets the best weights for two taps or more, from the lower triangle of a Gram matrix. The whole thread block must
  // call it. It has barriers at both ends.
  GOSZ_DEVICE void solve(Weights& weights, const double* gram, u32 taps, float places) {
    const int n = __popc(taps) - 1, base = lowest_bit(taps), tap = threadIdx.x;
    __syncthreads();
    if (tap < kMaxTaps) weights.taps[tap] = tap == base ? kOne : 0;
    if (tap == 0) weights.coarseness = 0;
    if (tap < kMaxTaps && taps >> tap & 1) columns[tap == base ? n : __popc(taps & lanes_below()) - 1] = tap;
    __syncthreads();
    if (places < 1) return;
    eliminate(gram, n, base);
    if (warp() == 0) round_weights(weights, n, places);
    __syncthreads();
  }

  GOSZ_DEVICE void eliminate(const double* gram, int n, int base) {
    const auto at = [&](int a, int b) { return gram[greater(a, b) * (greater(a, b) + 1) / 2 + lesser(a, b)]; };
    const Cell cell;
    const int i = cell.low, j = cell.high;
    const bool has_cell = j <= n;
    double own = 0;
    if (has_cell) {
      own = j < n ? at(columns[i], columns[j]) - at(base, columns[j]) : 0;
      own = own - (i < n ? at(columns[i], base) : 0) + at(base, base);
      if (i == j) own += own * 1e-10 + kRidge;
      cells[i][j] = own;
    }
    for (int k = 0; k < n; k++) {
      __syncthreads();
      if (has_cell && i > k) cells[i][j] = own = fma(-cells[k][i] / cells[k][k], cells[k][j], own);
    }
    __syncthreads();
  }

  // Each lane has a row. The whole warp must call it.
  GOSZ_DEVICE void round_weights(Weights& weights, int n, float places) const {
    double pivots = 0;
    for (int k = 0; k < n; k++) pivots += cells[k][k];
    const float square = float(48 * n * cells[n][n] / (places * pivots)) * kOne * kOne;
    const int coarseness = lesser(greater((bit_cast<int>(square) >> 23) - 127, 0) / 2, kWeightBits);
    const int row = lesser(int(lane()), n - 1);
    const double scale = (kOne >> coarseness) / cells[row][row], most = kHeaviest >> coarseness;
    double rest = cells[row][n];
    int own = 0;
    for (int k = n - 1; k >= 0; k--) {
      const int weight = from_lane(int(rint(lesser(greater(rest * scale, -most), most))), k) * (1 << coarseness);
      if (row < k) rest = fma(cells[row][k], weight * (-1.0 / kOne), rest);
      if (int(lane()) == k) own = weight;
    }
    const int others = warp_sum(own);
    if (int(lane()) <= n) weights.taps[columns[lane()]] = int(lane()) < n ? own : kOne - others;
    if (lane() == 0) weights.coarseness = coarseness;
  }
};

// Returns the thread's cell of one of the tally's matrices.
GOSZ_DEVICE double gram_cell(const State& state, int number) {
  return double(i64(state.tally.grams[number][threadIdx.x])) / kGramUnit;
}

// Sets the least class of variation in each set but the first. The whole warp must call it.
GOSZ_DEVICE void choose_sets(u32 (&least)[kSets - 1], const u32* counts) {
  u32 seen[kVariationClasses / 32], total = 0;
  GOSZ_UNROLL
  for (int k = 0; k < kVariationClasses / 32; k++) {
    seen[k] = total + scan::warp_inclusive(counts[32 * k + lane()]);
    total = from_lane(seen[k], 31);
  }
  const u32 percents[] = {45, 70, 88};
  GOSZ_UNROLL
  for (int set = 0; set < kSets - 1; set++) {
    u32 classes = 1;
    GOSZ_UNROLL
    for (const u32 sum : seen) classes += __popc(ballot(100 * sum < percents[set] * total));
    if (lane() == 0) least[set] = classes;
  }
}

// A thread block adds a group of samples to the Gram matrices, each sample with a weight of one over its miss.
// For the pilot filter, which takes one in so many groups, that is a guess from its variation. With a spacing of zero
// it is what the pilot misses by.
GOSZ_DEVICE void weigh(State& state, const Sample* samples, u32 pilot_spacing) {
  constexpr int kSampleWords = sizeof(Sample) / 4;
  __shared__ double rows[kGroupLen][kSampleWords], gram[kGramLen];
  __shared__ Solver solver;
  __shared__ Weights pilot;
  __shared__ u32 variations[kSets - 1], members[kSets][kGroupLen / 32];
  const bool is_pilot = pilot_spacing;
  const int* words = reinterpret_cast<const int*>(samples + blockIdx.x * greater(pilot_spacing, 1u) * kGroupLen);
  for (u32 i = threadIdx.x; i < kGroupLen * kSampleWords; i += kFitThreads) {
    rows[i / kSampleWords][i % kSampleWords] = words[i];
  }
  const bool has_sets = !is_pilot && state.grid.has_sets;
  if (has_sets && warp() == kFitThreads / 32 - 1) choose_sets(variations, state.tally.variations);
  if (!is_pilot) {
    if (threadIdx.x < kGramLen) gram[threadIdx.x] = gram_cell(state, 0);
    solver.solve(pilot, gram, state.grid.tasks[kInner][0].taps, 1e12f);
  }
  __syncthreads();
  if (has_sets && blockIdx.x == 0 && threadIdx.x < kSets - 1) {
    state.settings.variations[threadIdx.x] = variations[threadIdx.x];
  }
  if (threadIdx.x < kGroupLen) {
    double* row = rows[threadIdx.x];
    const double variation = row[kMaxTaps];
    double miss = is_pilot ? variation / kPairs + fabs(row[0]) : 0;
    for (int k = 0; k < kMaxTaps && !is_pilot; k++) miss = fma(pilot.taps[k] * (1.0 / kOne), row[k], miss);
    const float scale = 1 / sqrt(greatest(float(fabs(miss)), 1.f));
    for (int k = 0; k < kMaxTaps; k++) row[k] = float(row[k]) * scale;
    const u32 set = has_sets ? SetLimits(variations).set_of(u32(variation)) : 0;
    for (u32 k = 0; k < kSets; k++) {
      const u32 voters = ballot(set == k);
      if (lane() == 0) members[k][warp()] = voters;
    }
  }
  __syncthreads();
  if (threadIdx.x >= kGramLen) return;
  const Cell cell;
  for (int set = 0; set < (has_sets ? kSets : 1); set++) {
    double sum = 0;
    for (int word = 0; word < kGroupLen / 32; word++) {
      for (u32 left = members[set][word]; left; left &= left - 1) {
        const double* row = rows[32 * word + lowest_bit(left)];
        sum = fma(row[cell.high], row[cell.low], sum);
      }
    }
    atomicAdd(&state.tally.grams[is_pilot ? 0 : 1 + set][threadIdx.x], u64(i64(rint(sum * kGramUnit))));
  }
}

// A thread block takes a filter, or in the grid's second row its edge filter.
GOSZ_DEVICE void fit_filter(State& state) {
  __shared__ double gram[kGramLen];
  __shared__ Solver solver;
  __shared__ Weights weights;
  const u32 filter = blockIdx.x, is_edge = blockIdx.y;
  const Task task = state.grid.tasks[filter][is_edge];
  if (!task.is_stored) return;
  if (threadIdx.x < kGramLen) {
    double all = 0;
    for (int set = 0; set < kSets; set++) all += gram_cell(state, 1 + set);
    const bool is_of_set = state.grid.has_sets && filter >= kInner && !is_edge;
    gram[threadIdx.x] = is_of_set ? gram_cell(state, 1 + filter - kInner) + all / 512 : all;
  }
  solver.solve(weights, gram, task.taps, task.places);
  if (threadIdx.x == 0) state.weights[filter][is_edge] = weights;
}

}  // namespace causal
}  // namespace gosz
