// The general path's encoder, which takes any tile with any stages. A thread block compresses a tile in one pass over
// its values. The twin of encode.go.
#pragma once

#include "pipeline/layout.cuh"
#include "stage/exceptions/exceptions.cuh"

namespace gosz {

// Sets the block to the values' codes plus kOffset, and returns the strip's exceptions. The whole warp must call it.
template <u32 kOffset = 0, class T, class Elements, bool kLine>
GOSZ_DEVICE exceptions::Section<T> quantize_tile(Block& block, Bits<T> (&values)[kBlockLen], const Elements& array,
                                                 const Tile<kLine>& tile, const Quantizer<T>& quantizer,
                                                 Shared& shared) {
  if constexpr (kTakesLogarithms<Elements>) {
    // The trailer has the range of the values, and not that of their numbers.
    const Range<T> range = array.transform.forward(values, tile.valid);
    if (lane() == 0) shared.range<T>(warp()) = range;
  }
  const exceptions::Quantized<T> found =
      exceptions::quantize<kOffset, kLine>(block, values, tile.valid, quantizer, [&] { return array.at(tile.origin); });
  if (lane() == 0 && !kTakesLogarithms<Elements>) shared.range<T>(warp()) = found.range;
  if (lane() == 0) shared.meets_fills[warp()] = found.meets_fills;
  return found.section;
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

// Places the tiles of a grid that has a thread block for each. One whole warp makes each call, in this order.
struct BlockPlacer {
  const Call& call;
  scan::Ticket ticket;

  GOSZ_DEVICE scan::LookBack look_back() const { return {call.slots, ticket}; }

  // The first tile makes room for the table.
  GOSZ_DEVICE u32 before() const { return ticket.index == 0 ? call.table_words() : 0; }

  GOSZ_DEVICE void announce(u32 words) const { look_back().announce(before() + words); }
  GOSZ_DEVICE u64 start(u32 words) const { return look_back().start(before() + words) + before(); }
};

// Sets shared.entry, and writes a tile's words: into the frame, or else where shared.spooled then points.
template <class T, class Elements, class Predictor, class Coder, class Placer>
GOSZ_DEVICE void write_tile(const Call& call, u32 index, const Elements& whole, const Predictor& predictor, Coder coder,
                            Placer placer, Shared& shared) {
  using B = Bits<T>;
  constexpr bool kLine = Predictor::kLine;
  constexpr u32 kValueWords = sizeof(T) / 4, kOffset = kCodeOffset<T, Predictor>;
  const Elements& array = component_of(whole, index);
  const Tile<kLine> tile(call.grid, index / kComponents<Elements>);

  B values[kBlockLen];
  array.load(values, tile, shared.rows);
  const Quantizer<T> quantizer(call.limits);
  coder.begin_encoding();

  Block block;
  const exceptions::Section<T> section = quantize_tile<kOffset>(block, values, array, tile, quantizer, shared);
  if (threadIdx.x == 0) shared.index = index, shared.limits = call.limits;
  if (lane() == 0) shared.only_exceptions[warp()] = section.uniform;
  const lorenzo::Prediction prediction = predict_tile(block, tile, predictor, shared);
  coder.measure(block, tile.valid, shared.rows);
  const auto directory = Directory::of_warps(Descriptor::of(coder.words, section.words, coder.tag), shared.descriptors);
  const bool is_uniform =
      (!directory.nibbles && call.workspace->trusted) || !any_lane(!shared.only_exceptions[lane() % kWarps]);
  const u32 coded_words = 1 + directory.words(), plain_words = tile.size() * kValueWords;
  const Form form = is_uniform && plain_words ? kUniform : coded_words < plain_words ? kCoded : kPlain;
  const u32 words = form == kUniform ? kValueWords : lesser(coded_words, plain_words);

  if (warp() == 0) placer.announce(words);
  if (form == kCoded) coder.prepare(block, shared.rows);

  const auto place = [&] {
    if (warp() == 0) {
      const u64 start = placer.start(words);
      const bool is_coded = form == kCoded;
      const Entry entry = Entry::of(start, form, is_coded ? prediction.choice : 0, is_coded ? directory.nibbles : 0);
      if (lane() == 0) shared.entry = entry, shared.words = words;
    } else if (warp() == 1) {
      // This warp would otherwise only wait. It is among those that hash, so the range is there before the last sum is.
      // A fence empties the multiprocessor's cache, so it must be rare.
      if (call.seal->add_range(shared.range<T>(lane() % kWarps).of_warp())) __threadfence();
    }
  };
  const auto write = [&](u32* dst) {
    if (form == kCoded) {
      if (threadIdx.x == 0) dst[0] = prediction.base - kOffset;
      directory.write(dst + 1);
      dst += 1 + directory.own_start();
      coder.write(dst, block, shared.rows);
      if (!section.words) return;
    } else if (form == kUniform && warp() > 0) {
      return;
    }
    const Tile<kLine> same_tile(call.grid, shared.index / kComponents<Elements>);
    const Quantizer<T> same_quantizer(shared.limits);
    const bool meets_fills = any_lane(shared.meets_fills[lane() % kWarps]);
    const auto settled = [&](u64 index) { return same_quantizer.settle(array.at(index), meets_fills); };
    if (form == kCoded) {
      section.write(dst + coder.words, same_tile.valid, [&](u32 i) { return settled(same_tile.index_in_block(i)); });
      return;
    }
    // A uniform tile is stored as a plain one that stops after its first value.
    for (u32 i = threadIdx.x; i < words / kValueWords; i += kThreads) {
      exceptions::put_value(dst + i * kValueWords, settled(same_tile.index_in_tile(i)));
    }
  };
  const auto destination = [&] { return call.room_for(shared.entry.start(), words); };
  u32* spooled = write_and_place(coder.spool(shared.rows), words, place, destination, write);
  if (threadIdx.x == 0) shared.spooled = spooled;
}

// Copies words to a place in the frame, and returns the thread's hashes of them. The first kHashWarps warps call it.
GOSZ_DEVICE u32 copy_and_hash(const Call& call, u64 place, const u32* from, u32 words) {
  u32 *to = call.frame + place, sum = 0;
  _Pragma("unroll 2") for (u32 i = threadIdx.x; i < words; i += 32 * kHashWarps) sum +=
      trailer::hash_word(to[i] = from[i], call.place_of(place) + i);
  return sum;
}

// Writes half of an entry of the index, and returns its hash.
GOSZ_DEVICE u32 put_entry(const Call& call, u32 index, Entry entry, u32 half) {
  const u64 at = call.header_words + 2 * u64(index) + half;
  return trailer::hash_word(call.frame[at] = u32(entry.bits >> 32 * half), call.place_of(at));
}

// Finishes the work of write_tile, and returns the thread's hashes of all that the block has written. The first
// kHashWarps warps must call it, after a barrier.
GOSZ_DEVICE u32 finish_tile(const Call& call, u32 index, const Shared& shared) {
  if (!call.room_for(shared.entry.start(), shared.words)) return 0;
  const u64 at = call.body() + shared.entry.start();
  const u32 sum = threadIdx.x < 2 ? put_entry(call, index, shared.entry, threadIdx.x) : 0;
  if (shared.spooled) return sum + copy_and_hash(call, at, shared.spooled, shared.words);
  if (!call.first_place && !load_constant(&call.limits->checksum)) return 0;
  // The words are read back, so that no coder need know of the checksum.
  return sum + trailer::hash_words<8>(call.frame - call.first_place, at + call.first_place, shared.words, threadIdx.x,
                                      32 * kHashWarps);
}

// Likewise for a fitted coder's table, in one thread block.
GOSZ_DEVICE u32 put_table(const Call& call) {
  if (!call.table || !call.room_for(0, call.table->words)) return 0;
  return copy_and_hash(call, call.body(), call.table->stored, call.table->words);
}

// Writes all of a frame that the tiles do not, and reports the outcome. take_sum() gives the sum of the tiles' hashes,
// once all are there. `has_tiles` says whether this kernel has written any. One whole warp must call it.
template <class TakeSum>
GOSZ_DEVICE void finish_frame(const Call& call, u64 end, bool has_tiles, TakeSum take_sum) {
  const u64 payload_end = call.body() + end, size = 4 * (payload_end + trailer::words_for(call.limits));
  const bool fits = size <= call.capacity;
  u32 of_header = 0;
  GOSZ_NO_UNROLL
  for (u32 i = lane(); i < call.header_words; i += 32) {
    const u32 word = frame::header_word(i, call.workspace->header, size, load_constant(&call.limits->bound));
    if (fits) call.frame[i] = word;
    of_header += trailer::hash_word(word, i);
  }
  const u32 last_entry = warp_sum(fits && lane() < 2 ? put_entry(call, call.tiles, {end}, lane()) : 0);
  const u32 sum = last_entry + take_sum(), with_header = sum + warp_sum(of_header);
  const Range<double> range = call.seal->take_range(has_tiles);
  if (fits && call.first_place) call.hand_over(sum, payload_end);
  if (fits) trailer::write(call.frame, payload_end, with_header, range, call.limits);
  if (lane() == 0) *call.result = {size, fits ? kOk : kShortBuffer};
}

// The grid has a thread block for each tile, which has drawn its ticket from the call's slots.
template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE void encode_drawn_tile(const Call& call, scan::Ticket ticket, const Elements& array,
                                   const Predictor& predictor, Coder coder, Shared& shared) {
  write_tile<T>(call, ticket.index, array, predictor, coder, BlockPlacer{call, ticket}, shared);
  __syncthreads();
  if (warp() < kHashWarps) {
    call.seal->add_sum(finish_tile(call, ticket.index, shared) + (ticket.index == 0 ? put_table(call) : 0));
  }
  if (ticket.index != gridDim.x - 1) return;
  __syncthreads();
  const auto take_sum = [&] { return call.seal->take_sum(kHashWarps * gridDim.x); };
  if (warp() == 0) finish_frame(call, shared.entry.start() + shared.words, true, take_sum);
}

template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE void encode_tile(const Call& call, const Elements& array, const Predictor& predictor, Coder coder,
                             Shared& shared) {
  encode_drawn_tile<T>(call, scan::draw_ticket(call.slots), array, predictor, coder, shared);
}

template <class T, class Predictor, class Coder>
GOSZ_DEVICE void encode_tile(const Call& call, const Predictor& predictor, Coder coder, Shared& shared) {
  encode_tile<T>(call, Floats<T>(call.array), predictor, coder, shared);
}

}  // namespace gosz
