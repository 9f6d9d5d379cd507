#pragma once

#include <cstdint>

namespace sim {

constexpr int kArguments = 18;  // gpu.MaxArguments

struct Launch {
  // Every parameter is a pointer or a 64-bit integer, and the calling convention lets a kernel ignore those it lacks.
  void (*kernel)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                 uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
  unsigned blocks, rows, threads;
  uint64_t arguments[kArguments];
};

// Runs a kernel to its end, or returns false if the grid is not valid. One call may run at a time.
bool run(const Launch& launch);

}  // namespace sim
