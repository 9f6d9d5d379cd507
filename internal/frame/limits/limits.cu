// The kernels that resolve a relative bound, and those that do a trailer's work in passes of their own.

#include "codec/trailer.cuh"
#include "gpu/order.cuh"
#include "internal/frame/limits/analysis.cuh"

namespace gosz {

constexpr int kThreads = 256, kBatch = 8;

struct Workspace {
  Limits in_force;
  char padding[64 - sizeof(Limits) % 64];
  trailer::Seal seal;
  Result open_result;  // of a frame that has no trailer yet
  Limits declared;
};

GOSZ_DEVICE u64 place_in_batch(int i) { return (u64(blockIdx.x) * kBatch + i) * kThreads + threadIdx.x; }

template <class T>
GOSZ_DEVICE void find_range(Workspace* w, const T* array, u64 n) {
  T values[kBatch];
  GOSZ_UNROLL
  for (int i = 0; i < kBatch; i++) {
    values[i] = place_in_batch(i) < n ? load_constant(array + place_in_batch(i)) : T(NAN);
  }
  w->seal.add_range(hide_missing(values, Fills::of(&w->in_force)));
}

constexpr u64 kDetectFlag = 1, kPartsFlag = 2;

template <class T>
GOSZ_DEVICE void resolve(Workspace* w, const analysis::Ends* blocks, u32 count, u64 flags) {
  analysis::resolve<T>(w->in_force, w->declared, blocks, count, flags & kDetectFlag);
  // The twin of narrow.PartBound. The first thread has set the bound.
  double& bound = w->in_force.bound;
  if (threadIdx.x == 0 && flags & kPartsFlag) bound = bound < 0x1p-1000 ? 0 : bound * 0.70710678;
}

// Leaves the ends of all the blocks in the place of the first.
template <class T>
GOSZ_DEVICE void merge(analysis::Ends* blocks, u32 count) {
  const analysis::Ends& all = analysis::merge_blocks<T>(blocks, count);
  if (warp() < 2) analysis::End<T>::of(all, warp()).store(blocks[0], warp());
}

template <class T>
GOSZ_DEVICE void clamp(const Workspace* w, T* array, u64 n, const u32* frame, u64 capacity) {
  if (!frame::Parts(frame, capacity).has_trailer()) return;
  const Range<T> range = trailer::payload_range<T>(frame);
  T values[kBatch];
  GOSZ_UNROLL
  for (int i = 0; i < kBatch; i++) values[i] = place_in_batch(i) < n ? array[place_in_batch(i)] : T(NAN);
  GOSZ_UNROLL
  for (int i = 0; i < kBatch; i++) {
    const T x = values[i];
    if (x < range.low || x > range.high) array[place_in_batch(i)] = trailer::clamp(x, range, frame, &w->in_force);
  }
}

// As trailer::sum_frame, for the whole grid. It does not read what has been hashed already.
GOSZ_DEVICE bool sum_frame(u32& sum, trailer::Seal& seal, const u32* frame, u64 end) {
  const trailer::Hashed hashed = seal.hashed;
  if (!hashed.end || hashed.end > end) return trailer::sum_frame(sum, seal, frame, end, gridDim.x);
  if (blockIdx.x || warp()) return false;
  const auto between = [&](u64 first, u64 stop) { return trailer::hash_words(frame, first, stop - first, lane(), 32); };
  sum = hashed.sum + warp_sum(between(frame::kShapeAt, hashed.first) + between(hashed.end, end));
  return true;
}

extern "C" __global__ void seal_frame(Workspace* w, u32* frame, u64 capacity, Result* result) {
  await_earlier_kernels();
  const Result open = w->open_result;
  const u64 size = open.size + 4 * trailer::words_for(&w->in_force);
  const bool fits = open.status == kOk && size <= capacity;
  u32 sum;
  if (!sum_frame(sum, w->seal, frame, fits && w->in_force.checksum ? open.size / 4 : 0)) return;
  const Range<double> range = w->seal.take_range(false);
  if (fits) {
    u32 word = 0;
    if (lane() < frame::kShapeAt) word = frame[lane()];
    if (lane() / 2 == frame::kSizeAt / 2) frame[lane()] = word = u32(size >> lane() % 2 * 32);
    sum += warp_sum(lane() < frame::kShapeAt ? trailer::hash_word(word, lane()) : 0);
    trailer::write(frame, open.size / 4, sum, range, &w->in_force);
  }
  if (lane() == 0) *result = {size, fits ? kOk : open.status == kOk ? kShortBuffer : open.status};
}

extern "C" __global__ void check_frame(Workspace* w, const u32* frame, u64 capacity, Result* result) {
  await_earlier_kernels();
  const frame::Parts parts(frame, capacity);
  u32 sum;
  if (!parts.has_checksum() || !sum_frame(sum, w->seal, frame, parts.payload_end)) return;
  if (trailer::holds(frame, frame::kShapeAt, parts, sum) || lane()) return;
  if (result->status == kOk) result->status = kCorrupt;
}

// Leaves the result of a call that ended on the host.
extern "C" __global__ void report(Result* result, u64 size, u64 capacity) {
  if (threadIdx.x == 0) *result = {size, size <= capacity ? kOk : kShortBuffer};
}

#define GOSZ_ANALYSIS_KERNEL extern "C" __global__ void __launch_bounds__(analysis::kThreads, 1)

#define GOSZ_TYPED_KERNELS(suffix, T)                                                                               \
  GOSZ_ANALYSIS_KERNEL analyse_##suffix(const T* array, u64 n, const Limits* declared, analysis::Ends* blocks) {    \
    analysis::scan(array, n, declared, blocks);                                                                     \
  }                                                                                                                 \
  GOSZ_ANALYSIS_KERNEL merge_##suffix(analysis::Ends* blocks, u64 count) { merge<T>(blocks, u32(count)); }          \
  GOSZ_ANALYSIS_KERNEL resolve_##suffix(Workspace* w, const analysis::Ends* blocks, u64 count, u64 flags) {         \
    resolve<T>(w, blocks, u32(count), flags);                                                                       \
  }                                                                                                                 \
  extern "C" __global__ void range_##suffix(Workspace* w, const T* array, u64 n) { find_range(w, array, n); }       \
  extern "C" __global__ void clamp_##suffix(Workspace* w, T* array, u64 n, const u32* frame, u64 capacity) {        \
    clamp(w, array, n, frame, capacity);                                                                            \
  }

GOSZ_TYPED_KERNELS(f32, float)
GOSZ_TYPED_KERNELS(f64, double)

}  // namespace gosz
