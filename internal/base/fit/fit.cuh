// Finds the weights of a linear predictor. The twin of fit.go and filter.go, which give the reasons.
// Its functions are for a whole thread block of kGroupLen threads, unless they say otherwise.
#pragma once

#include "internal/base/records/records.cuh"
#include "stage/scan/scan.cuh"

namespace gosz {
namespace fit {

constexpr u32 kWidth = 32, kGroupLen = 256, kWeightBits = 12;

struct alignas(16) Row {
  float at[kWidth];
};

struct Gram {
  double at[kWidth][kWidth];
};

GOSZ_DEVICE u64 scatter(u32 s) {
  const u64 x = (s + 1ull) * 0x9e3779b97f4a7c15;
  return (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
}

GOSZ_DEVICE u64 pick(u64& place, u64 n) {
  const u64 picked = __umul64hi(place, n);
  place *= n;
  return picked;
}

GOSZ_DEVICE float scale_for(double miss) { return float(sqrt(1 / (miss + 0.5))); }

// Calls f(k, i, j) with the four entries of a Gram matrix that the thread looks after.
template <class F>
GOSZ_DEVICE void each_entry(F f) {
  GOSZ_UNROLL
  for (u32 k = 0; k < 4; k++) f(k, warp() + 8 * k, lane());
}

// Sets the Gram matrix of a group, of which each thread has a row.
GOSZ_DEVICE void sum_group(Gram& gram, const Row& own, float scale) {
  constexpr u32 kRoom = kGroupLen / 2;
  __shared__ double scaled[kRoom][kWidth + 1];
  __shared__ u32 totals[kGroupLen / 32];
  // Rows that are left out would add only zeros, so the others close ranks.
  const u32 place = scan::block_exclusive(scale != 0, totals), count = __syncthreads_count(scale != 0);
  const Row row = own;
  double sums[4] = {};
  for (u32 first = 0; first < count; first += kRoom) {
    if (scale != 0 && place - first < kRoom) {
      GOSZ_UNROLL
      for (u32 k = 0; k < kWidth; k++) scaled[place - first][k] = row.at[k] * scale;
    }
    __syncthreads();
#pragma unroll 8
    for (u32 r = 0; r < lesser(count - first, u32(kRoom)); r++) {
      each_entry([&](u32 k, u32 i, u32 j) { sums[k] = fma(scaled[r][i], scaled[r][j], sums[k]); });
    }
    __syncthreads();
  }
  each_entry([&](u32 k, u32 i, u32 j) { gram.at[i][j] = sums[k]; });
}

// Sets a Gram matrix to the sum of some runs of groups, each of which is added up first.
GOSZ_DEVICE void add_groups(Gram& gram, const Gram* groups, u32 count, u32 runs = 1) {
  double totals[4] = {};
  for (u32 run = 0; run < runs; run++, groups += count) {
    double sums[4] = {};
#pragma unroll 8
    for (u32 g = 0; g < count; g++) each_entry([&](u32 k, u32 i, u32 j) { sums[k] += groups[g].at[i][j]; });
    each_entry([&](u32 k, u32, u32) { totals[k] += sums[k]; });
  }
  __syncthreads();
  each_entry([&](u32 k, u32 i, u32 j) { gram.at[i][j] = totals[k]; });
  __syncthreads();
}

// Its functions are for one thread.
struct Filter {
  u32 precision;
  int weights[kWidth];

  GOSZ_DEVICE u32 drop() const { return kWeightBits - precision; }

  GOSZ_DEVICE u32 columns() const {
    u32 set = 0;
    for (u32 i = 0; i < kWidth; i++) set |= u32(weights[i] != 0) << i;
    return set;
  }

  GOSZ_DEVICE double miss(const Row& row) const {
    double sum = 0;
    for (u32 i = 0; i < kWidth; i++) {
      if (weights[i]) sum += double(weights[i]) * double(row.at[i] - row.at[0]);
    }
    return fabs(double(row.at[0]) + sum / (1 << kWeightBits));
  }

  GOSZ_DEVICE void write(records::Writer& w, u32 allowed) const {
    if (!w.put_flag(columns())) return;
    w.put(drop(), 3);
    for (; allowed; allowed &= allowed - 1) {
      const int weight = weights[lowest_bit(allowed)];
      if (w.put_flag(weight)) w.put_signed(weight >> drop(), precision - 3);
    }
  }

  GOSZ_DEVICE void read(records::Reader& r, u32 allowed) {
    for (int& weight : weights) weight = 0;
    if (!r.take(1)) return;
    precision = kWeightBits - r.take(3);
    for (; allowed; allowed &= allowed - 1) {
      if (r.take(1)) weights[lowest_bit(allowed)] = int(u32(r.take_signed(precision - 3)) << drop());
    }
  }
};

struct Problem {
  u32 base, allowed, most;
  double population, floor;
};

GOSZ_DEVICE u32 precision_for(double before, double after, double population) {
  u32 precision = kWeightBits - 7;
  while (precision < kWeightBits && before * population > after * double(16ull << (2 * precision - 6))) precision++;
  return precision;
}

// Every thread may read the filter afterwards.
GOSZ_DEVICE void solve(Filter& filter, const Gram& g, const Problem& p) {
  constexpr double kWorthwhile = 35;
  __shared__ double a[kWidth][kWidth + 1];
  const u32 b = p.base;
  const double before = g.at[b][b];
  const auto less_base = [&](u32 i, u32 j) { return g.at[i][j] - g.at[i][b] - g.at[b][j] + before; };
  const double start = less_base(lane(), lane());
  __syncthreads();
  each_entry([&](u32, u32 i, u32 j) {
    a[i][j] = i == b && j == b ? before : i == b || j == b ? before - g.at[i + j - b][b] : less_base(i, j);
  });
  __syncthreads();
  u32 taken = 0;
  for (u32 round = 0; round < p.most; round++) {
    // Every warp finds the same column.
    const double own = a[lane()][b] * a[lane()][b] / a[lane()][lane()];
    const bool may = (p.allowed & ~taken) >> lane() & 1 && lane() != b && a[lane()][lane()] > 1e-9 * start && own > 0;
    const double gain = -warp_least(may ? -own : 0.0);
    if (!(gain > 0) || gain * p.population < kWorthwhile * (a[b][b] + p.floor)) break;
    const u32 pivot = lowest_bit(ballot(may && own == gain));
    const double in_row = a[pivot][lane()] / a[pivot][pivot];
    double next[4];
    each_entry([&](u32 k, u32 i, u32 j) { next[k] = i == pivot ? in_row : a[i][j] - a[i][pivot] * in_row; });
    __syncthreads();
    each_entry([&](u32 k, u32 i, u32 j) { a[i][j] = next[k]; });
    __syncthreads();
    taken |= 1u << pivot;
  }
  if (warp() == 0) {
    const u32 precision = precision_for(before, a[b][b] + p.floor, p.population);
    const double weight = taken >> lane() & 1 ? lesser(greater(a[lane()][b], -7.0), 7.0) : 0;
    filter.weights[lane()] = int(rint(weight * (1 << precision))) * (1 << (kWeightBits - precision));
    if (lane() == 0) filter.precision = precision;
  }
  __syncthreads();
}

}  // namespace fit
}  // namespace gosz
