// Compresses one tile in one pass over its values. The twin of encode.go.
#pragma once

#include "pipeline/elements.cuh"
#include "pipeline/layout.cuh"
#include "stage/exceptions/exceptions.cuh"

namespace gosz {

// Sets the block to the values' codes, and returns the strip's exceptions. The whole warp must call it.
template <class T, class Elements, bool kLine>
GOSZ_DEVICE exceptions::Section<T> quantize_tile(Block& block, Bits<T> (&values)[kBlockLen], const Elements& array,
                                                 const Tile<kLine>& tile, const Quantizer<T>& quantizer,
                                                 Shared& shared) {
  int note;
  Range<T> range;
  bool meets_fills;
  const u32 missed = quantizer.quantize(values, tile.valid, note, range, meets_fills);
  if (lane() == 0) shared.range<T>(warp()) = range, shared.meets_fills[warp()] = meets_fills;
  const exceptions::Section<T> section(values, missed, tile.valid, note, [&] { return array.at(tile.origin); });
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) block[i] = u32(values[i]);
  if (section.has_values()) exceptions::hide<kLine ? 1 : 4>(block, missed, tile.valid);
  return section;
}

// Leaves residuals, and zeros outside the array. The whole thread block must call it.
template <class Predictor>
GOSZ_DEVICE lorenzo::Prediction predict_tile(Block& block, const Tile<Predictor::kLine>& tile,
                                             const Predictor& predictor, Shared& shared) {
  const lorenzo::Prediction prediction = predictor.forward(block, tile, shared.rows, shared.prediction);
  if (tile.size() < kTileLen) {
    // This keeps the compiler from turning the branch into work for every tile.
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (!(tile.valid >> i & 1)) block[i] = 0;
    }
  }
  return prediction;
}

template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE void write_tile(const Call& call, const Elements& array, const Predictor& predictor, Coder coder,
                            Shared& shared) {
  using B = Bits<T>;
  constexpr bool kLine = Predictor::kLine;
  constexpr u32 kValueWords = sizeof(T) / 4;
  const Tile<kLine> tile(call.grid, blockIdx.x);
  const Quantizer<T> quantizer(call.limits);
  scan::LookBack look_back(call.slots);

  B values[kBlockLen];
  array.load(values, tile, shared.rows);
  coder.begin_encoding();

  Block block;
  const exceptions::Section<T> section = quantize_tile(block, values, array, tile, quantizer, shared);
  if (warp() == 0) look_back.begin();
  const lorenzo::Prediction prediction = predict_tile(block, tile, predictor, shared);
  coder.measure(block, tile.valid, shared.rows);
  if (lane() == 0) shared.only_exceptions[warp()] = section.uniform;
  const Directory directory(Descriptor::of(coder.words, section.words, coder.tag), shared.descriptors);
  const bool is_uniform =
      (!directory.nibbles && call.workspace->trusted) || !any_lane(!shared.only_exceptions[lane() % kWarps]);
  const u32 coded_words = 1 + directory.words(), plain_words = tile.size() * kValueWords;
  const Form form = is_uniform && plain_words ? kUniform : coded_words < plain_words ? kCoded : kPlain;
  const u32 words = form == kUniform ? kValueWords : lesser(coded_words, plain_words);

  // A fitted coder's table lies between the index and the first tile, so that tile's block makes room for it.
  const u32 table_words = blockIdx.x == 0 && call.table ? call.table->words : 0;
  if (warp() == 0) look_back.announce(table_words + words);
  if (form == kCoded) coder.prepare(block, shared.rows);
  if (warp() == 0) {
    const u64 start = look_back.start(table_words + words) + table_words;
    if (lane() == 0) shared.start = start, shared.index = blockIdx.x, shared.limits = call.limits;
    if (lane() == 0) shared.words = words, shared.table_words = table_words;
  } else if (warp() == 1) {
    // This warp would otherwise only wait. It is among those that hash, so the range is there before the last sum is.
    // A fence empties the multiprocessor's cache, so it must be rare.
    if (call.seal->add_range(shared.range<T>(lane() % kWarps).of_warp())) __threadfence();
  }
  __syncthreads();
  const u64 start = shared.start;
  if (4 * (call.body() + start + words) > call.capacity) return;
  GOSZ_NO_UNROLL
  for (u32 i = threadIdx.x; i < table_words; i += kThreads) call.frame[call.body() + i] = call.table->stored[i];
  u32* dst = call.frame + call.body() + start;
  if (threadIdx.x == 0) {
    const bool is_coded = form == kCoded;
    const Entry entry = Entry::of(start, form, is_coded ? prediction.choice : 0, is_coded ? directory.nibbles : 0);
    store_pair(call.entry(blockIdx.x), entry.bits);
  }

  if (form == kCoded) {
    if (threadIdx.x == 0) dst[0] = prediction.base;
    directory.write(dst + 1);
    dst += 1 + directory.own_start();
    coder.write(dst, block, shared.rows);
    if (!section.words) return;
  }
  const Tile<kLine> same_tile(call.grid, shared.index);
  const Quantizer<T> same_quantizer(shared.limits);
  const bool meets_fills = any_lane(shared.meets_fills[lane() % kWarps]);
  const auto settled = [&](u64 index) { return same_quantizer.settle(array.at(index), meets_fills); };
  if (form == kCoded)
    return section.write(dst + coder.words, same_tile.valid,
                         [&](u32 i) { return settled(same_tile.index_in_block(i)); });
  // A uniform tile is stored as a plain one that stops after its first value.
  for (u32 i = threadIdx.x; i < words / kValueWords; i += kThreads) {
    exceptions::put_value(dst + i * kValueWords, settled(same_tile.index_in_tile(i)));
  }
}

// Writes all of a frame that the tiles do not, and reports the outcome. The last thread block's first warp must call
// it.
GOSZ_DEVICE void finish_frame(const Call& call, u64 end) {
  const u64 payload_end = call.body() + end, size = 4 * (payload_end + trailer::words_for(call.limits));
  const bool fits = size <= call.capacity;
  if (fits) {
    frame::write_header(call.frame, call.workspace->header, call.header_words, size, call.limits->bound);
    if (lane() == 0) store_pair(call.entry(gridDim.x), end);
    __syncwarp();
  }
  const u32 sum = call.hash_of_payload(fits);
  const Range<double> range = call.seal->take_range();
  if (fits) trailer::write(call.frame, call.header_words, payload_end, sum, range, call.limits);
  if (lane() == 0) *call.result = {size, fits ? kOk : kShortBuffer};
}

template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE void encode_tile(const Call& call, const Elements& array, const Predictor& predictor, Coder coder,
                             Shared& shared) {
  write_tile<T>(call, array, predictor, coder, shared);
  // The words are read back for the checksum, so that no coder need know of it.
  const bool has_checksum = load_constant(&call.limits->checksum);
  if (has_checksum) __syncthreads();
  const u64 end = shared.start + shared.words;
  if (warp() < kHashWarps) {
    const bool hashes = has_checksum && 4 * (call.body() + end) <= call.capacity;
    const u32 words = hashes ? shared.table_words + shared.words : 0;
    call.hash_tile(shared.start - shared.table_words, words, hashes);
  }
  if (blockIdx.x != gridDim.x - 1) return;
  __syncthreads();
  if (warp() == 0) finish_frame(call, end);
}

template <class T, class Predictor, class Coder>
GOSZ_DEVICE void encode_tile(const Call& call, const Predictor& predictor, Coder coder, Shared& shared) {
  encode_tile<T>(call, Floats<T>(call.array), predictor, coder, shared);
}

}  // namespace gosz
