// Some warps that work together. If a thread block has several teams, they share the coder's table and nothing else.
#pragma once

#include "gpu/shared.cuh"

namespace gosz::fast {

template <bool kIsAlone>
struct Team {
  u32 warps;                                                                  // a power of two
  u32 number = kIsAlone ? 0 : agreed(threadIdx.x / 32 >> __popc(warps - 1));  // in the thread block: at most 14
  u32 warp = from_lane(thread() / 32, 0);

  GOSZ_DEVICE u32 thread() const { return kIsAlone ? threadIdx.x : threadIdx.x & (32 * warps - 1); }
  GOSZ_DEVICE void sync() const { kIsAlone ? __syncthreads() : sync_some(1 + number, 32 * warps); }
};

// One of the teams that take the components of a place together. They fill each other's slots, so they all keep step.
struct JoinedTeam : Team<false> {
  GOSZ_DEVICE void sync() const { __syncthreads(); }
};

}  // namespace gosz::fast
