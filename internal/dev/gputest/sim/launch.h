#pragma once

#include <cstdint>
#include <vector>

namespace sim {

constexpr int kArguments = 24;  // wire.MaxArguments
constexpr unsigned kMaxThreads = 1024;

enum Order { kAscending, kReversed, kShuffled };  // gputest.Order

// How a device runs the blocks of a launch.
struct Schedule {
  unsigned resident;
  Order order;
  uint64_t random;  // the generator's state, which goes on from one launch to the next
};

struct Launch {
  // The kernel's address for each resident block. Each is in a copy of the module, and so has its own statics.
  std::vector<void*> kernels;
  unsigned blocks, rows, threads, shared_bytes;
  uint64_t arguments[kArguments];
};

// Runs a kernel to its end, or returns false if it hangs. One call may run at a time.
bool run(const Launch& launch, Schedule& schedule);

}  // namespace sim
