// Measures a decoded array against its original. The twin of quality.go and ssim.go.

#include "codec/frame.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {

constexpr int kErrorBins = 64, kSide = 7;

struct Sums {
  double largest, over_bound, violations, count, sum, squares, pairs, pair_sum, pair_products, windows, similarity;

  // Leaves the warp's total at dst. The whole warp must call it.
  GOSZ_DEVICE void store(Sums* dst) const {
    GOSZ_UNROLL
    for (int i = 0; i < int(sizeof(Sums) / 8); i++) {
      const double total =
          warp_reduce((&largest)[i], [i](double a, double b) { return i < 2 ? greater(a, b) : a + b; });
      if (lane() == 0) (&dst->largest)[i] = total;
    }
  }
};

struct Settings {
  double fills[kMaxFills], bound, low, unit;
  u64 fill_count, pointwise, n, extents[3], sides[3], counts[3];
};

struct Work {
  Settings settings;
  u64 histogram[kErrorBins];

  GOSZ_DEVICE Sums* sums(u32 kernel) {
    return reinterpret_cast<Sums*>(this + 1) + (kernel * gridDim.x + blockIdx.x) * kWarps + warp();
  }

  // NaN for a value that is not ordinary.
  template <class T>
  GOSZ_DEVICE double ordinary(T value, u32 fill_count) const {
    double x = fabs(value) < T(INFINITY) ? double(value) : NAN;
    GOSZ_NO_UNROLL
    for (u32 f = 0; f < fill_count; f++) x = x == load_constant(settings.fills + f) ? NAN : x;
    return x;
  }
};

GOSZ_DEVICE bool violates(double x, double y, double bound, bool pointwise) {
  const double miss = y - x;
  if (pointwise) {
    return (bit_cast<i64>(x) ^ bit_cast<i64>(y)) < 0 || bit_cast<i64>(fma(bound, fabs(x), 0 - fabs(miss))) < 0;
  }
  const double part = miss - y, lost = (y - (miss - part)) - (x + part);
  return fabs(miss) > bound || (fabs(miss) == bound && lost != 0 && (lost > 0) == (miss > 0));
}

template <class T>
GOSZ_DEVICE void errors(const T* original, const T* decoded, Work* work) {
  __shared__ u32 bins[kErrorBins];
  if (threadIdx.x < kErrorBins) bins[threadIdx.x] = 0;
  __syncthreads();
  const Settings& s = work->settings;
  const double bound = s.bound, unit = s.unit;
  const u32 fills = u32(s.fill_count);
  const bool pointwise = s.pointwise;
  Sums sums = {};
  for (u64 i = u64(blockIdx.x) * kThreads + threadIdx.x, n = s.n; i < n; i += u64(gridDim.x) * kThreads) {
    const double x = work->ordinary(original[i], fills), y = work->ordinary(decoded[i], fills), miss = (y - x) / unit;
    if (x != x || y != y) {
      sums.violations += bit_cast<Bits<T>>(original[i]) != bit_cast<Bits<T>>(decoded[i]);
      continue;
    }
    sums.count++, sums.sum += miss, sums.squares += miss * miss;
    const double before =
        i ? (work->ordinary(decoded[i - 1], fills) - work->ordinary(original[i - 1], fills)) / unit : NAN;
    if (before == before) sums.pairs++, sums.pair_sum += miss + before, sums.pair_products += miss * before;
    const double share = y == x ? 0 : (pointwise ? (y - x) / fabs(x) : y - x) / bound;
    sums.largest = greater(sums.largest, fabs(y - x));
    sums.over_bound = greater(sums.over_bound, fabs(share));
    sums.violations += violates(x, y, bound, pointwise);
    atomicAdd(&bins[int(lesser(greater((share + 1) * (kErrorBins / 2), 0.0), kErrorBins - 1.0))], 1u);
  }
  sums.store(work->sums(0));
  __syncthreads();
  if (threadIdx.x < kErrorBins) atomicAdd(&work->histogram[threadIdx.x], u64(bins[threadIdx.x]));
}

struct Moments {
  double u, v, squares, products;

  GOSZ_DEVICE void add(const Moments& o) { u += o.u, v += o.v, squares += o.squares, products += o.products; }

  GOSZ_DEVICE double score(double n, double offset) const {
    constexpr double kC1 = 1e-4, kC2 = 9e-4;
    const double mean_u = u / n, mean_v = v / n, a = mean_u + offset, b = mean_v + offset;
    const double variances = (squares / n - mean_u * mean_u - mean_v * mean_v) * n / (n - 1);
    const double covariance = (products / n - mean_u * mean_v) * n / (n - 1);
    return (2 * a * b + kC1) * (2 * covariance + kC2) / ((a * a + b * b + kC1) * (variances + kC2));
  }
};

// A thread takes a run of windows along z, and keeps the moments of their last planes.
template <class T>
GOSZ_DEVICE void similarity(const T* original, const T* decoded, Work* work) {
  constexpr u64 kRun = 64;
  const Settings& s = work->settings;
  const u64 nx = s.extents[0], ny = s.extents[1], columns = s.counts[0] * s.counts[1],
            tasks = columns * ((s.counts[2] + kRun - 1) / kRun);
  const u32 fills = u32(s.fill_count), sx = u32(s.sides[0]), sy = u32(s.sides[1]), sz = u32(s.sides[2]);
  const double scale = 0.5 / s.unit, offset = s.low * scale;
  Sums sums = {};
  for (u64 task = u64(blockIdx.x) * kThreads + threadIdx.x; task < tasks; task += u64(gridDim.x) * kThreads) {
    const u64 x = task % s.counts[0], y = task % columns / s.counts[0], z = task / columns * kRun;
    Moments planes[kSide] = {};
    for (u32 k = 0, end = u32(lesser(u64(kRun), s.counts[2] - z)) + sz - 1; k < end; k++) {
      GOSZ_UNROLL
      for (int p = kSide - 1; p > 0; p--) planes[p] = planes[p - 1];
      planes[0] = {};
      for (u32 row = 0; row < sy; row++) {
        const u64 at = ((z + k) * ny + y + row) * nx + x;
        for (u32 i = 0; i < sx; i++) {
          const double u = fma(work->ordinary(load_constant(original + at + i), fills), scale, -offset);
          const double v = fma(work->ordinary(load_constant(decoded + at + i), fills), scale, -offset);
          planes[0].add({u, v, fma(u, u, v * v), u * v});
        }
      }
      Moments window = {};
      GOSZ_UNROLL
      for (int p = 0; p < kSide; p++) {
        if (p < sz) window.add(planes[p]);
      }
      const double score = window.score(sx * sy * sz, offset);
      if (k + 1 >= sz && score == score) sums.windows++, sums.similarity += score;
    }
  }
  sums.store(work->sums(1));
}

#define GOSZ_QUALITY_KERNEL(name, suffix, T)                             \
  extern "C" __global__ void __launch_bounds__(kThreads)                 \
      name##_##suffix(const T* original, const T* decoded, Work* work) { \
    name(original, decoded, work);                                       \
  }

GOSZ_QUALITY_KERNEL(errors, f32, float)
GOSZ_QUALITY_KERNEL(errors, f64, double)
GOSZ_QUALITY_KERNEL(similarity, f32, float)
GOSZ_QUALITY_KERNEL(similarity, f64, double)

}  // namespace gosz
