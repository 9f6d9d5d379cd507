// Takes narrow and complex values to a codec's floats and back, and makes and reads the frame around the codec's own.
// The twin of map.go, complex.go and ../typemap.go.

#include "gpu/order.cuh"
#include "internal/frame/narrow/map.cuh"

namespace gosz {
namespace narrow {

constexpr int kThreads = 256, kPacks = 4, kPackLen = 4, kPerThread = kPacks * kPackLen;
constexpr double kModulusFactor = 1.4142135624;

template <class E>
struct alignas(sizeof(E) < 4 ? kPackLen * sizeof(E) : 16) Pack {
  E elements[kPackLen];
};

// The values that a thread block takes at a time. A thread's share is a few packs, each of which moves whole if it is
// aligned.
struct Part {
  static constexpr u64 kLen = kThreads * kPerThread;
  u64 first, n;  // n is the array's length

  GOSZ_DEVICE u64 place(int i) const {
    return first + (i / kPackLen * kThreads + threadIdx.x) * kPackLen + i % kPackLen;
  }

  template <class E>
  GOSZ_DEVICE bool moves_in_packs(const E* array) const {
    return u64(array) % alignof(Pack<E>) == 0 && first + kLen <= n;
  }

  // The places past the array's end repeat its last element, which leaves the range as it is.
  template <class E>
  GOSZ_DEVICE void load(E (&own)[kPerThread], const E* array) const {
    if (moves_in_packs(array)) {
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i += kPackLen) {
        const Pack<E> pack = *reinterpret_cast<const Pack<E>*>(array + place(i));
        GOSZ_UNROLL
        for (int k = 0; k < kPackLen; k++) own[i + k] = pack.elements[k];
      }
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) own[i] = array[lesser(place(i), n - 1)];
  }

  template <class E>
  GOSZ_DEVICE void store(E* array, const E (&own)[kPerThread]) const {
    if (moves_in_packs(array)) {
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i += kPackLen) {
        *reinterpret_cast<Pack<E>*>(array + place(i)) = {own[i], own[i + 1], own[i + 2], own[i + 3]};
      }
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      if (place(i) < n) array[place(i)] = own[i];
    }
  }
};

// A grid just fills the device, so that what a thread block sets up serves many parts.
template <class F>
GOSZ_DEVICE void each_part(u64 n, F f) {
  GOSZ_NO_UNROLL
  for (u64 first = blockIdx.x * Part::kLen; first < n; first += gridDim.x * Part::kLen) f(Part{first, n});
}

// Sets a decoder's status, and reports whether the codec's floats are there to be used. If the array is in the frame
// as it is, the block copies its share of the elements.
template <class E>
GOSZ_DEVICE bool has_floats(const Workspace* w, E* array, const u32* frame, Result* result) {
  u64 status = w->status;
  if (status == kOk && !w->is_verbatim) status = w->inner.status == kNewerFormat ? kCorrupt : w->inner.status;
  if (status != kOk && blockIdx.x == 0 && threadIdx.x == 0) result->status = status;
  if (status != kOk) return false;
  if (!w->is_verbatim) return !w->is_fused;
  // A frame is aligned to words only.
  constexpr u64 kPiece = sizeof(E) < 4 ? sizeof(E) : 4;
  struct alignas(kPiece) Stored {
    u8 bytes[sizeof(E)];
  };
  const Stored* stored = reinterpret_cast<const Stored*>(frame + w->header_words + 1);
  each_part(w->len, [&](const Part& part) {
    for (int i = 0; i < kPerThread; i++) {
      if (part.place(i) < part.n) array[part.place(i)] = bit_cast<E>(stored[part.place(i)]);
    }
  });
  return false;
}

template <class F>
struct Narrow {
  using Word = typename F::Word;
  using T = typename F::Wide;
  using Ordinal = typename F::Ordinal;

  // Gives an analysis the values as they are.
  static GOSZ_DEVICE void widen(const Workspace* w, T* floats, const Word* array) {
    each_part(w->len, [&](const Part& part) {
      Word words[kPerThread];
      T values[kPerThread];
      part.load(words, array);
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i++) values[i] = F::widen(words[i]);
      part.store(floats, values);
    });
  }

  static GOSZ_DEVICE void prepare(Workspace* w) {
    if (threadIdx.x) return;
    const double bound = w->limits->bound;
    F::set(w->scale, bound, w->pointwise_bound > 0);
    w->above = 2.001f * float(bound), w->keeps_sign = w->pointwise_bound > 0 || bound == 0;
    w->first_place = w->header_words, trailer::seal_of(w->limits)->hashed = {};
  }

  static GOSZ_DEVICE void forward(const Workspace* w, T* floats, const Word* array) {
    each_part(w->len, [&](const Part& part) {
      Word words[kPerThread];
      T positions[kPerThread];
      part.load(words, array);
      Map<F>(w).forward(positions, words, ~0u);
      part.store(floats, positions);
    });
  }

  // Reads the bound, the range and the fill values of a sound frame. One whole warp must call it.
  static GOSZ_DEVICE void read_limits(Workspace* w, const Limits* limits, const u32* frame) {
    const Range<double> range = trailer::range_of<double>(frame);
    const Ordinal low = F::nearest(range.low), high = F::nearest(range.high);
    const Fills fills = trailer::fills_of(frame, limits);
    u32 count = 0;
    for (u32 i = lane(); i - lane() < fills.count; i += 32) {
      const double fill = i < fills.count ? fills[i] : 0;
      const Ordinal at = F::nearest(fill);
      const bool is_barred = i < fills.count && at >= low && at < high && F::widen(F::at(at)) == T(fill);
      const u32 barred = ballot(is_barred);
      if (is_barred) w->barred[count + __popc(barred & lanes_below())] = at;
      count += __popc(barred);
    }
    if (lane()) return;
    const bool is_pointwise = w->pointwise_bound > 0;
    F::set(w->scale, is_pointwise ? w->pointwise_bound : frame::bound(frame), is_pointwise);
    w->low = low, w->high = high, w->barred_count = count;
  }

  static GOSZ_DEVICE void inverse(const Workspace* w, Word* array, const T* floats, const u32* frame, Result* result) {
    if (!has_floats(w, array, frame, result)) return;
    each_part(w->len, [&](const Part& part) {
      T positions[kPerThread];
      Word words[kPerThread];
      part.load(positions, floats);
      Map<F>(w).inverse(words, positions);
      part.store(array, words);
    });
  }
};

// B has the size of one part.
template <class B>
struct Complex {
  struct alignas(2 * sizeof(B)) Word {
    B real, imaginary;
  };
  using T = B;

  // Neighbouring threads take neighbouring values, since the two planes are seldom both aligned for packs.
  static GOSZ_DEVICE u64 index(const Part& part, int i) { return part.first + i * kThreads + threadIdx.x; }

  static GOSZ_DEVICE void forward(const Workspace* w, B* parts, const Word* array) {
    each_part(w->len, [&](const Part& p) {
      Word own[kPerThread];
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i++) own[i] = index(p, i) < p.n ? array[index(p, i)] : Word{};
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i++) {
        if (index(p, i) < p.n) parts[index(p, i)] = own[i].real, parts[p.n + index(p, i)] = own[i].imaginary;
      }
    });
  }

  static GOSZ_DEVICE void read_limits(Workspace*, const Limits*, const u32*) {}

  static GOSZ_DEVICE void inverse(const Workspace* w, Word* array, const B* parts, const u32* frame, Result* result) {
    if (!has_floats(w, array, frame, result)) return;
    each_part(w->len, [&](const Part& p) {
      Word own[kPerThread];
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i++) {
        own[i] = index(p, i) < p.n ? Word{parts[index(p, i)], parts[p.n + index(p, i)]} : Word{};
      }
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i++) {
        if (index(p, i) < p.n) array[index(p, i)] = own[i];
      }
    });
  }
};

// One warp checks a frame's header and the size of its payload, and clears the result for the codec's kernels.
template <class M>
GOSZ_DEVICE void open_frame(Workspace* w, const Limits* limits, const u32* frame, u64 capacity) {
  Status status = frame::check_header(frame, capacity, w->header, w->header_words);
  bool is_verbatim = false, has_own_checksum = true;
  if (status == kOk) {
    const frame::Parts parts(frame, capacity);
    const u32* payload = frame + w->header_words;
    const u64 words = parts.payload_end - w->header_words;
    is_verbatim = words == w->verbatim_words() && payload[0] == 0;
    const bool holds_frame = words >= frame::kShapeAt && frame::size(payload) == 4 * words;
    if (!parts.has_trailer() || !(is_verbatim || holds_frame)) status = kCorrupt;
    if (holds_frame && !is_verbatim) has_own_checksum = frame::Parts(payload, 4 * words).has_checksum();
  }
  if (status == kOk) M::read_limits(w, limits, frame);
  if (lane()) return;
  w->status = status, w->is_verbatim = is_verbatim, w->inner = {};
  w->first_place = has_own_checksum ? 0 : w->header_words, trailer::seal_of(limits)->hashed = {};
}

// Puts the header ahead of the codec's frame, or else ahead of the array as it is, and leaves the result so far.
extern "C" __global__ void close_frame(const Workspace* w, const Limits* limits, u32* frame, u64 capacity,
                                       const u8* array, Result* result) {
  await_earlier_kernels();
  const Result inner = w->inner;
  const u64 most = w->verbatim_words(), array_size = w->array_size;
  const bool is_verbatim = inner.size > 4 * most;
  const u64 size = 4 * w->header_words + (is_verbatim ? 4 * most : inner.size);
  const bool has_failed = inner.status != kOk && inner.status != kShortBuffer;
  const u64 status = has_failed ? inner.status : size <= capacity ? kOk : kShortBuffer;
  const u64 thread = u64(blockIdx.x) * kThreads + threadIdx.x;
  if (thread == 0) *result = {size, status};
  if (status != kOk) return;
  u32* payload = frame + w->header_words;
  if (thread < 32) {
    double bound = 0;
    if (!is_verbatim && w->pointwise_bound == 0) {
      bound = w->is_complex ? frame::bound(payload) * kModulusFactor : limits->bound;
    }
    frame::write_header(frame, w->header, w->header_words, size, bound);
  }
  if (!is_verbatim) return;
  if (thread == 0) payload[0] = 0;
  for (u64 i = thread; i < most - 1; i += u64(gridDim.x) * kThreads) {
    u32 word = 0;
    if (u64(array) % 4 == 0 && 4 * i + 4 <= array_size) {
      word = reinterpret_cast<const u32*>(array)[i];
    } else {
      for (u32 k = 0; k < 4 && 4 * i + k < array_size; k++) word |= u32(array[4 * i + k]) << 8 * k;
    }
    payload[1 + i] = word;
  }
}

// Four thread blocks of 32-bit floats fit a multiprocessor at once.
#define GOSZ_PART_KERNEL(M) extern "C" __global__ void __launch_bounds__(kThreads, 16 / sizeof(M::T))

#define GOSZ_MAP_KERNELS(suffix, M)                                                                                  \
  GOSZ_PART_KERNEL(M) forward_##suffix(const Workspace* w, M::T* floats, const M::Word* array) {                     \
    await_earlier_kernels(), M::forward(w, floats, array);                                                           \
  }                                                                                                                  \
  extern "C" __global__ void open_##suffix(Workspace* w, const Limits* limits, const u32* frame, u64 capacity) {     \
    await_earlier_kernels(), let_next_kernel_start(), open_frame<M>(w, limits, frame, capacity);                     \
  }                                                                                                                  \
  GOSZ_PART_KERNEL(M)                                                                                                \
  inverse_##suffix(const Workspace* w, M::Word* array, const M::T* floats, const u32* frame, Result* result) {       \
    await_earlier_kernels(), M::inverse(w, array, floats, frame, result);                                            \
  }

#define GOSZ_NARROW_KERNELS(suffix, ...)                                                                             \
  using Map_##suffix = Narrow<__VA_ARGS__>;                                                                          \
  GOSZ_MAP_KERNELS(suffix, Map_##suffix)                                                                             \
  extern "C" __global__ void widen_##suffix(const Workspace* w, Map_##suffix::T* floats,                             \
                                            const Map_##suffix::Word* array) {                                       \
    await_earlier_kernels(), Map_##suffix::widen(w, floats, array);                                                  \
  }                                                                                                                  \
  extern "C" __global__ void prepare_##suffix(Workspace* w) { await_earlier_kernels(), Map_##suffix::prepare(w); }

GOSZ_NARROW_KERNELS(f16, Floats<10>)
GOSZ_NARROW_KERNELS(bf16, Floats<7>)
GOSZ_NARROW_KERNELS(i8, Integers<signed char, float, int>)
GOSZ_NARROW_KERNELS(u8, Integers<u8, float, int>)
GOSZ_NARROW_KERNELS(i16, Integers<short, float, int>)
GOSZ_NARROW_KERNELS(u16, Integers<u16, float, int>)
GOSZ_NARROW_KERNELS(i32, Integers<int, double, i64>)
GOSZ_NARROW_KERNELS(u32, Integers<u32, double, i64>)
GOSZ_MAP_KERNELS(c64, Complex<u32>)
GOSZ_MAP_KERNELS(c128, Complex<u64>)

}  // namespace narrow
}  // namespace gosz
