// Settles the top level, with cubic splines along one axis at a time. The twin of sweepTop in sweep.go.
#pragma once

#include "internal/stage/multilevel/quantize.cuh"

namespace gosz {
namespace multilevel {

// An encoder's thread takes four places from the array. One multiprocessor would be slow to fetch so many sectors.
template <class T>
GOSZ_DEVICE void load_top(const Pyramid& p) {
  const Grid& g = p.grid();
  const Level& l = g.levels[g.top];
  const u32 i = 4 * (blockIdx.x * blockDim.x + threadIdx.x), row = i / l.pitch, x = i % l.pitch, plane = row / l.ny;
  if (plane >= g.layers * l.nz) return;
  *reinterpret_cast<u32*>(p.at<u8>(l.codes) + i) = kZeroCodes;
  if (x >= l.nx) return;
  const T* const array = static_cast<const T*>(p.call.array) + g.layer_start(plane / l.nz);
  const u32 start = g.row_start(g.top, plane % l.nz, row % l.ny);
  Places<T, 4> four;
  GOSZ_UNROLL
  for (u32 k = 0; k < 4; k++) four.at[k] = load_constant(array + start + g.along(g.top, x + k));
  *reinterpret_cast<Places<T, 4>*>(p.at<T>(l.values) + row * l.nx + x) = four;
}

// A thread block takes a layer. Its values stay in the caches, so any card has room for them.
template <class T, bool kEncodes>
GOSZ_DEVICE void sweep_top(const Pyramid& p, u32 layer, double bound) {
  const Grid& g = p.grid();
  const u32 level = g.top;
  const Level& l = g.levels[level];
  const u32 extents[3] = {l.nx, l.ny, l.nz}, strides[3] = {1, l.nx, l.nx * l.ny}, rows = l.nz * l.ny, pitch = l.pitch;
  const auto q = Quantizer<T>::of(bound, l.divisor);
  const Range<T> clear = {T(p.work().clear.low), T(p.work().clear.high)};  // for an encoder
  T* const values = p.at<T>(l.values) + layer * rows * extents[0];
  u8* const codes = p.at<u8>(l.codes) + layer * rows * pitch;
  Inputs<T> inputs;
  const auto settle = [&](u32 x, u32 y, u32 z, T predicted) {
    const u32 row = z * extents[1] + y;
    T& value = values[row * extents[0] + x];
    u8& code = codes[row * pitch + x];
    const auto wide = [&]() -> Bits<T>& { return p.wide<T>(level, layer, z, y, x); };
    if constexpr (kEncodes) {
      const bool is_risky = !(value > clear.low && value < clear.high);
      const Coded<T> c = inputs.review(p, q, value, predicted, is_risky, [&](Bits<T> bits) { wide() = bits; });
      value = c.value, code = c.code;
    } else {
      value = restore(code, q.step, predicted, wide);
    }
  };
  if (threadIdx.x == 0) settle(0, 0, 0, 0);
  GOSZ_NO_UNROLL
  for (int turn = 3 * bit_length(greater(extents[0], greater(extents[1], extents[2])) - 1) - 1; turn >= 0; turn--) {
    const int shift = turn / 3, axis = 2 - turn % 3, s = 1 << shift;
    const auto of_axis = [&](const u32(&three)[3]) { return axis == 0 ? three[0] : axis == 1 ? three[1] : three[2]; };
    const int extent = of_axis(extents), d = s * of_axis(strides);
    if (s >= extent) continue;
    // The turn before has settled this one's neighbours.
    __syncthreads();
    u32 counts[3];
    GOSZ_UNROLL
    for (int a = 0; a < 3; a++) counts[a] = ((extents[a] - 1 - (a == axis ? s : 0)) >> (shift + (a >= axis))) + 1;
    const u32 total = counts[0] * counts[1] * counts[2];
    if (threadIdx.x >= total) continue;
    const u32 inverses[2] = {0x7fffffff / counts[0] + 1, 0x7fffffff / counts[1] + 1};
    GOSZ_NO_UNROLL
    for (u32 n = threadIdx.x; n < total; n += blockDim.x) {
      const u32 row = high_product(2 * n, inverses[0]), plane = high_product(2 * row, inverses[1]);
      u32 at[3] = {n - row * counts[0], row - plane * counts[1], plane};
      GOSZ_UNROLL
      for (int a = 0; a < 3; a++) at[a] = (at[a] << (shift + (a >= axis))) + (a == axis ? s : 0);
      const T* const own = values + (at[0] + at[1] * strides[1] + at[2] * strides[2]);
      const int place = of_axis(at);
      T predicted = own[-d];
      if (place + s < extent) predicted = T(0.5) * (predicted + own[d]);
      if (place >= 3 * s && place + 3 * s < extent) {
        predicted = fma(T(-0.0625), own[-3 * d] + own[3 * d], T(1.125) * predicted);
      }
      settle(at[0], at[1], at[2], predicted);
    }
  }
  if (kEncodes) inputs.report(p);
}

}  // namespace multilevel
}  // namespace gosz
