// Runs the blocks of a launch, in the order and as many at once as the device's schedule says.

#include "block.h"

#include <sys/mman.h>

#include <cstdio>
#include <memory>
#include <numeric>

namespace sim {

namespace {

constexpr size_t kMemorySize = 256 << 10, kGuardSize = 64 << 10;

// A launch hangs when its threads have paused and switched so often with no thread ending, and no atomic changing a
// word. That takes about a second.
constexpr uint64_t kHangPauses = 1 << 14, kHangSwitches = 1 << 25;

std::vector<std::unique_ptr<Block>> places;
std::vector<Block*> resident;
Block* current;
Schedule* schedule;
size_t shared_bytes;
uint64_t pauses, switches_at_first_pause;
bool hung;

// SplitMix64.
uint64_t draw(uint64_t limit) {
  uint64_t x = schedule->random += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return (x ^ x >> 31) % limit;
}

std::unique_ptr<Block> new_place() {
  auto block = std::make_unique<Block>();
  void* memory = mmap(nullptr, kMemorySize + kGuardSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, kMemorySize, PROT_READ | PROT_WRITE);
  block->memory_end = static_cast<char*>(memory) + kMemorySize;
  return block;
}

std::vector<size_t> starting_order(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (schedule->order == kReversed) std::reverse(order.begin(), order.end());
  if (schedule->order == kShuffled) {
    for (size_t i = count; i > 1; i--) std::swap(order[i - 1], order[draw(i)]);
  }
  return order;
}

void admit(Block& block, const Launch& launch, size_t number) {
  block.index = {unsigned(number % launch.blocks), unsigned(number / launch.blocks)};
  memset(block.memory_end - shared_bytes, 0xd7, shared_bytes);
  begin(block);
}

void report_hang() {
  for (Block* block : resident) {
    fprintf(stderr, "simulator: the launch hangs, with %u threads of block %u running\n", block->running,
            block->index.x);
    abandon(*block);
  }
}

}  // namespace

void* block_memory() { return current->memory_end - shared_bytes; }

void offer_turn(unsigned odds) {
  if (resident.size() > 1 && draw(odds) == 0) leave();
}

void note_progress() { pauses = 0; }

void note_pause(uint64_t switches) {
  if (pauses++ == 0) switches_at_first_pause = switches;
  hung = pauses > kHangPauses && switches - switches_at_first_pause > kHangSwitches;
  if (hung) leave();
}

bool run(const Launch& launch, Schedule& device_schedule) {
  schedule = &device_schedule;
  grid_size = {launch.blocks, launch.rows};
  block_size = {launch.threads, 1};
  shared_bytes = (launch.shared_bytes + 15) / 16 * 16;
  hung = false;
  note_progress();

  const std::vector<size_t> order = starting_order(size_t(launch.blocks) * launch.rows);
  size_t started = 0;
  resident.clear();
  for (; started < std::min(order.size(), launch.kernels.size()); started++) {
    if (started == places.size()) places.push_back(new_place());
    Block& block = *places[started];
    block.kernel = launch.kernels[started];
    block.arguments = launch.arguments;
    admit(block, launch, order[started]);
    resident.push_back(&block);
  }
  while (!resident.empty()) {
    const size_t chosen = draw(resident.size());
    current = resident[chosen];
    resume(*current);
    if (hung) return report_hang(), false;
    if (current->running) continue;
    if (started < order.size()) {
      admit(*current, launch, order[started++]);
    } else {
      resident.erase(resident.begin() + chosen);
    }
  }
  return true;
}

}  // namespace sim
