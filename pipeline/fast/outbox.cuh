// Holds a warp's coded words until the ledger has their place, and then copies them to the frame.
#pragma once

#include "pipeline/fast/ledger.cuh"
#include "pipeline/layout.cuh"

namespace gosz::fast {

// A warp's part of a tile that has been announced.
struct Pending {
  static constexpr u32 kNone = ~0u;

  u32 index = kNone;
  u32 offset = 0;          // of the warp's words in the tile
  u32 first = 0, end = 0;  // of those words, where they wait
};

// A tile waits in the spool until the next is coded too. By then its place is known, so warps seldom wait for others.
// The whole warp must make each call.
class Outbox {
  const Call& call;
  const Places places;
  u32* const spool;
  Pending waiting;

  // Each store covers one line of memory.
  GOSZ_DEVICE void copy_out(u64 at, const u32* from, u32 count) {
    using trailer::hash_placed, trailer::kPlaceFactor;
    const u32 skew = u32(u64(call.frame + at)) / 4 % 32;
    u32 *to = call.frame + at - skew + lane(), placed = (call.place_of(at) - skew + lane()) * kPlaceFactor;
    from += int(lane() - skew);
    if (lane() - skew < count) sum += hash_placed((*to = *from) + placed);
    int left = agreed(count + skew) - 32;
    GOSZ_NO_UNROLL
    for (; left >= 128; left -= 128, to += 128, from += 128, placed += 128 * kPlaceFactor) {
      const u32 words[4] = {from[32], from[64], from[96], from[128]};
      GOSZ_UNROLL
      for (u32 k = 1; k <= 4; k++) sum += hash_placed((to[32 * k] = words[k - 1]) + placed + 32 * k * kPlaceFactor);
    }
    GOSZ_UNROLL
    for (u32 k = 32; k <= 128; k += 32) {
      const bool is_inside = int(k - 32 + lane()) < left;
      const u32 word = is_inside ? from[k] : -(placed + k * kPlaceFactor);  // which hashes to zero
      if (is_inside) to[k] = word;
      sum += hash_placed(word + placed + k * kPlaceFactor);
    }
    __syncwarp();
  }

  GOSZ_DEVICE void send(Places::Look look) {
    const u64 at = call.body() + places.start(waiting.index, look) + waiting.offset;
    const u32 count = waiting.end - waiting.first;
    if (any_lane(at + count <= call.capacity / 4)) copy_out(at, spool + waiting.first, count);
    waiting = {};
  }

 public:
  static constexpr u32 kLeastSpoolWords = 256;

  u32 sum = 0;  // the lane's hashes of what has gone

  GOSZ_DEVICE Outbox(const Call& call, const Places& places, u32* spool) : call(call), places(places), spool(spool) {}

  // Starts a look at the ledger, for `put`.
  GOSZ_DEVICE Places::Look look() const {
    return waiting.index == Pending::kNone ? Places::Look{} : places.look(waiting.index);
  }

  // Sends the tile that waits, and takes the next. Its words lie after the spool. If they are too many for that, they
  // run on over the memory that follows it.
  GOSZ_DEVICE void put(const Pending& tile, const u32* words, Places::Look look) {
    if (waiting.index != Pending::kNone) send(look);
    waiting = tile;
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < tile.end; first += kLeastSpoolWords) {
      const Quad* from = reinterpret_cast<const Quad*>(words + first) + lane();
      Quad quads[2];
      for (u32 k = 0; k < 2; k++) quads[k] = first + 4 * (32 * k + lane()) < tile.end ? from[32 * k] : Quad{};
      for (u32 k = 0; k < 2; k++) reinterpret_cast<Quad*>(spool + first)[32 * k + lane()] = quads[k];
      __syncwarp();
    }
  }

  // Frees the memory from a word of the spool on.
  GOSZ_DEVICE void free_from(u32 word) {
    if (waiting.end > word) send(places.look(waiting.index));
  }
};

}  // namespace gosz::fast
