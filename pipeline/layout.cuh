// A tiled recipe's call, workspace and shared memory. The twin of tiled.go.
#pragma once

#include "codec/trailer.cuh"
#include "pipeline/elements.cuh"
#include "pipeline/place.cuh"
#include "stage/lorenzo/lorenzo.cuh"
#include "stage/quantize/quantize.cuh"
#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"

namespace gosz {

struct Workspace {
  u32 header[kMaxHeaderWords];
  // Whether a tile that codes to nothing has values that are all equal. A user's predictor may also guess a ramp.
  u64 trusted, unused;
  scan::Slot slots[1];  // one for each tile
};

// The warps that copy and hash a tile. More would finish sooner, but each adds its fixed cost to every tile.
constexpr u32 kHashWarps = 4;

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

  // Where the frame starts in an outer one whose checksum covers it, or zero. Its hashes then go to that one's seal.
  u32 first_place = 0;
  trailer::Seal* outer_seal = nullptr;

  GOSZ_DEVICE u32 place_of(u64 word) const { return u32(word) + first_place; }

  // Takes the sum of the hashes from the index to the payload's end.
  GOSZ_DEVICE void hand_over(u32 sum, u64 payload_end) const {
    if (lane() == 0) outer_seal->hashed = {first_place + header_words, first_place + payload_end, sum};
  }

  GOSZ_DEVICE u32* entry(u32 tile) const { return frame + header_words + 2 * u64(tile); }
  // Where the index ends, in words.
  GOSZ_DEVICE u64 body() const { return header_words + 2 * u64(tiles + 1); }

  // Where some words go that start so far after the index, or null if they would not fit the frame's buffer.
  GOSZ_DEVICE u32* room_for(u64 start, u32 words) const {
    return 4 * (body() + start + words) <= capacity ? frame + body() + start : nullptr;
  }

  // A fitted coder's table lies between the index and the first tile.
  GOSZ_DEVICE u32 table_words() const { return table ? table->words : 0; }
};

// Returns the call for some elements. Those of halves.cuh have an outer frame.
template <class Elements>
GOSZ_DEVICE Call nested(const Call& call, const Elements&) {
  return call;
}

// A tile's entry, and how many words it has.
struct TileWords {
  Entry entry;
  u32 count;
  bool is_sound;  // whether they lie within the frame, as the index must have them
};

// The buffer must hold the index.
template <class T>
GOSZ_DEVICE TileWords find_tile(const Call& call, u32 index) {
  // Only the last tile needs to know where the payload ends. For the others, the frame's end keeps every read safe.
  const u64 size = frame::size(call.frame), end = size / 4 - call.body();
  const Entry entry = {load_pair(call.entry(index))}, next = {load_pair(call.entry(index + 1))};
  const u64 count = next.start() - entry.start();
  bool is_sound = size <= call.capacity && size >= 4 * call.body() && next.start() <= end;
  is_sound &= count <= kTileLen * sizeof(T) / 4;
  if (is_sound && index == call.tiles - 1) {
    is_sound = call.body() + next.start() == frame::Parts(call.frame, call.capacity).payload_end;
  }
  return {entry, u32(count), is_sound};
}

// What the first warp of a decoder finds out about a tile. Were each warp to do that, it would be a fifth of the work.
struct TileHead {
  static constexpr u32 kMalformed = ~0u;
  const u32* words;
  u32 form, count;
  lorenzo::Prediction prediction;
  struct alignas(8) {
    Descriptor descriptor;
    u32 start;  // in words, from the tile's own start
  } strips[kWarps];
  alignas(8) unsigned char step[sizeof(double)];
};

struct Shared {
  Rows rows;
  lorenzo::Scratch prediction;
  alignas(16) unsigned char ranges[kWarps][sizeof(Range<double>)];  // a decoder keeps the frame's in the first
  TileHead head;

  u32 descriptors[kWarps];
  bool only_exceptions[kWarps], meets_fills[kWarps];
  Entry entry;
  u32 words;
  const u32* spooled;
  // An encoder's rare paths work out the tile and the quantizer again from these, so the common one holds no registers
  // for them.
  u32 index;
  const Limits* limits;

  template <class T>
  GOSZ_DEVICE Range<T>& range(u32 strip) {
    return *reinterpret_cast<Range<T>*>(ranges[strip]);
  }
  template <class T>
  GOSZ_DEVICE T& step() {
    return *reinterpret_cast<T*>(head.step);
  }
};

// What a predictor's codes carry beyond the count of steps. It saves an instruction for each value, each way.
template <class T, class Predictor>
constexpr u32 kCodeOffset = lorenzo::kCountsFromBase<Predictor> ? Quantizer<T>::kFreeOffset : 0;

}  // namespace gosz
