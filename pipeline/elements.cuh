// How a tile's kernels get at the values of an array.
#pragma once

#include "codec/trailer.cuh"
#include "internal/pointwise/map.cuh"
#include "stage/tile/transfer.cuh"

namespace gosz {

// What the elements of an array have in place of the work of MaybeNumbered.
struct NeverNumbered {
  template <class T>
  GOSZ_DEVICE bool number(Bits<T> (&)[kBlockLen], u32, Range<T>&) const { return false; }
};

// An array of floats. halves.cuh has the same for floats of 16 bits.
template <class T>
struct Floats : NeverNumbered {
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

// As Floats, through the map of a point-wise bound if there is one. A branch costs far less than a second set of
// kernels would.
template <class T>
struct MaybeNumbered : Floats<T> {
  using B = Bits<T>;
  const pointwise::Map* map;  // may be null
  const u32* frame;

  GOSZ_DEVICE MaybeNumbered(void* array, const pointwise::Map* map, const u32* frame)
      : Floats<T>(array), map(map), frame(frame) {}

  GOSZ_DEVICE B at(u64 index) const {
    auto unused = Range<T>::none();
    const B bits = Floats<T>::at(index);
    return map ? pointwise::Numbering<T>(map).forward(bits, unused) : bits;
  }

  GOSZ_DEVICE void set(u64 index, B bits) const {
    Floats<T>::set(index, map ? pointwise::Numbering<T>(map).inverse(bits, trailer::range_of<T>(frame)) : bits);
  }

  // Follows a load. It returns whether there is a map, and the first lane then sets the range of the warp's values.
  GOSZ_DEVICE bool number(B (&values)[kBlockLen], u32 valid, Range<T>& range) const {
    if (!map) return false;
    const Range<T> found = pointwise::Numbering<T>(map).forward(values, valid);
    if (lane() == 0) range = found;
    return true;
  }

  template <bool kLine>
  GOSZ_DEVICE void store(B (&values)[kBlockLen], const Tile<kLine>& tile, Rows& rows) const {
    if (map) pointwise::Numbering<T>(map).inverse(values, trailer::range_of<T>(frame));
    Floats<T>::store(values, tile, rows);
  }
};

}  // namespace gosz
