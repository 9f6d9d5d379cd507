// A thread block's dynamic shared memory, by addresses of 32 bits. Each operation stands beside its plain equivalent.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

// The shared memory that the launch asked for.
template <class Memory>
GOSZ_DEVICE Memory& block_memory() {
#if GOSZ_ARCH
  extern __shared__ Quad dynamic_memory[];
  return *reinterpret_cast<Memory*>(dynamic_memory);
#else
  return *static_cast<Memory*>(sim::block_memory());
#endif
}

GOSZ_DEVICE u32 shared_address(const void* p) {
#if GOSZ_ARCH
  return __cvta_generic_to_shared(p);
#else
  return static_cast<const u8*>(p) - &block_memory<u8>();
#endif
}

GOSZ_DEVICE u32& shared_word(u32 address) {
#if GOSZ_ARCH
  return *static_cast<u32*>(__cvta_shared_to_generic(address));
#else
  return *reinterpret_cast<u32*>(&block_memory<u8>() + address);
#endif
}

GOSZ_DEVICE u32 shared_half(u32 address) {
#if GOSZ_ARCH
  asm volatile("ld.shared.u16 %0, [%0];" : "+r"(address));
  return address;
#else
  return *reinterpret_cast<const u16*>(&block_memory<u8>() + address);
#endif
}

GOSZ_DEVICE void store_shared(u32 address, u32 x) {
#if GOSZ_ARCH
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"(x) : "memory");
#else
  shared_word(address) = x;
#endif
}

// One instruction under a predicate.
GOSZ_DEVICE void store_shared_if(bool condition, u32 address, u32 x) {
#if GOSZ_ARCH
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u32 [%1], %2;}" ::"r"(u32(condition)), "r"(address),
               "r"(x)
               : "memory");
#else
  if (condition) shared_word(address) = x;
#endif
}

// An atomic OR whose result nothing waits for.
GOSZ_DEVICE void or_shared(u32 address, u32 x) {
#if GOSZ_ARCH
  asm volatile("red.shared.or.b32 [%0], %1;" ::"r"(address), "r"(x) : "memory");
#else
  shared_word(address) |= x;
#endif
}

// If `flag` is not zero, stores a word and steps back to the one before.
GOSZ_DEVICE void prepend_word(u32& address, u32 x, u32 flag) {
#if GOSZ_ARCH
  asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p st.shared.u32 [%0], %1; @p sub.u32 %0, %0, 4;}"
               : "+r"(address)
               : "r"(x), "r"(flag)
               : "memory");
#else
  if (flag) shared_word(address) = x, address -= 4;
#endif
}

// Appends the x of each lane whose `count` exceeds k, in the lanes' order. The whole warp must call it.
GOSZ_DEVICE void append_words(u32& address, u32 x, u32 count, u32 k) {
#if GOSZ_ARCH
  asm volatile(
      "{.reg .pred p; .reg .u32 v, a; setp.gt.u32 p, %2, %3; vote.sync.ballot.b32 v, p, -1;"
      "and.b32 a, v, %4; popc.b32 a, a; mad.lo.u32 a, a, 4, %0; @p st.shared.u32 [a], %1;"
      "popc.b32 v, v; mad.lo.u32 %0, v, 4, %0;}"
      : "+r"(address)
      : "r"(x), "r"(count), "r"(k), "r"(lanes_below())
      : "memory");
#else
  const u32 holders = ballot(count > k);
  store_shared_if(count > k, address + 4 * __popc(holders & lanes_below()), x);
  address += 4 * __popc(holders);
#endif
}

// If `flag` is not zero, moves three words of a stream on by one. `address` is where the last came from.
GOSZ_DEVICE void refill(u32 flag, u32& low, u32& high, u32& ahead, u32& address) {
#if GOSZ_ARCH
  asm volatile(
      "{.reg .pred p; setp.ne.u32 p, %4, 0; @p mov.b32 %0, %1; @p mov.b32 %1, %2; @p ld.shared.u32 %2, [%3 + 4];"
      "@p add.u32 %3, %3, 4;}"
      : "+r"(low), "+r"(high), "+r"(ahead), "+r"(address)
      : "r"(flag));
#else
  if (flag) low = high, high = ahead, ahead = shared_word(address += 4);
#endif
}

// Starts to copy four aligned words from global memory. They are there after finish_copies.
GOSZ_DEVICE void start_copy(u32* shared, const u32* global) {
#if GOSZ_ARCH >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)), "l"(global) : "memory");
#else
  *reinterpret_cast<Quad*>(shared) = *reinterpret_cast<const Quad*>(global);
#endif
}

GOSZ_DEVICE void finish_copies() {
#if GOSZ_ARCH >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// A barrier for some of a thread block's warps. Number 0 is that of __syncthreads.
GOSZ_DEVICE void sync_some(u32 barrier, u32 threads) {
#if GOSZ_ARCH
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
#else
  sim::meet_some(barrier, threads);
#endif
}

}  // namespace gosz
