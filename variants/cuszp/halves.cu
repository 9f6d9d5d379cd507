// cuSZp on floats of 16 bits, as tensors have them.

#include "pipeline/fast/halves.cuh"
#include "stage/bitpack/bitpack.cuh"
#include "stage/bitpack/fast.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/lorenzo/fast.cuh"

namespace gosz {

GOSZ_HALF_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_HALF_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())

GOSZ_HALF_REST_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_HALF_REST_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())
GOSZ_HALF_FAST_KERNELS(cuszp, fast::Lorenzo, fast::BitPacker)

}  // namespace gosz
