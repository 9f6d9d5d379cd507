// cuSZp: prediction and fixed-length coding, fused into one kernel each way.

#include "pipeline/fast/ragged.cuh"
#include "pipeline/logarithms.cuh"
#include "stage/bitpack/bitpack.cuh"
#include "stage/bitpack/fast.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/lorenzo/fast.cuh"

namespace gosz {

// The papers' modes, numbered as in cuszp.go.
enum Mode : u64 { kFixedMode, kPlainMode, kOutlierMode };

GOSZ_KERNELS(cuszp_blocks_line, lorenzo::WithinBlocks{option == kFixedMode}, BitPacker(option == kOutlierMode))
GOSZ_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())
GOSZ_BATCH_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_BATCH_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())
GOSZ_POINTWISE_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_POINTWISE_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())

GOSZ_REST_KERNELS(cuszp_line, lorenzo::AdaptiveLine{u32(option)}, BitPacker())
GOSZ_REST_KERNELS(cuszp_bricks, lorenzo::AdaptiveBricks{u32(option)}, BitPacker())
GOSZ_FAST_KERNELS(cuszp, fast::Lorenzo, fast::BitPacker)
GOSZ_RAGGED_KERNELS(cuszp, fast::RaggedLorenzo, fast::BitPacker)

}  // namespace gosz
