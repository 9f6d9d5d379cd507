// The general path's decoder, in which a thread block takes a tile. The twin of decode.go.
#pragma once

#include "pipeline/layout.cuh"
#include "stage/exceptions/exceptions.cuh"

namespace gosz {

// Returns the function that clamps a value that is stored as it decodes.
template <class T>
GOSZ_DEVICE auto clamping(const Call& call, const Range<T>& range) {
  return [&call, range](Bits<T> bits) { return trailer::clamp_bits(bits, range, call.frame, call.limits); };
}

// Sets the block from a coded tile. Returns whether the warp's part is well formed. The whole thread block must call
// it.
template <class T, class Predictor, class Coder>
GOSZ_DEVICE bool decode_strips(Bits<T> (&values)[kBlockLen], const Call& call, const Tile<Predictor::kLine>& tile,
                               const Predictor& predictor, Coder& coder, Shared& shared) {
  constexpr u32 kOffset = kCodeOffset<T, Predictor>;
  const TileHead& head = shared.head;
  const auto own_words = [&] { return head.words + head.strips[warp()].start; };
  const Descriptor listed = head.strips[warp()].descriptor;
  u32 block[kBlockLen];
  bool ok = coder.read(block, own_words(), listed.coder_words(), listed.tag(), tile.valid, shared.rows);
  const lorenzo::Prediction prediction = {head.prediction.choice, head.prediction.base + kOffset};
  ok &= predictor.inverse(block, prediction, tile, shared.rows, shared.prediction);

  const Descriptor own = head.strips[warp()].descriptor;
  const u32* section = own_words() + own.coder_words();
  const int note = exceptions::note(section, own.exception_words());
  const Range<T> range = shared.range<T>(0);
  Quantizer<T>::template restore<kOffset>(values, block, shared.step<T>(), note, range);
  if (!own.exception_words()) return ok;
  if (Quantizer<T>::is_nudged(note)) {
    Quantizer<T>::nudge_fills(values, trailer::fills_of(call.frame, call.limits), range);
  }
  u32 missed;
  return ok & exceptions::patch(values, missed, section, own.exception_words(), tile.valid, clamping(call, range));
}

// Starts to bring a later tile's words into the L2 cache. One whole warp must call it.
GOSZ_DEVICE void prefetch_words(const Call& call) {
  const u32 index = blockIdx.x + call.grid.ahead;
  if (index >= call.tiles) return;
  const u64 start = Entry{load_pair(call.entry(index))}.start(), end = call.capacity / 4 - call.body();
  const u64 stop = lesser(lesser(end, start + kTileLen), Entry{load_pair(call.entry(index + 1))}.start());
  GOSZ_NO_UNROLL
  for (u64 at = start + 32 * lane(); at < stop; at += 32 * 32) prefetch(call.frame + call.body() + at);
}

// Sets all of shared.head but its form, which it returns. The buffer must hold the index. One whole warp must call it.
template <class T>
GOSZ_DEVICE u32 read_head(const Call& call, Shared& shared) {
  const T step = Quantizer<T>::step_for(frame::bound(call.frame));
  const auto [entry, words, is_sound] = find_tile<T>(call, blockIdx.x);
  if (!is_sound) return TileHead::kMalformed;
  if (blockIdx.x == 0 && call.table && call.table->state == StoredTable::kDamaged) return TileHead::kMalformed;

  TileHead& head = shared.head;
  const u32* src = call.frame + call.body() + entry.start();
  const bool is_coded = entry.form() == kCoded, has_directory = is_coded && words > __popc(entry.nibbles());
  const u32 base = has_directory ? load_constant(src) : 0;
  const Directory directory(src + 1, has_directory ? entry.nibbles() : 0);
  const Range<T> range = trailer::payload_range<T>(call.frame);
  const u32 start = 1 + directory.listed_start();
  if (lane() < kWarps) head.strips[lane()] = {directory.listed, start};
  if (lane() == 0) {
    head.words = src, head.count = words, head.prediction = {entry.choice(), base};
    shared.step<T>() = step, shared.range<T>(0) = range;
  }
  const bool adds_up = from_lane(start, kWarps) == words && has_directory;
  return is_coded && !adds_up ? TileHead::kMalformed : entry.form();
}

// Returns whether the warp's part of the tile is well formed.
template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE bool decode_checked(const Call& call, const Elements& whole, const Predictor& predictor, Coder& coder,
                                Shared& shared) {
  using B = Bits<T>;
  constexpr u32 kValueWords = sizeof(T) / 4;
  if (call.capacity < 4 * call.body()) return false;
  if (warp() == 0) {
    const u32 form = read_head<T>(call, shared);
    if (lane() == 0) shared.head.form = form;
  }
  const Elements& array = component_of(whole, blockIdx.x);
  const Tile<Predictor::kLine> tile(call.grid, blockIdx.x / kComponents<Elements>);
  if (warp() == kWarps - 1) prefetch_words(call);
  coder.begin_decoding();
  __syncthreads();

  const TileHead& head = shared.head;
  B values[kBlockLen];
  if (head.form == kCoded) {
    if (!decode_strips<T>(values, call, tile, predictor, coder, shared)) return false;
  } else if (head.form == kUniform && head.count == kValueWords) {
    const B only = clamping(call, shared.range<T>(0))(exceptions::get_value<B>(head.words));
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = only;
  } else if (head.form == kPlain && head.count == tile.size() * kValueWords) {
    const auto clamp = clamping(call, shared.range<T>(0));
    for (u32 i = threadIdx.x; i < tile.size(); i += kThreads) {
      array.set(tile.index_in_tile(i), clamp(exceptions::get_value<B>(head.words + i * kValueWords)));
    }
    return true;
  } else {
    return false;
  }
  array.store(values, tile, shared.rows);
  return true;
}

// How many thread blocks hash a frame of some size ahead of their own tiles. Few do, so that the rest keep the device
// busy meanwhile: 64 of them at most, until each has 16 runs.
GOSZ_DEVICE u32 hashing_blocks(const Call& call, u64 size) {
  const u32 runs = u32(size / (4 * trailer::kSumRun));
  return lesser(greater(lesser(runs + 1, 64u), runs / 16), call.tiles);
}

// As trailer::check.
GOSZ_DEVICE bool check_frame(const Call& call) {
  // Most blocks can tell that they have no part in it without waiting for the frame's size.
  const bool has_part = blockIdx.x < hashing_blocks(call, call.capacity);
  if (!has_part || call.capacity < 4 * frame::kShapeAt) return true;
  return trailer::check(*call.seal, call.frame, call.capacity, hashing_blocks(call, frame::size(call.frame)));
}

template <class T, class Elements, class Predictor, class Coder>
GOSZ_DEVICE void decode_tile(const Call& call, const Elements& array, const Predictor& predictor, Coder coder,
                             Shared& shared) {
  if (!check_frame(call)) {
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
