// Loads a seeded box two values at a time, with a thread for each column of cells. That takes half the instructions of Box::load.
#pragma once

#include "stage/spline/box.cuh"

namespace gosz {
namespace spline {

template <class T> struct PairOf { using Bits = u64; };
template <> struct PairOf<double> { using Bits = Quad; };

// For at most one fill value, and an array whose rows are whole pairs.
template <bool kHasFill, class T>
GOSZ_DEVICE void load_pairs(Box<T>& box) {
  using Both = typename PairOf<T>::Bits;
  struct Pair { T even, odd; };
  constexpr u32 kCells = 3;
  const Level<T>& level = box.levels[0];
  const Lattice<T> lattice = box.in_array;
  const T fill = box.fills[0];
  const auto usable = [&](T x) { return kHasFill && x == fill ? T(NAN) : box.finite(x); };
  level.cells.split(threadIdx.x, [&](u32 x, u32 y, u32 z) {
    const T* src = lattice.at(2 * x, 2 * y, 0);
    const u32 stride = level.strides[2];
    const bool has_odd_row = y < level.odd_counts[1];
    u32 cell = level.cell(x, y, 0);
    GOSZ_NO_UNROLL
    for (int planes = z ? 0 : box.whole.nz; planes > 0; planes -= 2 * kCells, cell += kCells * stride, src += u64(2 * kCells) * lattice.pitch_z) {
      // A cell has four rows.
      const auto exists = [&](int row) { return (row / 2 < planes) & (row % 2 == 0 || has_odd_row); };
      Both pairs[4 * kCells];
      GOSZ_UNROLL
      for (int row = 0; row < 4 * kCells; row++) {
        pairs[row] = exists(row) ? load_constant(reinterpret_cast<const Both*>(src + u64(row / 2) * lattice.pitch_z + row % 2 * lattice.pitch_y)) : Both{};
      }
      GOSZ_UNROLL
      for (int row = 0; row < 4 * kCells; row++) {
        const Pair pair = bit_cast<Pair>(pairs[row]);
        if (exists(row) && row % 4) box.at(cell + row / 4 * stride + start_of<T>(7, row % 4 * 2)) = usable(pair.even);
        if (exists(row)) box.at(cell + row / 4 * stride + start_of<T>(7, row % 4 * 2 + 1)) = usable(pair.odd);
      }
    }
  });
}

// Box::load, by the quickest way.
template <class T, u32 kForm>
GOSZ_DEVICE void load(Box<T>& box) {
  const bool in_pairs = box.in_array.pitch_y % 2 == 0 && u64(box.in_array.origin) % (2 * sizeof(T)) == 0 && box.fill_count <= 1;
  if (kForm != kSeeded || !in_pairs) return box.template load<kForm == kSeeded>();
  box.fill_count ? load_pairs<true>(box) : load_pairs<false>(box);
}

}  // namespace spline
}  // namespace gosz
