// Prefix sums over a warp, a block, and all the blocks of a kernel.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {
namespace scan {

// The sum of x over this lane and those below it. The whole warp must call it.
GOSZ_DEVICE u32 warp_inclusive(u32 x) {
  GOSZ_UNROLL
  for (int round = 0; round < 5; round++) add_from_below(x, 1 << round, 32);
  return x;
}

// The sum of x over the threads before this one. The whole thread block must call it.
// totals is shared memory with a word for each warp. Synchronize before using it again.
GOSZ_DEVICE u32 block_exclusive(u32 x, u32* totals) {
  const u32 inclusive = warp_inclusive(x);
  if (lane() == 31) totals[warp()] = inclusive;
  __syncthreads();
  return inclusive - x + warp_sum(lane() < warp() ? totals[lane()] : 0);
}

// A sector to itself, so that polling one tile does not slow the signal of the next.
struct Slot {
  u64 signal, unused[3];
};

// Which tile a thread block has, and which launch that is of two.
struct Ticket {
  u32 index, phase;
};

// Gives out a grid's tiles in the order in which its thread blocks start, which CUDA does not promise to be that of
// their numbers. Every tile before a drawn one is held by a block that is running or has ended, so no wait for it
// can hang. The count lies in the first slot, and wraps after two launches. The whole thread block must call it, once.
GOSZ_DEVICE Ticket draw_ticket(Slot* slots) {
  __shared__ u32 drawn;
  if (threadIdx.x == 0) drawn = atomicInc(reinterpret_cast<u32*>(slots->unused), 2 * gridDim.x - 1);
  __syncthreads();
  const u32 count = agreed(drawn);
  return count < gridDim.x ? Ticket{count, 1} : Ticket{count - gridDim.x, 0};
}

// A decoupled look-back (Merrill and Garland): each tile announces its size, then adds up those of the tiles before it
// until it meets one that knows its own end. One whole warp of every tile must make each call, in order.
//
// A signal is a sum, a bit that says whether the sum starts at tile 0, and the phase. Every launch rewrites every slot,
// so the phase tells its signals from the last one's with no clearing in between.
class LookBack {
  static constexpr u64 kPhase = 1, kComplete = 2;
  static constexpr int kSumShift = 2;
  static constexpr unsigned kPauseNanoseconds = 200;

  Slot* slots;
  u32 index, phase;

  GOSZ_DEVICE void signal(u64 sum, u64 flag) const {
    if (lane() == 0) store_signal(&slots[index].signal, sum << kSumShift | flag | phase);
  }

 public:
  GOSZ_DEVICE LookBack(Slot* slots, Ticket ticket) : slots(slots), index(ticket.index), phase(ticket.phase) {}

  // size must be below 2^27.
  GOSZ_DEVICE void announce(u32 size) const { signal(size, 0); }

  // Returns the sum of the sizes of all earlier tiles.
  GOSZ_DEVICE u64 start(u32 size) const {
    u64 sum = 0;
    for (int nearest = int(index) - 1;;) {
      const int tile = nearest - int(lane());
      const u64 word = tile >= 0 ? load_signal(&slots[tile].signal) : kComplete | phase;
      const bool ready = (word & kPhase) == phase;
      const u32 waiting = ballot(!ready), complete = ballot(ready && word & kComplete), stops = waiting | complete;
      const u32 stop = stops ? lowest_bit(stops) : 32;
      sum += warp_sum(lane() < stop ? u32(word >> kSumShift) : 0);
      if (complete & stops & -stops) {
        sum += from_lane(word, stop) >> kSumShift;
        signal(sum + size, kComplete);
        return sum;
      }
      nearest -= stop;
      if (stops) __nanosleep(kPauseNanoseconds);
    }
  }
};

}  // namespace scan
}  // namespace gosz
