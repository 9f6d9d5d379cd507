// Takes narrow values to their positions and back. The twin of forward.go and inverse.go.
#pragma once

#include "codec/trailer.cuh"
#include "internal/frame/narrow/scale.cuh"

namespace gosz {
namespace narrow {

struct Workspace {
  Result inner;  // of the codec's kernels
  u64 len, array_size;
  double pointwise_bound;  // zero for any other kind
  const Limits* limits;    // of the outer frame
  u32 is_complex, is_lossless, is_fused;
  u32 header_words, header[kMaxHeaderWords];

  // What the first kernel of a call finds for the others.
  Scale scale;
  float above;  // how far above a value it can decode, under an absolute bound
  Status status;
  u32 keeps_sign, is_verbatim, barred_count;
  u32 first_place;  // as in Call, for fused kernels
  i64 low, high, barred[kMaxCodes + kMaxFills];  // ordinals

  GOSZ_DEVICE u64 verbatim_words() const { return 1 + (array_size + 3) / 4; }
};

static_assert(sizeof(Workspace) <= 4096, "device.go leaves it no more room");

// F is a format of scale.cuh.
template <class F>
class Map {
 public:
  using Word = typename F::Word;
  using T = typename F::Wide;
  using Ordinal = typename F::Ordinal;

 private:
  static constexpr T kUnit = sizeof(T) == 4 ? 0x1p-16 : 0x1p-32, kReach = T(0.495);
  const Workspace* w;

  static GOSZ_DEVICE Word unbox(T x) {
    if constexpr (sizeof(T) == 4) return Word(bit_cast<u32>(x));
    else return Word(bit_cast<u64>(x));
  }

  // For a value that no fill value lies near.
  GOSZ_DEVICE T position_or_box(Word word) const {
    const T x = F::widen(word), position = plain_position(word);
    const bool is_exact = (x - x != 0) | bool(w->is_lossless) | (bool(w->keeps_sign) & F::is_negative_zero(word));
    return is_exact ? box(word) : position;
  }

  struct Careful {
    T position, ordinary;  // the second is the value itself, or NaN
  };

  // Few values need these two, and one copy of each keeps the kernels small.
  static __device__ __noinline__ Careful careful_position(const Workspace* w, Word word) {
    const Fills fills = Fills::of(w->limits);
    const T x = F::widen(word);
    if (x - x != 0 || fills.has(x)) return {box(word), T(NAN)};
    const T position = F::position(w->scale, x, word);
    const T highest = F::value(w->scale, greater(position + kReach, T(rint(position))));
    return {x < highest && fills.has(highest) ? box(word) : Map(w).position_or_box(word), x};
  }

  static __device__ __noinline__ Word careful_word(const Workspace* w, T position) {
    return Map(w).word_in_line(position);
  }

  GOSZ_DEVICE Ordinal ordinal(T position) const {
    const T scaled = position == position ? position * (1 / kUnit) : T(0);
    return F::ordinal(w->scale, scaled, Ordinal(w->low), Ordinal(w->high));
  }

  static GOSZ_DEVICE Word word_of(T position, Ordinal at) { return position == position ? F::at(at) : unbox(position); }

 public:
  GOSZ_DEVICE explicit Map(const Workspace* w) : w(w) {}
  GOSZ_DEVICE const Workspace* workspace() const { return w; }

  // The position of a value that must come back exactly.
  static GOSZ_DEVICE T box(Word x) {
    if constexpr (sizeof(T) == 4) return bit_cast<T>(0x7fc00000 | F::bits(x));
    else return bit_cast<T>(u64(0x7ff8) << 48 | F::bits(x));
  }

  GOSZ_DEVICE T position(Word word) const { return careful_position(w, word).position; }

  // For a value that is known to be no exception.
  GOSZ_DEVICE T plain_position(Word word) const { return F::position(w->scale, F::widen(word), word) * kUnit; }

  // Sets the positions of some words, and adds the ordinary ones among the valid to the outer frame's range.
  // The whole warp must call it.
  template <int kCount>
  GOSZ_DEVICE void forward(T (&positions)[kCount], const Word (&words)[kCount], u32 valid) const {
    auto own = Range<T>::none();
    T nothing = 0;  // unless a value is not finite
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) own.add(F::widen(words[i])), nothing = fma(F::widen(words[i]), T(0), nothing);
    const bool are_plain = !any_lane((nothing != 0) | (valid != ~0u) | w->is_lossless | w->keeps_sign);
    if (!are_plain) {
      own = Range<T>::none();
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) own.add(valid >> i & 1 ? finite_or_nan(F::widen(words[i])) : T(NAN));
    }
    Range<T> range = own.of_warp();
    const T above = w->pointwise_bound > 0 ? T(fabs(range.high)) : T(w->above);
    bool is_near = false;
    Fills::of(w->limits).each_within(Range<T>{range.low, range.high + above}, [&](T, u32) { is_near = true; });
    if (is_near) {
      own = Range<T>::none();
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) {
        const Careful c = careful_position(w, words[i]);
        positions[i] = c.position;
        own.add(valid >> i & 1 ? c.ordinary : T(NAN));
      }
      range = own.of_warp();
    } else if (!are_plain) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) positions[i] = position_or_box(words[i]);
    } else {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) positions[i] = plain_position(words[i]);
    }
    trailer::seal_of(w->limits)->add_range(range);
  }

  GOSZ_DEVICE Word word(T position) const { return careful_word(w, position); }

  // The same, for a loop whose registers a call would spill.
  GOSZ_DEVICE Word word_in_line(T position) const {
    Ordinal at = ordinal(position);
    for (bool moved = true; moved;) {
      moved = false;
      GOSZ_NO_UNROLL
      for (u32 k = 0; k < w->barred_count; k++) moved |= at == w->barred[k], at += at == w->barred[k];
    }
    return word_of(position, at);
  }

  template <int kCount>
  GOSZ_DEVICE void inverse(Word (&words)[kCount], const T (&positions)[kCount]) const {
    if (w->barred_count) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) words[i] = word(positions[i]);
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) words[i] = word_of(positions[i], ordinal(positions[i]));
  }
};

}  // namespace narrow
}  // namespace gosz
