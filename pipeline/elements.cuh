// How a tile's kernels get at the values of an array.
#pragma once

#include "stage/tile/transfer.cuh"

namespace gosz {

// Whether a log transform follows a load, as in logarithms.cuh.
template <class Elements>
constexpr bool kTakesLogarithms = false;

// How many components an array has side by side, as in vectors.cuh. Their tiles take turns.
template <class Elements>
constexpr u32 kComponents = 1;

// The component that a tile is of.
template <class Elements>
GOSZ_DEVICE const Elements& component_of(const Elements& array, u32) {
  return array;
}

// An array of floats. halves.cuh has the same for floats of 16 bits.
template <class T>
struct Floats {
  using B = Bits<T>;
  B* array;

  GOSZ_DEVICE explicit Floats(void* array) : array(static_cast<B*>(array)) {}

  GOSZ_DEVICE B at(u64 index) const { return load_constant(array + index); }
  GOSZ_DEVICE void set(u64 index, B bits) const { array[index] = bits; }

  // The whole warp must make each of these calls. A load also starts to bring a later tile into the cache.
  template <bool kLine>
  GOSZ_DEVICE void load(B (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    transfer::load_and_prefetch(values, array, tile, rows);
  }

  template <bool kLine>
  GOSZ_DEVICE void store(B (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    transfer::store(array, values, tile, rows);
  }
};

}  // namespace gosz
