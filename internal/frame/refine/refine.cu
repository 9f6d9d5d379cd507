// Compares an array with what it decodes to, a segment to a thread block. The twin of tally.go.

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

// Each thread sums every kLanes-th value in order, and the first then adds up the threads in order, as the CPU does.
// decode(i, x) gives what the original x at i decodes to. The block must have kLanes threads.
template <class T, class Decode>
GOSZ_DEVICE void tally(Tally* tallies, const T* originals, u64 n, T low, T high, double scale, Decode decode) {
  const u64 start = u64(blockIdx.x) * kSegmentLen, end = lesser(start + kSegmentLen, n);
  TallyOf<u32> own = {};
  const auto add = [&](T x, T y) {
    // Adding zero changes no sum, and is quicker than a branch.
    const bool is_changed = fabs(x - y) > 0;
    own.drift += double(is_changed ? x - y : 0) * scale, own.magnitude += double(is_changed ? fabs(x) : 0) * scale;
    own.changed += is_changed, own.settled += !is_changed & (x != 0) & (x >= low) & (x <= high);
    own.flipped += ((x > 0) != (y > 0)) | ((x < 0) != (y < 0));
  };
  u64 i = start + threadIdx.x;
  for (; i + (kBatch - 1) * kLanes < end; i += kBatch * kLanes) {
    T xs[kBatch], ys[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) xs[k] = originals[i + k * kLanes];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) ys[k] = decode(i + k * kLanes, xs[k]);
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) add(xs[k], ys[k]);
  }
  GOSZ_NO_UNROLL
  for (; i < end; i += kLanes) add(originals[i], decode(i, originals[i]));

  __shared__ TallyOf<u32> all[kLanes];
  all[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x) return;
  Tally total = {};
  for (u32 i = 0; i < kLanes; i++) total.add(all[i]);
  tallies[blockIdx.x] = total;
}

template <class T>
GOSZ_DEVICE void tally_decoded(Tally* tallies, const T* originals, u64 n, T low, T high, double scale,
                               const T* decoded) {
  tally(tallies, originals, n, low, high, scale, [&](u64 i, T) { return decoded[i]; });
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

#define GOSZ_TALLY_KERNEL(name, suffix, T, Source)                                                           \
  extern "C" __global__ void name##_##suffix(Tally* tallies, const T* originals, u64 n, u64 low, u64 high,   \
                                             u64 scale, const Source* source) {                              \
    name(tallies, originals, n, T(bit_cast<double>(low)), T(bit_cast<double>(high)), bit_cast<double>(scale), \
         source);                                                                                            \
  }

GOSZ_TALLY_KERNEL(tally_decoded, f32, float, float)
GOSZ_TALLY_KERNEL(tally_decoded, f64, double, double)
GOSZ_TALLY_KERNEL(tally_rounded, f32, float, Limits)
GOSZ_TALLY_KERNEL(tally_rounded, f64, double, Limits)

}  // namespace gosz::refine
