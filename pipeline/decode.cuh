// Decompresses one tile. The twin of decode.go.
#pragma once

#include "pipeline/elements.cuh"
#include "pipeline/layout.cuh"
#include "stage/exceptions/exceptions.cuh"

namespace gosz {

// Returns the function that clamps a value that is stored as it decodes.
template <class T>
GOSZ_DEVICE auto clamping(const Call& call, const Range<T>& range) {
  return [&call, range](Bits<T> bits) {
    const T x = bit_cast<T>(bits);
    return x < range.low || x > range.high ? bit_cast<Bits<T>>(trailer::clamp(x, range, call.frame, call.limits))
                                           : bits;
  };
}

// Sets the block from a coded tile. Returns whether the warp's part is well formed. The whole thread block must call
// it.
template <class T, class Predictor, class Coder>
GOSZ_DEVICE bool decode_strips(Bits<T> (&values)[kBlockLen], const Call& call, const u32* src, u32 words, Entry entry,
                               const Tile<Predictor::kLine>& tile, const Predictor& predictor, Coder& coder,
                               Shared& shared) {
  const T step = Quantizer<T>::step_for(frame::bound(call.frame));
  const Range<T> range = trailer::payload_range<T>(call.frame);
  const Directory directory(src + 1, entry.nibbles());
  const Descriptor own = directory.own();
  const lorenzo::Prediction prediction = {entry.choice(), load_constant(src)};
  coder.begin_decoding();
  if (1 + directory.words() != words) return false;
  src += 1 + directory.own_start();

  u32 block[kBlockLen];
  bool ok = coder.read(block, src, own.coder_words(), own.tag(), tile.valid, shared.rows);
  ok &= predictor.inverse(block, prediction, tile, shared.rows, shared.prediction);
  const u32* section = src + own.coder_words();
  const int note = exceptions::note(section, own.exception_words());
  Quantizer<T>::restore(values, block, step, note, range);
  if (!own.exception_words()) return ok;
  if (Quantizer<T>::is_nudged(note)) {
    Quantizer<T>::nudge_fills(values, trailer::fills_of(call.frame, call.limits), range);
  }
  u32 missed;
  return ok & exceptions::patch(values, missed, section, own.exception_words(), tile.valid, clamping(call, range));
}

// Starts to bring a later tile's words into the L2 cache. `end` is the words that the frame has after its index.
GOSZ_DEVICE void prefetch_words(const Call& call, u64 end) {
  const u32 index = blockIdx.x + call.grid.ahead;
  if (warp() != kWarps - 1 || index >= call.tiles) return;
  const u64 start = Entry{load_pair(call.entry(index))}.start();
  const u64 stop = lesser(lesser(end, start + kTileLen), Entry{load_pair(call.entry(index + 1))}.start());
  GOSZ_NO_UNROLL
  for (u64 at = start + 32 * lane(); at < stop; at += 32 * 32) prefetch(call.frame + call.body() + at);
}

// Returns whether the warp's part of the tile is well formed.
template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE bool decode_checked(const Call& call, const Elements& array, const Predictor& predictor, Coder& coder,
                                Shared& shared) {
  using B = Bits<T>;
  constexpr u32 kValueWords = sizeof(T) / 4;
  if (call.capacity < 4 * call.body()) return false;
  // Only the last tile needs to know where the payload ends. For the others, the frame's end keeps every read safe.
  const u64 size = frame::size(call.frame), end = size / 4 - call.body();
  const Entry entry = {load_pair(call.entry(blockIdx.x))}, next = {load_pair(call.entry(blockIdx.x + 1))};
  const u64 words = next.start() - entry.start();
  if (size > call.capacity || size < 4 * call.body() || next.start() > end || words > kTileLen * kValueWords) {
    return false;
  }
  if (blockIdx.x == call.tiles - 1 &&
      call.body() + next.start() != frame::Parts(call.frame, call.capacity).payload_end) {
    return false;
  }
  if (blockIdx.x == 0 && call.table && call.table->state == StoredTable::kDamaged) return false;
  prefetch_words(call, end);

  const Tile<Predictor::kLine> tile(call.grid, blockIdx.x);
  const u32* src = call.frame + call.body() + entry.start();
  B values[kBlockLen];
  if (entry.form() == kCoded && words > __popc(entry.nibbles())) {
    if (!decode_strips<T>(values, call, src, u32(words), entry, tile, predictor, coder, shared)) return false;
  } else if (entry.form() == kUniform && words == kValueWords) {
    const B only = clamping(call, trailer::payload_range<T>(call.frame))(exceptions::get_value<B>(src));
    GOSZ_UNROLL
    for (B& value : values) value = only;
  } else if (entry.form() == kPlain && words == tile.size() * kValueWords) {
    const auto clamp = clamping(call, trailer::payload_range<T>(call.frame));
    for (u32 i = threadIdx.x; i < tile.size(); i += kThreads) {
      array.set(tile.index_in_tile(i), clamp(exceptions::get_value<B>(src + i * kValueWords)));
    }
    return true;
  } else {
    return false;
  }
  array.store(values, tile, shared.rows);
  return true;
}

// How many thread blocks hash the frame ahead of their own tiles. Few do, so that the rest keep the device busy
// meanwhile: 64 of them at most, until each has 16 runs.
GOSZ_DEVICE u32 hashing_blocks(const Call& call) {
  const u32 runs = call.capacity < 4 * frame::kShapeAt ? 0 : u32(frame::size(call.frame) / (4 * trailer::kSumRun));
  return lesser(greater(lesser(runs + 1, 64u), runs / 16), call.tiles);
}

template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE void decode_tile(const Call& call, const Elements& array, const Predictor& predictor, Coder coder,
                             Shared& shared) {
  const bool is_whole = trailer::check(*call.seal, call.frame, call.capacity, hashing_blocks(call));
  if (!is_whole) {
    frame::report(call.result, false, call.frame, call.capacity, call.workspace->header, call.header_words);
  }
  const bool ok = decode_checked<T>(call, array, predictor, coder, shared);
  frame::report(call.result, ok, call.frame, call.capacity, call.workspace->header, call.header_words);
}

template <class T, class Predictor, class Coder>
GOSZ_DEVICE void decode_tile(const Call& call, const Predictor& predictor, Coder coder, Shared& shared) {
  decode_tile<T>(call, Floats<T>(call.array), predictor, coder, shared);
}

}  // namespace gosz
