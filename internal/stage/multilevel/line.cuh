// Settles the places of levels that are lines. No place needs another of its level, so each thread takes a chunk of
// four at a time.
#pragma once

#include "internal/stage/multilevel/sweep.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kLineThreads = 256;

// Settles a level's chunks from `first` up to `end`, with a whole thread block.
template <class T, bool kEncodes>
GOSZ_DEVICE void settle_chunks(const Pyramid& p, u32 level, u32 layer, u32 first, u32 end, Inputs<T>& inputs,
                               const FillSieve& sieve) {
  using Four = Places<T, 4>;
  using Two = Places<T, 2>;
  const Grid& g = p.grid();
  const Level &l = g.levels[level], &above = g.levels[level + 1];
  const Filters<T>& f = p.filters<T>(level);
  const Quantizer<T> q = f.quantizer;
  const Range<T> range = f.range;
  const T weights[3] = {f.weights[0][0], f.weights[0][1], f.weights[0][2]};
  const u32 nx = l.nx, last = g.nx - 1, stride = g.stride_x;
  T* const array = static_cast<T*>(p.call.array) + g.layer_start(layer);
  Four* const values = reinterpret_cast<Four*>(p.at<T>(l.values) + layer * nx);
  u32* const codes = p.at<u32>(l.codes) + layer * (l.pitch / 4);
  const T* const up = p.at<T>(above.values) + layer * above.nx;
  const u16* const up_codes = p.at<u16>(above.codes) + layer * (above.pitch / 2);
  end = lesser(end, l.pitch / 4);
  GOSZ_NO_UNROLL
  for (u32 chunk = first + threadIdx.x; chunk < end; chunk += kLineThreads) {
    const u32 x = 4 * chunk;
    if (x >= nx) {
      if (kEncodes) codes[chunk] = kZeroCodes;
      continue;
    }
    // Loads that come from afar go first.
    T originals[2];
    u32 own_codes;
    if constexpr (kEncodes) {
      GOSZ_UNROLL
      for (u32 i = 0; i < 2; i++) originals[i] = load_constant(array + lesser((x + 2 * i + 1) << level, last) * stride);
      own_codes = up_codes[chunk];
    } else {
      own_codes = load_constant(codes + chunk);
    }
    T evens[8];  // from x − 4 on
    if (x > 0 && x + 8 < nx) {
      GOSZ_UNROLL
      for (int k = 0; k < 4; k++) {
        const Two two = reinterpret_cast<const Two*>(up)[chunk - 1 + k];
        evens[2 * k] = two.at[0], evens[2 * k + 1] = two.at[1];
      }
    } else {
      GOSZ_UNROLL
      for (int k = 0; k < 7; k++) evens[k] = up[mirror(x - 4 + 2 * k, nx) / 2];
    }
    T predicted[2], odds[2];
    GOSZ_UNROLL
    for (int i = 0; i < 2; i++) {
      const auto part = [&](int k) { return weights[k] * evens[2 + i - k] + weights[k] * evens[3 + i + k]; };
      predicted[i] = part(0) + part(1) + part(2);
    }
    const auto wide = [&](u32 i) -> Bits<T>& { return p.wide<T>(level, layer, 0, 0, x + 2 * i + 1); };
    if constexpr (kEncodes) {
      const u32 two = inputs.settle(p, q, range, f.mask, sieve, odds, originals, predicted,
                                    [&](u32 i, Bits<T> bits) { wide(i) = bits; });
      codes[chunk] = permute(own_codes, two, 0x5140);
    } else {
      restore_pair<1>(odds, own_codes, q.step, predicted, wide);
    }
    Four row = {{evens[2], odds[0], evens[3], odds[1]}};
    if (level) {
      values[chunk] = row;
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
}

// A thread block takes `height` chunks for each thread, and `across` of them take a layer. It first settles the same
// part of `levels_above` more levels, whose places share sectors of the array with its own. Of those it repeats a few
// of its neighbours' chunks, with the same results, and so waits for no other.
template <class T, bool kEncodes>
GOSZ_DEVICE void sweep_line(const ans::Call& call, const Strips& s) {
  if (!kEncodes && !call.is_coded()) return;
  const Pyramid p = {call};
  __shared__ FillSieve sieve;
  if constexpr (kEncodes) ans::copy_in(sieve, p.work().sieve);
  const u32 layer = blockIdx.x / s.across, part = blockIdx.x % s.across, len = s.height * kLineThreads;
  const Grid& g = p.grid();
  if (kEncodes && s.level == 0 && g.stride_x == 1) {
    // Each level would otherwise wait for sectors that those before did not need.
    const T* const array = static_cast<const T*>(call.array) + g.layer_start(layer);
    constexpr u32 kLineLen = 128 / sizeof(T);
    const u32 end = lesser(4 * (part + 1) * len, g.nx);
    for (u32 x = 4 * part * len + kLineLen * threadIdx.x; x < end; x += kLineLen * kLineThreads) prefetch(array + x);
  }
  Inputs<T> inputs;
  GOSZ_NO_UNROLL
  for (int k = s.levels_above; k >= 0; k--) {
    const u32 margin = k ? 3 : 0, first = greater(part * len >> k, margin) - margin;
    const u32 end = part + 1 < s.across ? ((part + 1) * len >> k) + margin : ~0u;
    __syncthreads();
    settle_chunks<T, kEncodes>(p, s.level + k, layer, first, end, inputs, sieve);
  }
  if (kEncodes) inputs.report(p);
}

}  // namespace multilevel
}  // namespace gosz
