// Takes narrow and complex values to a codec's floats and back, and makes and reads the frame around the codec's own.
// The twin of map.go, complex.go and codec/nested.go.

#include "codec/trailer.cuh"
#include "internal/narrow/scale.cuh"

namespace gosz {
namespace narrow {

constexpr int kThreads = 256, kPacks = 4, kPackLen = 4, kPerThread = kPacks * kPackLen;
constexpr double kModulusFactor = 1.4142135624, kReach = 0.495;

struct Workspace {
  Result inner;  // of the codec's kernels
  u64 len, array_size;
  double pointwise_bound;  // zero for any other kind
  u32 is_complex, is_lossless;
  u32 header_words, header[kMaxHeaderWords];

  // What the first kernel of a call finds for the others.
  Scale scale;
  Status status;
  u32 is_verbatim, barred_count;
  i64 low, high, barred[kMaxCodes + kMaxFills];  // ordinals

  GOSZ_DEVICE u64 verbatim_words() const { return 1 + (array_size + 3) / 4; }
};

static_assert(sizeof(Workspace) <= 4096, "device.go puts the floats there");

template <class E>
struct alignas(sizeof(E) < 4 ? kPackLen * sizeof(E) : 16) Pack {
  E elements[kPackLen];
};

// A thread's share of a block's values is a few packs, each of which moves whole if it is aligned.
GOSZ_DEVICE u64 place(int i) {
  return ((u64(blockIdx.x) * kPacks + i / kPackLen) * kThreads + threadIdx.x) * kPackLen + i % kPackLen;
}

template <class E>
GOSZ_DEVICE bool moves_in_packs(const E* array, u64 n) {
  return u64(array) % alignof(Pack<E>) == 0 && u64(blockIdx.x + 1) * kThreads * kPerThread <= n;
}

// The places past the array's end repeat its last element, which leaves the range as it is.
template <class E>
GOSZ_DEVICE void load(E (&own)[kPerThread], const E* array, u64 n) {
  if (moves_in_packs(array, n)) {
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
GOSZ_DEVICE void store(E* array, u64 n, const E (&own)[kPerThread]) {
  if (moves_in_packs(array, n)) {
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

// Returns the workspace's scale in shared memory. The whole block must call it.
GOSZ_DEVICE const Scale& shared_scale(const Workspace* w) {
  __shared__ Scale scale;
  if (threadIdx.x < sizeof(Scale) / 4) {
    reinterpret_cast<u32*>(&scale)[threadIdx.x] = reinterpret_cast<const u32*>(&w->scale)[threadIdx.x];
  }
  __syncthreads();
  return scale;
}

// Sets a decoder's status, and reports whether the codec's floats are there to be used. If the array is in the frame
// as it is, the block copies its share of the `n` elements.
template <class E>
GOSZ_DEVICE bool has_floats(const Workspace* w, E* array, u64 n, const u32* frame, Result* result) {
  u64 status = w->status;
  if (status == kOk && !w->is_verbatim) status = w->inner.status == kNewerFormat ? kCorrupt : w->inner.status;
  if (status != kOk && blockIdx.x == 0 && threadIdx.x == 0) result->status = status;
  if (status != kOk || n == 0) return false;
  if (!w->is_verbatim) return true;
  // A frame is aligned to words only.
  constexpr u64 kPiece = sizeof(E) < 4 ? sizeof(E) : 4;
  struct alignas(kPiece) Stored {
    u8 bytes[sizeof(E)];
  };
  const Stored* stored = reinterpret_cast<const Stored*>(frame + w->header_words + 1);
  for (int i = 0; i < kPerThread; i++) {
    if (place(i) < n) array[place(i)] = bit_cast<E>(stored[place(i)]);
  }
  return false;
}

template <class F>
struct Narrow {
  using Word = typename F::Word;
  using T = typename F::Wide;
  using Ordinal = typename F::Ordinal;
  static constexpr T kUnit = sizeof(T) == 4 ? 0x1p-16 : 0x1p-32;

  static GOSZ_DEVICE T box(Word x) {
    if constexpr (sizeof(T) == 4) return bit_cast<T>(0x7fc00000 | F::bits(x));
    else return bit_cast<T>(u64(0x7ff8) << 48 | F::bits(x));
  }

  static GOSZ_DEVICE Word unbox(T x) {
    if constexpr (sizeof(T) == 4) return Word(bit_cast<u32>(x));
    else return Word(bit_cast<u64>(x));
  }

  // Gives an analysis the values as they are.
  static GOSZ_DEVICE void widen(const Workspace* w, T* floats, const Word* array) {
    if (w->len == 0) return;
    Word words[kPerThread];
    T values[kPerThread];
    load(words, array, w->len);
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) values[i] = F::widen(words[i]);
    store(floats, w->len, values);
  }

  static GOSZ_DEVICE void prepare(Workspace* w, const Limits* limits) {
    if (threadIdx.x == 0) F::set(w->scale, limits->bound, w->pointwise_bound > 0);
  }

  static GOSZ_DEVICE void forward(const Workspace* w, const Limits* limits, T* floats, const Word* array) {
    const u64 n = w->len;
    if (n == 0) return;
    Word words[kPerThread];
    load(words, array, n);
    const Scale& scale = shared_scale(w);
    T values[kPerThread];
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) values[i] = F::widen(words[i]);
    const Fills fills = Fills::of(limits);
    const Range<T> range = hide_missing(values, fills);
    trailer::seal_of(limits)->add_range(range);

    const bool is_pointwise = w->pointwise_bound > 0;
    const T above = is_pointwise ? T(fabs(range.high)) : T(2 * limits->bound);
    fills.each_within(Range<T>{range.low, range.high + above}, [&](T fill, u32) {
      GOSZ_UNROLL
      for (int i = 0; i < kPerThread; i++) {
        if (!(values[i] < fill)) continue;
        const T position = F::position(scale, values[i], words[i]);
        if (F::value(scale, greater(position + T(kReach), T(rint(position)))) == fill) values[i] = T(NAN);
      }
    });

    const bool keeps_sign = is_pointwise || limits->bound == 0, is_lossless = w->is_lossless;
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      const bool is_exact = values[i] != values[i] || is_lossless || (keeps_sign && F::is_negative_zero(words[i]));
      values[i] = is_exact ? box(words[i]) : F::position(scale, values[i], words[i]) * kUnit;
    }
    store(floats, n, values);
  }

  // Reads the bound, the range and the fill values of a sound frame. One thread must call it.
  static GOSZ_DEVICE void read_limits(Workspace* w, const Limits* limits, const u32* frame) {
    const bool is_pointwise = w->pointwise_bound > 0;
    F::set(w->scale, is_pointwise ? w->pointwise_bound : frame::bound(frame), is_pointwise);
    const Range<double> range = trailer::range_of<double>(frame);
    const Ordinal low = F::nearest(range.low), high = F::nearest(range.high);
    const Fills fills = trailer::fills_of(frame, limits);
    u32 count = 0;
    for (u32 i = 0; i < fills.count; i++) {
      const Ordinal at = F::nearest(fills[i]);
      if (at >= low && at < high && F::widen(F::at(at)) == T(fills[i])) w->barred[count++] = at;
    }
    w->low = low, w->high = high, w->barred_count = count;
  }

  static GOSZ_DEVICE void inverse(const Workspace* w, Word* array, const T* floats, const u32* frame, Result* result) {
    const u64 n = w->len;
    if (!has_floats(w, array, n, frame, result)) return;
    T positions[kPerThread];
    load(positions, floats, n);
    const Scale& scale = shared_scale(w);
    const Ordinal low = w->low, high = w->high;
    Ordinal ordinals[kPerThread];
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      ordinals[i] = F::ordinal(scale, positions[i] == positions[i] ? positions[i] * (1 / kUnit) : T(0), low, high);
    }
    for (bool moved = w->barred_count; moved;) {
      moved = false;
      for (u32 k = 0; k < w->barred_count; k++) {
        const Ordinal barred = w->barred[k];
        GOSZ_UNROLL
        for (Ordinal& at : ordinals) moved |= at == barred, at += at == barred;
      }
    }
    Word words[kPerThread];
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      words[i] = positions[i] == positions[i] ? F::at(ordinals[i]) : unbox(positions[i]);
    }
    store(array, n, words);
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
  static GOSZ_DEVICE u64 index(int i) { return (u64(blockIdx.x) * kPerThread + i) * kThreads + threadIdx.x; }

  static GOSZ_DEVICE void forward(const Workspace* w, const Limits*, B* parts, const Word* array) {
    const u64 n = w->len;
    Word own[kPerThread];
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) own[i] = index(i) < n ? array[index(i)] : Word{};
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      if (index(i) < n) parts[index(i)] = own[i].real, parts[n + index(i)] = own[i].imaginary;
    }
  }

  static GOSZ_DEVICE void read_limits(Workspace*, const Limits*, const u32*) {}

  static GOSZ_DEVICE void inverse(const Workspace* w, Word* array, const B* parts, const u32* frame, Result* result) {
    const u64 n = w->len;
    if (!has_floats(w, array, n, frame, result)) return;
    Word own[kPerThread];
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) own[i] = index(i) < n ? Word{parts[index(i)], parts[n + index(i)]} : Word{};
    GOSZ_UNROLL
    for (int i = 0; i < kPerThread; i++) {
      if (index(i) < n) array[index(i)] = own[i];
    }
  }
};

// One warp checks a frame's header and the size of its payload, and clears the result for the codec's kernels.
template <class M>
GOSZ_DEVICE void open_frame(Workspace* w, const Limits* limits, const u32* frame, u64 capacity) {
  Status status = frame::check_header(frame, capacity, w->header, w->header_words);
  if (lane()) return;
  if (status == kOk) {
    const frame::Parts parts(frame, capacity);
    const u32* payload = frame + w->header_words;
    const u64 words = parts.payload_end - w->header_words;
    w->is_verbatim = words == w->verbatim_words() && payload[0] == 0;
    const bool holds_frame = words >= frame::kShapeAt && frame::size(payload) == 4 * words;
    if (!parts.has_trailer() || !(w->is_verbatim || holds_frame)) status = kCorrupt;
  }
  if (status == kOk) M::read_limits(w, limits, frame);
  w->status = status, w->inner = {};
}

// Puts the header ahead of the codec's frame, or else ahead of the array as it is, and leaves the result so far.
extern "C" __global__ void close_frame(const Workspace* w, const Limits* limits, u32* frame, u64 capacity,
                                       const u8* array, Result* result) {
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

#define GOSZ_MAP_KERNELS(suffix, M)                                                                                  \
  extern "C" __global__ void forward_##suffix(const Workspace* w, const Limits* limits, M::T* floats,                \
                                              const M::Word* array) {                                                \
    M::forward(w, limits, floats, array);                                                                            \
  }                                                                                                                  \
  extern "C" __global__ void open_##suffix(Workspace* w, const Limits* limits, const u32* frame, u64 capacity) {     \
    open_frame<M>(w, limits, frame, capacity);                                                                       \
  }                                                                                                                  \
  extern "C" __global__ void inverse_##suffix(const Workspace* w, M::Word* array, const M::T* floats,                \
                                              const u32* frame, Result* result) {                                    \
    M::inverse(w, array, floats, frame, result);                                                                     \
  }

#define GOSZ_NARROW_KERNELS(suffix, ...)                                                                             \
  using Map_##suffix = Narrow<__VA_ARGS__>;                                                                          \
  GOSZ_MAP_KERNELS(suffix, Map_##suffix)                                                                             \
  extern "C" __global__ void widen_##suffix(const Workspace* w, Map_##suffix::T* floats,                             \
                                            const Map_##suffix::Word* array) {                                       \
    Map_##suffix::widen(w, floats, array);                                                                           \
  }                                                                                                                  \
  extern "C" __global__ void prepare_##suffix(Workspace* w, const Limits* limits) { Map_##suffix::prepare(w, limits); }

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
