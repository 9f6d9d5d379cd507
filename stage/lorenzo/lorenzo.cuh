// Predicts each code of a tile from the codes before it. The twin of lorenzo.go and line.go.
//
// The whole thread block must call forward and inverse. Both may use all of `rows`, starting with each warp's own part.
// After inverse, a warp's own part is free again; after forward, synchronize first.
#pragma once

#include "stage/scan/scan.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {
namespace lorenzo {

struct Prediction {
  u32 choice, base;
};

struct Scratch {
  Quad costs[kWarps];
  u32 totals[2][kWarps];
};

// Whether a predictor's residuals and choice stay the same when every code grows by as much as its base does.
template <class Predictor>
constexpr bool kCountsFromBase = false;

// Returns the choice whose sums have the least total bit length over the block, the lowest in a tie.
// `allowed` has a bit for each choice that counts. It holds a barrier.
template <int kChoices>
GOSZ_DEVICE u32 cheapest(const u32 (&sums)[kChoices], u32 allowed, Scratch& scratch) {
  Quad pairs = {};
  GOSZ_UNROLL
  for (int c = 0; c < kChoices; c += 2) {
    pairs.w[c / 2] = warp_sum(bit_length(sums[c]) + (bit_length(sums[c + 1]) << 16));
  }
  if (lane() == 0) scratch.costs[warp()] = pairs;
  __syncthreads();
  u32 pair = scratch.costs[lane() / 4].w[lane() % 4];
  GOSZ_UNROLL
  for (int round = 2; round < 5; round++) pair += from_partner(pair, 1 << round);
  const u32 half = lane() / 4 % 2, choice = lane() % 4 * 2 + half;
  return warp_min(allowed >> choice & 1 ? u16(pair >> 16 * half) << 3 | choice : ~0u) % 8;
}

GOSZ_DEVICE void difference(u32 (&block)[kBlockLen], u32 previous) {
  GOSZ_UNROLL
  for (int i = kBlockLen - 1; i > 0; i--) block[i] -= block[i - 1];
  block[0] -= previous;
}

GOSZ_DEVICE void accumulate(u32 (&block)[kBlockLen]) {
  GOSZ_UNROLL
  for (int i = 1; i < kBlockLen; i++) block[i] += block[i - 1];
}

GOSZ_DEVICE void add(u32 (&block)[kBlockLen], u32 x) {
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) block[i] += x;
}

// The first difference inside each block of a line.
struct WithinBlocks {
  static constexpr bool kLine = true;
  bool off;

  GOSZ_DEVICE Prediction forward(u32 (&block)[kBlockLen], const Tile<true>&, Rows&, Scratch&) const {
    if (!off) difference(block, 0);
    return {};
  }

  GOSZ_DEVICE bool inverse(u32 (&block)[kBlockLen], Prediction p, const Tile<true>&, Rows&, Scratch&) const {
    if (!off) accumulate(block);
    return (p.choice | p.base) == 0;
  }
};

// No, first or second differences along the whole tile.
struct AdaptiveLine {
  static constexpr bool kLine = true;
  static constexpr int kSamples = 8, kOrders = 3;
  u32 allowed;

  GOSZ_DEVICE Prediction forward(u32 (&block)[kBlockLen], const Tile<true>& tile, Rows& rows, Scratch& scratch) const {
    rows.padding(threadIdx.x) = {{block[0], 0, block[kBlockLen - 2], block[kBlockLen - 1]}};
    __syncthreads();
    const u32 base = rows.padding(0).w[0];
    const Quad before = threadIdx.x ? rows.padding(threadIdx.x - 1) : Quad{{base, base, base, base}};
    const u32 first_slope = before.w[3] - before.w[2];

    u32 sums[4] = {}, previous = before.w[3] - base, slope = first_slope;
    GOSZ_UNROLL
    for (int i = 0; i < kSamples; i++) {
      const u32 code = block[i] - base;
      if (tile.valid >> i & 1) {
        sums[0] = __sad(code, 0, sums[0]);
        sums[1] = __sad(code, previous, sums[1]);
        sums[2] = __sad(code - previous, slope, sums[2]);
      }
      slope = code - previous;
      previous = code;
    }
    const u32 order = cheapest(sums, allowed, scratch);
    if (order == 0) add(block, -base);
    if (order >= 1) difference(block, before.w[3]);
    if (order == 2) difference(block, first_slope);
    return {order, base};
  }

  GOSZ_DEVICE bool inverse(u32 (&block)[kBlockLen], Prediction p, const Tile<true>&, Rows&, Scratch& scratch) const {
    if (p.choice >= kOrders) return false;
    u32 carry = 0;
    GOSZ_NO_UNROLL
    for (u32 pass = 0; pass < p.choice; pass++) {
      if (pass) add(block, carry);
      accumulate(block);
      carry = scan::block_exclusive(block[kBlockLen - 1], scratch.totals[pass]);
    }
    add(block, carry + p.base);
    return true;
  }
};

template <>
constexpr bool kCountsFromBase<AdaptiveLine> = true;

// Negates each residual whose earlier neighbours in the block sum to less than zero. The twin of signs.go.
template <class Predictor>
struct Skewed {
  static constexpr bool kLine = Predictor::kLine;
  Predictor plain;

  static GOSZ_DEVICE void flip(u32 (&block)[kBlockLen], int i) {
    const auto back = [&](int n, bool exists) { return exists && i >= n ? block[i >= n ? i - n : 0] : 0; };
    const u32 near = back(1, kLine || i % 4) + back(4, !kLine), far = kLine ? back(2, true) : back(5, i % 4);
    if (int(2 * near + far) < 0) block[i] = -block[i];
  }

  GOSZ_DEVICE Prediction forward(u32 (&block)[kBlockLen], const Tile<kLine>& tile, Rows& rows, Scratch& scratch) const {
    const Prediction p = plain.forward(block, tile, rows, scratch);
    GOSZ_UNROLL
    for (int i = kBlockLen - 1; i > 0; i--) flip(block, i);
    return p;
  }

  GOSZ_DEVICE bool inverse(u32 (&block)[kBlockLen], Prediction p, const Tile<kLine>& tile, Rows& rows,
                           Scratch& scratch) const {
    GOSZ_UNROLL
    for (int i = 1; i < kBlockLen; i++) flip(block, i);
    return plain.inverse(block, p, tile, rows, scratch);
  }
};

template <class Predictor>
constexpr bool kCountsFromBase<Skewed<Predictor>> = kCountsFromBase<Predictor>;

}  // namespace lorenzo
}  // namespace gosz
