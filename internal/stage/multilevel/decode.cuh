// Takes the tiles' steps from the streams, with a warp for each stream. The twin of decode.go, and of half of quads.go
// and bigs.go. Any bits give some codes.
#pragma once

#include "internal/stage/ans/decoder.cuh"
#include "internal/stage/multilevel/quantize.cuh"
#include "internal/stage/multilevel/tile.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kMostDecodeWarps = 16;

using QuadTables = ans::Tables<kQuadSymbols, kQuadContexts>;
using TokenTables = ans::Tables<kTokenSymbols, kTokenContexts>;
using MaskTables = ans::Tables<kMaskSymbols, kMaskContexts>;

struct WarpMemory {
  ans::Ring<> ring;
  Waiting queue[Queue::kRoom];
};

// The warps' own memory follows it.
struct SharedTables {
  QuadTables quads;
  TokenTables tokens;
  MaskTables masks;
  CodeLookups codes;
};

// Where a group's tables are, in shared or in global memory.
struct GroupTables {
  const QuadTables& quads;
  const TokenTables& tokens;
  const MaskTables& masks;
  const CodeLookups& codes;
};

template <class Decoder>
class TileDecoder {
  const GroupTables tables;
  Decoder& in;
  const Strand s;
  Queue queue;
  Codes* const codes = s.p.at<Codes>(s.pass.codes);

  GOSZ_DEVICE void set_wide(u32 slot, u32 place, u64 bits) const {
    u32* const words = s.wide(slot, place);
    words[0] = u32(bits);
    if (s.p.grid().value_size == 8) words[1] = u32(bits >> 32);
  }

  GOSZ_DEVICE void decode_mask(u32 mask, bool is_others) {
    u32 bits = 0;
    GOSZ_NO_UNROLL
    for (int row = 0; row < s.tile_rows; row++) {
      const Guess guess = s.guess(row, mask, bits);
      in.template top_up<2>();
      bits = row < s.rows ? guess.bits : 0;
      GOSZ_NO_UNROLL
      for (u32 quad = 0; quad < s.quads(); quad++) {
        bits ^= in.take(tables.masks.of[row < s.rows ? guess.context(quad) : kMaskContexts]).symbol << 4 * quad;
      }
      const u32 column = s.is_class_0() ? spread_bits(guess.evens) | spread_bits(bits) << 1 : bits;
      if (row < s.rows) s.masks(row) = (mask ? s.masks(row) : 0) | column << kColumnLen * mask;
      GOSZ_NO_UNROLL
      for (u32 left = bits; is_others && any_lane(left);) {
        const u32 i = highest_bit(left) % kColumnLen;
        const u64 value = in.template take_raw<u64, 0>(left ? 8 * s.p.grid().value_size : 0);
        if (left) set_wide(32 * row + lane(), i << s.is_class_0(), value);
        left &= ~(1 << i);
      }
    }
  }

  // The queue's columns have been stored with the size 2 for each big place.
  GOSZ_DEVICE void decode_bigs(bool is_class_0) {
    Waiting w;
    u32 bigs = queue.pop(w, is_class_0);
    const bool is_present = bigs;
    const u32 contexts[2] = {w.context(0), w.context(1)}, at = from_lane(s.at, w.slot % 32) + w.slot / 32 * s.stride;
    in.template top_up<kColumnLen>();
    do {
      const ans::Taken t = in.take(tables.tokens.of[!bigs ? kTokenContexts : bigs < 16 ? contexts[0] : contexts[1]]);
      const u32 i = highest_bit(bigs) % kColumnLen;
      const bool is_negative = !(permute(w.codes.w[0], w.codes.w[1], i) & kZeroCode);
      u32 n = t.look_up(tables.codes.firsts) + t.bits();  // how far the size exceeds 2
      if (any_lane(t.is_marked())) {
        const u32 width = greater<u32>(tables.codes.widths[t.symbol], ans::kStepBits) - ans::kStepBits;
        const u64 rest = in.template take_raw<u64, kColumnLen>(width) << ans::kStepBits;
        n += u32(rest);
        if (t.symbol == kExactToken) {
          set_wide(w.slot, i, rest | t.bits());
          // This gives the exact code, from either sign.
          n = is_negative ? kZeroCode - kLeastBig : -(kZeroCode + kLeastBig);
        } else if (n >= kWideSize - kLeastBig) {
          set_wide(w.slot, i, is_negative ? -(n + kLeastBig) : n + kLeastBig);
          n = kWideSize - kLeastBig;
        }
      }
      const u32 change = (is_negative ? -n : n) << 8 * i % 32;
      w.codes.w[0] += i < 4 ? change : 0, w.codes.w[1] += i < 4 ? 0 : change, bigs &= ~(1 << i);
    } while (any_lane(bigs));
    if (is_present) codes[at] = w.codes;
  }

  template <Reach kReach>
  GOSZ_DEVICE void decode_residuals(bool has_masks) {
    constexpr int kQuads = Neighbours<kReach>::kQuads;
    const u32* const up_codes = s.p.at<u32>(s.pass.up_codes);
    const u32 up_stride = s.pass.up_stride;
    Neighbours<kReach>::prefetch_tile(s, codes, up_codes, up_stride);
    // The level above may have places where this one has none. In a line, nothing reads those.
    const bool is_whole = s.pass.is_line || kColumnLen * s.x + 4 < s.pass.nx;
    u32 quads[2] = {kZeroCodes, kZeroCodes}, busy = s.busy_quads(has_masks);
    Neighbours<kReach> near(s, codes, up_codes, up_stride, 0);
    Sums sums[2] = {near.sums(0), near.sums(kQuads - 1)};
    u32 evens = near.of[0].w[0];
    GOSZ_NO_UNROLL
    for (int row = 0; row < s.tile_rows; row++) {
      // The next row's neighbours are on their way meanwhile, since a warp has few others to hide behind. Loads that
      // lasted past the loop's end would share a scoreboard with the next, and wait for those too.
      in.template top_up<kQuads>();
      near = Neighbours<kReach>(s, codes, up_codes, up_stride, lesser(row + 1, s.tile_rows - 1));
      u32 flags = 0, contexts[2];
      GOSZ_UNROLL
      for (int k = 0; k < kQuads; k++) {
        sums[k].add_sizes(absolute_differences(quads[k], kZeroCodes));
        contexts[k] = pinned(sums[k].context());
      }
      GOSZ_UNROLL
      for (int k = 0; k < kQuads; k++) {
        const ans::Taken t = in.take(tables.quads.of[busy >> k & 1 ? contexts[k] : kQuadContexts]);
        quads[k] = tables.codes.quads[kStepValues * t.symbol + t.rest % kStepValues], flags |= t.entry;
      }
      Codes own = {{quads[0], quads[1]}};
      if (kQuads == 1) own = {{permute(evens, quads[0], 0x5140), permute(evens, quads[0], 0x7362)}};
      if (kQuads == 1 && !is_whole) own.w[1] = kZeroCodes;
      if (row < s.rows) codes[s.column_at(row)] = own;
      queue.push(flags & ans::kMarkFlag, own, row, sums[0], sums[kQuads - 1]), busy /= 4;
      while (queue.is_due(row + 1 == s.tile_rows)) decode_bigs(kQuads == 1);
      sums[0] = near.sums(0), sums[1] = near.sums(kQuads - 1), evens = near.of[0].w[0];
    }
  }

 public:
  GOSZ_DEVICE TileDecoder(const Pyramid& p, const GroupTables& tables, Decoder& in, Waiting* queue, const Pass& pass,
                          u32 tile)
      : tables(tables), in(in), s(p, pass, tile), queue(queue) {}

  GOSZ_DEVICE void run(u32 mask_count, u32 value_count) {
    GOSZ_NO_UNROLL
    for (u32 mask = 0; mask < mask_count; mask++) decode_mask(mask, mask == value_count);
    with_reach(agreed(s.kind), [&](auto reach) { decode_residuals<decltype(reach)::value>(mask_count); });
  }
};

// Decodes so many passes of one level, none of which needs another. With kIsLarge the streams have 32 states, and the
// tables go through shared memory. The other kernel suits any array and any card.
template <bool kIsLarge>
GOSZ_DEVICE void decode_passes(const Pyramid& p, u32 first_pass, u32 count) {
  const ans::Call& call = p.call;
  if (!call.is_coded()) return;
  const Grid& g = p.grid();
  const Pass* const passes = g.passes() + first_pass;
  SharedTables& shared = block_memory<SharedTables>();
  const u32 warp = uniform_warp(), streams = agreed(call.streams()), turn = warp * gridDim.x + blockIdx.x;
  WarpMemory& own = reinterpret_cast<WarpMemory*>(&shared + kIsLarge)[warp];
  const Masks masks = Masks::read(call.model()[g.top]);
  const u32 mask_count = agreed(masks.count()), value_count = agreed(masks.value_count);
  u32 tile = agreed(passes[0].first_tile) + turn;
  const u32 stream = tile % streams;
  const bool is_used = any_lane(turn < streams && tile < passes[count - 1].first_tile + passes[count - 1].tiles);
  ans::Decoder<!kIsLarge> in(own.ring);
  if (is_used) in.resume(call, stream, passes[0].section);
  if (kIsLarge) ans::copy_in(shared.codes, g.codes);
  GOSZ_NO_UNROLL
  for (u32 number = 0, loaded_group = ~0u; number < count; number++) {
    const Pass& pass = passes[number];
    const u32 group = agreed(pass.group), first_tile = agreed(pass.first_tile), end = first_tile + agreed(pass.tiles);
    const GroupTables global = {QuadTables::find(call, group, 0), TokenTables::find(call, group, 1),
                                MaskTables::find(call, group, 2), g.codes};
    if (kIsLarge && group != loaded_group) {
      loaded_group = group;
      __syncthreads();
      ans::copy_in(shared.quads, global.quads), ans::copy_in(shared.tokens, global.tokens);
      if (mask_count) ans::copy_in(shared.masks, global.masks);
      __syncthreads();
    }
    const GroupTables tables = kIsLarge ? GroupTables{shared.quads, shared.tokens, shared.masks, shared.codes} : global;
    GOSZ_NO_UNROLL
    for (; is_used && tile < end; tile += streams) {
      TileDecoder<decltype(in)>(p, tables, in, own.queue, pass, tile - first_tile).run(mask_count, value_count);
    }
  }
  if (is_used) in.save(call, stream);
}

}  // namespace multilevel
}  // namespace gosz
