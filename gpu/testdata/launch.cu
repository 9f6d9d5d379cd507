// Kernels for the tests of launches. Only the simulator runs them.
#include "gpu/intrinsics.cuh"

using namespace gosz;

extern "C" __device__ const u32 primes[3] = {2, 3, 5};

// Each block fills its shared memory, and adds up what it then finds there.
extern "C" __global__ void sum_shared(u64* sums, u64 words) {
  __shared__ u32 own;
  u32* memory = static_cast<u32*>(sim::block_memory());
  own = blockIdx.x;
  for (u32 i = threadIdx.x; i < words; i += blockDim.x) memory[i] = 1;
  __syncthreads();
  for (u32 i = threadIdx.x; i < words; i += blockDim.x) atomicAdd(sums + own, u64(memory[words - 1 - i]));
}

// Two pairs of warps meet at a barrier each. The first waits for the second's word.
extern "C" __global__ void hand_over(u64* out) {
  __shared__ u64 signal;
  signal = 0;
  __syncthreads();
  const u32 pair = warp() / 2;
  if (threadIdx.x == 0) {
    while (!load_signal(&signal)) __nanosleep(100);
  }
  __syncwarp();
  const u32 odd = sim::meet_some(1 + pair, 64, threadIdx.x % 2);
  if (threadIdx.x == 64) store_signal(&signal, odd);
  if (threadIdx.x == 32) out[blockIdx.x] = signal;
}

// Each block waits for the one before it, and notes its own index. words[0] hands out tickets.
extern "C" __global__ void chain(u64* words, u64 by_ticket) {
  if (threadIdx.x) return;
  const u64 place = 1 + (by_ticket ? atomicAdd(words, 1ull) : blockIdx.x);
  while (place > 1 && !load_signal(words + place - 1)) __nanosleep(100);
  store_signal(words + place, 1 + blockIdx.x);
}

extern "C" __global__ void last_argument(u64* out, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
                                         u64, u64, u64, u64, u64, u64, u64, u64, u64 last) {
  *out = last;
}
