// What the sweeps of plain tiles share.
//
// A tile is plain if it has the usual shape for one axis or for three, and all its values are ordinary and of moderate
// size. No prediction is then NaN, so nothing is put off, and threads keep their points in registers. A sweep that
// finds its tile not to be plain gives up, and marks it for the kernels of spline.cuh, which take any tile.
// An index has 32 bits here, so no tile of a larger array is plain.
#pragma once

#include "internal/stage/spline/load.cuh"

namespace gosz {
namespace spline {

// Below these, no sum overflows, though each phase may double what it is given.
constexpr double kModerateValue = 0x1p100, kModerateStep = 0x1p80;

// What all the tiles of a call would otherwise work out for one of the array's levels.
template <class T>
struct LevelRules {
  Taps<T> taps[3][3][2];  // by the axis, and then as in Box
  T weights[8][3];
  u32 starts[8];  // of each parity's codes
  Loop<T> loop;

  // For the point after cell k, of those up to `last`. A cell that the tile lacks gets any taps.
  GOSZ_DEVICE Taps<T> taps_at(u32 axis, int k, int last) const {
    return load_whole(&taps[axis][lesser(greater(last - k, 0), 2)][k > 0]);
  }

  GOSZ_DEVICE Loop<T> load_loop() const {
    return {load_constant(&loop.step), load_constant(&loop.inverse), load_constant(&loop.limit)};
  }

 private:
  static GOSZ_DEVICE Taps<T> load_whole(const Taps<T>* p) {
    Quad quads[sizeof *p / sizeof(Quad)];
    GOSZ_UNROLL
    for (u32 i = 0; i < sizeof *p / sizeof(Quad); i++) quads[i] = load_constant(reinterpret_cast<const Quad*>(p) + i);
    Taps<T> taps;
    memcpy(&taps, quads, sizeof taps);
    return taps;
  }
};

template <class T>
struct Rules {
  LevelRules<T> levels[kMaxLevels];
  Range<T> range;                   // for a decoder: that of the ordinary values
  T fills[kMaxCodes + kMaxFills];  // and the fill values within it
  u32 fill_count;
  u32 is_moderate;  // if not, no tile is plain

  // A thread block must call it, with a warp for each level.
  GOSZ_DEVICE void set(const Grid& grid, const Tuning& tuning, double bound) {
    LevelRules<T>& level = levels[warp()];
    const u32 group = group_of(warp()), axis = lane() / 6, after = lane() / 2 % 3, before = lane() % 2;
    if (axis < 3) level.taps[axis][after][before] = Taps<T>::of(tuning.splines[group][axis] % kSplines, before, after);
    if (lane() < 24) level.weights[lane() / 3][lane() % 3] = tuning.weight<T>(group, lane() / 3, lane() % 3);
    if (lane() == 0) level.loop = Loop<T>::of(bound, tuning.divisor(warp()));
    if (threadIdx.x == 0) is_moderate = fabs(bound) < kModerateStep / 2;
    if (threadIdx.x >= sizeof grid.passes / sizeof(Pass)) return;
    const Pass& pass = grid.passes[threadIdx.x];
    if (pass.counts[0]) levels[pass.level].starts[pass.odd] = u32(pass.start);
  }

  // One whole warp must call it. Only a damaged frame has too many fill values, and nothing is then admitted.
  GOSZ_DEVICE void set_limits(const Range<T>& ordinary, const Fills& all) {
    u32 count = 0;
    all.each_within(ordinary, [&](T fill, u32) {
      if (lane() == 0 && count < kMaxCodes + kMaxFills) fills[count] = fill;
      count++;
    });
    if (lane() == 0) range = ordinary, fill_count = count;
  }

  // Whether a value that a decoder finds in the array leaves its tile plain.
  GOSZ_DEVICE bool admits(T x) const {
    bool is_plain = range.holds(x) & (fabs(x) < T(kModerateValue)) & (fill_count <= kMaxCodes + kMaxFills);
    GOSZ_NO_UNROLL
    for (u32 i = 0; is_plain && i < fill_count; i++) is_plain = x != fills[i];
    return is_plain;
  }
};

// How a tile lies along one axis of a level's lattice.
struct Reach {
  int have;  // the points that it has, with its far face
  int own;   // those that no other tile writes

  // The tile is number k, and has `size` points before its far face.
  static GOSZ_DEVICE Reach of(u32 points, u32 k, int size) {
    const int left = int(lesser<u32>(points - k * size, size + 2));
    return {lesser(left, size + 1), left > size + 1 ? size : left};
  }

  GOSZ_DEVICE int last_cell() const { return (have - 1) >> 1; }
};

// Elements at even steps in device memory.
template <class E>
struct Strided {
  E* first;
  u32 pitch;

  // Those from (x, y, z) on along z, in an array that is nx wide and ny high. A thread that will touch none of them
  // gets a pitch of zero. The compiler then keeps it for each thread, and an address is one instruction.
  static GOSZ_DEVICE Strided of(const E* array, u32 nx, u32 ny, u32 x, u32 y, u32 z, bool is_used) {
    return {address_of(const_cast<E*>(array), (z * ny + y) * nx + x), is_used ? nx * ny : 0};
  }

  GOSZ_DEVICE E* at(u32 j) const {
    E* p = first;
    if (j) advance(p, pitch, j * u32(sizeof(E)));
    return p;
  }
};

// Replaces each of so many values, kStep apart, whose code is kExact. column() says where they lie in the array.
// Returns whether they leave the tile plain.
template <int kCount, int kStep, class T, class Column>
GOSZ_DEVICE bool take_exact_values(T* values, const int* codes, const Rules<T>& rules, Column column) {
  int least = 0;
  GOSZ_UNROLL
  for (int j = 0; j < kCount; j++) least = lesser(least, codes[j * kStep]);
  if (least != kExact) return true;
  const Strided<T> exact = column();
  u32 taken = 0;
  GOSZ_UNROLL
  for (int j = 0; j < kCount; j++) {
    const T* at = exact.at(j);
    if (codes[j * kStep] == kExact) values[j * kStep] = load_constant(at), taken |= 1 << j;
  }
  GOSZ_NO_UNROLL
  while (taken && rules.admits(load_constant(exact.at(lowest_bit(taken))))) taken &= taken - 1;
  return !taken;
}

// It keeps the sign of a zero, which `greatest` need not.
template <class T>
GOSZ_DEVICE T clamped(T x, const Range<T>& range) {
  return least(greater(x, range.low), range.high);
}

// Turns x into what a decoder will make of it, and returns its code.
template <class T>
GOSZ_DEVICE int quantize_plain(T& x, T predicted, const Loop<T>& loop) {
  const Quantized<T> result = loop.quantize(x, predicted);
  const bool accepted = loop.accepts(result);
  x = accepted ? result.value : x;
  return accepted ? result.code : kExact;
}

// An encoder's watch for what makes a tile other than plain. each(f) must call f with all the thread's values.
// The whole warp must make each call.
template <class T>
class Watch {
  Range<T> near = Range<T>::none();  // It stays empty unless a value could decode to a fill value.

  template <class Each>
  static GOSZ_DEVICE bool has(T fill, Each each) {
    bool found = false;
    each([&](T x) { found |= x == fill; });
    return found;
  }

 public:
  // Returns whether the originals are plain, and if the warp's are, adds their range to the trailer.
  template <class Each>
  GOSZ_DEVICE bool admits_originals(const Limits* limits, T limit, Each each) {
    auto own = Range<T>::none();
    T sum = 0;
    each([&](T x) { own.add(x), sum += x; });
    const Range<T> range = own.of_warp(), widened = range.widened(limit);
    bool is_plain = sum == sum && greater(-range.low, range.high) < T(kModerateValue);
    Fills::of(limits).each_within(widened, [&](T fill, u32) { near = widened, is_plain &= !has(fill, each); });
    if (any_lane(!is_plain)) return false;
    trailer::seal_of(limits)->add_range(range);
    return true;
  }

  // Returns whether no value has come to decode to a fill value.
  template <class Each>
  GOSZ_DEVICE bool admits_decoded(const Limits* limits, Each each) const {
    bool is_plain = true;
    if (!near.is_empty()) Fills::of(limits).each_within(near, [&](T fill, u32) { is_plain &= !has(fill, each); });
    return is_plain;
  }
};

// The splines along z through a run of kCells cells that starts with cell number `first`. at(j) is the even point of
// cell j of the run, from -1 to kCells + 1. Those that the tile lacks may be any moderate values.
template <int kCells, class T, class At>
GOSZ_DEVICE void splines_along_z(T* splines, const LevelRules<T>& rules, int first, int last, At at) {
  const auto apply = [&](int j, const Taps<T>& taps) {
    splines[j] = taps.apply({at(j - 1), at(j), at(j + 1), at(j + 2)});
  };
  if (kCells > 2 && first + kCells <= last) {
    // The inner taps are symmetric, so each product serves two splines.
    const Taps<T> inner = rules.taps_at(2, 1, 3);
    GOSZ_UNROLL
    for (int j = 1; j < kCells - 1; j++) apply(j, {inner.a, inner.b, inner.b, inner.a});
  } else {
    GOSZ_UNROLL
    for (int j = 1; j < kCells - 1; j++) apply(j, rules.taps_at(2, first + j, last));
  }
  apply(0, rules.taps_at(2, first, last));
  if (kCells > 1) apply(kCells - 1, rules.taps_at(2, first + kCells - 1, last));
}

// What a sweep of plain tiles is given.
template <class T>
struct PlainCall {
  Memory<T> memory;
  const Grid& grid;
  const Rules<T>& rules;
  const Limits* limits;
};

}  // namespace spline
}  // namespace gosz
