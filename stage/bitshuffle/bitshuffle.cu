// The bitshuffle alone.

#include "stage/bitshuffle/bitshuffle.cuh"
#include "stage/strips/strips.cuh"

namespace gosz {

GOSZ_STRIP_KERNELS(bitshuffle, bitshuffle::Coder{})

}  // namespace gosz
