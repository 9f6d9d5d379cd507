// Decompresses one tile. The twin of decode.go.
#pragma once

#include "pipeline/layout.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/tile/transfer.cuh"

namespace gosz {

// Sets the block from a coded tile. Returns whether the warp's part is well formed. The whole block must call it.
template <class T, class Predictor, class Coder>
GOSZ_DEVICE bool decode_strips(Bits<T> (&values)[kBlockLen], const u32* src, u32 words, Entry entry, T step,
                               const Tile<Predictor::kLine>& tile, const Predictor& predictor, Coder& coder, Shared& shared) {
  const Listing listed = directory::read(src + 1, entry.nibbles()), own = {from_lane(listed.bits, warp())};
  const lorenzo::Prediction prediction = {entry.choice(), load_constant(src)};
  const u32 preamble = 1 + __popc(entry.nibbles());
  coder.begin_decoding();
  if (preamble + warp_sum(listed.words()) != words) return false;
  src += preamble + warp_sum(lane() < warp() ? listed.words() : 0);

  u32 block[kBlockLen];
  bool ok = coder.read(block, src, own.coder_words(), own.tag(), tile.valid, shared.rows);
  ok &= predictor.inverse(block, prediction, tile, shared.rows, shared.prediction);
  const u32* section = src + own.coder_words();
  Quantizer<T>::restore(values, block, step, exceptions::origin(section, own.exception_words()));
  u32 missed;
  if (own.exception_words()) ok &= exceptions::patch(values, missed, section, own.exception_words(), tile.valid);
  return ok;
}

// Starts to bring a later tile's words into the L2 cache. `end` is the words that the frame has after its index.
GOSZ_DEVICE void prefetch_words(const Call& call, u64 end) {
  const u32 index = lesser(blockIdx.x + call.grid.ahead, gridDim.x - 1);
  const u64 at = Entry{load_pair(call.entry(index))}.start() + 32 * threadIdx.x;
  if (at < lesser(end, Entry{load_pair(call.entry(index + 1))}.start())) prefetch(call.frame + call.body() + at);
}

// Returns whether the warp's part of the tile is well formed.
template <class T, class Predictor, class Coder>
GOSZ_DEVICE bool decode_checked(const Call& call, const Predictor& predictor, Coder& coder, Shared& shared) {
  using B = Bits<T>;
  constexpr u32 kValueWords = sizeof(T) / 4;
  if (call.capacity < 4 * call.body()) return false;
  const u64 size = frame::size(call.frame), end = size / 4 - call.body();
  const T step = Quantizer<T>::step_for(frame::bound(call.frame));
  const Entry entry = {load_pair(call.entry(blockIdx.x))}, next = {load_pair(call.entry(blockIdx.x + 1))};
  const u64 words = next.start() - entry.start();
  if (size > call.capacity || size < 4 * call.body() || next.start() > end || words > kTileLen * kValueWords) return false;
  if (blockIdx.x == gridDim.x - 1 && 4 * (call.body() + next.start()) != size) return false;
  if (blockIdx.x == 0 && call.tables && call.tables->route == huffman::kDamaged) return false;
  prefetch_words(call, end);

  B* array = static_cast<B*>(call.array);
  const Tile<Predictor::kLine> tile(call.grid, blockIdx.x);
  const u32* src = call.frame + call.body() + entry.start();
  B values[kBlockLen];
  if (entry.form() == kCoded && words > __popc(entry.nibbles())) {
    if (!decode_strips(values, src, u32(words), entry, step, tile, predictor, coder, shared)) return false;
  } else if (entry.form() == kUniform && words == kValueWords) {
    GOSZ_UNROLL
    for (B& value : values) value = exceptions::get_value<B>(src);
  } else if (entry.form() == kPlain && words == tile.size() * kValueWords) {
    for (u32 i = threadIdx.x; i < tile.size(); i += kThreads) {
      array[tile.index_in_tile(i)] = exceptions::get_value<B>(src + i * kValueWords);
    }
    return true;
  } else {
    return false;
  }
  transfer::store(array, values, tile, shared.rows);
  return true;
}

template <class T, class Predictor, class Coder>
GOSZ_DEVICE void decode_tile(const Call& call, const Predictor& predictor, Coder coder, Shared& shared) {
  const bool ok = decode_checked<T>(call, predictor, coder, shared);
  frame::report(call.result, ok, call.frame, call.capacity, call.workspace->header, call.header_words);
}

}  // namespace gosz
