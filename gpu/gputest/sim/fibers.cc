// Runs a kernel's blocks in order, each thread as a fiber. Barriers and warp-wide calls are the switch points.

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>

#include "device.h"
#include "launch.h"

namespace sim {

Index thread_index, block_index, block_size, grid_size;

namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr size_t kStackSize = 256 << 10;

// The C library's own. AddressSanitizer's makes a system call on each jump.
const auto jump = reinterpret_cast<void (*)(jmp_buf, int)>(dlsym(RTLD_NEXT, "_longjmp"));

struct Fiber {
  jmp_buf context;
  bool started, finished;
};

struct Warp {
  uint64_t words[2][32];  // by the parity of the round, so that early lanes do not overwrite what late ones read
  unsigned arrived, round, finished;
  int site;
};

Fiber fibers[kMaxThreads];
Warp warps[kMaxThreads / 32];
jmp_buf launcher;
ucontext_t creator;

Launch current;
unsigned running, at_barrier, barrier_round, idle_switches, pauses;
unsigned barrier_votes[3];

[[noreturn]] void fail(const char* why) {
  fprintf(stderr, "simulator: block %u, thread %u: %s\n", block_index.x, thread_index.x, why);
  abort();
}

void switch_to(unsigned thread) {
  if (++idle_switches > 8 * kMaxThreads) fail("threads wait for each other at different calls");
  if (_setjmp(fibers[thread_index.x].context)) return;
  thread_index.x = thread;
  jump(fibers[thread].context, 1);
}

// Odd blocks run their warps backwards, so that a missing barrier shows in either direction.
unsigned next_in_block() {
  unsigned t = thread_index.x;
  do {
    t = (t + 1) % 32 ? t + 1 : (t + 1 + (block_index.x & 1 ? 2 * block_size.x - 64 : 0)) % block_size.x;
  } while (fibers[t].finished);
  return t;
}

void release_barrier_if_full() {
  if (at_barrier == 0 || at_barrier < running) return;
  at_barrier = 0;
  barrier_round = (barrier_round + 1) % 3;
  barrier_votes[barrier_round] = 0;
}

void run_fiber() {
  if (!_setjmp(fibers[thread_index.x].context)) setcontext(&creator);
  for (;;) {
    const uint64_t* a = current.arguments;
    current.kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
                   a[15], a[16], a[17]);
    fibers[thread_index.x].finished = true;
    warps[thread_index.x / 32].finished++;
    idle_switches = 0;
    if (--running) {
      release_barrier_if_full();
      switch_to(next_in_block());
    } else if (!_setjmp(fibers[thread_index.x].context)) {
      jump(launcher, 1);
    }
  }
}

void start_fiber(unsigned thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = malloc(kStackSize);
  context.uc_stack.ss_size = kStackSize;
  makecontext(&context, run_fiber, 0);
  thread_index.x = thread;
  swapcontext(&creator, &context);
  fibers[thread].started = true;
}

void run_block() {
  for (unsigned t = 0; t < block_size.x; t++) fibers[t].finished = false;
  for (unsigned w = 0; w < block_size.x / 32; w++) warps[w].finished = 0;
  running = block_size.x;
  pauses = 0;
  thread_index.x = block_index.x & 1 ? block_size.x - 32 : 0;
  if (!_setjmp(launcher)) jump(fibers[thread_index.x].context, 1);
}

}  // namespace

const uint64_t* meet_warp(uint64_t word, int site) {
  const unsigned t = thread_index.x;
  Warp& warp = warps[t / 32];
  if (warp.arrived && warp.site != site) fail("lanes of a warp make different warp-wide calls");
  const unsigned round = warp.round;
  warp.site = site;
  warp.words[round & 1][t % 32] = word;
  idle_switches = 0;
  if (++warp.arrived == 32) {
    warp.arrived = 0;
    warp.round++;
  }
  while (warp.round == round) {
    if (warp.finished) fail("a warp-wide call after some lanes returned");
    switch_to(t / 32 * 32 + (t + 1) % 32);
  }
  return warp.words[round & 1];
}

unsigned meet_block(bool vote) {
  const unsigned round = barrier_round;
  barrier_votes[round] += vote;
  at_barrier++;
  idle_switches = 0;
  release_barrier_if_full();
  while (barrier_round == round) switch_to(next_in_block());
  return barrier_votes[round];
}

void pause() {
  if (++pauses > 1 << 20) fail("a block waits for one that has not run");
}

bool run(const Launch& launch) {
  if (launch.blocks == 0 || launch.rows == 0 || launch.threads == 0 || launch.threads > kMaxThreads ||
      launch.threads % 32) {
    return false;
  }
  current = launch;
  grid_size.x = launch.blocks;
  block_size.x = launch.threads;
  for (unsigned t = 0; t < launch.threads; t++) {
    if (!fibers[t].started) start_fiber(t);
  }
  for (block_index.y = 0; block_index.y < launch.rows; block_index.y++) {
    for (block_index.x = 0; block_index.x < launch.blocks; block_index.x++) run_block();
  }
  return true;
}

}  // namespace sim
