// cuSZ+: Lorenzo prediction fused with the histogram, and then with run-length and Huffman coding.

#include "pipeline/fast/kernels.cuh"
#include "stage/huffman/fast.cuh"
#include "stage/huffman/fused.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/lorenzo/fast.cuh"

namespace gosz {

GOSZ_HUFFMAN_KERNELS(cuszplus_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, true)
GOSZ_HUFFMAN_KERNELS(cuszplus_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, true)
GOSZ_POINTWISE_HUFFMAN_KERNELS(cuszplus_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, true)
GOSZ_POINTWISE_HUFFMAN_KERNELS(cuszplus_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, true)

GOSZ_REST_KERNELS(cuszplus_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}},
                  huffman::Coder<true>(huffman::tables_of(table)))
GOSZ_REST_KERNELS(cuszplus_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}},
                  huffman::Coder<true>(huffman::tables_of(table)))
GOSZ_FAST_KERNELS(cuszplus, fast::Lorenzo, fast::RunsOrHuffman)

}  // namespace gosz
