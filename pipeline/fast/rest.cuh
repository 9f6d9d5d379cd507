// What follows the fast path's encoder in every call: it writes the tiles that were refused or skipped, with the
// general path's stages, and ends the frame. Its thread blocks draw tickets, so that it ends quickly if there are none.
#pragma once

#include "pipeline/encode.cuh"
#include "pipeline/fast/ledger.cuh"

namespace gosz::fast {

// What a thread block knows of the call. In shared memory it costs no registers.
struct Rest {
  u32 index;  // of the tile in hand
  u32 first;  // of the tiles that the fast path did not come to
  u32 skipped;  // how many tickets are for tiles before it
  u32 phase;
  u64 first_start;
  scan::Slot* slots;  // from the first tile's on
};

// As BlockPlacer. A skipped tile has its place already.
struct RestPlacer {
  const Call& call;
  Ledger& ledger;
  const Rest& rest;

  GOSZ_DEVICE scan::LookBack look_back() const { return {rest.slots, {rest.index - rest.first, rest.phase}}; }

  GOSZ_DEVICE void announce(u32 words) const {
    if (rest.index >= rest.first) look_back().announce(words);
  }
  GOSZ_DEVICE u64 start(u32 words) const {
    if (any_lane(rest.index < rest.first)) return Places(call, &ledger, rest.phase).end_of(rest.index);
    return rest.first_start + look_back().start(words);
  }
};

// Writes the entries of the tiles that the fast path did, and the values of the uniform ones. That way no warp there
// waits for the place of a word or two. So many thread blocks must call it. It returns the thread's hashes.
template <class T>
GOSZ_DEVICE u32 put_fast_tiles(const Call& call, const Places& places, u32 count, u32 blocks) {
  u32 sum = 0;
  GOSZ_NO_UNROLL
  for (u32 g = warp() * blocks + blockIdx.x; g * Ledger::kGroupLen < count; g += kWarps * blocks) {
    const Ledger::Group& group = places.ledger->groups[g];
    const u32 index = g * Ledger::kGroupLen + lane(), words = load_signal(&group.sizes[lane()]) >> 1;
    const u64 flags = group.flags[lane()], value = group.values[lane()];
    const u64 start = (places.load_start(g) >> 1) + scan::warp_inclusive(words) - words;
    if (index >= count) continue;
    places.record(index, start, words, true);
    u32* to = call.room_for(start, words);
    if (!to || flags == Ledger::kSkipped) continue;
    const Entry entry = {start | flags << Entry::kStartBits};
    sum += put_entry(call, index, entry, 0) + put_entry(call, index, entry, 1);
    for (u32 k = 0; k < sizeof(T) / 4 && entry.form() == kUniform; k++) {
      sum += trailer::hash_word(to[k] = u32(value >> 32 * k), call.place_of(call.body() + start) + k);
    }
  }
  return sum;
}

// The grid may have any size. It tells the host, at `left_over`, how many tiles the fast path did not come to.
template <class T, class Array, class Predictor, class Coder>
GOSZ_DEVICE void encode_rest(const Call& call, Ledger& ledger, u32* left_over, const Array& array,
                             const Predictor& predictor, Coder coder, Shared& shared) {
  __shared__ Rest rest;
  if (warp() == 0) {
    const Places places(call, &ledger, ledger.phase());
    const u32 first = call.tiles - ledger.left_over, skipped = ledger.skipped;
    const u64 start = first < call.tiles ? places.end_of(first) : 0;
    if (lane() == 0) {
      const u32 index = first < call.tiles || skipped ? places.draw(first, skipped) : first;
      rest = {index, first, skipped, places.phase, start, places.slots() + first};
    }
  }
  // The array has pushed these out of the cache, and the frame's end would wait for each.
  if (blockIdx.x == 0 && threadIdx.x == 32) prefetch(call.limits), prefetch(call.workspace);
  __syncthreads();
  const auto places = [&] { return Places(call, &ledger, rest.phase); };
  u32 sum = 0;
  GOSZ_NO_UNROLL
  for (u32 index; (index = agreed(rest.index)) < call.tiles;) {
    write_tile<T>(call, index, array, predictor, coder, RestPlacer{call, ledger, rest}, shared);
    __syncthreads();
    if (warp() < kHashWarps) sum += finish_tile(call, shared.index, shared);
    // A ticket drawn sooner would wait behind this tile, and hold up all later ones.
    if (threadIdx.x == kThreads - 1) {
      rest.index = places().draw(rest.first, rest.skipped);
      if (shared.index >= rest.first) places().record(shared.index, shared.entry.start(), shared.words, false);
    }
    __syncthreads();
  }
  if (blockIdx.x == 0 && warp() < kHashWarps) sum += put_table(call);
  // Their sums meet in one word, so where only entries are left, no more take part than those need.
  const bool has_tiles = rest.first < call.tiles || rest.skipped;
  const u32 blocks = has_tiles ? gridDim.x : lesser(call.tiles / (kWarps * Ledger::kGroupLen) + 1, gridDim.x);
  if (blockIdx.x >= blocks) return;
  sum += put_fast_tiles<T>(call, places(), rest.first, blocks);
  if (!call.seal->add_last_block_sum(sum, blocks)) return;
  finish_frame(call, places().end(), has_tiles, [&] { return sum; });
  if (lane() == 0) *left_over = call.tiles - rest.first, ledger.reset(rest.phase);
}

}  // namespace gosz::fast
