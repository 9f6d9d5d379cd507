// Brings a tile into its box, with NaN for each value that must not serve as a neighbour.
#pragma once

#include "internal/stage/spline/box.cuh"

namespace gosz {
namespace spline {

template <class T> struct PairOf {
  using Bits = double;
};
template <> struct PairOf<double> {
  using Bits = Quad;
};

// Box::load for a seeded box of an array whose rows are whole pairs. It loads two values at a time, with a thread for
// each column of cells, which takes half the instructions.
template <class T, class Change>
GOSZ_DEVICE void load_pairs(Box<T>& box, Change change) {
  using Both = typename PairOf<T>::Bits;
  struct Pair {
    T even, odd;
  };
  constexpr u32 kCells = 3;
  const Level<T>& level = box.levels[0];
  const Lattice<T> lattice = box.in_array;
  level.cells.split(threadIdx.x, [&](u32 x, u32 y, u32 z) {
    const T* src = lattice.at(2 * x, 2 * y, 0);
    const u32 stride = level.strides[2];
    const bool has_odd_row = y < level.odd_counts[1];
    u32 cell = level.cell(x, y, 0);
    GOSZ_NO_UNROLL
    for (int planes = z ? 0 : box.whole.nz; planes > 0;
         planes -= 2 * kCells, cell += kCells * stride, src += u64(2 * kCells) * lattice.pitch_z) {
      // A cell has four rows.
      const auto exists = [&](int row) { return (row / 2 < planes) & (row % 2 == 0 || has_odd_row); };
      Both pairs[4 * kCells];
      GOSZ_UNROLL
      for (int row = 0; row < 4 * kCells; row++) {
        pairs[row] = exists(row) ? load_constant(reinterpret_cast<const Both*>(src + u64(row / 2) * lattice.pitch_z +
                                                                               row % 2 * lattice.pitch_y))
                                 : Both{};
      }
      GOSZ_UNROLL
      for (int row = 0; row < 4 * kCells; row++) {
        const Pair pair = bit_cast<Pair>(pairs[row]);
        if (exists(row) && row % 4) box.at(cell + row / 4 * stride + start_of<T>(7, row % 4 * 2)) = change(pair.even);
        if (exists(row)) box.at(cell + row / 4 * stride + start_of<T>(7, row % 4 * 2 + 1)) = change(pair.odd);
      }
    }
  });
}

// Box::load, by the quickest way.
template <u32 kForm, class T, class Change>
GOSZ_DEVICE void load(Box<T>& box, Change change) {
  const bool in_pairs = box.in_array.pitch_y % 2 == 0 && u64(box.in_array.origin) % (2 * sizeof(T)) == 0;
  if (kForm == kSeeded && in_pairs) return load_pairs(box, change);
  box.template load<kForm == kSeeded>(change);
}

// Starts an encoder's load, which hide_fills ends. Returns the range of the warp's values, and lists the fill values
// that are near it. The whole thread block must call it.
template <u32 kForm, class T>
GOSZ_DEVICE Range<T> load_originals(Box<T>& box, const Limits* limits) {
  const T mask = T(limits->likely_mask);
  auto own = Range<T>::none();
  const auto noted = [&](T x) { return own.add(x), x; };
  if (mask == mask) {
    load<kForm>(box, [&](T x) { return noted(x == mask ? T(NAN) : finite_or_nan(x)); });
  } else {
    load<kForm>(box, [&](T x) { return noted(finite_or_nan(x)); });
  }
  const Range<T> range = own.of_warp();
  box.list_fills(Fills::of(limits), range.widened(box.levels[0].loop.limit));
  return range;
}

// Makes NaN of the listed fill values, and then lists only those that another value could decode to.
// Returns the range of the warp's ordinary values. The whole thread block must call it, and synchronize before reading
// the box.
template <u32 kForm, class T>
GOSZ_DEVICE Range<T> hide_fills(Box<T>& box, const Range<T>& loaded, const Limits* limits) {
  __syncthreads();
  if (!box.fill_count) return loaded;
  const auto clear_list = [&] {
    __syncthreads();
    box.clear_fills();
    __syncthreads();
  };
  // A mask that lies far out brings dozens of codes into the range. So the fill values at its ends go first, alone.
  constexpr u32 kDozen = 12;
  bool takes_ends = box.fill_count > kDozen;
  if (takes_ends) {
    clear_list();
    GOSZ_NO_UNROLL
    for (int side = 0; side < 2; side++) {
      const T end = side ? loaded.high : loaded.low;
      box.list_fills(Fills::of(limits), {end, end});
    }
    __syncthreads();
  }
  GOSZ_NO_UNROLL
  for (;; takes_ends = false) {
    auto own = Range<T>::none();
    box.template revisit<kForm == kSeeded>([&](T& x) { own.add(x = box.unless_fill(x, x)); });
    const Range<T> range = own.of_warp();
    clear_list();
    box.list_fills(Fills::of(limits), range.widened(box.levels[0].loop.limit));
    if (!takes_ends) return range;
    __syncthreads();
    if (!box.fill_count) return range;
  }
}

// A decoder's load. The array holds the exact values, and otherwise anything. The whole thread block must call it.
template <u32 kForm, class T>
GOSZ_DEVICE void load_exact(Box<T>& box) {
  // The limits are finite here, so that an infinity lies outside them.
  constexpr T kLargest = sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
  const Range<T> ordinary = {greater(box.range.low, -kLargest), lesser(box.range.high, kLargest)};
  load<kForm>(box, [&](T x) { return ordinary.holds(x) ? x : T(NAN); });
  if (!box.fill_count) return;
  __syncthreads();
  box.template revisit<kForm == kSeeded>([&](T& x) { x = box.unless_fill(x, x); });
}

}  // namespace spline
}  // namespace gosz
