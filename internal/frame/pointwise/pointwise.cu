// The point-wise map in passes of its own, for kernels that do not fuse it.

#include "codec/trailer.cuh"
#include "internal/frame/pointwise/floored.cuh"

namespace gosz {

// The range of the values takes the place of that of the numbers, which the codec put in the trailer.
template <class Transform>
struct Workspace {
  trailer::Seal seal;
  typename Transform::Map map;
};

constexpr int kPerThread = 16;

// A thread's values, which lie a thread block apart.
template <class B>
struct Share {
  B values[kPerThread];
  u64 first;
  u32 valid;

  GOSZ_DEVICE Share(const B* src, u64 n) : first(u64(blockIdx.x) * kPerThread * kThreads + threadIdx.x) {
    valid = first < n ? (1 << lesser<u64>((n - first + kThreads - 1) / kThreads, kPerThread)) - 1 : 0;
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) values[i] = valid >> i & 1 ? (src + first)[i * kThreads] : 0;
  }

  GOSZ_DEVICE void store(B* dst) const {
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      if (valid >> i & 1) (dst + first)[i * kThreads] = values[i];
    }
  }
};

template <class T, class Transform>
GOSZ_DEVICE void forward(Workspace<Transform>* w, Bits<T>* numbers, const Bits<T>* array, u64 n) {
  Share<Bits<T>> own(array, n);
  const Range<T> range = Transform(&w->map).forward(own.values, own.valid);
  own.store(numbers);
  w->seal.add_range(range);
}

template <class T, class Transform>
GOSZ_DEVICE void inverse(const Workspace<Transform>* w, Bits<T>* array, u64 n, const u32* frame, u64 capacity) {
  Share<Bits<T>> own(array, n);
  const bool has_range = frame::Parts(frame, capacity).has_trailer();
  Transform(&w->map).inverse(own.values, has_range ? trailer::range_of<T>(frame) : Range<T>::all());
  own.store(array);
}

#define GOSZ_POINTWISE_KERNELS(suffix, T, Transform) \
  extern "C" __global__ void forward_##suffix(Workspace<Transform<T>>* w, Bits<T>* numbers, const Bits<T>* array, \
                                              u64 n) { \
    forward<T>(w, numbers, array, n); \
  } \
  extern "C" __global__ void inverse_##suffix(Workspace<Transform<T>>* w, Bits<T>* array, u64 n, u32* frame, \
                                              u64 capacity) { \
    inverse<T>(w, array, n, frame, capacity); \
  }

GOSZ_POINTWISE_KERNELS(f32, float, pointwise::LogTransform)
GOSZ_POINTWISE_KERNELS(f64, double, pointwise::LogTransform)
GOSZ_POINTWISE_KERNELS(floored_f32, float, pointwise::FlooredTransform)
GOSZ_POINTWISE_KERNELS(floored_f64, double, pointwise::FlooredTransform)

// One warp replaces the range in the trailer of a frame that was written whole, and corrects the checksum.
extern "C" __global__ void put_range(trailer::Seal* seal, u32* frame, const Result* result) {
  const Range<double> range = seal->take_range(false);
  const Result written = *result;
  if (lane() || written.status != kOk) return;
  u32* end = frame + written.size / 4;
  const auto hashes = [&] { return trailer::hash_words(frame, written.size / 4 - frame::kLowAt, 4, 0, 1); };
  const u32 before = hashes();
  store_pair(end - frame::kLowAt, trailer::bits_of(range.low));
  store_pair(end - frame::kHighAt, trailer::bits_of(range.high));
  if (*(end - frame::kFlagsAt) & frame::kChecksumFlag) *(end - frame::kChecksumAt) += hashes() - before;
}

}  // namespace gosz
