// Fused kernels that read and write vectors of three floats in place. That spares the pass of
// internal/frame/transpose, and the memory for its copy. Their grid is that of one component.
#pragma once

#include "pipeline/pipeline.cuh"

namespace gosz {

// One component of a vector, and what lies between it and the same of the next.
struct Component {
  using Wide = float;
  u32 bits, others[2];

  GOSZ_DEVICE explicit Component(u32 bits) : bits(bits) {}

  // The first of a tile's component.
  static GOSZ_DEVICE Component* first(void* array, u32 index) {
    return reinterpret_cast<Component*>(static_cast<u32*>(array) + index % 3);
  }
};

GOSZ_DEVICE u32 load_constant(const Component* p) { return load_constant(&p->bits); }

// The sector should stay in the cache until the other components have come.
GOSZ_DEVICE void store_output(Component* p, Component x) { p->bits = x.bits; }

// As Floats in elements.cuh. The tiles of a place run at about the same time, so memory is read only once.
struct Vectors {
  Component* array;

  GOSZ_DEVICE explicit Vectors(void* array) : array(static_cast<Component*>(array)) {}

  GOSZ_DEVICE u32 at(u64 index) const { return load_constant(array + index); }
  GOSZ_DEVICE void set(u64 index, u32 bits) const { array[index].bits = bits; }

  template <bool kLine>
  GOSZ_DEVICE void load(u32 (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    transfer::load(values, array, tile, rows);
  }

  template <bool kLine>
  GOSZ_DEVICE void store(u32 (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    transfer::store(array, values, tile, rows);
  }
};

template <>
constexpr u32 kComponents<Vectors> = 3;

GOSZ_DEVICE Vectors component_of(const Vectors& whole, u32 index) {
  return Vectors(Component::first(whole.array, index));
}

}  // namespace gosz

#define GOSZ_VECTOR_KERNEL(name, direction, predictor, coder) \
  GOSZ_TILE_KERNEL(name##_##direction##_vectors, float,       \
                   direction##_tile<float>(call, Vectors(array), predictor, coder, shared))

// As GOSZ_KERNELS, for a grid from Thrice in tile.go, and for f32 alone. The coder must have no codebook.
#define GOSZ_VECTOR_KERNELS(name, predictor, coder) \
  GOSZ_VECTOR_KERNEL(name, encode, predictor, coder) GOSZ_VECTOR_KERNEL(name, decode, predictor, coder)
