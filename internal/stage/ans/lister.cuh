// How a predictor's kernels list their steps and count them. The twin of ans.go.
#pragma once

#include "internal/stage/ans/call.cuh"

namespace gosz {
namespace ans {

// The step of an entry whose symbol has so many raw bits in all.
__host__ __device__ constexpr u32 step_of(u32 entry, u32 bits, u32 width) {
  return u16(entry | bits << (16 - (width < kStepBits ? width : kStepBits)));
}

// The step of a round, which has the low `width` bits.
GOSZ_DEVICE u32 raw_step_of(u32 first_raw, u32 bits, u32 width) {
  const u32 low = greater(width, kStepBits) - kStepBits;
  return step_of(first_raw + (low ? kStepBits - 1 + (1 << low | low_bits(bits, low)) : width), bits >> low, width);
}

// A thread block's counts for one group, in shared memory. The whole block must make each call.
template <u32 kFirstRaw>
struct alignas(16) Counts {
  static constexpr u32 kQuads = kFirstRaw / 4 + 1;
  u32 of[4 * kQuads];

  // Synchronize after it.
  GOSZ_DEVICE void clear() {
    GOSZ_NO_UNROLL
    for (u32 i = threadIdx.x; i < kQuads; i += blockDim.x) reinterpret_cast<Quad*>(of)[i] = {};
  }

  // Synchronize before it.
  GOSZ_DEVICE void add_to(const Call& call, u32 group) const {
    u32* const totals = call.plan->counts + group * (kFirstRaw + kRawEntries);
    GOSZ_NO_UNROLL
    for (u32 i = threadIdx.x; i < kQuads; i += blockDim.x) {
      const Quad four = reinterpret_cast<const Quad*>(of)[i];
      GOSZ_UNROLL
      for (u32 k = 0; k < 4; k++) {
        if (four.w[k] && 4 * i + k < kFirstRaw) atomicAdd(totals + 4 * i + k, four.w[k]);
      }
    }
  }
};

// A lane's part of one run. The whole warp must make each call. An idle lane gives the step kFirstRaw, and a step in
// which all are idle changes no byte of the frame.
template <u32 kFirstRaw>
class Lister {
  Counts<kFirstRaw>& counts;
  Steps* list;
  u32 first, room, steps = 0;
  Steps batch = {};
  bool is_counting = true;

  GOSZ_DEVICE void count(u32 step) {
    if (is_counting) atomicAdd(counts.of + (step & kEntryMask), 1u);
  }

  GOSZ_DEVICE void store() {
    if (room == kEnough || steps <= 4 * room) list[8 * steps - 32] = batch;
  }

  GOSZ_DEVICE void append(u32 step) {
    batch = {{permute(batch.w[0], batch.w[1], 0x5432), permute(batch.w[1], step, 0x5432)}};
    if (++steps % 4 == 0) store();
  }

 public:
  static constexpr u32 kEnough = ~0u;

  // The run starts at batch number `first` of the scratch memory. Batches past `room` are counted, and not stored.
  GOSZ_DEVICE Lister(const Call& call, Counts<kFirstRaw>& counts, u32 first, u32 room = kEnough)
      : counts(counts), list(static_cast<Steps*>(call.scratch) + 32 * u64(first) + lane()), first(first), room(room) {}

  // Starts again elsewhere, for a run that had too little room. Its steps are not counted twice.
  GOSZ_DEVICE void restart(u32 new_first, u32 new_room) {
    list += 32 * (i64(new_first) - first), first = new_first, room = new_room, steps = 0, is_counting = false;
  }

  GOSZ_DEVICE u32 batches() const { return (steps + 3) / 4; }

  // Adds the step of a symbol.
  GOSZ_DEVICE void add(u32 step) { count(step), append(step); }

  // As add, for a whole batch. Any batch before must be full.
  GOSZ_DEVICE void add_batch(const u32 (&four)[4]) {
    GOSZ_UNROLL
    for (const u32 step : four) count(step);
    batch = {{four[0] + (four[1] << 16), four[2] + (four[3] << 16)}}, steps += 4;
    store();
  }

  // Adds the rounds that give each lane so many bits, of a u32 or a u64.
  template <class B>
  GOSZ_DEVICE void add_raw(B bits, u32 width) {
    GOSZ_NO_UNROLL
    while (any_lane(width)) {
      const u32 own = lesser(width, kRoundBits);
      append(raw_step_of(kFirstRaw, u32(bits), own));
      bits >>= kRoundBits, width -= own;
    }
  }

  // Fills the batch with idle steps.
  GOSZ_DEVICE void pad() {
    GOSZ_NO_UNROLL
    while (steps % 4) append(kFirstRaw);
  }

  // Ends the run, and gives it its number. Each of the runs must be closed in every call.
  GOSZ_DEVICE void close(const Call& call, u32 run, u32 group = 0, u32 section = 0) {
    pad();
    if (lane() == 0) call.plan->runs[run] = {first, steps / 4, group, section, 0, 0};
  }
};

}  // namespace ans
}  // namespace gosz
