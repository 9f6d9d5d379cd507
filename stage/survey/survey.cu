// Finds an array's range and fill values, and resolves a relative bound. The twin of survey.go, which gives the rules.

#include "codec/frame.cuh"

namespace gosz {

constexpr int kSurveyThreads = 256;
constexpr double kLoneFactor = 1000, kLargest = 0x1.fffffffffffffp1023;

template <class T>
struct End {
  T first, second;
  u32 repeats;

  static GOSZ_DEVICE End of(T x = INFINITY) { return {x, INFINITY, 0}; }

  GOSZ_DEVICE void merge(const End& other) {
    const bool same = other.first == first;
    second = lesser(lesser(second, other.second), same ? T(INFINITY) : greater(first, other.first));
    repeats = same ? 1 : other.first < first ? other.repeats : repeats;
    first = lesser(first, other.first);
  }

  GOSZ_DEVICE void merge_warp() {
    for (u32 flip = 16; flip; flip >>= 1) {
      merge({from_partner(first, flip), from_partner(second, flip), from_partner(repeats, flip)});
    }
  }

  GOSZ_DEVICE bool stands_apart(T opposite) const {
    return second - first > (-opposite - second) * (repeats ? 1 : kLoneFactor);
  }
};

struct Ends {
  End<double> low, high;

  GOSZ_DEVICE void merge(const Ends& other) {
    low.merge(other.low);
    high.merge(other.high);
  }

  // Leaves the ends of the whole block in thread 0.
  GOSZ_DEVICE void merge_block() {
    __shared__ Ends warps[kSurveyThreads / 32];
    low.merge_warp();
    high.merge_warp();
    if (lane() == 0) warps[warp()] = *this;
    __syncthreads();
    for (u32 w = 1; threadIdx.x == 0 && w < kSurveyThreads / 32; w++) merge(warps[w]);
  }
};

template <class T>
GOSZ_DEVICE void survey(const T* array, u64 n, const Limits* declared, Ends* ends) {
  constexpr int kBatch = 8;
  const u32 fill_count = u32(declared->fill_count);
  End<T> low = End<T>::of(), high = low;
  for (u64 at = u64(blockIdx.x) * kBatch * kSurveyThreads + threadIdx.x; at < n; at += u64(gridDim.x) * kBatch * kSurveyThreads) {
    T values[kBatch];
    GOSZ_UNROLL
    for (int i = 0; i < kBatch; i++) {
      values[i] = at + i * kSurveyThreads < n ? load_constant(array + at + i * kSurveyThreads) : T(NAN);
    }
    GOSZ_NO_UNROLL
    for (u32 f = 0; f < fill_count; f++) {
      const T fill = T(declared->fills[f]);
      GOSZ_UNROLL
      for (T& x : values) x = x == fill ? T(NAN) : x;
    }
    GOSZ_UNROLL
    for (const T x : values) {
      if (fabs(x) < T(INFINITY)) {
        low.merge(End<T>::of(x));
        high.merge(End<T>::of(-x));
      }
    }
  }
  Ends mine = {{low.first, low.second, low.repeats}, {high.first, high.second, high.repeats}};
  mine.merge_block();
  if (threadIdx.x == 0) ends[blockIdx.x] = mine;
}

GOSZ_DEVICE double step_down(double positive) { return bit_cast<double>(bit_cast<u64>(positive) - 1); }

GOSZ_DEVICE double resolve_bound(double fraction, double low, double high) {
  if (low >= high) return 0;
  const double scale = high - low > kLargest ? 2 : 1;
  high /= scale;
  low /= scale;
  double span = high - low;
  const double part = span - high;
  if ((high - (span - part)) - (low + part) < 0) span = step_down(span);
  double bound = fraction * span;
  if (bit_cast<i64>(fma(fraction, span, -bound)) < 0) bound = step_down(bound);
  return lesser(bound * scale, kLargest);
}

GOSZ_DEVICE void find_fills(const End<double>& low, const End<double>& high, bool& low_is_fill, bool& high_is_fill) {
  low_is_fill = low.stands_apart(high.first);
  high_is_fill = high.stands_apart(low.first);
  if (low_is_fill && high_is_fill) {
    low_is_fill = fabs(low.first) >= fabs(high.first);
    high_is_fill = !low_is_fill;
  } else if (low.second < -high.second) {
    if (high_is_fill) {
      low_is_fill = low.stands_apart(high.second);
    } else if (low_is_fill) {
      high_is_fill = high.stands_apart(low.second);
    }
  }
}

extern "C" __global__ void survey_f32(const float* array, u64 n, const Limits* declared, Ends* ends) {
  survey(array, n, declared, ends);
}

extern "C" __global__ void survey_f64(const double* array, u64 n, const Limits* declared, Ends* ends) {
  survey(array, n, declared, ends);
}

template <class T>
GOSZ_DEVICE void clamp(T* array, u64 n, u64 low_bits, u64 high_bits, const u64 (&fills)[kMaxFills]) {
  constexpr int kBatch = 8;
  const T low = T(bit_cast<double>(low_bits)), high = T(bit_cast<double>(high_bits));
  const u64 first = u64(blockIdx.x) * kBatch * kSurveyThreads + threadIdx.x;
  T values[kBatch];
  GOSZ_UNROLL
  for (int i = 0; i < kBatch; i++) values[i] = first + i * kSurveyThreads < n ? array[first + i * kSurveyThreads] : low;
  GOSZ_UNROLL
  for (int i = 0; i < kBatch; i++) {
    const T x = values[i];
    if (!(x < low || x > high) || fabs(x) == T(INFINITY)) continue;
    bool is_fill = false;
    GOSZ_UNROLL
    for (const u64 fill : fills) is_fill |= double(x) == bit_cast<double>(fill);
    if (!is_fill && first + i * kSurveyThreads < n) array[first + i * kSurveyThreads] = x < low ? low : high;
  }
}

// The twin of clamp.go. The limits and the fill values are the bits of doubles, and a fill that is not used is NaN.
#define GOSZ_CLAMP_KERNEL(name, T)                                                                                                 \
  extern "C" __global__ void name(T* array, u64 n, u64 low, u64 high, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h) { \
    clamp(array, n, low, high, {a, b, c, d, e, f, g, h});                                                                          \
  }

GOSZ_CLAMP_KERNEL(clamp_f32, float)
GOSZ_CLAMP_KERNEL(clamp_f64, double)

// One block merges what the survey's blocks found. The bound in `declared` is relative, and that in `resolved` absolute.
extern "C" __global__ void survey_resolve(const Ends* ends, u64 count, const Limits* declared, u64 detect, Limits* resolved) {
  Ends all = {End<double>::of(), End<double>::of()};
  for (u32 i = threadIdx.x; i < count; i += kSurveyThreads) all.merge(ends[i]);
  all.merge_block();
  if (threadIdx.x) return;
  bool low_is_fill = false, high_is_fill = false;
  if (detect && all.low.first < -all.high.first) find_fills(all.low, all.high, low_is_fill, high_is_fill);
  u64 fill_count = declared->fill_count;
  if (low_is_fill) resolved->fills[fill_count++] = all.low.first;
  if (high_is_fill) resolved->fills[fill_count++] = -all.high.first;
  resolved->fill_count = fill_count;
  resolved->bound = resolve_bound(declared->bound, low_is_fill ? all.low.second : all.low.first,
                                  high_is_fill ? -all.high.second : -all.high.first);
}

}  // namespace gosz
