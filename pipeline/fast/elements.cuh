// How the fast path gets at the elements of an array. These are floats. halves.cuh has the same for floats of 16 bits,
// with their own Survey and Restorer.
#pragma once

#include "pipeline/layout.cuh"
#include "stage/quantize/screen.cuh"
#include "stage/tile/fast.cuh"

namespace gosz::fast {

template <class E>
struct Elements {
  using Screen = gosz::Screen<E>;
  using Batch = E[Batching<E, kLine>::kLen];  // as a lane loads it
  static constexpr u32 kZero = Quantizer<E>::kFreeOffset;  // the encoder's code of zero

  // What a thread block keeps of them in shared memory. It has a multiprocessor to itself if there is anything.
  static constexpr bool kHasTable = false;
  struct EncoderTable {};
  struct DecoderTable {};

  GOSZ_DEVICE explicit Elements(const void*) {}

  // The whole thread block must call these, before a barrier. The second returns false if the frame is damaged.
  GOSZ_DEVICE Screen begin_encoding(const Call& call, EncoderTable&) const { return Screen(call.limits); }
  GOSZ_DEVICE bool begin_decoding(const Call&, DecoderTable&) const { return true; }

  // Returns the range that the payload's trailer needs, from that of a warp's surveys.
  GOSZ_DEVICE Range<E> end_encoding(const Screen&, const Range<E>& range) const { return range; }

  // An element as the screen takes it, and what the payload has for one that is NaN, infinite or a fill value.
  static GOSZ_DEVICE E value(const E* p) { return load_constant(p); }
  static GOSZ_DEVICE Bits<E> exception(E x) { return bit_cast<Bits<E>>(x); }

  // An element as the payload has it.
  GOSZ_DEVICE Bits<E> at(const E* p) const { return bit_cast<Bits<E>>(load_constant(p)); }
  GOSZ_DEVICE void set(E* p, Bits<E> bits) const { *p = bit_cast<E>(bits); }
};

}  // namespace gosz::fast
