// Swaps the rows and columns of a matrix, a tile to a thread block. The twin of transpose.go.

#include "stage/tile/tile.cuh"

namespace gosz {

constexpr u32 kTransposedLen = 2048;

// Divides numbers under kTransposedLen by a product.
struct Divisor {
  u32 reciprocal;

  GOSZ_DEVICE explicit Divisor(u32 divisor) : reciprocal((1u << 31) / divisor + 1) {}
  GOSZ_DEVICE u32 quotient(u32 n) const { return high_product(2 * n, reciprocal); }
};

// A tile is `height` rows of `width`, so that one of a narrow matrix is still full.
template <class B>
GOSZ_DEVICE void transpose(B* dst, const B* src, u64 rows, u64 columns, u32 height, u32 width) {
  // An element more in each 32 spreads a column over the banks.
  __shared__ B tile[kTransposedLen + kTransposedLen / 32];
  const u32 across = u32((columns + width - 1) / width);
  const u64 row = u64(blockIdx.x / across) * height, column = u64(blockIdx.x % across) * width;
  const u32 own_rows = u32(lesser<u64>(height, rows - row)), own_columns = u32(lesser<u64>(width, columns - column));
  const Divisor by_width(width), by_height(height);
  src += row * columns + column, dst += column * rows + row;
  // All loads come ahead of any store, so that they overlap.
  B own[kTransposedLen / kThreads] = {};
  GOSZ_UNROLL
  for (u32 k = 0; k < kTransposedLen; k += kThreads) {
    const u32 i = k + threadIdx.x, y = by_width.quotient(i), x = i - y * width;
    if ((y < own_rows) & (x < own_columns)) own[k / kThreads] = load_constant(src + y * columns + x);
  }
  GOSZ_UNROLL
  for (u32 k = 0; k < kTransposedLen; k += kThreads) tile[k + k / 32 + threadIdx.x + warp()] = own[k / kThreads];
  __syncthreads();
  GOSZ_UNROLL
  for (u32 k = 0; k < kTransposedLen; k += kThreads) {
    const u32 x = by_height.quotient(k + threadIdx.x), y = k + threadIdx.x - x * height, i = y * width + x;
    if ((y < own_rows) & (x < own_columns)) dst[x * rows + y] = tile[i + i / 32];
  }
}

extern "C" __global__ void transpose_32(u32* dst, const u32* src, u64 rows, u64 columns, u64 height, u64 width) {
  transpose(dst, src, rows, columns, u32(height), u32(width));
}

extern "C" __global__ void transpose_64(u64* dst, const u64* src, u64 rows, u64 columns, u64 height, u64 width) {
  transpose(dst, src, rows, columns, u32(height), u32(width));
}

}  // namespace gosz
