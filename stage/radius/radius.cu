// Quant codes and outliers alone.

#include "stage/radius/radius.cuh"
#include "stage/strips/strips.cuh"

namespace gosz {

GOSZ_STRIP_KERNELS(radius, radius::Coder{})

}  // namespace gosz
