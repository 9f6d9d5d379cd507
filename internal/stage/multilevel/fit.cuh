// Fits each filter to samples of the array. The twin of fit.go, whose roundings it repeats in the same order.
#pragma once

#include "internal/stage/multilevel/grid.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kGroupLen = 256, kOnesColumn = kMaxTaps, kNoiseColumn = kMaxTaps + 1, kFitColumns = kMaxTaps + 2;

// A group's sums: the lower triangle of the taps, the squares of the last two columns, and how many samples are valid.
constexpr u32 kOnesAt = kMaxTaps * (kMaxTaps + 1) / 2, kNoiseAt = kOnesAt + 1, kValidAt = kOnesAt + 2;
constexpr u32 kGramLen = kValidAt + 1;

// A thread finds how far one tap's mean lies from one sample, in steps. That is NaN if it meets a special value.
template <class T>
GOSZ_DEVICE void gather(const Pyramid& p) {
  const Grid& g = p.grid();
  const u32 thread = blockIdx.x * kGroupLen + threadIdx.x, group = blockIdx.x / kMaxTaps, k = thread % kMaxTaps;
  const Job job = g.jobs()[group];
  const u32 level = job.owner / kFilters, parity = job.owner % kFilters + 1,
            sample = job.first + thread / kMaxTaps % kGroupLen;
  const Level& l = g.levels[level];
  const Stencil& s = l.stencils[parity - 1];
  float mean = sample < l.samples[parity - 1] ? 0 : NAN;
  if (mean == 0 && k < s.count) {
    const auto place = [&](u32 salt, u32 extent, u32 odd) {
      return 2 * pick(4 * sample + salt, (extent + 1 - odd) / 2) + odd;
    };
    const int z = place(1, l.nz, parity >> 2), y = place(2, l.ny, parity >> 1 & 1), x = place(3, l.nx, parity & 1);
    const T* const layer = static_cast<const T*>(p.call.array) + g.layer_start(pick(4 * sample + 4, g.layers));
    const Tap t = s.taps[k];
    const auto along_z = [&](int d) { return g.row_start(level, mirror_once(z + d, l.nz), 0); };
    const auto along_y = [&](int d) { return g.row_start(level, 0, mirror_once(y + d, l.ny)); };
    const auto along_x = [&](int d) { return g.along(level, mirror_once(x + d, l.nx)); };
    const u32 zs[2] = {along_z(t.dz), along_z(-t.dz)}, ys[2] = {along_y(t.dy), along_y(-t.dy)};
    const u32 xs[2] = {along_x(t.dx), along_x(-t.dx)};
    const T own = load_constant(layer + (g.row_start(level, z, y) + g.along(level, x)));
    T near[8], sum = 0;
    GOSZ_UNROLL
    for (int m = 0; m < 8; m++) {
      const bool is_new = (t.dz || !(m & 4)) && (t.dy || !(m & 2)) && (t.dx || !(m & 1));
      near[m] = is_new ? load_constant(layer + (zs[m / 4] + ys[m / 2 % 2] + xs[m % 2])) : own;
    }
    Range<T> range = {own, own};
    GOSZ_UNROLL
    for (const T value : near) sum += value - own, range.add(value);
    if (!(range.low > T(p.work().clear.low) && range.high < T(p.work().clear.high))) {
      bool meets_special = p.is_special(own);
      GOSZ_UNROLL
      for (const T value : near) meets_special |= p.is_special(value);
      if (meets_special) sum = NAN;
    }
    mean = sum * Quantizer<T>::of(p.call.limits->bound, l.divisor).inverse / T(t.places());
  }
  p.at<float>(g.samples)[thread] = mean;
}

// A thread block weighs a group of samples by what the round before has missed them by, and sums their products.
GOSZ_DEVICE void weigh(const Pyramid& p, bool is_first_round) {
  __shared__ double rows[kGroupLen][kFitColumns];
  const Grid& g = p.grid();
  const u32 filter = g.jobs()[blockIdx.x].owner;
  const float* const own = p.at<float>(g.samples) + (blockIdx.x * kGroupLen + threadIdx.x) * kMaxTaps;
  const float* const shares = p.work().shares[filter / kFilters][filter % kFilters];
  float sample[kFitColumns], size = 0;
  double sum = 0;
  GOSZ_UNROLL
  for (int k = 0; k < kMaxTaps; k++) {
    sample[k] = own[k], size += fabs(sample[k]);
    if (!is_first_round) sum = fma(double(shares[k]), double(sample[k]), sum);
  }
  const float variation = (fabs(sample[0]) + fabs(sample[1] - sample[0]) + fabs(sample[2] - sample[0])) / 3;
  sample[kOnesColumn] = 1, sample[kNoiseColumn] = lesser(2 * variation, 1.f);
  const float scale = 1 / sqrt(greater(is_first_round ? variation : fabs(float(sum)), 0.5f));
  const bool is_valid = size < 1e15f;
  GOSZ_UNROLL
  for (u32 k = 0; k < kFitColumns; k++) rows[threadIdx.x][k] = is_valid ? sample[k] * scale : 0;
  double total = __syncthreads_count(is_valid);
  if (threadIdx.x < kValidAt) {
    u32 i = 0, j = threadIdx.x;
    while (j > i) j -= ++i;
    if (threadIdx.x >= kOnesAt) i = j = kOnesColumn + threadIdx.x - kOnesAt;
    total = 0;
#pragma unroll 8
    for (u32 n = 0; n < kGroupLen; n++) total = fma(rows[n][i], rows[n][j], total);
  }
  if (threadIdx.x < kGramLen) p.at<double>(g.grams)[blockIdx.x * kGramLen + threadIdx.x] = total;
}

// A warp's shared memory for one filter. A lane takes a column.
struct Solver {
  double sums[kGramLen], a[kMaxTaps][kMaxTaps], factors[kMaxTaps];

  GOSZ_DEVICE double& gram(u32 i, u32 j) { return sums[greater(i, j) * (greater(i, j) + 1) / 2 + lesser(i, j)]; }

  // Adds up the groups, and takes the first tap from each other.
  GOSZ_DEVICE void load(const double* grams, u32 groups, const Stencil& s) {
    const u32 j = lane();
    constexpr u32 kOwn = (kGramLen + 31) / 32, kBatch = 4;  // the groups whose loads overlap
    const auto place = [&](u32 k) { return lesser(32 * k + j, kGramLen - 1); };
    double own[kOwn] = {};
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < groups; first += kBatch) {
      double batch[kBatch][kOwn];
      GOSZ_UNROLL
      for (u32 i = 0; i < kBatch * kOwn; i++) {
        batch[i / kOwn][i % kOwn] = grams[lesser(first + i / kOwn, groups - 1) * kGramLen + place(i % kOwn)];
      }
      GOSZ_UNROLL
      for (u32 i = 0; i < kBatch * kOwn; i++) {
        if (first + i / kOwn < groups) own[i % kOwn] += batch[i / kOwn][i % kOwn];
      }
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < kOwn; k++) sums[place(k)] = own[k];
    __syncwarp();
    if (j < s.count) gram(j, j) += (sums[kNoiseAt] * (1.0 / 12) + 1e-3) / s.taps[j].places();
    __syncwarp();
#pragma unroll 4
    for (u32 i = 0; i < s.count && j < s.count; i++) {
      a[i][j] = i && j  ? gram(i, j) - gram(i, 0) - gram(0, j) + gram(0, 0)
                : i + j ? gram(0, 0) - gram(i, j)
                        : gram(0, 0);
    }
    __syncwarp();
  }

  GOSZ_DEVICE void eliminate(u32 n, u32 pivot) {
    const u32 j = lesser(lane(), n - 1);
    const double row = a[pivot][j] / a[pivot][pivot];
    if (lane() < n) factors[j] = a[j][pivot];
    __syncwarp();
    // All loads come first, or each would wait for the store before. The rows past the last mean nothing.
    double column[kMaxTaps];
    GOSZ_UNROLL
    for (u32 i = 0; i < kMaxTaps; i++) column[i] = lane() < n ? a[i][j] - factors[i] * row : 0;
    GOSZ_UNROLL
    for (u32 i = 0; i < kMaxTaps; i++) {
      if (lane() < n) a[i][j] = i == pivot ? row : column[i];
    }
    __syncwarp();
  }

  // Sets the lane's share and its stored weight.
  GOSZ_DEVICE void solve(float& share, int& weight, const Stencil& s, double all_places, double all_samples) {
    const u32 n = s.count, j = lesser(lane(), n - 1);
    const double samples = sums[kValidAt], places = all_places * samples / all_samples;
    const double floor = sums[kOnesAt] * (1.0 / 12), start = a[j][j], tap_places = s.taps[j].places();
    bool is_taken = false;
    double taken = 0, spread = 0;
    GOSZ_NO_UNROLL
    for (;;) {
      const double own = a[j][0] * a[j][0] / a[j][j];
      const bool is_open = lane() && lane() < n && !is_taken && a[j][j] > 1e-12 * fabs(start) && own > 0;
      const double gain = -warp_least(is_open ? -own : 0.0);
      const u32 best = ballot(is_open && own == gain);
      const bool is_sure = samples >= 4 * (taken + 1) && gain * samples >= 2 * a[0][0];
      if (!any_lane(best && is_sure && !(gain * places < 40 * (a[0][0] + floor)))) break;
      const u32 pivot = lowest_bit(best);
      eliminate(n, pivot);
      is_taken |= lane() == pivot, taken += 1, spread += from_lane(start * (tap_places * tap_places), pivot);
    }
    share = is_taken ? float(lesser(greater(a[j][0], -3.5), 3.5)) : 0;
    if (lane() < n) factors[j] = share;
    __syncwarp();
    int drop = 0;
    const double allowed = 0.5 * taken * (a[0][0] + floor);
    for (double loss = spread * places / (12.0 * kWeightOne * kWeightOne); drop < kMaxDrop && loss < allowed; loss *= 4)
      drop++;
    weight = int(rint(double(share) * ((kWeightOne >> drop) / tap_places))) * (1 << drop);
    if (lane()) return;
    double rest = 1;
    GOSZ_NO_UNROLL
    for (u32 k = 1; k < n; k++) rest -= factors[k];
    share = rest;
  }
};

// A thread block takes a level, and a warp a filter.
template <class T>
GOSZ_DEVICE void solve(const Pyramid& p) {
  __shared__ Solver solvers[kFilters];
  const u32 level = blockIdx.x, filter = uniform_warp();
  const Level& l = p.grid().levels[level];
  float share = 0;
  int weight = 0;
  if (const u32 samples = agreed(l.samples[filter])) {
    const double* const grams = p.at<double>(p.grid().grams) + l.first_groups[filter] * kGramLen;
    solvers[filter].load(grams, (samples + kGroupLen - 1) / kGroupLen, l.stencils[filter]);
    solvers[filter].solve(share, weight, l.stencils[filter], l.places[filter], samples);
  }
  Work& work = p.work();
  if (lane() < kMaxTaps) work.shares[level][filter][lane()] = share, work.weights[level][filter].of[lane()] = weight;
  p.set_filters<T>(level, p.call.limits->bound, {T(work.clear.low), T(work.clear.high)});
}

}  // namespace multilevel
}  // namespace gosz
