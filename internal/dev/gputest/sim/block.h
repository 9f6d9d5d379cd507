// What blocks.cc, which schedules blocks, and fibers.cc, which runs the threads of one, know of each other.
#pragma once

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <setjmp.h>

#include "device.h"
#include "launch.h"

namespace sim {

constexpr unsigned kBarriers = 16;

struct Fiber {
  jmp_buf context;
  void* stack;
  bool started, finished;
};

struct Warp {
  uint64_t words[2][32];  // by the parity of the round, so that early lanes do not overwrite what late ones read
  unsigned arrived, round, finished;
  int site;
  bool paused;
};

struct Barrier {
  unsigned arrived, expected, round, votes[3];
};

// A place for a resident block. Its fibers serve one block after another.
struct Block {
  Index index;
  void* kernel;
  const uint64_t* arguments;
  char* memory_end;
  unsigned running, resume_at;
  Barrier whole, named[kBarriers];
  Warp warps[kMaxThreads / 32];
  Fiber fibers[kMaxThreads];
};

// Readies the block's threads to enter its kernel.
void begin(Block& block);
// Runs the block until it ends, which leaves no thread running, or until one of its threads calls leave.
void resume(Block& block);
// Hands the processor back to the scheduler.
void leave();
// Forgets where the threads of a block that hung had got to.
void abandon(Block& block);

// A thread tells the scheduler of each point at which another block might run: with one chance in `odds`, one does.
void offer_turn(unsigned odds);
// Something happened that a waiting thread may have waited for.
void note_progress();
// A thread waits. If nothing has happened for long, the launch ends as a hang.
void note_pause(uint64_t switches);

}  // namespace sim
