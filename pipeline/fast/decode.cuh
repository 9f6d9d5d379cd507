// The fast path's decoder. A warp takes a tile, strip by strip, and a team takes neighbouring tiles.
//
// If the coder or the elements have a table, one thread block stays on each multiprocessor, and its teams draw tickets.
// Otherwise a thread block is one team, and takes one tile for each warp. No warp waits for another thread block.
#pragma once

#include "pipeline/fast/ledger.cuh"
#include "pipeline/fast/restore.cuh"
#include "pipeline/fast/team.cuh"
#include "stage/strips/fast.cuh"

namespace gosz::fast {

template <class E, Layout kLayout, class Coder>
struct DecoderMemory : Elements<E>::DecoderTable {
  static constexpr bool kHasTable = Coder::kHasTable || Elements<E>::kHasTable;
  static constexpr u32 kLargestTeam = kComponents<E> == 1 ? 4 : kComponents<E>;
  static constexpr u32 kWarps = kHasTable ? Coder::kDecoderWarps : kLargestTeam;

  struct OfWarp {
    // The stage runs on over the words that the coder can spare between strips.
    static constexpr u32 kStageWords = Restorer<E, kLayout>::kStageWords;
    static constexpr u32 kScratchAt = kStageWords > Coder::kSpareWords ? kStageWords - Coder::kSpareWords : 0;

    alignas(16) u32 window[Window<Coder::kWindowWords>::kRoom];
    alignas(16) u32 stage[kScratchAt + Coder::kScratchWords + !Coder::kScratchWords];
  };

  typename Coder::Decoder decoder;
  u32 tickets[kWarps / 2][2];
  OfWarp warps[kWarps];  // A card with less shared memory gets fewer.
};

// Memory takes a row of the array faster if its tiles' parts come together, so a team stores each strip in step.
// No data depends on this.
template <class E, Layout kLayout, class Team>
struct Pace {
  const Team& team;
  u32 steps = kLayout == kLine ? kStrips : 0;

  GOSZ_DEVICE void step() {
    if (kLayout != kLine) team.sync(), steps++;
  }
  GOSZ_DEVICE void finish_tile() {
    GOSZ_NO_UNROLL
    while (steps < kStrips) step();
  }

  // Returns once single values can go over the tile's strips. That matters only where other warps store those.
  GOSZ_DEVICE void await_strips(const Call&, u32) {}
};

// Memory is slow to turn from writing to reading, so the frame comes into the L2 cache in a few long bursts. The first
// tiles of each period share out the words of the next. `words` is how many follow the index.
GOSZ_DEVICE void prefetch_burst(const Call& call, u32 index, u64 words) {
  constexpr u32 kShare = 16, kLead = 500;  // in tiles
  constexpr float kBurstWords = 2.5e6f;  // at most, as the period is a power of two
  constexpr u64 kMostBytes = 16384;  // of one request
  const u32 fitting = u32(fminf(__fdividef(kBurstWords * float(call.tiles), float(words)), 4096));
  const u32 period = 1 << highest_bit(max(fitting, kShare));
  const u32 turn = index & (period - 1), first = index - turn + kLead + turn * kShare;
  if (turn * kShare >= period || first >= call.tiles) return;
  const u64 start = Entry{load_pair(call.entry(first))}.start();
  const u64 stop = lesser(Entry{load_pair(call.entry(min(first + kShare, call.tiles)))}.start(), words);
  if (start >= stop) return;
  const u64 from = u64(call.frame + call.body() + start) & -16ull, to = u64(call.frame + call.body() + stop) & -16ull;
  GOSZ_NO_UNROLL
  for (u64 at = from; at < to; at += kMostBytes) {
    if (lane() == 0) prefetch_bytes(reinterpret_cast<const void*>(at), u32(lesser(to - at, kMostBytes)));
  }
}

// One warp's work on one tile. Its calls return whether what they read is well formed.
template <class E, Layout kLayout, class Coder, class Predictor, class Pace>
struct TileDecoder {
  using T = Wide<E>;
  using Memory = typename DecoderMemory<E, kLayout, Coder>::OfWarp;
  using Window = fast::Window<Coder::kWindowWords>;
  using Restorer = fast::Restorer<E, kLayout>;
  using Tile = fast::Tile<E, kLayout>;
  static constexpr u32 kValueWords = sizeof(T) / 4;

  const Call& call;
  Elements<E> elements;
  const typename Elements<E>::DecoderTable& table;
  const typename Coder::Decoder& decoder;
  Memory& memory;
  Pace& pace;

  // Takes a section that is only a mask of one value, if it lies in the window.
  GOSZ_DEVICE bool find_mask(Mask& mask, const Window& window, u32 at, u32 words, const Restorer& restorer) const {
    if (sizeof(T) != 4 || words < 4 || at + words > window.end) return false;
    const u32* section = window.at(at);
    const u32 all = section[1], some = section[2];
    if (any_lane(section[0] != exceptions::kOneValue || words != 4 + __popc(some))) return false;
    mask.places = some >> lane() & 1 ? section[3 + __popc(some & lanes_below())] : -(all >> lane() & 1);
    mask.bits = u32(restorer.element(section[words - 1]));
    return true;
  }

  GOSZ_DEVICE bool decode_strips(u32 index, const Tile& tile, Window& window, Entry entry,
                                 const Restorer& restorer) const {
    const u32 head = 1 + __popc(entry.nibbles());
    if (window.size < head || entry.choice() >= Predictor::kChoices) return false;
    const Directory directory(entry.nibbles(), [&](u32 i) { return *window.at(1 + i); });
    if (1 + directory.words() != window.size) return false;

    typename Predictor::Sums sums(entry.choice(), *window.at(0) + Quantizer<T>::shift_for(0), tile);
    typename Coder::Progress progress = {};
    u32 at = head, unpatched = ballot(directory.listed.exception_words());
    GOSZ_NO_UNROLL
    for (u32 s = 0; s < kStrips; s++) {
      const Descriptor own = {agreed(lane() == s ? directory.listed.bits : 0)};
      const Strip strip = {own, s, at, directory.listed, sums.is_along_x()};
      if (at + strip.coder_words() > window.end) window.move_to(at);
      sums.begin_strip();
      if (!decoder.add_strip(sums.partial, strip, window, tile, progress, memory.stage + Memory::kScratchAt))
        return false;
      at += strip.coder_words();
      Block codes;
      sums.finish_strip(codes);

      Mask mask = {};
      int origin = 0;
      if (const u32 words = strip.exception_words()) {
        if (find_mask(mask, window, at, words, restorer)) unpatched &= ~(1 << s);
        if (sizeof(T) == 8) {
          const u32 first = agreed(at < window.end ? *window.at(at) : load_constant(window.source + at));
          origin = Quantizer<T>::origin_of(int(first) >> exceptions::kKindBits);
          if (words == 1 && first == u32(origin) << exceptions::kKindBits) unpatched &= ~(1 << s);
        }
      }
      pace.step();
      restorer.store(tile, s, codes, mask, origin, memory.stage);
      window.pass(at += strip.exception_words());
    }

    // Other exceptions come last, when the sums need no registers.
    bool ok = true;
    if (unpatched) {
      pace.await_strips(call, index);
      const u32 sections = 1 + directory.listed_start() + directory.listed.coder_words();
      GOSZ_NO_UNROLL
      for (; unpatched; unpatched &= unpatched - 1) {
        const u32 s = lowest_bit(unpatched), words = from_lane(directory.listed.exception_words(), s);
        ok &=
            patch_strip(Tile(call.array, call.grid, index), s, window.source + from_lane(sections, s), words, restorer);
      }
    }
    return !any_lane(!ok);
  }

  // Adds the hashes of the tile's entry and its words to `sum`. The buffer must hold the index.
  GOSZ_DEVICE bool decode(u32 index, u32& sum) const {
    const TileWords found = find_tile<T>(call, index);
    if (any_lane(!found.is_sound)) return false;
    const u32 entry_at = call.place_of(call.header_words + 2 * index);
    if (lane() < 2) sum += trailer::hash_word(u32(found.entry.bits >> 32 * lane()), entry_at + lane());
    prefetch_burst(call, index, frame::size(call.frame) / 4 - call.body());

    const Restorer restorer(call.frame, call.limits, elements, table);
    const Tile tile(call.array, call.grid, index);
    const Entry entry = {u64(agreed(u32(found.entry.bits >> Entry::kStartBits))) << Entry::kStartBits};
    const u64 place = call.body() + found.entry.start();
    Window window = {memory.window, call.frame + place, call.place_of(place), agreed(found.count)};
    if (lane() == 0) memory.window[0] = 0;
    window.move_to(0);

    bool ok = true;
    if (entry.form() == kCoded) {
      ok = decode_strips(index, tile, window, entry, restorer);
    } else if (entry.form() == kUniform && window.size == kValueWords) {
      Bits<T> only;
      memcpy(&only, window.at(0), sizeof only);
      const auto access = restorer.repeated(only);
      GOSZ_NO_UNROLL
      for (u32 s = 0; s < kStrips; s++) pace.step(), tile.store(s, [&](Place, Place) { return access; });
    } else if (entry.form() == kPlain && window.size == tile.size() * kValueWords) {
      pace.await_strips(call, index);
      store_plain(elements, tile, window.source, restorer);
      window.pass(window.size);
    } else {
      ok = false;
    }
    sum += window.sum;
    return ok;
  }
};

// Whether the checksum holds, given the sum of the hashes of all that the tiles have. One whole warp must call it.
GOSZ_DEVICE bool holds_checksum(const Call& call, u32 sum) {
  const frame::Parts parts(call.frame, call.capacity);
  if (!parts.has_checksum() && !call.first_place) return true;
  // The index ends with an entry that is no tile's, and any table follows that.
  const u64 table_words = Entry{load_pair(call.entry(0))}.start();
  if (table_words > kTileLen || call.body() + table_words > parts.payload_end) return false;
  const u32* const outer = call.frame - call.first_place;
  sum += warp_sum(trailer::hash_words(outer, call.first_place + call.body() - 2, 2 + u32(table_words), lane(), 32));
  if (call.first_place) return call.hand_over(sum, parts.payload_end), true;
  return trailer::holds(call.frame, call.header_words, parts, sum);
}

template <class E, Layout kLayout, class Coder, class Predictor>
GOSZ_DEVICE void decode_tiles(const Call& call, Ledger& ledger, Elements<E> elements) {
  using Memory = DecoderMemory<E, kLayout, Coder>;
  using Team = fast::Team<!Memory::kHasTable>;
  using Pace = fast::Pace<E, kLayout, Team>;
  constexpr u32 kLargestTeam = Memory::kLargestTeam;
  const auto report = [&](bool ok) {
    frame::report(call.result, ok, call.frame, call.capacity, call.workspace->header, call.header_words);
  };
  if (call.capacity < 4 * call.body()) return report(false);

  // Where tiles share sectors of memory, more must keep step, so that a sector's parts meet in the cache.
  const bool splits_sectors = call.grid.count_x > 1 && call.grid.nx * sizeof(E) % 32;
  const Team team = {Memory::kHasTable && !splits_sectors ? 2 : kLargestTeam};
  const u32 block_warps = Memory::kHasTable ? blockDim.x / 32 : kLargestTeam, own = team.number * team.warps;
  Memory& memory = block_memory<Memory>();
  if constexpr (Coder::kHasTable) {
    if (!memory.decoder.load(call.table)) return report(false);
  }
  if (!elements.begin_decoding(call, memory)) return report(false);
  if constexpr (Memory::kHasTable) __syncthreads();
  u32 sum = 0;
  bool ok = true;
  GOSZ_NO_UNROLL
  for (u32 first = blockIdx.x * block_warps + own, turn = 0; first < call.tiles; turn ^= 1) {
    Pace pace = {team};
    const TileDecoder<E, kLayout, Coder, Predictor, Pace> tiles = {
        call, elements, memory, memory.decoder, memory.warps[own + team.warp], pace};
    if (first + team.warp < call.tiles) ok &= tiles.decode(first + team.warp, sum);
    pace.await_strips(call, first + team.warp);
    if (!Memory::kHasTable) break;  // A warp that has left counts as being in step.

    // The ticket is drawn no sooner than this, so that neighbouring teams start together.
    pace.finish_tile();
    if (team.thread() == 0) memory.tickets[team.number][turn] = atomicInc(&ledger.tickets, ~0u);
    team.sync();
    first = gridDim.x * block_warps + agreed(memory.tickets[team.number][turn]) * team.warps;
  }
  if (call.seal->add_last_sum(sum, gridDim.x * block_warps)) {
    ok &= holds_checksum(call, sum);
    if (lane() == 0) ledger.tickets = 0;
  }
  report(ok);
}

}  // namespace gosz::fast
