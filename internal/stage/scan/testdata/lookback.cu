#include "stage/scan/scan.cuh"

namespace gosz {

// Each block announces its size, and writes the sum of those before it.
extern "C" __global__ void place(const u32* sizes, u64* starts, scan::Slot* slots) {
  scan::LookBack look_back(slots);
  look_back.begin();
  look_back.announce(sizes[blockIdx.x]);
  // Most blocks never publish their end, so that later ones must look back over several windows.
  if (blockIdx.x % 101 != 100) return;
  const u64 start = look_back.start(sizes[blockIdx.x]);
  if (lane() == 0) starts[blockIdx.x] = start;
}

}  // namespace gosz
