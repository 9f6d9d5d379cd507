// The machine-specific operations that kernels use. All inline PTX lives in this folder, each piece beside the plain
// equivalent that the simulator and older cards take.
#pragma once

namespace gosz {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

#define GOSZ_DEVICE __device__ __forceinline__
#define GOSZ_UNROLL _Pragma("unroll")
#define GOSZ_NO_UNROLL _Pragma("unroll 1")

#if defined(__CUDA_ARCH__)
#define GOSZ_ARCH __CUDA_ARCH__
#else
#define GOSZ_ARCH 0
#endif

constexpr u32 kAllLanes = ~0u;

// Words that move in one instruction.
template <int kCount>
struct alignas(4 * kCount) Words {
  u32 w[kCount];
};
using Quad = Words<4>;

GOSZ_DEVICE u32 lane() { return threadIdx.x & 31; }
GOSZ_DEVICE u32 warp() { return threadIdx.x >> 5; }
GOSZ_DEVICE u32 lowest_bit(u32 x) { return __ffs(x) - 1; }
GOSZ_DEVICE u32 lowest_bit(u64 x) { return u32(x) ? lowest_bit(u32(x)) : 32 + lowest_bit(u32(x >> 32)); }

GOSZ_DEVICE u32 lanes_below() {
#if GOSZ_ARCH
  u32 mask;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
#else
  return (1u << lane()) - 1;
#endif
}

// It is all ones for zero.
GOSZ_DEVICE u32 highest_bit(u32 x) {
#if GOSZ_ARCH
  u32 highest;
  asm("bfind.u32 %0, %1;" : "=r"(highest) : "r"(x));
  return highest;
#else
  return 31 - __clz(x);
#endif
}

// With the sum in plain sight, the compiler can join it to the next one.
GOSZ_DEVICE u32 bit_length(u32 x) { return highest_bit(x) + 1; }

// The upper half of a product.
GOSZ_DEVICE u32 high_product(u32 a, u32 b) { return __umulhi(a, b); }
GOSZ_DEVICE u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }

template <class T>
GOSZ_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
GOSZ_DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

template <class To, class From>
GOSZ_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// As lesser and greater, but with a NaN for b they give a. For floats that is one instruction.
GOSZ_DEVICE float least(float a, float b) { return fminf(a, b); }
GOSZ_DEVICE float greatest(float a, float b) { return fmaxf(a, b); }
GOSZ_DEVICE double least(double a, double b) { return lesser(a, b); }
GOSZ_DEVICE double greatest(double a, double b) { return greater(a, b); }

// One instruction tests both.
template <class T>
GOSZ_DEVICE bool either_is_nan(T a, T b) {
  return !(a < b) && !(a >= b);
}

template <class T>
GOSZ_DEVICE T finite_or_nan(T x) {
  return fma(x, T(0), x);
}

// A float's bits, changed so that as unsigned integers they have the floats' order; and back.
GOSZ_DEVICE u32 ordered(float x) { return bit_cast<u32>(x) ^ (u32(bit_cast<int>(x) >> 31) | 1u << 31); }
GOSZ_DEVICE u64 ordered(double x) { return bit_cast<u64>(x) ^ (u64(bit_cast<i64>(x) >> 63) | 1ull << 63); }

template <class T, class B>
GOSZ_DEVICE T unordered(B bits) {
  constexpr B kSign = B(1) << (8 * sizeof(B) - 1);
  return bit_cast<T>(B(bits ^ (bits & kSign ? kSign : ~B(0))));
}

// The whole warp must make each of the calls from here to warp_least.
GOSZ_DEVICE u32 ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }
GOSZ_DEVICE bool any_lane(bool vote) { return __any_sync(kAllLanes, vote); }

template <class T>
GOSZ_DEVICE T from_lane(T x, u32 source) {
  return __shfl_sync(kAllLanes, x, source);
}
// As warp, but the compiler knows that the lanes agree.
GOSZ_DEVICE u32 uniform_warp() { return from_lane(warp(), 0); }
// Lanes below `distance` get their own x.
template <class T>
GOSZ_DEVICE T from_below(T x, u32 distance) {
  return __shfl_up_sync(kAllLanes, x, distance);
}
template <class T>
GOSZ_DEVICE T from_partner(T x, u32 flip) {
  return __shfl_xor_sync(kAllLanes, x, flip);
}

// Adds the x of the lane that is so far below, if that is in the same group of `width` lanes.
GOSZ_DEVICE void add_from_below(u32& x, u32 distance, u32 width) {
#if GOSZ_ARCH
  asm volatile("{.reg .u32 y; .reg .pred p; shfl.sync.up.b32 y|p, %0, %1, %2, -1; @p add.u32 %0, %0, y;}"
               : "+r"(x)
               : "r"(distance), "r"((32 - width) << 8));
#else
  const u32 below = from_below(x, distance);
  if (lane() % width >= distance) x += below;
#endif
}

template <class T, class Op>
GOSZ_DEVICE T warp_reduce(T x, Op op) {
  GOSZ_UNROLL
  for (int round = 0; round < 5; round++) x = op(x, from_partner(x, 1 << round));
  return x;
}

#if GOSZ_ARCH >= 800
GOSZ_DEVICE u32 warp_sum(u32 x) { return __reduce_add_sync(kAllLanes, x); }
GOSZ_DEVICE u32 warp_min(u32 x) { return __reduce_min_sync(kAllLanes, x); }
GOSZ_DEVICE u32 warp_max(u32 x) { return __reduce_max_sync(kAllLanes, x); }
GOSZ_DEVICE int warp_max(int x) { return __reduce_max_sync(kAllLanes, x); }
GOSZ_DEVICE u32 warp_or(u32 x) { return __reduce_or_sync(kAllLanes, x); }
#else
GOSZ_DEVICE u32 warp_sum(u32 x) {
  return warp_reduce(x, [](u32 a, u32 b) { return a + b; });
}
GOSZ_DEVICE u32 warp_min(u32 x) {
  return warp_reduce(x, [](u32 a, u32 b) { return lesser(a, b); });
}
GOSZ_DEVICE u32 warp_max(u32 x) {
  return warp_reduce(x, [](u32 a, u32 b) { return greater(a, b); });
}
GOSZ_DEVICE int warp_max(int x) {
  return warp_reduce(x, [](int a, int b) { return greater(a, b); });
}
GOSZ_DEVICE u32 warp_or(u32 x) {
  return warp_reduce(x, [](u32 a, u32 b) { return a | b; });
}
#endif

// Returns a number that all lanes hold. The compiler then knows that they agree, so it keeps the number in a uniform
// register, and takes no branch on it for divergent.
GOSZ_DEVICE u32 agreed(u32 x) { return warp_max(x); }

// No lane's value may be NaN.
GOSZ_DEVICE float warp_least(float x) { return unordered<float>(warp_min(ordered(x))); }

GOSZ_DEVICE double warp_least(double x) {
  const u64 bits = ordered(x);
  const u32 high = warp_min(u32(bits >> 32));
  return unordered<double>(u64(high) << 32 | warp_min(bits >> 32 == high ? u32(bits) : ~0u));
}

// Byte i of the result is the byte of high:low that nibble i of `selector` numbers, or that byte's sign
// repeated when the nibble's top bit is set.
GOSZ_DEVICE u32 permute(u32 low, u32 high, u32 selector) {
  u32 result = 0;
#if GOSZ_ARCH
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
#else
  for (int i = 0; i < 4; i++, selector >>= 4) {
    u32 byte = u8((u64(high) << 32 | low) >> 8 * (selector & 7));
    result |= (selector & 8 ? (byte >> 7) * 255 : byte) << 8 * i;
  }
#endif
  return result;
}

// Takes the bits of `ones` where `mask` is set, and those of `zeros` elsewhere.
GOSZ_DEVICE u32 select_bits(u32 mask, u32 ones, u32 zeros) {
#if GOSZ_ARCH
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xca;" : "=r"(result) : "r"(mask), "r"(ones), "r"(zeros));
  return result;
#else
  return (ones & mask) | (zeros & ~mask);
#endif
}

// The low `width % 32` bits of a number, in one instruction.
GOSZ_DEVICE u32 low_bits(u32 x, u32 width) {
#if GOSZ_ARCH
  asm("szext.wrap.u32 %0, %0, %1;" : "+r"(x) : "r"(width));
  return x;
#else
  return x & ((1u << width % 32) - 1);
#endif
}

// Likewise, as a signed number.
template <int kWidth>
GOSZ_DEVICE int signed_low_bits(u32 x) {
#if GOSZ_ARCH
  asm("szext.wrap.s32 %0, %0, %1;" : "+r"(x) : "n"(kWidth));
  return int(x);
#else
  return int(x << (32 - kWidth)) >> (32 - kWidth);
#endif
}

// Returns x. It keeps the compiler from taking a sum apart, from putting it off, or from branching around it.
GOSZ_DEVICE u32 pinned(u32 x) {
  asm volatile("" : "+r"(x));
  return x;
}

// Keeps the compiler from turning a branch that is seldom taken into work for every thread.
GOSZ_DEVICE void keep_branch() { asm volatile(""); }

// A number of 16, 32 or 64 bits that blocks use to signal each other. It is read and written whole, past the L1 cache.
template <class I>
GOSZ_DEVICE I load_signal(const I* p) {
  I x;
#if GOSZ_ARCH
  if constexpr (sizeof x == 2) asm volatile("ld.relaxed.gpu.global.u16 %0, [%1];" : "=h"(x) : "l"(p) : "memory");
  if constexpr (sizeof x == 4) asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(x) : "l"(p) : "memory");
  if constexpr (sizeof x == 8) asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(x) : "l"(p) : "memory");
#else
  x = *p;
#endif
  return x;
}

// Several signals at once, each of which may be newer than the others.
GOSZ_DEVICE Quad load_signal(const Quad* p) {
  Quad q;
#if GOSZ_ARCH
  asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(q.w[0]), "=r"(q.w[1]), "=r"(q.w[2]), "=r"(q.w[3])
               : "l"(p)
               : "memory");
#else
  q = *p;
#endif
  return q;
}

GOSZ_DEVICE void store_signal(u64* p, u64 x) {
#if GOSZ_ARCH
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(p), "l"(x) : "memory");
#else
  *p = x;
#endif
}

GOSZ_DEVICE void store_signal(u16* p, u16 x) {
#if GOSZ_ARCH
  asm volatile("st.relaxed.gpu.global.u16 [%0], %1;" ::"l"(p), "h"(x) : "memory");
#else
  *p = x;
#endif
}

// Loads memory that no thread of the kernel writes.
template <class T>
GOSZ_DEVICE T load_constant(const T* p) {
#if GOSZ_ARCH
  return __ldg(p);
#else
  return *p;
#endif
}

GOSZ_DEVICE Quad load_constant(const Quad* p) {
#if GOSZ_ARCH
  return bit_cast<Quad>(__ldg(reinterpret_cast<const uint4*>(p)));
#else
  return *p;
#endif
}

// As load_constant, but it takes no room in the L1 cache.
GOSZ_DEVICE Quad load_once(const Quad* p) {
  Quad q;
#if GOSZ_ARCH
  asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(q.w[0]), "=r"(q.w[1]), "=r"(q.w[2]), "=r"(q.w[3])
               : "l"(p));
#else
  q = *p;
#endif
  return q;
}

// As load_constant, and it brings all the 128 bytes around p into the L2 cache.
GOSZ_DEVICE Words<2> load_with_line(const Words<2>* p) {
  Words<2> x;
#if GOSZ_ARCH >= 800
  asm volatile("ld.global.nc.L2::128B.v2.u32 {%0, %1}, [%2];" : "=r"(x.w[0]), "=r"(x.w[1]) : "l"(p));
#else
  x = *p;
#endif
  return x;
}

// A frame is aligned to four bytes only, so its 64-bit fields move in halves.
GOSZ_DEVICE u64 load_pair(const u32* p) { return load_constant(p) | u64(load_constant(p + 1)) << 32; }

GOSZ_DEVICE void store_pair(u32* p, u64 x) {
  p[0] = u32(x);
  p[1] = u32(x >> 32);
}

// One instruction under a predicate. For `if`, the compiler would branch round the address's arithmetic too.
// The words may be in global or in shared memory.
GOSZ_DEVICE void store_if(bool condition, u32* words, u32 index, u32 x) {
#if GOSZ_ARCH
  asm volatile(
      "{.reg .pred p; .reg .u64 at; setp.ne.u32 p, %0, 0; mad.wide.u32 at, %2, 4, %1; @p st.u32 [at], %3;}" ::"r"(
          u32(condition)),
      "l"(words), "r"(index), "r"(x)
      : "memory");
#else
  if (condition) words[index] = x;
#endif
}

// As store_if, in global memory.
GOSZ_DEVICE void store_if(bool condition, short* p, short x) {
#if GOSZ_ARCH
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.u16 [%1], %2;}" ::"r"(u32(condition)), "l"(p),
               "h"(x));
#else
  if (condition) *p = x;
#endif
}

// As store_if, for load_constant of a float or a double. Without the condition, the result is undefined.
template <class T>
GOSZ_DEVICE T load_if(bool condition, const T* p) {
#if GOSZ_ARCH
  T x;
  if constexpr (sizeof(T) == 4) {
    asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.f32 %0, [%2];}" : "=f"(x) : "r"(u32(condition)), "l"(p));
  } else {
    asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.f64 %0, [%2];}" : "=d"(x) : "r"(u32(condition)), "l"(p));
  }
  return x;
#else
  return condition ? *p : T();
#endif
}

// Moves a pointer on by the product, in bytes. For plain arithmetic in a loop, the compiler would spend five
// instructions.
template <class T>
GOSZ_DEVICE void advance(T*& p, u32 a, u32 b) {
#if GOSZ_ARCH
  asm volatile("mad.wide.u32 %0, %1, %2, %0;" : "+l"(p) : "r"(a), "r"(b));
#else
  p = reinterpret_cast<T*>(u64(p) + u64(a) * b);
#endif
}

// Returns p + index, in global memory, in at most two instructions. The compiler's own arithmetic takes up to four.
template <class T>
GOSZ_DEVICE T* address_of(T* p, u32 index) {
#if GOSZ_ARCH
  T* at;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(at) : "r"(index), "n"(int(sizeof(T))), "l"(p));
  __builtin_assume(__isGlobal(at));
  return at;
#else
  return p + index;
#endif
}

// Returns the value of a float16. A NaN may come back as an infinity.
GOSZ_DEVICE float widen_half(u16 bits) {
#if GOSZ_ARCH
  float x;
  asm("{.reg .b16 h; mov.b16 h, %1; cvt.f32.f16 %0, h;}" : "=f"(x) : "h"(bits));
  return x;
#else
  // The product takes the bias away, from a subnormal too.
  const u32 magnitude = bits % 0x8000;
  const float size = magnitude < 0x7c00 ? bit_cast<float>(magnitude << 13) * 0x1p112f : INFINITY;
  return bit_cast<float>(bit_cast<u32>(size) | (bits & 0x8000u) << 16);
#endif
}

// Adds the products of the two halves of x with two bytes of `weights`, the low or the high ones, to a sum.
template <bool kHigh>
GOSZ_DEVICE u32 add_products(u32 x, u32 weights, u32 sum) {
#if GOSZ_ARCH
  return kHigh ? __dp2a_hi(x, weights, sum) : __dp2a_lo(x, weights, sum);
#else
  return sum + u16(x) * u8(weights >> 16 * kHigh) + (x >> 16) * u8(weights >> (16 * kHigh + 8));
#endif
}

// Stores output that the kernel will not read again.
template <class T>
GOSZ_DEVICE void store_output(T* p, T x) {
#if GOSZ_ARCH
  __stcs(p, x);
#else
  *p = x;
#endif
}

GOSZ_DEVICE void store_output(Quad* p, Quad x) {
#if GOSZ_ARCH
  __stcs(reinterpret_cast<uint4*>(p), bit_cast<uint4>(x));
#else
  *p = x;
#endif
}

// As store_if, for store_output of 4 or 8 bytes.
template <class T>
GOSZ_DEVICE void store_output_if(bool condition, T* p, T x) {
#if GOSZ_ARCH
  if constexpr (sizeof(T) == 4) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.cs.f32 [%1], %2;}" ::"r"(u32(condition)), "l"(p),
                 "f"(bit_cast<float>(x)));
  } else {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.cs.f64 [%1], %2;}" ::"r"(u32(condition)), "l"(p),
                 "d"(x));
  }
#else
  if (condition) *p = x;
#endif
}

GOSZ_DEVICE void store_output_if(bool condition, Words<2>* p, Words<2> x) {
#if GOSZ_ARCH
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.cs.v2.u32 [%1], {%2, %3};}" ::"r"(u32(condition)),
               "l"(p), "r"(x.w[0]), "r"(x.w[1]));
#else
  if (condition) *p = x;
#endif
}

GOSZ_DEVICE void store_output_if(bool condition, Quad* p, Quad q) {
#if GOSZ_ARCH
  asm volatile(
      "{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.cs.v4.u32 [%1], {%2, %3, %4, %5};}" ::"r"(u32(condition)),
      "l"(p), "r"(q.w[0]), "r"(q.w[1]), "r"(q.w[2]), "r"(q.w[3]));
#else
  if (condition) *p = q;
#endif
}

// Starts to bring the 128 bytes around p into the L2 cache.
GOSZ_DEVICE void prefetch(const void* p) {
#if GOSZ_ARCH
  asm volatile("prefetch.global.L2 [%0];" ::"l"(p));
#else
  (void)*static_cast<const volatile u8*>(p);
#endif
}

// Starts to bring aligned groups of 16 bytes into the L2 cache, on a card that has an engine for that.
GOSZ_DEVICE void prefetch_bytes(const void* p, u32 bytes) {
#if GOSZ_ARCH >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(p), "r"(bytes));
#elif !GOSZ_ARCH
  prefetch(p), prefetch(static_cast<const u8*>(p) + bytes - 1);
#endif
}

}  // namespace gosz
