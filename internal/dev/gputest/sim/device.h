// What CUDA gives device code, for a host compiler. The simulator includes it ahead of each .cu file.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
// Each resident block runs its own copy of the module, so it can own a static variable. It finds there what an earlier
// block left.
#define __shared__ static

namespace sim {

struct Index {
  unsigned x, y;
};

extern Index thread_index, block_index, block_size, grid_size;

// Waits for the warp, and returns the word that each lane gave. `site` tells apart calls that must not meet.
const uint64_t* meet_warp(uint64_t word, int site);
// Waits for the block, and returns how many threads voted true.
unsigned meet_block(bool vote);
// As meet_block, for so many threads, at one of the 16 barriers of bar.sync.
unsigned meet_some(unsigned barrier, unsigned threads, bool vote = false);
// Lets the other threads run. A thread that waits for a word in memory must call it, or the wait never ends.
void pause();
// The block's dynamic shared memory. It comes dirty, is aligned to 16 bytes, and ends at a page that faults.
void* block_memory();

void after_atomic(bool changed);

// Stores the result of an atomic operation, and returns what it replaces.
template <class T>
T exchange(T* p, T x) {
  const T old = *p;
  *p = x;
  after_atomic(x != old);
  return old;
}

template <class T>
T shuffle(T x, unsigned source, int site) {
  uint64_t word = 0;
  memcpy(&word, &x, sizeof x);
  memcpy(&x, meet_warp(word, site) + (source & 31), sizeof x);
  return x;
}

inline float least(float a, float b) { return b < a || a != a ? b : a; }
inline float greatest(float a, float b) { return b > a || a != a ? b : a; }

}  // namespace sim

#define threadIdx sim::thread_index
#define blockIdx sim::block_index
#define blockDim sim::block_size
#define gridDim sim::grid_size

inline void __syncthreads() { sim::meet_block(false); }
inline int __syncthreads_count(int vote) { return sim::meet_block(vote); }
inline void __threadfence() {}
inline void __syncwarp() { sim::meet_warp(0, 1); }
inline void __nanosleep(unsigned) { sim::pause(); }

inline unsigned __ballot_sync(unsigned, bool vote) {
  const uint64_t* votes = sim::meet_warp(vote, 2);
  unsigned bits = 0;
  for (int i = 0; i < 32; i++) bits |= unsigned(votes[i]) << i;
  return bits;
}
inline bool __any_sync(unsigned lanes, bool vote) { return __ballot_sync(lanes, vote); }

template <class T>
T __shfl_sync(unsigned, T x, unsigned source) {
  return sim::shuffle(x, source, 3);
}
template <class T>
T __shfl_up_sync(unsigned, T x, unsigned distance) {
  unsigned lane = threadIdx.x & 31;
  return sim::shuffle(x, lane < distance ? lane : lane - distance, 4);
}
template <class T>
T __shfl_xor_sync(unsigned, T x, unsigned flip) {
  return sim::shuffle(x, threadIdx.x ^ flip, 5);
}

template <class T>
T atomicAdd(T* p, T x) {
  return sim::exchange<T>(p, *p + x);
}
template <class T>
T atomicMin(T* p, T x) {
  return sim::exchange(p, std::min(*p, x));
}
template <class T>
T atomicMax(T* p, T x) {
  return sim::exchange(p, std::max(*p, x));
}
template <class T>
T atomicOr(T* p, T x) {
  return sim::exchange<T>(p, *p | x);
}
inline unsigned atomicInc(unsigned* p, unsigned last) { return sim::exchange(p, *p >= last ? 0 : *p + 1); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(unsigned x) { return __builtin_ffs(x); }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int i = 0; i < 32; i++) reversed |= (x >> i & 1) << (31 - i);
  return reversed;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) {
  return (uint64_t(high) << 32 | low) >> n % 32;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) {
  return (uint64_t(high) << 32 | low) << n % 32 >> 32;
}
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a < b ? unsigned(b) - a : unsigned(a) - b); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline float __fdividef(float a, float b) { return a / b; }
inline float __double2float_rd(double x) {
  float nearest = float(x);
  return nearest > x ? nextafterf(nearest, -INFINITY) : nearest;
}

// The host's own would not ignore a signalling NaN.
#define fminf(a, b) sim::least(a, b)
#define fmaxf(a, b) sim::greatest(a, b)

using std::fabs;
using std::fma;
using std::max;
using std::min;
using std::rint;
using std::sqrt;
