// cuSZ: Lorenzo prediction fused with the histogram, and then with Huffman coding.

#include "pipeline/fast/kernels.cuh"
#include "stage/huffman/fast.cuh"
#include "stage/huffman/fused.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/lorenzo/fast.cuh"

namespace gosz {

GOSZ_HUFFMAN_KERNELS(cusz_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, false)
GOSZ_HUFFMAN_KERNELS(cusz_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, false)
GOSZ_POINTWISE_HUFFMAN_KERNELS(cusz_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, false)
GOSZ_POINTWISE_HUFFMAN_KERNELS(cusz_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, false)

GOSZ_REST_KERNELS(cusz_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}},
                  huffman::Coder<false>(huffman::tables_of(table)))
GOSZ_REST_KERNELS(cusz_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}},
                  huffman::Coder<false>(huffman::tables_of(table)))
GOSZ_FAST_KERNELS(cusz, fast::Lorenzo, fast::Huffman)

}  // namespace gosz
