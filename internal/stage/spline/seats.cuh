// How the threads share a plain tile of three axes, and show their points to one another.
#pragma once

#include "internal/stage/spline/rules.cuh"

namespace gosz {
namespace spline {

// The tile of a seeded layer, which has one level. The twin of layer.plainThreads in device.go.
template <class T>
struct Usual {
  static constexpr bool kWide = sizeof(T) == 8;
  // The cells, without the far faces.
  static constexpr int kX = 16 >> kWide, kY = 8, kZ = 8;
  // A whole column of doubles would take too many registers.
  static constexpr int kRuns = kWide ? 2 : 1, kCells = kZ / kRuns;
  static constexpr int kWidth = kX + 1, kColumns = kWidth * (kY + 1), kThreads = kColumns * kRuns;
};

// A thread's run of cells. Those of the far faces come last, so that the other warps take whole rows.
template <class U>
struct Seat {
  int x, y, run;

  GOSZ_DEVICE Seat() {
    constexpr u32 kInner = U::kX * U::kY, kFace = U::kColumns - kInner;
    x = threadIdx.x % U::kX, y = threadIdx.x / U::kX % U::kY, run = U::kRuns > 1 ? threadIdx.x / kInner : 0;
    if (threadIdx.x < kInner * U::kRuns) return;
    const u32 number = threadIdx.x - kInner * U::kRuns;
    const int face = U::kRuns > 1 ? number % kFace : number;
    run = U::kRuns > 1 ? number / kFace : 0;
    x = lesser(face, U::kX), y = face > U::kX ? face - U::kWidth : U::kY;
  }

  GOSZ_DEVICE int slot() const { return run * U::kColumns + y * U::kWidth + x; }
  GOSZ_DEVICE int z() const { return run * U::kCells; }
};

// The points of one parity in each thread's run, in shared memory. An even parity has those of the next cell too.
// Neighbouring slots are neighbours in memory, so wide loads meet no bank conflict.
template <class T, class U>
class Board {
  static constexpr int kPerPiece = sizeof(Quad) / sizeof(T);
  struct alignas(kPerPiece * sizeof(T)) Piece {
    T at[kPerPiece];
  };
  Piece pieces[U::kCells / kPerPiece][U::kThreads];
  T next[U::kThreads];

 public:
  GOSZ_DEVICE T at(int slot, int j) const {
    return j < U::kCells ? pieces[j / kPerPiece][slot].at[j % kPerPiece] : next[slot];
  }

  GOSZ_DEVICE void put(int slot, const T* values, int count) {
    GOSZ_UNROLL
    for (int j = 0; j < U::kCells; j += kPerPiece) {
      Piece piece;
      GOSZ_UNROLL
      for (int i = 0; i < kPerPiece; i++) piece.at[i] = values[j + i];
      pieces[j / kPerPiece][slot] = piece;
    }
    if (count > U::kCells) next[slot] = values[U::kCells];
  }

  GOSZ_DEVICE void get(int slot, T* values, int count) const {
    GOSZ_UNROLL
    for (int j = 0; j < U::kCells; j += kPerPiece) {
      const Piece piece = pieces[j / kPerPiece][slot];
      GOSZ_UNROLL
      for (int i = 0; i < kPerPiece; i++) values[j + i] = piece.at[i];
    }
    if (count > U::kCells) values[U::kCells] = next[slot];
  }
};

template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T even, odd;

  // Whether rows of such a lattice can move in pairs.
  static GOSZ_DEVICE bool suit(const T* array, u32 width) { return width % 2 == 0 && u64(array) % sizeof(Pair) == 0; }
};

// Which tile the thread block has, in an array of what extents.
struct Place {
  u32 tile[3], extents[3];

  GOSZ_DEVICE explicit Place(const Grid& grid) {
    const Layer& layer = grid.last;
    const u32 row = gosz::Grid::divide(blockIdx.x, load_constant(layer.reciprocals));
    tile[2] = gosz::Grid::divide(row, load_constant(layer.reciprocals + 1));
    tile[1] = row - tile[2] * load_constant(layer.tile_counts + 1);
    tile[0] = blockIdx.x - row * load_constant(layer.tile_counts);
    GOSZ_UNROLL
    for (int axis = 0; axis < 3; axis++) extents[axis] = u32(load_constant(grid.extents + axis));
  }
};

}  // namespace spline
}  // namespace gosz
