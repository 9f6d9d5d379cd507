// Predicts each point of a box, coarse to fine.
//
// A level has a phase for the points that are odd along one axis, along two, and along three. A thread keeps to one
// column of cells and marches along z, so all that depends on x and y is worked out once. A point that needs more than
// the common case is put off until its column is done, which keeps the loops small.
#pragma once

#include "internal/stage/spline/box.cuh"
#include "internal/stage/spline/members.cuh"

namespace gosz {
namespace spline {

// A spline that assumes every neighbour in the box is usable. The nearest one stands in for those that the box lacks.
template <class T>
struct Line {
  Taps<T> taps;
  int a, c, d;  // from the neighbour before the point, in bytes

  static GOSZ_DEVICE Line of(const Taps<T> (&table)[3][2], u32 k, u32 last, u32 stride) {
    const u32 after = lesser(last - k, 2u), before = lesser(k, 1u);
    return {table[after][before], -int(before * stride), int(lesser(after, 1u) * stride), int(after * stride)};
  }

  static GOSZ_DEVICE Line of(const Box<T>& box, const Level<T>& level, u32 axis, u32 k) {
    return of(box.taps[level.splines[axis]], k, level.last(axis), level.strides[axis]);
  }

  GOSZ_DEVICE T apply(char* b) const {
    return taps.apply({value_at<T>(b + a), value_at<T>(b), value_at<T>(b + c), value_at<T>(b + d)});
  }
};

template <class T>
struct Column {
  u32 x, y, z;
  u32 lacks;  // the axes along which its cells have no odd points
  Line<T> lines[2];

  template <u32 kAxes>
  GOSZ_DEVICE void find(const Box<T>& box, const Level<T>& level, u32 number) {
    level.cells.split(number, [&](u32 kx, u32 ky, u32 kz) {
      x = kAxes & 1 ? kx : 0, y = kAxes & 2 ? ky : 0, z = kAxes == 4 ? number : kz;
    });
    lacks = (x >= level.odd_counts[0]) | (y >= level.odd_counts[1]) << 1;
    lines[0] = Line<T>::of(box, level, 0, x);
    lines[1] = Line<T>::of(box, level, 1, y);
  }
};

// The point of one parity in the cell that a thread has reached.
template <class T>
struct Point {
  u32 lacks;     // not zero if the point lies outside the box
  short* code;
  u32 pitch;     // of the codes along z
  int next;      // for the decoder to hold the code in
  T* value;
  T predicted;   // NaN where a neighbour is not usable
};

// One column in one phase.
template <class T, class Step, u32 kAxes, bool kFinest, u32 kPhase>
struct March {
  Point<T> points[8];

  // Calls f with each of the phase's parities from `first` up to `end`.
  template <class F>
  static GOSZ_DEVICE void each(u32 first, u32 end, F f) {
    GOSZ_UNROLL
    for (u32 parity = 1; parity < 8; parity++) {
      if (first <= parity && parity < end && !(parity & ~kAxes) && parity % 2 + parity / 2 % 2 + parity / 4 == kPhase) {
        f(parity);
      }
    }
  }

  // Where the bits of a parity's points start, in the word of those that are put off.
  static GOSZ_DEVICE u32 slot(u32 parity) {
    u32 bits = 0;
    each(0, parity, [&](u32) { bits += most_cells(kAxes); });
    return bits;
  }

  // It needs nothing of the phase before.
  GOSZ_DEVICE void start(const Box<T>& box, const Level<T>& level, const Column<T>& column) {
    each(0, 8, [&](u32 parity) {
      Point<T>& p = points[parity];
      const Lattice<short> codes = box.work(level, parity).codes;
      p.lacks = parity & column.lacks & 3;
      p.code = codes.at(column.x, column.y, column.z), p.pitch = codes.pitch_z;
      Step::start(p, !p.lacks && (parity < 4 || column.z < level.odd_counts[2]));
    });
  }

  // Returns the points that it put off.
  GOSZ_DEVICE u32 run(Box<T>& box, const Level<T>& level, const Column<T>& column, bool is_loaded) {
    const Step step(box, level, is_loaded);
    const u32 dz = level.cells.lanes_z, nz = level.cells.nz, odd_nz = level.odd_counts[2], stride = level.strides[2];
    const auto& taps = box.taps[level.splines[2]];
    // A point that does not exist reads one of an earlier phase, or padding.
    const u32 halves[3] = {column.lacks & 1 ? 0u : level.offsets[1], column.lacks & 2 ? 0u : level.offsets[2],
                           level.offsets[4]};
    const auto offset = [&](u32 parity) {
      return kFinest ? start_of<T>(kAxes, parity)
                     : parity % 2 * halves[0] + parity / 2 % 2 * halves[1] + parity / 4 * halves[2];
    };
    T weights[8][3];
    each(0, 8, [&](u32 parity) {
      GOSZ_UNROLL
      for (int axis = 0; axis < 3; axis++) weights[parity][axis] = box.work(level, parity).weights[axis];
    });
    char* cell = reinterpret_cast<char*>(box.values) + level.cell(column.x, column.y, column.z);
    u32 z = column.z, bit = 1, put_off = 0;
    const auto visit = [&](u32 first, u32 end, u32 count, const Line<T>& along_z) {
      const auto some = [&](auto f) { each(first, end, f); };
      some([&](u32 parity) {
        Point<T>& p = points[parity];
        GOSZ_UNROLL
        for (int axis = 0; axis < 3; axis++) {
          if (!(parity >> axis & 1)) continue;
          const T value = (axis < 2 ? column.lines[axis % 2] : along_z).apply(cell + offset(parity ^ 1 << axis));
          p.predicted = kPhase == 1            ? value
                        : parity % (1 << axis) ? p.predicted + weights[parity][axis] * value
                                               : weights[parity][axis] * value;
        }
        p.value = &value_at<T>(cell + offset(parity));
      });
      step.finish(some, points, 2 * dz, z + dz < count, [&](u32 parity) { put_off += bit << slot(parity); });
    };
    GOSZ_NO_UNROLL
    do {
      visit(0, 4, nz, {});
      if (z < odd_nz) visit(4, 8, odd_nz, Line<T>::of(taps, z, nz - 1, stride));
      z += dz, cell += dz * stride, bit *= 2;
    } while (z < nz);
    each(0, 8, [&](u32 parity) {
      if (points[parity].lacks) put_off &= ~(~0u >> (32 - most_cells(kAxes)) << slot(parity));
    });
    return put_off;
  }

  // The whole warp must call it. At a coast few columns put off many points, so these are dealt out to all the lanes.
  static GOSZ_DEVICE void redo(Box<T>& box, const Level<T>& level, const Column<T>& column, u32 put_off,
                               bool is_loaded) {
    if (!any_lane(put_off)) return;
    __syncwarp();
    const Members members(put_off);
    GOSZ_NO_UNROLL
    for (u32 number = lane(); number - lane() < members.count; number += 32) {
      const auto [source, bit] = members.find(number);
      const u32 x = from_lane(column.x, source), y = from_lane(column.y, source);
      const u32 z = from_lane(column.z, source) + bit % most_cells(kAxes) * level.cells.lanes_z;
      if (number >= members.count) continue;
      u32 parity = 0;
      each(0, 8, [&, bit = bit](u32 i) { parity = bit >= slot(i) ? i : parity; });
      Step(box, level, is_loaded)
          .redo(
              box.at(level.cell(x, y, z) + level.offsets[parity]), box.work(level, parity).codes.at(x, y, z),
              [&] { return box.original(level, parity, x, y, z); },
              [&] { return box.predict_at_edge(level, parity, x, y, z); });
    }
  }
};

// Runs a phase and those after it. A thread sets out for its first column before it waits for the phase.
template <class T, class Step, u32 kForm, bool kFinest, u32 kPhase = 1>
GOSZ_DEVICE void run_phases(Box<T>& box, const Level<T>& level, bool is_loaded) {
  constexpr u32 kAxes = kForm & 7;
  const u32 lanes = level.cells.lanes;
  GOSZ_NO_UNROLL
  for (u32 number = threadIdx.x;; number += blockDim.x) {
    March<T, Step, kAxes, kFinest, kPhase> march;
    Column<T> column = {};
    if (number < lanes) {
      column.template find<kAxes>(box, level, number);
      march.start(box, level, column);
    }
    if (kForm == kSeeded || number < blockDim.x) __syncthreads();
    if (number - lane() >= lanes) break;
    march.redo(box, level, column, number < lanes ? march.run(box, level, column, is_loaded) : 0, is_loaded);
    if (kForm == kSeeded) break;
  }
  if constexpr (kPhase < kAxes % 2 + kAxes / 2 % 2 + 1)
    run_phases<T, Step, kForm, kFinest, kPhase + 1>(box, level, is_loaded);
}

// The whole thread block must call it, once the top level's cells have their even points. It holds a barrier before
// each phase. is_loaded says whether the box has the array's values. A seeded layer needs a thread for each column.
//
// Step::start(point, is_there) readies the first point of a column. step.finish(each, points, step, more,
// put_off) settles the points that `each` lists, or puts one off, and moves their codes on by `step` bytes times the
// pitch. step.redo(value, code, original, at_edge) gets those.
template <class T, class Step, u32 kForm>
GOSZ_DEVICE void sweep(Box<T>& box, bool is_loaded) {
  if constexpr (kForm != kSeeded) {
    GOSZ_NO_UNROLL
    for (u32 level = box.level_count - 1; level > 0; level--) {
      run_phases<T, Step, kForm, false>(box, box.levels[level], is_loaded);
    }
  }
  run_phases<T, Step, kForm, true>(box, box.levels[0], is_loaded);
}

}  // namespace spline
}  // namespace gosz
