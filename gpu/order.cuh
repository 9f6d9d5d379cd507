// The order of the kernels on a stream. early.go has the host's part.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

// Waits until the kernels before have ended. One that may start early must call it before it touches memory.
GOSZ_DEVICE void await_earlier_kernels() {
#if GOSZ_ARCH >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Once all of a grid's thread blocks have called it, the next kernel's may take the room that they leave. Otherwise
// those wait until all have ended, which spreads a small grid better.
GOSZ_DEVICE void let_next_kernel_start() {
#if GOSZ_ARCH >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace gosz
