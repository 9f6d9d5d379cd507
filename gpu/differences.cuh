// Absolute differences of the unsigned bytes of two words, each operation beside its plain equivalent.
#pragma once

#include "gpu/packed.cuh"

namespace gosz {

GOSZ_DEVICE u32 absolute_differences(u32 a, u32 b) {
#if GOSZ_ARCH
  return __vabsdiffu4(a, b);
#else
  u32 differences = 0;
  for (int shift = 0; shift < 32; shift += 8) differences |= __sad(u8(a >> shift), u8(b >> shift), 0) << shift;
  return differences;
#endif
}

// Adds all four to a sum.
GOSZ_DEVICE u32 add_absolute_differences(u32 a, u32 b, u32 sum) {
#if GOSZ_ARCH
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return add_byte_products(absolute_differences(a, b), 0x01010101u, sum);
#endif
}

}  // namespace gosz
