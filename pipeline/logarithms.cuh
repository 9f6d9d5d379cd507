// Fused kernels that apply the map of a point-wise bound as they load and store values. That spares the two passes of
// internal/frame/pointwise, and the memory for its numbers.
#pragma once

#include "internal/frame/pointwise/map.cuh"
#include "pipeline/pipeline.cuh"

namespace gosz {

// As Floats, but under the log transform. A load leaves the values, for quantize_tile to transform.
template <class T>
struct Logarithms : Floats<T> {
  using B = Bits<T>;
  pointwise::LogTransform<T> transform;
  const u32* frame;

  GOSZ_DEVICE Logarithms(const Call& call, const void* map)
      : Floats<T>(call.array), transform(static_cast<const pointwise::Map*>(map)), frame(call.frame) {}

  GOSZ_DEVICE B at(u64 index) const {
    auto unused = Range<T>::none();
    return transform.forward(Floats<T>::at(index), unused);
  }

  GOSZ_DEVICE void set(u64 index, B bits) const {
    Floats<T>::set(index, transform.inverse(bits, trailer::range_of<T>(frame)));
  }

  template <bool kLine>
  GOSZ_DEVICE void store(B (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    transform.inverse(values, trailer::range_of<T>(frame));
    Floats<T>::store(values, tile, rows);
  }
};

template <class T>
constexpr bool kTakesLogarithms<Logarithms<T>> = true;

}  // namespace gosz

#define GOSZ_POINTWISE_KERNEL(name, direction, predictor, coder) \
  GOSZ_TILE_KERNEL(name##_##direction##_pointwise, float,        \
                   direction##_tile<float>(call, Logarithms<float>(call, map), predictor, coder, shared))

// As GOSZ_KERNELS, for floats of 32 bits under a point-wise bound: NAME_encode_pointwise and NAME_decode_pointwise.
#define GOSZ_POINTWISE_KERNELS(name, predictor, coder) \
  GOSZ_POINTWISE_KERNEL(name, encode, predictor, coder) GOSZ_POINTWISE_KERNEL(name, decode, predictor, coder)
