// The sweep of a plain tile of one axis.
//
// A thread holds a run of points in its registers, which is five levels, and needs one value from each of its
// neighbours for each. The levels above have only the runs' first points.
#pragma once

#include "internal/stage/spline/rules.cuh"

namespace gosz {
namespace spline {

template <class T, bool kEncodes>
class Stretch {
  static constexpr int kRunBits = 5, kRun = 1 << kRunBits, kLength = 8192 >> (sizeof(T) == 8);
  static constexpr int kRuns = kLength / kRun;  // and threads

  struct Shared {
    T rows[kRuns][kRun + 1];   // by which the values move in whole lines, with no bank conflict
    T firsts[kRuns + 1];       // of the runs, and of the next tile
    T edges[2][2][kRuns + 2];  // by the level's parity: each run's second even point, and its last
  };

  const PlainCall<T>& call;
  const Reach reach;
  T values[kRun + 1];
  int codes[kRun];
  bool is_plain = true;

  static GOSZ_DEVICE Shared& shared() {
    __shared__ Shared shared;
    return shared;
  }

  GOSZ_DEVICE T* array() const { return const_cast<T*>(call.memory.array) + u64(blockIdx.x) * kLength; }
  static GOSZ_DEVICE int start() { return threadIdx.x * kRun; }

  // The code of the point of a level that comes first from the start of the thread's run on.
  GOSZ_DEVICE short* code_at(u32 level) const {
    const u32 cell = (blockIdx.x * kLength + start()) >> (level + 1);
    return address_of(const_cast<short*>(call.memory.codes), load_constant(&call.rules.levels[level].starts[4]) + cell);
  }

  // Moves the run's codes of a level to or from memory, in as few pieces as can be.
  template <int kLevel>
  GOSZ_DEVICE void move_codes() {
    constexpr int kCount = kRun >> (kLevel + 1), kPerPiece = kCount < 8 ? kCount : 8;
    struct alignas(2 * kPerPiece) Piece {
      short at[kPerPiece];
    };
    const auto code = [&](int j) -> int& { return codes[(2 * j + 1) << kLevel]; };
    short* first = code_at(kLevel);
    if (start() + kRun <= reach.have && u64(first) % sizeof(Piece) == 0) {
      GOSZ_UNROLL
      for (int j = 0; j < kCount; j += kPerPiece) {
        Piece piece;
        if (!kEncodes) piece = *reinterpret_cast<Piece*>(first + j);
        GOSZ_UNROLL
        for (int i = 0; i < kPerPiece; i++) {
          if (kEncodes) piece.at[i] = short(code(j + i));
          if (!kEncodes) code(j + i) = piece.at[i];
        }
        if (kEncodes) *reinterpret_cast<Piece*>(first + j) = piece;
      }
      return;
    }
    GOSZ_UNROLL
    for (int j = 0; j < kCount; j++) {
      const bool is_there = start() + ((2 * j + 1) << kLevel) < reach.have;
      if (kEncodes) store_if(is_there, first + j, short(code(j)));
      if (!kEncodes) code(j) = is_there ? load_constant(first + j) : 0;
    }
  }

  GOSZ_DEVICE void take_exact(T& value, int place) {
    value = load_constant(array() + place);
    is_plain &= call.rules.admits(value);
  }

  GOSZ_DEVICE void settle(int i, T predicted, const Loop<T>& loop) {
    if (kEncodes) codes[i] = quantize_plain(values[i], predicted, loop);
    if (!kEncodes) values[i] = loop.restore(codes[i], predicted);
  }

  // The level of the run's first point. That of the first run is an anchor.
  static GOSZ_DEVICE u32 own_level() { return kRunBits + lowest_bit(threadIdx.x | kRuns / 2); }

  // Settles the runs' first points. Returns false if it gave up.
  GOSZ_DEVICE bool sweep_firsts() {
    T* firsts = shared().firsts;
    const int own = threadIdx.x, half = own & -own, level = own_level();
    const LevelRules<T>& rules = call.rules.levels[level];
    const Taps<T> taps = rules.taps_at(2, start() >> (level + 1), (reach.have - 1) >> (level + 1));
    const Loop<T> loop = rules.load_loop();
    if (own < 2) {
      const int place = own * kLength;
      T anchor = kEncodes ? load_constant(array() + lesser(place, reach.have - 1)) : 0;
      if (kEncodes) store_if(place < reach.have, const_cast<short*>(call.memory.codes) + blockIdx.x + own, kExact);
      if (!kEncodes && place < reach.have) take_exact(anchor, place);
      firsts[own * kRuns] = anchor;
    }
    if (__syncthreads_count(!is_plain)) return false;
    GOSZ_NO_UNROLL
    for (int turn = kRuns / 2; turn; turn /= 2) {
      if (half == turn) {
        const int b = own - half, c = own + half, a = b ? b - 2 * half : b, d = lesser(c + 2 * half, kRuns);
        settle(0, taps.apply({firsts[a], firsts[b], firsts[c], firsts[d]}), loop);
        if (!kEncodes && codes[0] == kExact) take_exact(values[0], start());
        firsts[own] = values[0];
      }
      __syncthreads();
    }
    if (kEncodes) store_if(own && start() < reach.have, code_at(level), short(codes[0]));
    values[0] = firsts[own], values[kRun] = firsts[own + 1];
    return true;
  }

  // Settles a level within the runs, and those below it.
  template <int kLevel = kRunBits - 1>
  GOSZ_DEVICE void sweep_runs() {
    constexpr int kStride = 2 << kLevel, kCells = kRun / kStride;
    T(&edges)[2][kRuns + 2] = shared().edges[kLevel % 2];
    edges[0][threadIdx.x] = values[kStride], edges[1][threadIdx.x] = values[kRun - kStride];
    __syncthreads();
    const T before = edges[1][greater<int>(threadIdx.x - 1, 0)];
    const T after = edges[0][lesser<int>(threadIdx.x + 1, kRuns - 1)];
    const LevelRules<T>& rules = call.rules.levels[kLevel];
    const Loop<T> loop = rules.load_loop();
    T predicted[kCells];
    splines_along_z<kCells>(predicted, rules, threadIdx.x * kCells, (reach.have - 1) >> (kLevel + 1), [&](int j) {
      return j < 0 ? before : j > kCells ? after : values[j * kStride];
    });
    GOSZ_UNROLL
    for (int i = kStride / 2; i < kRun; i += kStride) settle(i, predicted[i / kStride], loop);
    if (kEncodes) {
      move_codes<kLevel>();
    } else {
      is_plain &= take_exact_values<kCells, kStride>(values + kStride / 2, codes + kStride / 2, call.rules, [&] {
        return Strided<T>{array() + start() + kStride / 2, kStride};
      });
    }
    if constexpr (kLevel > 0) sweep_runs<kLevel - 1>();
  }

  // The last value stands in for those that the tile lacks.
  GOSZ_DEVICE void load_originals() {
    const int first = 32 * kRun * warp() + lane();
    if (reach.have >= kLength) {
      GOSZ_UNROLL
      for (int i = 0; i < kRun; i++) values[i] = load_constant(array() + first + 32 * i);
    } else {
      GOSZ_UNROLL
      for (int i = 0; i < kRun; i++) values[i] = load_constant(array() + lesser(first + 32 * i, reach.have - 1));
    }
    values[kRun] = load_constant(array() + lesser(start() + kRun, reach.have - 1));
    GOSZ_UNROLL
    for (int i = 0; i < kRun; i++) shared().rows[32 * warp() + i][lane()] = values[i];
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < kRun; i++) values[i] = shared().rows[threadIdx.x][i];
  }

  GOSZ_DEVICE void load_codes() {
    codes[0] = threadIdx.x && start() < reach.have ? load_constant(code_at(own_level())) : 0;
    move_codes<4>(), move_codes<3>(), move_codes<2>(), move_codes<1>(), move_codes<0>();
  }

  // A far face that the tile owns is an anchor, and so in place already.
  GOSZ_DEVICE void store() const {
    const Range<T> range = call.rules.range;
    GOSZ_UNROLL
    for (int i = 0; i < kRun; i++) shared().rows[threadIdx.x][i] = clamped(values[i], range);
    __syncwarp();
    const int first = 32 * kRun * warp() + lane();
    GOSZ_UNROLL
    for (int i = 0; i < kRun; i++) {
      store_output_if(32 * i < reach.have - first, array() + first + 32 * i, shared().rows[32 * warp() + i][lane()]);
    }
  }

 public:
  GOSZ_DEVICE explicit Stretch(const PlainCall<T>& call)
      : call(call), reach(Reach::of(u32(load_constant(call.grid.extents + 2)), blockIdx.x, kLength)) {}

  // Encodes or decodes the thread block's tile, and returns true, if it is plain.
  GOSZ_DEVICE bool sweep() {
    kEncodes ? load_originals() : load_codes();
    const auto each = [&](auto f) {
      GOSZ_UNROLL
      for (const T x : values) f(x);
    };
    Watch<T> watch;
    if (kEncodes) is_plain = watch.admits_originals(call.limits, call.rules.levels[0].load_loop().limit, each);
    is_plain &= load_constant(&call.rules.is_moderate);
    if (!sweep_firsts()) return false;
    sweep_runs();
    if (kEncodes) is_plain = watch.admits_decoded(call.limits, each);
    if (__syncthreads_count(!is_plain)) return false;
    if (!kEncodes) store();
    return true;
  }
};

}  // namespace spline
}  // namespace gosz
