// Finds each pass's filter, in kernels of 256 threads that follow one another. The twin of fit.go.
#pragma once

#include "internal/stage/multilevel/grid.cuh"
#include "stage/quantize/loop.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kOnesColumn = fit::kWidth - 2, kNoiseColumn = fit::kWidth - 1, kMaxPopulation = 1 << 14;

// The scratch memory of a fit: a row for each sample, and for each group a Gram matrix and a count of valid rows.
struct Fitter {
  const interleaved::Call& call;
  const Grid& grid = grid_of(call);
  fit::Row* const rows = static_cast<fit::Row*>(call.scratch);
  fit::Gram* const grams = reinterpret_cast<fit::Gram*>(rows + grid.groups * fit::kGroupLen);
  u32* const valid = reinterpret_cast<u32*>(grams + grid.groups);

  // The pass of the thread block's group.
  GOSZ_DEVICE const Pass& own_pass() const {
    u32 number = grid.pass_count - 1;
    while (pass_of(call, number).first_group > blockIdx.x) number--;
    return pass_of(call, number);
  }

  GOSZ_DEVICE fit::Row& own_row() const { return rows[blockIdx.x * fit::kGroupLen + threadIdx.x]; }

  template <class T>
  GOSZ_DEVICE bool gather(fit::Row& row, double& variation, const Pass& p, u32 point) const {
    const Level& l = grid.levels[p.level];
    const double inverse = Loop<T>::of(call.limits->bound, l.divisor).inverse;
    int places[kRank];
    for (u32 axis = 0; axis < kRank; point /= p.counts[axis++]) {
      places[axis] = (point % p.counts[axis] << grid.halves[axis]) + (p.parity >> axis & 1);
    }
    const auto at = [&](u32 k, int sign) {
      u32 index = 0;
      GOSZ_UNROLL
      for (u32 axis = 0; axis < kRank; axis++) {
        index += mirror(places[axis] + sign * p.offsets[k][axis], l.extents[axis]) * l.strides[axis];
      }
      const T x = static_cast<const T*>(call.array)[index];
      return call.fills<T>().is_special(x, call.limits) ? double(NAN) : double(x);
    };
    const double own = at(0, 0);
    bool ok = true;
    for (u32 k = 0; k < kMaxCandidates; k++) {
      const double difference = k < p.candidates ? (at(k, -1) - own + (at(k, 1) - own)) / 2 * inverse : 0;
      ok &= fabs(difference) < 1e15, row.at[k] = float(difference);
    }
    variation = fabs(double(row.at[0]));
    for (u32 k = 1; k < 4 && k < p.candidates; k++) variation += fabs(double(row.at[k] - row.at[0]));
    variation /= 4;
    row.at[kOnesColumn] = 1, row.at[kNoiseColumn] = float(lesser(2 * variation, 1.0));
    return ok;
  }

  template <class T>
  GOSZ_DEVICE void sample() const {
    if (!grid.groups) return;
    const Pass& p = own_pass();
    const u32 s = (blockIdx.x - p.first_group) * fit::kGroupLen + threadIdx.x;
    u64 place = fit::scatter(s);
    double variation;
    const u32 point = p.samples < p.points ? u32(fit::pick(place, p.points)) : s;
    const bool ok = s < p.samples && gather<T>(own_row(), variation, p, point);
    if (!ok) own_row() = {}, variation = 0;
    const u32 count = __syncthreads_count(ok);
    if (threadIdx.x == 0) valid[blockIdx.x] = count;
    fit::sum_group(grams[blockIdx.x], own_row(), fit::scale_for(variation));
  }

  // Scales the rows by what the pilot filter misses.
  GOSZ_DEVICE void weigh_samples() const {
    if (grid.groups) fit::sum_group(grams[blockIdx.x], own_row(), fit::scale_for(own_pass().filter.miss(own_row())));
  }

  // A thread block takes a pass.
  GOSZ_DEVICE void fit_filters() const {
    __shared__ fit::Gram gram;
    Pass& p = pass_of(call, blockIdx.x);
    u32 count = 0;
    for (u32 k = 0; k < p.groups(); k++) count += valid[p.first_group + k];
    fit::add_groups(gram, grams + p.first_group, p.groups());
    if (threadIdx.x < p.candidates) {
      gram.at[threadIdx.x][threadIdx.x] += gram.at[kNoiseColumn][kNoiseColumn] * (1.0 / 24);
    }
    __syncthreads();
    const double floor = gram.at[kOnesColumn][kOnesColumn] * (1.0 / 12);
    const double population = lesser(p.points, u32(kMaxPopulation));
    fit::solve(p.filter, gram, {0, p.allowed(), lesser(count / 8, u32(kMaxTaps)), population, floor});
  }
};

// Calls f with each pass of the thread block's record.
template <class F>
GOSZ_DEVICE void each_in_record(const interleaved::Call& call, F f) {
  const u32 first = blockIdx.x * kFiltersInRecord;
  for (u32 i = first; i < first + kFiltersInRecord && i < grid_of(call).pass_count; i++) f(pass_of(call, i));
}

GOSZ_DEVICE void store_model(const interleaved::Call& call) {
  if (threadIdx.x) return;
  records::Writer w(call.model()[blockIdx.x]);
  each_in_record(call, [&](const Pass& p) { p.filter.write(w, p.allowed()); });
  w.close();
}

GOSZ_DEVICE void load_model(const interleaved::Call& call) {
  if (threadIdx.x || !call.plan->is_coded) return;
  records::Reader r(call.model()[blockIdx.x]);
  each_in_record(call, [&](Pass& p) { p.filter.read(r, p.allowed()); });
}

}  // namespace multilevel
}  // namespace gosz
