// Zero-block removal alone.

#include "stage/zeros/zeros.cuh"
#include "stage/strips/strips.cuh"

namespace gosz {

GOSZ_STRIP_KERNELS(zeros, zeros::Coder{})

}  // namespace gosz
