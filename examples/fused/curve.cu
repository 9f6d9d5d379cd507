#include "pipeline/pipeline.cuh"
#include "stage/bitpack/bitpack.cuh"

namespace gosz {

// Each thread holds one block of 32 codes in its registers. It must give exactly what curve in main.go does.
struct Curve {
  static constexpr bool kLine = true;

  GOSZ_DEVICE lorenzo::Prediction forward(Block& block, const Tile<true>&, Rows&, lorenzo::Scratch& scratch) const {
    if (threadIdx.x == 0) scratch.totals[0][0] = block[0];
    __syncthreads();
    const u32 base = scratch.totals[0][0];
    u32 last = base, slope = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      const u32 code = block[i];
      block[i] = code - last - slope;
      if (i > 0) slope = code - last;
      last = code;
    }
    return {0, base};
  }

  GOSZ_DEVICE bool inverse(Block& block, lorenzo::Prediction p, const Tile<true>&, Rows&, lorenzo::Scratch&) const {
    u32 last = p.base, slope = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      const u32 residual = block[i];
      block[i] = last += residual + slope;
      if (i > 0) slope += residual;
    }
    return p.choice == 0;
  }
};

// The recipe's grid is a line, so it needs no kernels for bricks.
GOSZ_KERNELS(curve_line, Curve{}, BitPacker(true))

}  // namespace gosz
