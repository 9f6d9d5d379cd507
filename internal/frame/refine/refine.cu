// Compares an array with what it decodes to, a segment to a thread block, and shifts decoded values.
// The twin of tally.go and shift.go.

#include "stage/quantize/quantize.cuh"

namespace gosz::refine {

constexpr u32 kSegmentLen = 1 << 16, kLanes = 256, kBatch = 8;

template <class Count>
struct TallyOf {
  double drift, magnitude;
  Count changed, settled, flipped;

  template <class Other>
  GOSZ_DEVICE void add(const Other& other) {
    drift += other.drift, magnitude += other.magnitude;
    changed += other.changed, settled += other.settled, flipped += other.flipped;
  }
};

using Tally = TallyOf<u64>;

// Takes a number from a kernel's parameters.
template <class T>
GOSZ_DEVICE T number(u64 bits) {
  return T(bit_cast<double>(bits));
}

template <class T>
struct Shifter {
  T distance, low, high;
  const T* fills;  // those in the range, which are few
  u32 fill_count;

  GOSZ_DEVICE Shifter(u64 distance, u64 low, u64 high, const T* fills, u64 fill_count)
      : distance(number<T>(distance)),
        low(number<T>(low)),
        high(number<T>(high)),
        fills(fills),
        fill_count(u32(fill_count)) {}

  // It takes a batch, so that each fill value is loaded once for all of that.
  template <u32 kCount>
  GOSZ_DEVICE void apply(T (&ys)[kCount]) const {
    T moved[kCount];
    GOSZ_UNROLL
    for (u32 k = 0; k < kCount; k++) {
      const T y = ys[k], sum = y + distance;
      moved[k] = y == 0 || !(y >= low && y <= high) ? y : sum < low ? low : sum > high ? high : sum;
    }
    GOSZ_NO_UNROLL
    for (u32 i = 0; i < fill_count; i++) {
      const T fill = load_constant(fills + i);
      GOSZ_UNROLL
      for (u32 k = 0; k < kCount; k++) moved[k] = ys[k] == fill || moved[k] == fill ? ys[k] : moved[k];
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < kCount; k++) ys[k] = moved[k];
  }
};

template <class T>
GOSZ_DEVICE void shift(const Shifter<T>& shifter, T* array, u64 n) {
  const u64 first = u64(blockIdx.x) * kBatch * kLanes + threadIdx.x;
  T ys[kBatch];
  GOSZ_UNROLL
  for (u32 k = 0; k < kBatch; k++) ys[k] = first + k * kLanes < n ? array[first + k * kLanes] : 0;
  shifter.apply(ys);
  GOSZ_UNROLL
  for (u32 k = 0; k < kBatch; k++) {
    if (first + k * kLanes < n) array[first + k * kLanes] = ys[k];
  }
}

struct NoShift {
  template <class Batch>
  GOSZ_DEVICE void apply(Batch&) const {}
};

// Each thread sums every kLanes-th value in order, and the first then adds up the threads in order, as the CPU does.
// decode(i, x) gives what the original x at i decodes to, before the shift. The block must have kLanes threads.
template <class T, class Decode, class Shift = NoShift>
GOSZ_DEVICE void tally(Tally* tallies, const T* originals, u64 n, T low, T high, double scale, Decode decode,
                       const Shift& shift = {}) {
  const u64 start = u64(blockIdx.x) * kSegmentLen, end = lesser(start + kSegmentLen, n);
  TallyOf<u32> own = {};
  const auto add = [&](T x, T y) {
    // Adding zero changes no sum, and is quicker than a branch.
    const bool is_changed = fabs(x - y) > 0;
    own.drift += double(is_changed ? x - y : 0) * scale, own.magnitude += double(is_changed ? fabs(x) : 0) * scale;
    own.changed += is_changed, own.settled += !is_changed & (x != 0) & (x >= low) & (x <= high);
    own.flipped += ((x > 0) != (y > 0)) | ((x < 0) != (y < 0));
  };
  const auto shifted = [&](T y) {
    T one[1] = {y};
    shift.apply(one);
    return one[0];
  };
  u64 i = start + threadIdx.x;
  for (; i + (kBatch - 1) * kLanes < end; i += kBatch * kLanes) {
    T xs[kBatch], ys[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) xs[k] = originals[i + k * kLanes];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) ys[k] = decode(i + k * kLanes, xs[k]);
    shift.apply(ys);
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) add(xs[k], ys[k]);
  }
  GOSZ_NO_UNROLL
  for (; i < end; i += kLanes) add(originals[i], shifted(decode(i, originals[i])));

  __shared__ TallyOf<u32> all[kLanes];
  all[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x) return;
  Tally total = {};
  for (u32 i = 0; i < kLanes; i++) total.add(all[i]);
  tallies[blockIdx.x] = total;
}

template <class T, class Shift = NoShift>
GOSZ_DEVICE void tally_decoded(Tally* tallies, const T* originals, u64 n, T low, T high, double scale, const T* decoded,
                               const Shift& shift = {}) {
  tally(tallies, originals, n, low, high, scale, [&](u64 i, T) { return decoded[i]; }, shift);
}

// After a codec that only rounds, the quantizer and the range tell what a value decodes to.
template <class T>
GOSZ_DEVICE void tally_rounded(Tally* tallies, const T* originals, u64 n, T low, T high, double scale,
                               const Limits* limits) {
  const Quantizer<T> quantizer(limits);
  const Fills fills = Fills::of(limits);
  // Only a fill value that is within the bound of x can change its fate. Most arrays have none near their range.
  const T reach = T(2 * limits->bound);
  T least = INFINITY, greatest = -INFINITY;
  for (u32 i = 0; i < fills.count; i++) {
    const T fill = T(limits->values[i]);
    if (fill + reach >= low && fill - reach <= high) least = lesser(least, fill), greatest = greater(greatest, fill);
  }
  least -= reach, greatest += reach;
  tally(tallies, originals, n, low, high, scale, [&](u64, T x) {
    if (!(x >= low && x <= high)) return x;
    const T y = bit_cast<T>(quantizer.settle(bit_cast<Bits<T>>(x), !(x < least || x > greatest)));
    return lesser(greater(y, low), high);
  });
}

#define GOSZ_TALLY(T) Tally *tallies, const T *originals, u64 n, u64 low, u64 high, u64 scale
#define GOSZ_SHIFT(T) u64 distance, const T *fills, u64 fill_count

#define GOSZ_TYPED_KERNELS(suffix, T) \
  extern "C" __global__ void tally_decoded_##suffix(GOSZ_TALLY(T), const T* decoded) { \
    tally_decoded(tallies, originals, n, number<T>(low), number<T>(high), number<double>(scale), decoded); \
  } \
  extern "C" __global__ void tally_shifted_##suffix(GOSZ_TALLY(T), const T* decoded, GOSZ_SHIFT(T)) { \
    const Shifter<T> shifter(distance, low, high, fills, fill_count); \
    tally_decoded(tallies, originals, n, shifter.low, shifter.high, number<double>(scale), decoded, shifter); \
  } \
  extern "C" __global__ void tally_rounded_##suffix(GOSZ_TALLY(T), const Limits* limits) { \
    tally_rounded(tallies, originals, n, number<T>(low), number<T>(high), number<double>(scale), limits); \
  } \
  extern "C" __global__ void shift_##suffix(T* array, u64 n, u64 low, u64 high, GOSZ_SHIFT(T)) { \
    shift(Shifter<T>(distance, low, high, fills, fill_count), array, n); \
  }

GOSZ_TYPED_KERNELS(f32, float)
GOSZ_TYPED_KERNELS(f64, double)

}  // namespace gosz::refine
