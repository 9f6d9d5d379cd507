// One step of a 25-point star: each value becomes a weighted mean of itself and four neighbours each way along each
// axis. The weights are positive and add up to one, so a step never amplifies an error. Values near a face stay as they
// are.

#include "gpu/intrinsics.cuh"

using namespace gosz;

constexpr int kRadius = 4, kWidth = 32, kHeight = 8, kDepth = 32;

// A thread marches through kDepth planes, and keeps its column's neighbours in registers.
template <class T>
GOSZ_DEVICE void star(T* dst, const T* src, int first, int count, int nz, int ny, int nx) {
  const int across = (nx + kWidth - 1) / kWidth, down = (ny + kHeight - 1) / kHeight;
  const int x = blockIdx.x % across * kWidth + lane(), y = blockIdx.x / across % down * kHeight + warp(),
            start = blockIdx.x / across / down * kDepth;
  if (x >= nx || y >= ny) return;
  const i64 plane = i64(ny) * nx;
  const bool inside = x >= kRadius && x < nx - kRadius && y >= kRadius && y < ny - kRadius;
  src += start * plane + i64(y) * nx + x, dst += start * plane + i64(y) * nx + x;
  const auto ahead = [&](int z, int planes) {
    return z + planes >= 0 && z + planes < nz ? load_constant(src + planes * plane) : T(0);
  };
  T column[2 * kRadius + 1];
  GOSZ_UNROLL
  for (int k = 0; k < 2 * kRadius; k++) column[k + 1] = ahead(first + start, k - kRadius);
  for (int z = first + start; z < first + lesser(count, start + kDepth); z++, src += plane, dst += plane) {
    GOSZ_UNROLL
    for (int k = 0; k < 2 * kRadius; k++) column[k] = column[k + 1];
    column[2 * kRadius] = ahead(z, kRadius);
    T value = column[kRadius];
    if (inside && z >= kRadius && z < nz - kRadius) {
      value *= T(19) / 64;
      GOSZ_UNROLL
      for (int k = 1; k <= kRadius; k++) {
        const T ring = column[kRadius - k] + column[kRadius + k] + load_constant(src - k) + load_constant(src + k) +
                       load_constant(src - k * nx) + load_constant(src + k * nx);
        value = fma(ring, T(1) / (8 << k), value);
      }
    }
    *dst = value;
  }
}

extern "C" __global__ void star_f32(float* dst, const float* src, u64 first, u64 count, u64 nz, u64 ny, u64 nx) {
  star(dst, src, int(first), int(count), int(nz), int(ny), int(nx));
}

extern "C" __global__ void star_f64(double* dst, const double* src, u64 first, u64 count, u64 nz, u64 ny, u64 nx) {
  star(dst, src, int(first), int(count), int(nz), int(ny), int(nx));
}
