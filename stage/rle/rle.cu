// Run-length coding alone.

#include "stage/rle/rle.cuh"
#include "stage/strips/strips.cuh"

namespace gosz {

GOSZ_STRIP_KERNELS(rle, rle::Coder{})

}  // namespace gosz
