// cuSZp on floats of 16 bits, as tensors have them.

#include "pipeline/halves.cuh"
#include "stage/bitpack/bitpack.cuh"
#include "stage/lorenzo/bricks.cuh"

namespace gosz {

GOSZ_HALF_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_HALF_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())

}  // namespace gosz
