// The sweep of a plain tile of three axes, from its seeds.
//
// A thread holds a run of cells along z in its registers. Its neighbours along x and y come through shared memory, a
// whole run at a time. Threads also work on what a tile at the array's end lacks, with moderate values that every tap
// ignores, so that only loads and stores depend on the tile's size.
#pragma once

#include "internal/stage/spline/seats.cuh"

namespace gosz {
namespace spline {

// A thread's part of the tile. Making it starts all its loads.
template <class T, bool kEncodes>
class Columns {
  using U = Usual<T>;
  static constexpr int kCells = U::kCells;

  const PlainCall<T>& call;
  const Place place;
  T values[8][kCells + 1];  // by parity; an encoder starts with the originals
  int codes[8][kCells + 1];
  T seeds[kCells + 1];

  static GOSZ_DEVICE bool is_active() { return threadIdx.x < U::kThreads; }
  static GOSZ_DEVICE constexpr int count(u32 parity) { return kCells + (parity < 4); }

  // A parity has a board if another thread's spline goes through it.
  static GOSZ_DEVICE constexpr bool is_shared(u32 parity) { return parity == 3 ? U::kRuns > 1 : parity < 7; }
  static GOSZ_DEVICE Board<T, U>& board(u32 parity) {
    __shared__ Board<T, U> boards[U::kRuns > 1 ? 7 : 6];
    return boards[U::kRuns > 1 ? parity : parity - parity / 4];
  }

  GOSZ_DEVICE const LevelRules<T>& rules() const { return call.rules.levels[0]; }
  GOSZ_DEVICE u32 points(u32 axis) const { return place.extents[axis]; }
  static GOSZ_DEVICE int cells(u32 axis) { return axis == 0 ? U::kX : axis == 1 ? U::kY : U::kZ; }
  GOSZ_DEVICE u32 first_cell(u32 axis) const { return place.tile[axis] * cells(axis); }
  GOSZ_DEVICE Reach reach(u32 axis) const { return Reach::of(points(axis), place.tile[axis], 2 * cells(axis)); }

  // How many of the run's points of a parity the tile has, or owns.
  template <bool kOwned>
  GOSZ_DEVICE int present(const Seat<U>& seat, u32 parity) const {
    const auto end = [&](u32 axis) { return (kOwned ? reach(axis).own : reach(axis).have) - int(parity >> axis & 1); };
    return (2 * seat.x < end(0)) & (2 * seat.y < end(1)) ? ((end(2) + 1) >> 1) - seat.z() : 0;
  }

  // The run's elements in an array that has one for each of the level's points of a parity.
  template <class E>
  GOSZ_DEVICE Strided<E> in_pass(const E* pass, const Seat<U>& seat, u32 parity, bool is_used) const {
    return Strided<E>::of(pass, (points(0) + ~parity % 2) / 2, (points(1) + ~parity / 2 % 2) / 2,
                          first_cell(0) + seat.x, first_cell(1) + seat.y, first_cell(2) + seat.z(), is_used);
  }

  GOSZ_DEVICE Strided<short> codes_of(const Seat<U>& seat, u32 parity, bool is_used) const {
    return in_pass(call.memory.codes + load_constant(rules().starts + parity), seat, parity, is_used);
  }

  // The array's values from a point on, by its place in the tile.
  GOSZ_DEVICE Strided<T> in_array(int x, int y, int z) const {
    return Strided<T>::of(call.memory.array, points(0), points(1), 2 * first_cell(0) + x, 2 * first_cell(1) + y,
                          2 * first_cell(2) + z, true);
  }

  // The nearest point stands in for one that the tile lacks.
  GOSZ_DEVICE void load_originals(const Seat<U>& seat) {
    const int last_x = reach(0).have - 1, last_y = reach(1).have - 1, last_z = reach(2).have - 1;
    const int x = lesser(2 * seat.x, last_x & ~1), z = lesser(2 * seat.z(), last_z);
    const auto each_row = [&](auto load) {
      GOSZ_UNROLL
      for (u32 odd_y = 0; odd_y < 2; odd_y++) {
        const Strided<T> rows = in_array(x, lesser<int>(2 * seat.y + odd_y, last_y), z);
        GOSZ_UNROLL
        for (int i = 0; i <= 2 * kCells; i++) {
          const Pair<T> pair = load(address_of(rows.first, lesser<u32>(i, last_z - z) * rows.pitch));
          values[i % 2 * 4 + 2 * odd_y][i / 2] = pair.even, values[i % 2 * 4 + 2 * odd_y + 1][i / 2] = pair.odd;
        }
      }
    };
    if (Pair<T>::suit(call.memory.array, points(0))) {
      using Both = typename PairOf<T>::Bits;
      each_row([](const T* row) { return bit_cast<Pair<T>>(load_constant(reinterpret_cast<const Both*>(row))); });
    } else {
      const u32 step = x < last_x;
      each_row([&](const T* row) { return Pair<T>{load_constant(row), load_constant(address_of(row, step))}; });
    }
  }

  GOSZ_DEVICE void load_codes(const Seat<U>& seat) {
    GOSZ_UNROLL
    for (u32 parity = 1; parity < 8; parity++) {
      const int there = present<false>(seat, parity);
      const Strided<short> from = codes_of(seat, parity, there > 0);
      GOSZ_UNROLL
      for (int j = 0; j < count(parity); j++) {
        const short* code = from.at(j);
        codes[parity][j] = j < there ? load_constant(code) : 0;
      }
    }
  }

  GOSZ_DEVICE void load_seeds(const Seat<U>& seat) {
    const int there = present<false>(seat, 0);
    const Strided<T> from = in_pass(call.memory.seeds, seat, 0, there > 0);
    GOSZ_UNROLL
    for (int j = 0; j < count(0); j++) {
      const T* seed = from.at(j);
      seeds[j] = j < there ? load_constant(seed) : 0;
    }
  }

  // A decoder takes from the array each value whose code is kExact. Returns whether they leave the tile plain.
  GOSZ_DEVICE bool take_exact(const Seat<U>& seat, u32 parity) {
    const auto column = [&] {
      Strided<T> at = in_array(2 * seat.x + parity % 2, 2 * seat.y + parity / 2 % 2, 2 * seat.z() + parity / 4);
      return at.pitch *= 2, at;
    };
    return parity < 4 ? take_exact_values<kCells + 1, 1>(values[parity], codes[parity], call.rules, column)
                      : take_exact_values<kCells, 1>(values[parity], codes[parity], call.rules, column);
  }

  GOSZ_DEVICE void store_codes(const Seat<U>& seat, u32 parity) const {
    const int there = present<true>(seat, parity);
    const Strided<short> to = codes_of(seat, parity, there > 0);
    GOSZ_UNROLL
    for (int j = 0; j < count(parity); j++) store_if(j < there, to.at(j), short(codes[parity][j]));
  }

  // Takes the seeds for the even points, and returns whether they leave the tile plain.
  GOSZ_DEVICE bool start(const Seat<U>& seat) {
    bool is_plain = true;
    GOSZ_UNROLL
    for (int j = 0; j <= kCells; j++) {
      values[0][j] = seeds[j];
      if (!kEncodes) is_plain &= fabs(seeds[j]) < T(kModerateValue);
    }
    board(0).put(seat.slot(), values[0], count(0));
    return is_plain;
  }

  // Sets the splines along an axis through the points of a parity.
  GOSZ_DEVICE void interpolate(T* splines, const Seat<U>& seat, u32 through, u32 axis) const {
    const T* own = values[through];
    const Board<T, U>& others = board(through);
    const int slot = seat.slot(), last = reach(axis).last_cell();
    if (axis == 2) {
      const T before = U::kRuns > 1 ? others.at(seat.run ? slot - U::kColumns : slot, kCells - 1) : 0;
      const T after = U::kRuns > 1 ? others.at(seat.run < U::kRuns - 1 ? slot + U::kColumns : slot, 1) : 0;
      splines_along_z<kCells>(splines, rules(), seat.z(), last, [&](int j) {
        return j < 0 ? before : j > kCells ? after : own[j];
      });
      return;
    }
    const int k = axis ? seat.y : seat.x, stride = axis ? U::kWidth : 1, left = cells(axis) - k;
    const Taps<T> taps = rules().taps_at(axis, k, last);
    T a[kCells + 1], c[kCells + 1], d[kCells + 1];
    others.get(slot - lesser(k, 1) * stride, a, count(through));
    others.get(slot + lesser(left, 1) * stride, c, count(through));
    others.get(slot + lesser(left, 2) * stride, d, count(through));
    GOSZ_UNROLL
    for (int j = 0; j < count(through); j++) splines[j] = taps.apply({a[j], own[j], c[j], d[j]});
  }

  // Predicts the points of a parity, and encodes or decodes them. Returns whether they leave the tile plain.
  template <u32 kParity>
  GOSZ_DEVICE bool settle(const Seat<U>& seat) {
    T predicted[kCells + 1], splines[kCells + 1];
    GOSZ_UNROLL
    for (u32 axis = 0; axis < 3; axis++) {
      if (!(kParity >> axis & 1)) continue;
      interpolate(splines, seat, kParity ^ 1 << axis, axis);
      const T weight = load_constant(&rules().weights[kParity][axis]);
      GOSZ_UNROLL
      for (int j = 0; j < count(kParity); j++) {
        predicted[j] = kParity == 1u << axis   ? splines[j]
                       : kParity % (1 << axis) ? predicted[j] + weight * splines[j]
                                               : weight * splines[j];
      }
    }
    const Loop<T> loop = rules().load_loop();
    GOSZ_UNROLL
    for (int j = 0; j < count(kParity); j++) {
      if (kEncodes) codes[kParity][j] = quantize_plain(values[kParity][j], predicted[j], loop);
      if (!kEncodes) values[kParity][j] = loop.restore(codes[kParity][j], predicted[j]);
    }
    if (kEncodes) store_codes(seat, kParity);
    const bool is_plain = kEncodes || take_exact(seat, kParity);
    if (is_shared(kParity)) board(kParity).put(seat.slot(), values[kParity], count(kParity));
    return is_plain;
  }

  template <u32... kParities>
  GOSZ_DEVICE bool run_phase(const Seat<U>& seat) {
    bool is_plain = true;
    return ((is_plain &= settle<kParities>(seat)), ...);
  }

 public:
  GOSZ_DEVICE explicit Columns(const PlainCall<T>& call) : call(call), place(call.grid) {
    if (!is_active()) return;
    const Seat<U> seat;
    load_seeds(seat);
    kEncodes ? load_originals(seat) : load_codes(seat);
  }

  // Calls f with each of the thread's values.
  template <class F>
  GOSZ_DEVICE void each(F f) const {
    if (!is_active()) return;
    GOSZ_UNROLL
    for (u32 parity = 0; parity < 8; parity++) {
      GOSZ_UNROLL
      for (int j = 0; j < count(parity); j++) f(values[parity][j]);
    }
  }

  // The whole thread block must call it, and it holds barriers. Each thread clears its is_plain for what it finds.
  // It returns false if it gave up at the first.
  GOSZ_DEVICE bool sweep(bool& is_plain) {
    const Seat<U> seat;
    if (is_active()) is_plain &= start(seat);
    if (__syncthreads_count(!is_plain)) return false;
    if (is_active()) is_plain = run_phase<1, 2, 4>(seat);
    __syncthreads();
    if (is_active()) is_plain &= run_phase<3, 5, 6>(seat);
    __syncthreads();
    if (is_active()) is_plain &= run_phase<7>(seat);
    return true;
  }

  // Writes the values that the tile owns to the array.
  GOSZ_DEVICE void store() const {
    if (!is_active()) return;
    const T* array = call.memory.array;
    const Range<T> range = call.rules.range;
    const Seat<U> seat;
    const bool in_pairs = Pair<T>::suit(array, points(0)), has_odd = 2 * seat.x + 1 < reach(0).own;
    const auto each_row = [&](auto put) {
      GOSZ_UNROLL
      for (u32 odd_y = 0; odd_y < 2; odd_y++) {
        const int there = present<true>(seat, 2 * odd_y) > 0 ? reach(2).own - 2 * seat.z() : 0;
        const auto rows = Strided<T>::of(array, points(0), points(1), 2 * (first_cell(0) + seat.x),
                                         2 * (first_cell(1) + seat.y) + odd_y, 2 * (first_cell(2) + seat.z()), there);
        GOSZ_UNROLL
        for (int i = 0; i <= 2 * kCells; i++) {
          const u32 parity = i % 2 * 4 + 2 * odd_y;
          const Pair<T> pair = {clamped(values[parity][i / 2], range), clamped(values[parity + 1][i / 2], range)};
          put(i < there, rows.at(i), pair);
        }
      }
    };
    if (in_pairs) {
      using Both = typename PairOf<T>::Bits;
      each_row([](bool is_there, T* row, Pair<T> pair) {
        store_output_if(is_there, reinterpret_cast<Both*>(row), bit_cast<Both>(pair));
      });
    } else {
      each_row([&](bool is_there, T* row, Pair<T> pair) {
        store_output_if(is_there, row, pair.even), store_output_if(is_there & has_odd, row + 1, pair.odd);
      });
    }
  }
};

// Encodes or decodes the thread block's tile, and returns true, if it is plain.
template <class T, bool kEncodes>
GOSZ_DEVICE bool sweep_columns(const PlainCall<T>& call) {
  Columns<T, kEncodes> columns(call);
  const auto each = [&](auto f) { columns.each(f); };
  Watch<T> watch;
  bool is_plain = !kEncodes || watch.admits_originals(call.limits, call.rules.levels[0].load_loop().limit, each);
  is_plain &= load_constant(&call.rules.is_moderate);
  if (!columns.sweep(is_plain)) return false;
  if (kEncodes) is_plain = watch.admits_decoded(call.limits, each);
  if (__syncthreads_count(!is_plain)) return false;
  if (!kEncodes) columns.store();
  return true;
}

}  // namespace spline
}  // namespace gosz
