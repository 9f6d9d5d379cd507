// cuSZ+: Lorenzo prediction fused with the histogram, and then with run-length and Huffman coding.

#include "stage/huffman/fused.cuh"
#include "stage/lorenzo/bricks.cuh"

namespace gosz {

GOSZ_HUFFMAN_KERNELS(cuszplus_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, true)
GOSZ_HUFFMAN_KERNELS(cuszplus_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, true)
GOSZ_NUMBERED_HUFFMAN_KERNELS(cuszplus_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, true)
GOSZ_NUMBERED_HUFFMAN_KERNELS(cuszplus_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, true)

}  // namespace gosz
