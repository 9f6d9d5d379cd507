// Kernels that run one coder alone. The twin of strips.go.
#pragma once

#include "codec/frame.cuh"
#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"
#include "stage/tile/transfer.cuh"

namespace gosz {
namespace strips {

constexpr int kStartBits = 48, kLen = 32 * kBlockLen;
constexpr u32 kMaxWords = (1 << 11) - 1, kMaxTag = (1 << 9) - 1;

struct Call {
  u32* values;
  Grid grid;
  u32* stream;
  u64 capacity;  // in bytes, and enough for the index
  scan::Slot* slots;
  Result* result;

  GOSZ_DEVICE u64 count() const { return (grid.nx + kLen - 1) / kLen; }
  GOSZ_DEVICE u64 strip(u32 tile) const { return u64(tile) * kWarps + warp(); }
  GOSZ_DEVICE u64 body() const { return 2 * (count() + 1); }
};

template <class Coder>
GOSZ_DEVICE void encode(const Call& call, Coder coder, Rows& rows) {
  __shared__ u32 sizes[kWarps];
  __shared__ u64 tile_start;
  const scan::Ticket ticket = scan::draw_ticket(call.slots);
  const scan::LookBack look_back(call.slots, ticket);
  const Tile<true> tile(call.grid, ticket.index);
  const bool exists = call.strip(tile.index) < call.count();
  coder.begin_encoding();
  Block block;
  transfer::load(block, call.values, tile, rows);
  coder.measure(block, tile.valid, rows);
  if (lane() == 0) sizes[warp()] = exists ? coder.words : 0;
  __syncthreads();
  const u32 size = lane() < kWarps ? sizes[lane()] : 0, total = warp_sum(size);
  if (warp() == 0) look_back.announce(total);
  coder.prepare(block, rows);
  if (warp() == 0) {
    const u64 start = look_back.start(total), bytes = 4 * (call.body() + start + total);
    if (lane() == 0) tile_start = start;
    if (lane() == 0 && tile.index == gridDim.x - 1) {
      store_pair(call.stream + 2 * call.count(), start + total);
      *call.result = {bytes, bytes <= call.capacity ? kOk : kShortBuffer};
    }
  }
  __syncthreads();
  const u64 start = tile_start + warp_sum(lane() < warp() ? size : 0);
  if (!exists || 4 * (call.body() + start + coder.words) > call.capacity) return;
  if (lane() == 0) store_pair(call.stream + 2 * call.strip(tile.index), start | u64(coder.tag) << kStartBits);
  coder.write(call.stream + call.body() + start, block, rows);
}

template <class Coder>
GOSZ_DEVICE void decode(const Call& call, Coder coder, Rows& rows) {
  coder.begin_decoding();
  const Tile<true> tile(call.grid, blockIdx.x);
  const bool exists = call.strip(tile.index) < call.count();
  const u64 entry = exists ? load_pair(call.stream + 2 * call.strip(tile.index)) : 0,
            start = entry % (1ull << kStartBits);
  const u64 stop = exists ? load_pair(call.stream + 2 * call.strip(tile.index) + 2) % (1ull << kStartBits) : 0;
  const u32 tag = u32(entry >> kStartBits);
  const bool is_sound = stop - start <= kMaxWords && 4 * (call.body() + stop) <= call.capacity && tag <= kMaxTag;
  // A coder may hold barriers, so a warp that has no words must call it too.
  Block block;
  const bool ok = coder.read(block, call.stream + call.body() + (is_sound ? start : 0),
                             is_sound ? u32(stop - start) : 0, is_sound ? tag : 0, tile.valid, rows);
  if (!exists) return;
  if (is_sound && ok) {
    transfer::store(call.values, block, tile, rows);
  } else if (lane() == 0) {
    call.result->status = kCorrupt;
  }
}

}  // namespace strips
}  // namespace gosz

#define GOSZ_STRIP_KERNEL(name, direction, coder)                                                                \
  extern "C" __global__ void __launch_bounds__(kThreads, 3) name##_##direction(                                  \
      u32* values, u64 n, u32* stream, u64 capacity, scan::Slot* slots, Result* result, u64 option) {            \
    __shared__ Rows rows;                                                                                        \
    strips::direction({values, {n}, stream, capacity, slots, result}, coder, rows);                              \
  }

// Defines NAME_encode and NAME_decode. Use it in namespace gosz. `coder` is an expression, and may read `option`.
#define GOSZ_STRIP_KERNELS(name, coder) GOSZ_STRIP_KERNEL(name, encode, coder) GOSZ_STRIP_KERNEL(name, decode, coder)
