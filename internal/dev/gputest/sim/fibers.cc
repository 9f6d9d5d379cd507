// Runs each thread of a block as a fiber. Barriers, warp-wide calls and pauses are the switch points.

#include "block.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace sim {

Index thread_index, block_index, block_size, grid_size;

namespace {

constexpr size_t kStackSize = 256 << 10;

// The odds against another block's turn, for each thread that comes to such a point, or each warp at its calls.
constexpr unsigned kAtomicOdds = 2, kPauseOdds = 8, kBarrierOdds = 128, kWarpCallOdds = 16;

// The C library's own. AddressSanitizer's makes a system call on each jump.
const auto jump = reinterpret_cast<void (*)(jmp_buf, int)>(dlsym(RTLD_NEXT, "_longjmp"));

jmp_buf scheduler;
ucontext_t creator;

Block* block;
unsigned idle_switches;
uint64_t switches;

[[noreturn]] void fail(const char* why) {
  fprintf(stderr, "simulator: block %u, thread %u: %s\n", block_index.x, thread_index.x, why);
  abort();
}

void switch_to(unsigned thread) {
  switches++;
  if (++idle_switches > 8 * kMaxThreads) fail("threads wait for each other at different calls");
  if (_setjmp(block->fibers[thread_index.x].context)) return;
  thread_index.x = thread;
  jump(block->fibers[thread].context, 1);
}

// Odd blocks run their warps backwards, so that a missing barrier shows in either direction.
unsigned next_in_block() {
  unsigned t = thread_index.x;
  do {
    t = (t + 1) % 32 ? t + 1 : (t + 1 + (block_index.x & 1 ? 2 * block_size.x - 64 : 0)) % block_size.x;
  } while (block->fibers[t].finished);
  return t;
}

// A warp keeps the processor until it comes to a barrier, or until one of its lanes pauses.
unsigned next_in_warp(Warp& warp) {
  const unsigned t = thread_index.x;
  if (t % 32 < 31) return t + 1;
  return std::exchange(warp.paused, false) ? next_in_block() : t - 31;
}

void release_if_full(Barrier& barrier, unsigned threads) {
  if (barrier.arrived == 0 || barrier.arrived < threads) return;
  barrier.arrived = 0;
  barrier.round = (barrier.round + 1) % 3;
  barrier.votes[barrier.round] = 0;
}

unsigned wait_at(Barrier& barrier, unsigned threads, bool vote) {
  const unsigned round = barrier.round;
  barrier.votes[round] += vote;
  barrier.arrived++;
  idle_switches = 0;
  release_if_full(barrier, threads);
  offer_turn(kBarrierOdds);
  while (barrier.round == round) switch_to(next_in_block());
  return barrier.votes[round];
}

// Every parameter is a pointer or a 64-bit integer, and the calling convention lets a kernel ignore those it lacks.
template <size_t... kIndex>
void call_kernel(std::index_sequence<kIndex...>) {
  reinterpret_cast<void (*)(decltype(uint64_t(kIndex))...)>(block->kernel)(block->arguments[kIndex]...);
}

void run_fiber() {
  if (!_setjmp(block->fibers[thread_index.x].context)) setcontext(&creator);
  for (;;) {
    call_kernel(std::make_index_sequence<kArguments>());
    block->fibers[thread_index.x].finished = true;
    block->warps[thread_index.x / 32].finished++;
    idle_switches = 0;
    note_progress();
    if (--block->running) {
      release_if_full(block->whole, block->running);
      switch_to(next_in_block());
    } else {
      leave();
    }
  }
}

void start_fiber(unsigned thread) {
  Fiber& fiber = block->fibers[thread];
  if (!fiber.stack) fiber.stack = malloc(kStackSize);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fiber.stack;
  context.uc_stack.ss_size = kStackSize;
  makecontext(&context, run_fiber, 0);
  thread_index.x = thread;
  swapcontext(&creator, &context);
  fiber.started = true;
}

}  // namespace

void begin(Block& admitted) {
  block = &admitted;
  for (unsigned t = 0; t < block_size.x; t++) {
    if (!block->fibers[t].started) start_fiber(t);
    block->fibers[t].finished = false;
  }
  for (unsigned w = 0; w < block_size.x / 32; w++) block->warps[w].finished = 0, block->warps[w].paused = false;
  block->running = block_size.x;
  block->resume_at = block->index.x & 1 ? block_size.x - 32 : 0;
}

void resume(Block& chosen) {
  block = &chosen;
  block_index = block->index;
  thread_index.x = block->resume_at;
  if (!_setjmp(scheduler)) jump(block->fibers[thread_index.x].context, 1);
}

void leave() {
  block->resume_at = thread_index.x;
  if (!_setjmp(block->fibers[thread_index.x].context)) jump(scheduler, 1);
}

void abandon(Block& hung) {
  for (Fiber& fiber : hung.fibers) fiber.started = false;
  for (Warp& warp : hung.warps) warp = {};
  for (Barrier& barrier : hung.named) barrier = {};
  hung.whole = {};
}

const uint64_t* meet_warp(uint64_t word, int site) {
  const unsigned t = thread_index.x;
  Warp& warp = block->warps[t / 32];
  if (warp.arrived && warp.site != site) fail("lanes of a warp make different warp-wide calls");
  const unsigned round = warp.round;
  warp.site = site;
  warp.words[round & 1][t % 32] = word;
  idle_switches = 0;
  if (++warp.arrived == 32) {
    warp.arrived = 0;
    warp.round++;
    offer_turn(kWarpCallOdds);
  }
  while (warp.round == round) {
    if (warp.finished) fail("a warp-wide call after some lanes returned");
    switch_to(next_in_warp(warp));
  }
  return warp.words[round & 1];
}

unsigned meet_block(bool vote) { return wait_at(block->whole, block->running, vote); }

unsigned meet_some(unsigned number, unsigned threads, bool vote) {
  if (number >= kBarriers || threads == 0 || threads % 32 || threads > block_size.x) fail("no such barrier");
  Barrier& barrier = block->named[number];
  if (barrier.arrived && barrier.expected != threads) fail("threads give one barrier different counts");
  barrier.expected = threads;
  return wait_at(barrier, threads, vote);
}

void pause() {
  note_pause(switches);
  offer_turn(kPauseOdds);
  idle_switches = 0;
  block->warps[thread_index.x / 32].paused = thread_index.x % 32 < 31;
  switch_to(next_in_block());
}

void after_atomic(bool changed) {
  if (changed) note_progress();
  offer_turn(kAtomicOdds);
}

}  // namespace sim
