// cuSZ: Lorenzo prediction fused with the histogram, and then with Huffman coding.

#include "stage/huffman/fused.cuh"
#include "stage/lorenzo/bricks.cuh"

namespace gosz {

GOSZ_HUFFMAN_KERNELS(cusz_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, false)
GOSZ_HUFFMAN_KERNELS(cusz_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, false)
GOSZ_NUMBERED_HUFFMAN_KERNELS(cusz_line, lorenzo::Skewed<lorenzo::AdaptiveLine>{{u32(option)}}, false)
GOSZ_NUMBERED_HUFFMAN_KERNELS(cusz_bricks, lorenzo::Skewed<lorenzo::AdaptiveBricks>{{u32(option)}}, false)

}  // namespace gosz
