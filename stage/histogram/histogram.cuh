// Counts symbols in shared memory, and then adds the counts to a total. The twin of histogram.go.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

constexpr u32 kBins = 1280;

// Lives in shared memory. The whole thread block must call clear and flush, and each holds a barrier.
struct Histogram {
  u32 bins[kBins];

  GOSZ_DEVICE void clear() {
    for (u32 i = threadIdx.x; i < kBins; i += blockDim.x) bins[i] = 0;
    __syncthreads();
  }

  // From Ampere on, the lanes that increment one bin do so in a single step.
  GOSZ_DEVICE void add(u32 symbol) { atomicAdd(&bins[symbol], 1u); }

  GOSZ_DEVICE void flush(u32* total) const {
    __syncthreads();
    for (u32 i = threadIdx.x; i < kBins; i += blockDim.x) {
      if (bins[i]) atomicAdd(&total[i], bins[i]);
    }
  }
};

}  // namespace gosz
