// Fused kernels that widen floats of 16 bits as they load them, and narrow them as they store them. That spares the two
// passes of internal/frame/narrow, and the memory for its floats.
#pragma once

#include "internal/frame/narrow/map.cuh"
#include "pipeline/pipeline.cuh"

namespace gosz {

// As Floats in elements.cuh. The values that it gives and takes are positions.
template <int kFraction>
struct Halves {
  u16* array;
  narrow::Map<narrow::Floats<kFraction>> map;

  GOSZ_DEVICE u32 at(u64 index) const { return bit_cast<u32>(map.position(load_constant(array + index))); }
  GOSZ_DEVICE void set(u64 index, u32 bits) const { array[index] = map.word(bit_cast<float>(bits)); }

  template <bool kLine>
  GOSZ_DEVICE void load(u32 (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    transfer::load_and_prefetch(values, array, tile, rows);
    u16 words[kBlockLen];
    float positions[kBlockLen];
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) words[i] = u16(values[i]);
    map.forward(positions, words, tile.valid);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = bit_cast<u32>(positions[i]);
  }

  template <bool kLine>
  GOSZ_DEVICE void store(u32 (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    u16 words[kBlockLen];
    float positions[kBlockLen];
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) positions[i] = bit_cast<float>(values[i]);
    map.inverse(words, positions);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = words[i];
    transfer::store(array, values, tile, rows);
  }
};

template <int kFraction>
GOSZ_DEVICE Halves<kFraction> halves_of(const Call& call, const void* map) {
  const auto* workspace = static_cast<const narrow::Workspace*>(map);
  return {static_cast<u16*>(call.array), narrow::Map<narrow::Floats<kFraction>>(workspace)};
}

GOSZ_DEVICE Call inside(Call call, const narrow::Workspace* workspace) {
  call.first_place = load_constant(&workspace->first_place), call.outer_seal = trailer::seal_of(workspace->limits);
  return call;
}

template <int kFraction>
GOSZ_DEVICE Call nested(const Call& call, const Halves<kFraction>& halves) {
  return inside(call, halves.map.workspace());
}

}  // namespace gosz

#define GOSZ_HALF_KERNEL(name, direction, suffix, fraction, predictor, coder) \
  GOSZ_TILE_KERNEL(name##_##direction##_##suffix, float,                      \
                   direction##_tile<float>(call, halves_of<fraction>(call, map), predictor, coder, shared))

// As GOSZ_KERNELS, for f16 and bf16. The coder must have no codebook.
#define GOSZ_HALF_KERNELS(name, predictor, coder)           \
  GOSZ_HALF_KERNEL(name, encode, f16, 10, predictor, coder) \
  GOSZ_HALF_KERNEL(name, decode, f16, 10, predictor, coder) \
  GOSZ_HALF_KERNEL(name, encode, bf16, 7, predictor, coder) \
  GOSZ_HALF_KERNEL(name, decode, bf16, 7, predictor, coder)
