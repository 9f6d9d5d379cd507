// Lorenzo prediction alone, in place. The twin of array.go.

#include "stage/lorenzo/bricks.cuh"
#include "stage/tile/transfer.cuh"

namespace gosz {

template <class Predictor, bool kForward>
GOSZ_DEVICE void transform(u32* array, lorenzo::Prediction* predictions, u32 choices, const Grid& grid) {
  __shared__ Rows rows;
  __shared__ lorenzo::Scratch scratch;
  const Tile<Predictor::kLine> tile(grid, blockIdx.x);
  u32 block[kBlockLen];
  transfer::load(block, array, tile, rows);
  __syncwarp();
  if constexpr (kForward) {
    const lorenzo::Prediction p = Predictor{choices}.forward(block, tile, rows, scratch);
    if (threadIdx.x == 0) predictions[blockIdx.x] = p;
    __syncthreads();
  } else if (!Predictor{choices}.inverse(block, predictions[blockIdx.x], tile, rows, scratch)) {
    return;
  }
  transfer::store(array, block, tile, rows);
}

#define GOSZ_LORENZO_KERNEL(name, Predictor, forward)                                    \
  extern "C" __global__ void __launch_bounds__(kThreads, 3)                              \
      name(u32* array, lorenzo::Prediction* predictions, u64 choices, GOSZ_GRID_PARAMETERS) { \
    transform<lorenzo::Predictor, forward>(array, predictions, u32(choices), GOSZ_GRID); \
  }

GOSZ_LORENZO_KERNEL(lorenzo_line_predict, AdaptiveLine, true)
GOSZ_LORENZO_KERNEL(lorenzo_line_restore, AdaptiveLine, false)
GOSZ_LORENZO_KERNEL(lorenzo_bricks_predict, AdaptiveBricks, true)
GOSZ_LORENZO_KERNEL(lorenzo_bricks_restore, AdaptiveBricks, false)

}  // namespace gosz
