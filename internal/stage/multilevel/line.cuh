// Settles the places of a level that is a line. None of them needs another, so each thread takes four at a time.
#pragma once

#include "internal/stage/multilevel/sweep.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kLineThreads = 256;

// A thread block takes `height` chunks of four places for each thread, and `across` of them take a layer.
template <class T, bool kEncodes>
GOSZ_DEVICE void sweep_line(const ans::Call& call, const Strips& s) {
  if (!kEncodes && !call.is_coded()) return;
  using Four = Places<T, 4>;
  using Two = Places<T, 2>;
  const Pyramid p = {call};
  const Grid& g = p.grid();
  const Filters<T>& f = p.filters<T>(s.level);
  const Quantizer<T> q = f.quantizer;
  const Range<T> range = f.range;
  const T weights[3] = {f.weights[0][0], f.weights[0][1], f.weights[0][2]};
  const u32 layer = blockIdx.x / s.across, first = blockIdx.x % s.across * s.height * kLineThreads + threadIdx.x;
  const u32 last = g.nx - 1, stride = g.stride_x, up_nx = (s.nx + 7) / 8 * 4;
  T* const array = static_cast<T*>(call.array) + g.layer_start(layer);
  const T* const up = p.at<T>(0) + (s.up_values + layer * up_nx);
  u32* const codes = p.at<u32>(0) + (s.codes + layer * s.pitch);
  Inputs<T> inputs;
  GOSZ_NO_UNROLL
  for (u32 chunk = first; chunk < lesser(first + s.height * kLineThreads, s.pitch); chunk += kLineThreads) {
    const u32 x = 4 * chunk;
    if (x >= s.nx) {
      if (kEncodes) codes[chunk] = kZeroCodes;
      continue;
    }
    // Loads that come from afar go first.
    T originals[2];
    u32 own_codes;
    if constexpr (kEncodes) {
      GOSZ_UNROLL
      for (u32 i = 0; i < 2; i++)
        originals[i] = load_constant(array + lesser((x + 2 * i + 1) << s.level, last) * stride);
      own_codes = load_constant(p.at<u16>(0) + (2 * (s.up_codes + layer * s.up_pitch) + chunk));
    } else {
      own_codes = load_constant(codes + chunk);
    }
    T evens[8];  // from x − 4 on
    if (x > 0 && x + 8 < s.nx) {
      GOSZ_UNROLL
      for (int k = 0; k < 4; k++) {
        const Two two = reinterpret_cast<const Two*>(up)[chunk - 1 + k];
        evens[2 * k] = two.at[0], evens[2 * k + 1] = two.at[1];
      }
    } else {
      GOSZ_UNROLL
      for (int k = 0; k < 7; k++) evens[k] = up[mirror(x - 4 + 2 * k, s.nx) / 2];
    }
    T predicted[2], odds[2];
    GOSZ_UNROLL
    for (int i = 0; i < 2; i++) {
      const auto part = [&](int k) { return weights[k] * evens[2 + i - k] + weights[k] * evens[3 + i + k]; };
      predicted[i] = part(0) + part(1) + part(2);
    }
    const auto wide = [&](u32 i) -> Bits<T>& { return p.wide<T>(s.level, layer, 0, 0, x + 2 * i + 1); };
    if constexpr (kEncodes) {
      const u32 two =
          inputs.settle(p, q, range, odds, originals, predicted, [&](u32 i, Bits<T> bits) { wide(i) = bits; });
      codes[chunk] = permute(own_codes, two, 0x5140);
    } else {
      restore_pair<1>(odds, own_codes, q.step, predicted, wide);
    }
    Four row = {{evens[2], odds[0], evens[3], odds[1]}};
    if (s.level) {
      reinterpret_cast<Four*>(p.at<T>(0) + (s.values + layer * s.nx))[chunk] = row;
    } else if (!kEncodes) {
      GOSZ_UNROLL
      for (T& value : row.at) value = clamped(value, range);
      if (stride == 1 && x + 3 <= last && u64(array) % sizeof(Quad) == 0) {
        reinterpret_cast<Four*>(array)[chunk] = row;
        continue;
      }
      GOSZ_UNROLL
      for (u32 i = 0; i < 4; i++) {
        if (x + i <= last) array[(x + i) * stride] = row.at[i];
      }
    }
  }
  if (kEncodes) inputs.report(p);
}

}  // namespace multilevel
}  // namespace gosz
