// A tiled recipe's call, workspace and shared memory. The twin of device.go.
#pragma once

#include "codec/trailer.cuh"
#include "pipeline/place.cuh"
#include "stage/lorenzo/lorenzo.cuh"
#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"

namespace gosz {

struct Workspace {
  u32 header[kMaxHeaderWords];
  // Whether a tile that codes to nothing has values that are all equal. A user's predictor may also guess a ramp.
  u64 trusted, unused;
  scan::Slot slots[1];  // one for each tile
};

// The warps that hash a tile. More would finish sooner, but each adds its fixed cost to every tile.
constexpr u32 kHashWarps = 2;

// The parameters of one call.
struct Call {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  Workspace* workspace;
  scan::Slot* slots;
  trailer::Seal* seal;
  u32 header_words, tiles;
  const Limits* limits;
  StoredTable* table;  // null unless the coder is fitted
  Grid grid;

  GOSZ_DEVICE u32* entry(u32 tile) const { return frame + header_words + 2 * u64(tile); }
  // Where the index ends, in words.
  GOSZ_DEVICE u64 body() const { return header_words + 2 * u64(tiles + 1); }

  // Adds the hashes of the block's entry and of its words, which start so far after the index. The first tile's words
  // include any codebook. kHashWarps warps must call it, or pass zero words if they cannot.
  GOSZ_DEVICE void hash_tile(u64 start, u32 words, bool with_entry) const {
    u32 sum = trailer::hash_words<8>(frame, body() + start, words, threadIdx.x, 32 * kHashWarps);
    const u64 at = header_words + 2 * u64(blockIdx.x) + threadIdx.x;
    if (with_entry && threadIdx.x < 2) sum += trailer::hash_word(frame[at], u32(at));
    seal->add_sum(sum);
  }

  // Returns the sum of the hashes of the index and of all that follows it. The last thread block's first warp must call
  // it.
  GOSZ_DEVICE u32 hash_of_payload(bool with_last_entry) const {
    const u32 last_entry = trailer::hash_words(frame, body() - 2, with_last_entry ? 2 : 0, lane(), 32);
    return seal->take_sum(kHashWarps * gridDim.x) + warp_sum(last_entry);
  }
};

struct Shared {
  Rows rows;
  lorenzo::Scratch prediction;
  u32 descriptors[kWarps];
  bool only_exceptions[kWarps], meets_fills[kWarps];
  alignas(16) unsigned char ranges[kWarps][sizeof(Range<double>)];
  u64 start;
  u32 words, table_words;
  // An encoder's rare paths work out the tile and the quantizer again from these, so the common one holds no registers
  // for them.
  u32 index;
  const Limits* limits;

  template <class T>
  GOSZ_DEVICE Range<T>& range(u32 strip) { return *reinterpret_cast<Range<T>*>(ranges[strip]); }
};

}  // namespace gosz
