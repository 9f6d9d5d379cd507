// FZ-GPU: Lorenzo prediction, bitshuffle and zero-block removal, fused into one kernel each way.

#include "pipeline/fast/ragged.cuh"
#include "pipeline/logarithms.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/lorenzo/fast.cuh"
#include "stage/zeros/fast.cuh"
#include "stage/zeros/planes.cuh"

namespace gosz {

GOSZ_KERNELS(fzgpu_line, lorenzo::AdaptiveLine{u32(option)}, PlaneCoder{})
GOSZ_KERNELS(fzgpu_bricks, lorenzo::AdaptiveBricks{u32(option)}, PlaneCoder{})
GOSZ_POINTWISE_KERNELS(fzgpu_line, lorenzo::AdaptiveLine{u32(option)}, PlaneCoder{})
GOSZ_POINTWISE_KERNELS(fzgpu_bricks, lorenzo::AdaptiveBricks{u32(option)}, PlaneCoder{})

GOSZ_REST_KERNELS(fzgpu_line, lorenzo::AdaptiveLine{u32(option)}, PlaneCoder{})
GOSZ_REST_KERNELS(fzgpu_bricks, lorenzo::AdaptiveBricks{u32(option)}, PlaneCoder{})
GOSZ_FAST_KERNELS(fzgpu, fast::Lorenzo, fast::PlaneCoder)
GOSZ_RAGGED_KERNELS(fzgpu, fast::RaggedLorenzo, fast::PlaneCoder)

}  // namespace gosz
