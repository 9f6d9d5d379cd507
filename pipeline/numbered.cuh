// Fused kernels that apply the map of a point-wise bound as they load and store values. That spares the two passes of
// internal/frame/pointwise, and the memory for its numbers.
#pragma once

#include "internal/frame/pointwise/map.cuh"
#include "pipeline/pipeline.cuh"

namespace gosz {

// As Floats, but it gives and takes numbers. A load leaves the values, for quantize_tile to number.
template <class T>
struct Numbered : Floats<T> {
  using B = Bits<T>;
  pointwise::Numbering<T> numbering;
  const u32* frame;

  GOSZ_DEVICE Numbered(const Call& call, const void* map)
      : Floats<T>(call.array), numbering(static_cast<const pointwise::Map*>(map)), frame(call.frame) {}

  GOSZ_DEVICE B at(u64 index) const {
    auto unused = Range<T>::none();
    return numbering.forward(Floats<T>::at(index), unused);
  }

  GOSZ_DEVICE void set(u64 index, B bits) const {
    Floats<T>::set(index, numbering.inverse(bits, trailer::range_of<T>(frame)));
  }

  template <bool kLine>
  GOSZ_DEVICE void store(B (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    numbering.inverse(values, trailer::range_of<T>(frame));
    Floats<T>::store(values, tile, rows);
  }
};

template <class T>
constexpr bool kIsNumbered<Numbered<T>> = true;

}  // namespace gosz

#define GOSZ_NUMBERED_KERNEL(name, direction, predictor, coder) \
  GOSZ_TILE_KERNEL(name##_##direction##_numbered, float,        \
                   direction##_tile<float>(call, Numbered<float>(call, map), predictor, coder, shared))

// As GOSZ_KERNELS, for floats of 32 bits under a point-wise bound: NAME_encode_numbered and NAME_decode_numbered.
#define GOSZ_NUMBERED_KERNELS(name, predictor, coder) \
  GOSZ_NUMBERED_KERNEL(name, encode, predictor, coder) GOSZ_NUMBERED_KERNEL(name, decode, predictor, coder)
