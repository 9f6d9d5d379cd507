// The fast path's encoder. Teams of two warps draw tickets, and take a tile each through 16-bit codes in shared memory.
// At the first tile that does not suit them they stop. The kernel in rest.cuh then does the others, and ends the frame.
#pragma once

#include "pipeline/fast/outbox.cuh"
#include "pipeline/fast/quantize.cuh"
#include "pipeline/fast/team.cuh"
#include "stage/strips/fast.cuh"

namespace gosz::fast {

template <class E, Layout kLayout, class Coder>
struct EncoderMemory : Elements<E>::EncoderTable {
  static constexpr bool kHasTable = Coder::kHasTable || Elements<E>::kHasTable;
  using Table = typename Elements<E>::EncoderTable;
  static constexpr u32 kTableBytes = sizeof(typename Coder::Encoder) + (std::is_empty_v<Table> ? 0 : sizeof(Table));

  // A multiprocessor takes 16 warps, and with a table they are in one thread block, to hold that once. They
  // leave the rest of an H100's shared memory as L1 cache, which the loads in flight need.
  // The teams of a place's components share a thread block too, and then it takes 18.
  static constexpr u32 kJoined = kComponents<E>;
  static constexpr u32 kAllTeams = (16 / kTeam + kJoined - 1) / kJoined * kJoined,
                       kTeams = kHasTable ? kAllTeams : kJoined;
  static_assert(kJoined == 1 || !kHasTable);
  // A thread block gets a multiple of 128 bytes, of which the driver takes 1 KiB.
  static constexpr u32 kBlockBytes = 196 * 1024 / (kAllTeams / kTeams) / 128 * 128 - 1024;

  struct Notes {
    Quad costs[kTeam];
    Span spans[kTeam];
    u32 descriptors[kStrips], packed_words[kTeam];
    u32 next;
    Annex<Wide<E>, kLayout> annexes[kTeam];
  };

  // A warp's region is a spool, a small gap, and a slot for each of its strips. Packed words grow from the gap over the
  // slots that have been read, and then move to the spool to wait for their place.
  static constexpr u32 kRegionWords =
      ((kBlockBytes - kTableBytes - sizeof(Quad)) / kTeams - sizeof(Notes)) / kTeam / 16 * 4;
  static constexpr u32 kSlotsAt = kRegionWords - kOwnStrips * Slot<kLayout>::kWords;
  static constexpr u32 kHeadWords = 12;  // for the tile's base and directory
  static constexpr u32 kSpoolWords = kSlotsAt - kHeadWords - 8 * kOwnStrips;
  static_assert(kSpoolWords >= Outbox::kLeastSpoolWords && kStripRoom <= Slot<kLayout>::kWords + 8);

  struct OfTeam : Notes {
    alignas(16) u32 regions[kTeam][kRegionWords];
  };

  typename Coder::Encoder encoder;
  OfTeam teams[kTeams];  // A card with less shared memory gets fewer.
};

// Starts to bring two strips of floats into the L2 cache, from `last` down. More, or any of doubles, gain nothing.
template <class T, Layout kLayout>
GOSZ_DEVICE void prefetch_strips(const Call& call, const Tile<T, kLayout>& tile, u32 index, u32 last) {
  if (sizeof(T) != 4 || index >= call.tiles || !tile.is_whole()) return;
  tile.prefetch_strip(last), tile.prefetch_strip(last - 1);
}

// Moves a strip's exceptions from the annex to `out`, if they fit both, and adds them to its descriptor.
template <class Annex>
GOSZ_DEVICE Descriptor append_section(u32& out, u32 end, Descriptor strip, const Annex& annex, u32 i) {
  const u32 first = annex.sections[i].first, count = agreed(annex.sections[i].count);
  if (any_lane(first + count <= Annex::kWords && out + 4 * count <= end)) {
    GOSZ_NO_UNROLL
    for (u32 k = lane(); k - lane() < count; k += 32) {
      if (k < count) store_shared(out + 4 * k, annex.words[first + k]);
    }
    out += 4 * count;
  }
  return {strip.bits | Descriptor::of(0, count, 0).bits};
}

// A tile that coding would not shorten is stored as its values, each as it would decode. A warp writes its half.
template <class E, Layout kLayout>
__device__ __noinline__ void put_plain(u32* to, Elements<E> elements, Tile<E, kLayout> tile, u32 warp,
                                       const Limits* limits, bool may_meet_fills) {
  using T = Wide<E>;
  const Quantizer<T> quantizer(limits);
  const u32 count = tile.size() / kTeam;
  GOSZ_NO_UNROLL
  for (u32 i = lane(); i < count + warp * tile.odd_one(); i += 32) {
    const Bits<T> bits = elements.at(tile.value(warp * count + i));
    exceptions::put_value(to + i * sizeof(T) / 4, quantizer.settle(bits, may_meet_fills));
  }
}

template <class E, Layout kLayout, class Coder, class Predictor>
GOSZ_DEVICE void encode_tiles(const Call& call, Ledger& ledger, Elements<E> elements, const Predictor& predictor) {
  using T = Wide<E>;
  using Memory = EncoderMemory<E, kLayout, Coder>;
  using Tile = fast::Tile<E, kLayout>;
  using Batching = typename Tile::Batching;
  constexpr u32 kValueWords = sizeof(T) / 4, kSlotWords = Slot<kLayout>::kWords, kZero = Elements<E>::kZero;
  constexpr u32 kOwnBatches = kOwnStrips * Batching::kBatches, kHeadWords = Memory::kHeadWords;
  constexpr u32 kNone = kBias + Coder::kExtraBias * kBothHalves, kMaxSpan = Predictor::kMaxSpan - 2 * Coder::kExtraBias;
  constexpr u32 kJoined = Memory::kJoined, kPairOffset = Survey<E, kLayout>::kPairOffset;

  const std::conditional_t<kJoined == 1, Team<Memory::kTeams == 1>, JoinedTeam> team = {kTeam};
  Memory& memory = block_memory<Memory>();
  typename Memory::OfTeam& shared = memory.teams[team.number];
  // A ticket is for a place, and the first of its teams draws it.
  const u32 component = kJoined == 1 ? 0 : team.number;
  typename Memory::OfTeam* const joined = &shared - component;
  const auto draws = [&] { return team.thread() == 0 && component == 0; };
  // Some team will draw this tile first, so memory need not be idle while the tickets are on their way.
  if (Memory::kTeams == 1) {
    prefetch_strips(call, Tile(call.array, call.grid, blockIdx.x), blockIdx.x, (team.warp + 1) * kOwnStrips - 1);
  }
  const bool is_keeper = blockIdx.x == 1 && team.number == 0 && team.warp == 0 && ledger.has_workers();
  if (draws()) shared.next = is_keeper ? Ledger::kKeeper : atomicAdd(&ledger.tickets, 1u);
  const Places places(call, &ledger, ledger.phase(), kJoined);
  auto screen = elements.begin_encoding(call, memory);
  if constexpr (Coder::kHasTable) memory.encoder.load(call.table);
  __syncthreads();

  const u32 warp = team.warp, first_strip = warp * kOwnStrips, first_batch = warp * kOwnBatches;
  u32* const region = shared.regions[warp];
  u32* const slots = region + Memory::kSlotsAt;
  u32* const packing = region + Memory::kSpoolWords;
  Outbox outbox(call, places, region);
  Range<T> range = Range<T>::none();
  const u32 first_ticket = agreed(joined->next);
  if (first_ticket == Ledger::kKeeper) {
    if (warp == 0 && component == 0) places.keep_ledger();
    return;
  }
  u32 index = kJoined * first_ticket + component;
  Tile tile(call.array, call.grid, index);
  typename Elements<E>::Batch values;
  if (index < call.tiles) tile.load(values, first_batch + kOwnBatches - 1);

  while (index < call.tiles) {
    // First, the values become codes. The last strip goes first, since a tile that is too long for the spool waits over
    // the first.
    Survey<E, kLayout> survey(screen, tile, shared.annexes[warp]);
    GOSZ_NO_UNROLL
    for (int batch = kOwnBatches - 1; batch >= 0; batch--) {
      const u32 i = batch / Batching::kBatches;
      if constexpr (kJoined == 1) {
        outbox.free_from(Memory::kSpoolWords + i * kSlotWords);
        survey.add_batch(values, first_batch + batch, slots + i * kSlotWords);
      } else {
        // Other teams may fill a slot only after a barrier. One serves all but the first, which is needed longest.
        if (i == kOwnStrips - 1 || i == 0) outbox.free_from(Memory::kSpoolWords + (i > 0) * kSlotWords), team.sync();
        survey.deal_batch(values, joined->regions[warp] + Memory::kSlotsAt + i * kSlotWords, sizeof(*joined) / 4);
      }
      if (batch) tile.load(values, first_batch + batch - 1);
    }
    survey.finish(call.limits, first_strip, slots);
    range.add(survey.range);
    if (lane() == 0) shared.spans[warp] = survey.span;
    team.sync();
    // After an atomicAdd, the compiler would wait for the result at once.
    const u32 ticket = draws() ? atomicInc(&ledger.tickets, ~0u) : 0;

    // The span decides the tile's way. Without the votes, the compiler would take the whole loop for divergent.
    const auto span_of = [&](u32 w) { return joined[w / kTeam].spans[w % kTeam]; };
    const auto whole_span = [&] {
      Span all = span_of(0);
      GOSZ_UNROLL
      for (u32 w = 1; w < kJoined * kTeam; w++) all.add(span_of(w));
      return all;
    };
    Span span = whole_span();
    if constexpr (kJoined > 1) {
      // Where many warps meet exceptions, the general path is the quicker.
      const auto is_awkward = [&] { return lane() < kJoined * kTeam && span_of(lane()).flags & Span::kIsAwkward; };
      if (any_lane(span.flags & Span::kIsAwkward) && __popc(ballot(is_awkward())) <= kJoined) {
        survey.look_again(tile, call.limits, first_strip, slots, shared.annexes[warp]);
        range.add(survey.range);
        team.sync();
        if (lane() == 0) shared.spans[warp] = survey.span;
        team.sync();
        span = whole_span();
      }
    }
    const bool is_flat = any_lane(span.least == span.most && !(span.flags & Span::kHasSections));
    bool is_uniform = any_lane(!(span.flags & Span::kIsMixed)) || (is_flat && memory.encoder.are_zeros_free());
    bool is_refused = any_lane(u32(span.most) - u32(span.least) > kMaxSpan);
    const bool is_coded = !is_uniform && !is_refused;
    const u32 base = span.least + u16(shared.regions[0][Memory::kSlotsAt] - kPairOffset - span.least);
    const int back = warp ? -int(kSlotWords + Memory::kSlotsAt) : 0;
    const Codes<kLayout> codes = {slots, back, pair_of(base, base) + kPairOffset};
    if (is_coded) {
      const Quad costs = is_flat ? Quad{} : predictor.price(codes, tile, first_strip);
      if (lane() == 0) shared.costs[warp] = costs;
    }
    typename Predictor::Differences differences(codes, tile);
    if (draws()) shared.next = ticket;
    team.sync();

    // The next tile's first values are on their way while this one is packed. All loads that outlive a branch share one
    // scoreboard, so nothing else may be loaded from global memory until the packing is done.
    const u32 next = kJoined * agreed(joined->next) + component;
    const Tile next_tile(call.array, call.grid, next);
    const auto load_next = [&] {
      if (next < call.tiles) return next_tile.load(values, first_batch + kOwnBatches - 1);
      __syncwarp();
      for (auto& x : values) x = 0;  // so that the old ones need no registers
    };
    Coder::kSparesRegisters ? load_next() : prefetch_strips(call, next_tile, next, first_strip + kOwnStrips - 1);

    // Second, the codes become packed words, in the same region.
    u32 choice = 0, out = 0;
    if (is_coded) {
      choice = predictor.choose(shared.costs);
      differences.begin(choice, first_strip);
      const u32 packing_at = agreed(shared_address(packing));
      u32 own_descriptor = 0;
      out = packing_at + 4 * kHeadWords;
      GOSZ_NO_UNROLL
      for (u32 i = 0; i < kOwnStrips; i++) {
        Pairs residuals;
        differences.template next<kNone>(residuals, choice, i == kOwnStrips - 1);
        const u32 end = packing_at + 4 * (kHeadWords + (i + 1) * kStripRoom);
        Descriptor strip = memory.encoder.put_strip(out, end, residuals, tile, first_strip + i);
        if (survey.with_sections >> i & 1) strip = append_section(out, end, strip, shared.annexes[warp], i);
        if (lane() == i) own_descriptor = strip.bits;
      }
      out = agreed((out - packing_at) / 4);
      if (lane() < kOwnStrips) shared.descriptors[first_strip + lane()] = own_descriptor;
      if (lane() == 0) shared.packed_words[warp] = out - kHeadWords;
      prefetch_strips(call, next_tile, next, first_strip + kOwnStrips - (Coder::kSparesRegisters ? 2 : 3));
    }
    const Places::Look look = outbox.look();
    if (!Coder::kSparesRegisters) load_next();

    // The place of a uniform or a skipped tile is not needed here, but a group's head must always look for its own.
    Entry entry = Entry::of(0, kUniform, 0, 0);
    u32 words = kValueWords;
    Pending packed = {Places::is_head(index) && warp == 0 ? index : Pending::kNone};
    bool is_skipped = false;
    if (is_coded) {
      team.sync();
      const Directory directory(Descriptor{lane() < kStrips ? shared.descriptors[lane()] : 0});
      is_refused = any_lane(directory.listed.bits == Descriptor::kRefused);
      const u32 head = 1 + __popc(directory.nibbles), plain_words = tile.size() * kValueWords;
      words = 1 + directory.words();
      is_skipped = any_lane(head + shared.packed_words[0] + shared.packed_words[1] != words);
      const bool is_plain = any_lane(words >= plain_words);
      entry = is_plain ? Entry::of(0, kPlain, 0, 0) : Entry::of(0, kCoded, choice, directory.nibbles);
      words = min(words, plain_words);
      const bool is_sent = !is_refused && !is_skipped;
      if (kJoined > 1 && any_lane(!directory.nibbles)) {
        // The span is that of all the components, so it does not show that one is flat.
        is_uniform = true, entry = Entry::of(0, kUniform, 0, 0), words = kValueWords;
      } else if (is_sent && !is_plain) {
        const u32 offset = 1 + directory.start_of(first_strip);
        packed = {index, warp ? offset : 0, kHeadWords - (warp ? 0 : head), out};
        if (warp == 0) directory.put(packing + packed.first + 1);
        if (team.thread() == 0) packing[packed.first] = base - kZero;
        __syncwarp();
      } else if (is_sent) {
        packed = {index, warp * words / kTeam, 0, words / kTeam + warp * tile.odd_one()};
        put_plain(packing, elements, tile, warp, call.limits, span.flags & Span::kHasSections);
      }
    }

    // Third, the tile's size is announced.
    const bool ends_here = is_refused || (is_skipped && warp == kTeam - 1 && !places.skip(index));
    if (team.thread() == 32 * (kTeam - 1)) {
      Ledger::Group& group = ledger.groups[index / Ledger::kGroupLen];
      ends_here ? ledger.refuse(index, call.tiles) : places.announce(index, words);
      group.flags[index % Ledger::kGroupLen] = is_skipped ? Ledger::kSkipped : u16(entry.bits >> Entry::kStartBits);
      if (is_uniform) {
        const T only = span.flags & Span::kIsMixed ? screen.value(base) : bit_cast<T>(elements.at(tile.origin));
        group.values[index % Ledger::kGroupLen] = bit_cast<Bits<T>>(only);
      }
    }
    __syncwarp();
    outbox.put(packed, packing, look);
    if constexpr (kJoined == 1) {
      index = is_refused ? call.tiles : next, tile = next_tile;
    } else {
      // Joined teams must leave together. They have fewer registers, so they work their tile out again.
      index = agreed(next), tile = Tile(call.array, call.grid, index);
    }
  }

  outbox.put({}, packing, outbox.look());
  call.seal->add_range(elements.end_encoding(screen, range));
  call.seal->add_sum(outbox.sum, 0);
}

}  // namespace gosz::fast
