// Bit packing alone.

#include "stage/bitpack/bitpack.cuh"
#include "stage/strips/strips.cuh"

namespace gosz {

GOSZ_STRIP_KERNELS(bitpack, BitPacker(option))

}  // namespace gosz
