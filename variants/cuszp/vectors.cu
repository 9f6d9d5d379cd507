// cuSZp on vectors of three floats, as velocities and particles' positions are.

#include "pipeline/fast/vectors.cuh"
#include "stage/bitpack/bitpack.cuh"
#include "stage/bitpack/fast.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/lorenzo/fast.cuh"

namespace gosz {

GOSZ_VECTOR_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_VECTOR_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())

GOSZ_VECTOR_REST_KERNEL(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_VECTOR_REST_KERNEL(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())
GOSZ_VECTOR_FAST_KERNELS(cuszp, fast::Lorenzo, fast::BitPacker)

}  // namespace gosz
