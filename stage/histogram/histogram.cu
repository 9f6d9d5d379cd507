// The histogram alone.

#include "stage/histogram/histogram.cuh"
#include "stage/radius/radius.cuh"

namespace gosz {

extern "C" __global__ void __launch_bounds__(kThreads) histogram_add(u32* counts, const u32* residuals, u64 n) {
  constexpr int kBatch = 8;
  __shared__ Histogram histogram;
  histogram.clear();
  for (u64 at = u64(blockIdx.x) * kBatch * kThreads + threadIdx.x; at < n; at += u64(gridDim.x) * kBatch * kThreads) {
    u32 batch[kBatch];
    GOSZ_UNROLL
    for (int i = 0; i < kBatch; i++) {
      batch[i] = at + i * kThreads < n ? load_constant(residuals + at + i * kThreads) : 0;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kBatch; i++) {
      if (at + i * kThreads < n) histogram.add(radius::symbol(batch[i]));
    }
  }
  histogram.flush(counts);
}

}  // namespace gosz
