#include "stage/scan/scan.cuh"

namespace gosz {

// Each block announces its size, and writes the sum of those before it.
extern "C" __global__ void place(const u32* sizes, u64* starts, scan::Slot* slots) {
  const scan::Ticket ticket = scan::draw_ticket(slots);
  const scan::LookBack look_back(slots, ticket);
  look_back.announce(sizes[ticket.index]);
  // Most blocks never publish their end, so that later ones must look back over several windows.
  if (ticket.index % 101 != 100) return;
  const u64 start = look_back.start(sizes[ticket.index]);
  if (lane() == 0) starts[ticket.index] = start;
}

}  // namespace gosz
