// Copies from global to shared memory that run ahead of their use, in groups. Before Ampere each is done at once.
#pragma once

#include "gpu/shared.cuh"

namespace gosz {

// Whether a thread goes on while its copies are on their way.
constexpr bool kCopiesOverlap = GOSZ_ARCH == 0 || GOSZ_ARCH >= 800;

// Starts to copy a value of 4, 8, 16 or 32 bytes, which is aligned as its type is, through the L1 cache.
template <class T>
GOSZ_DEVICE void start_cached_copy(T& to, const void* from) {
#if GOSZ_ARCH >= 800
  constexpr int kPiece = sizeof(T) < 16 ? sizeof(T) : 16;
  GOSZ_UNROLL
  for (u32 at = 0; at < sizeof(T); at += kPiece) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(&to) + at),
                 "l"(static_cast<const u8*>(from) + at), "n"(kPiece));
  }
#else
  to = *static_cast<const T*>(from);
#endif
}

// Closes a group of the thread's copies, and waits until at most so many groups are on their way. Other threads see
// those that have arrived after a barrier.
template <int kPending>
GOSZ_DEVICE void await_copies() {
#if GOSZ_ARCH >= 800
  asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

}  // namespace gosz
