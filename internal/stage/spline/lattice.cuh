// Small three-dimensional lattices: how threads share one, and where its points lie in device memory.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {
namespace spline {

// How the threads share a lattice: a lane for each column and each of `lanes_z` interleaved planes.
struct alignas(16) Shares {
  u32 lanes, lanes_z, nz, nx;
  u32 ny, reciprocal_x, reciprocal_y;

  // A thread gets about `least` points or more, to pay for its setting out, and at most `most`.
  static GOSZ_DEVICE Shares of(u32 nx, u32 ny, u32 nz, u32 least, u32 most) {
    const u32 lanes_z = greater(lesser(blockDim.x / (nx * ny), nz / least), (nz + most - 1) / most);
    return {nx * ny * lanes_z, lanes_z, nz, nx, ny, (1u << 31) / nx + 1, (1u << 31) / ny + 1};
  }

  GOSZ_DEVICE u32 points() const { return nx * ny * nz; }

  // Calls f with the coordinates of point number i, in C order.
  template <class F>
  GOSZ_DEVICE auto split(u32 i, F f) const {
    const u32 row = __umulhi(2 * i, reciprocal_x), z = __umulhi(2 * row, reciprocal_y);
    return f(i - row * nx, row - z * ny, z);
  }

  // Calls f with the thread's share of the first `count` points. The first `lanes` are those at which the lanes start.
  template <class F>
  GOSZ_DEVICE void each(u32 count, F f) const {
    GOSZ_NO_UNROLL
    for (u32 i = threadIdx.x; i < count; i += blockDim.x) split(i, f);
  }
};

// A lattice of elements in device memory.
template <class E>
struct alignas(16) Lattice {
  E* origin;
  u32 pitch_y, pitch_z;

  // A lattice within an array that is nx wide and ny high.
  static GOSZ_DEVICE Lattice of(const E* array, u64 nx, u64 ny, u64 x, u64 y, u64 z) {
    return {const_cast<E*>(array) + (z * ny + y) * nx + x, u32(nx), u32(nx * ny)};
  }

  GOSZ_DEVICE E* at(u32 x, u32 y, u32 z) const { return origin + (u64(z) * pitch_z + u64(y) * pitch_y + x); }
};

}  // namespace spline
}  // namespace gosz
