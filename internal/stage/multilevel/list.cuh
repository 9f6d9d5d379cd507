// Lists the steps of the tiles, with a warp for each. The twin of list.go, and of half of quads.go and bigs.go.
#pragma once

#include "internal/stage/ans/lister.cuh"
#include "internal/stage/multilevel/quantize.cuh"
#include "internal/stage/multilevel/tile.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kListWarps = 16, kBatchBytes = 32 * sizeof(ans::Steps), kNeedsRound = 0xffff;

struct ListMemory {
  ans::Counts<kIdleEntry> counts;
  StepLookups steps;
  Waiting queues[kListWarps][Queue::kRoom];
  Pass pass;
  u32 nonzeros;
};
static_assert(sizeof(ListMemory) <= 34 << 10, "listMemorySize in device.go");

class TileLister {
  const ListMemory& shared;
  ans::Lister<kIdleEntry>& out;
  const Strand s;
  Queue queue;

  GOSZ_DEVICE u64 wide_bits(u32 slot, u32 place) const {
    const u32* const words = s.wide(slot, place);
    return s.p.grid().value_size == 8 ? load_pair(words) : load_constant(words);
  }

  GOSZ_DEVICE void list_mask(u32 mask, bool is_others) {
    u32 bits = 0;
    GOSZ_NO_UNROLL
    for (int row = 0; row < s.tile_rows; row++) {
      const Guess guess = s.guess(row, mask, bits);
      bits = row < s.rows ? u8(s.masks(row) >> kColumnLen * mask) : 0;
      if (s.is_class_0()) bits = odd_bits(bits);
      GOSZ_NO_UNROLL
      for (u32 quad = 0; quad < s.quads(); quad++) {
        const u32 symbol = (bits ^ guess.bits) >> 4 * quad & 15;
        out.add(row < s.rows ? kFirstMaskEntry + guess.context(quad) * kMaskSymbols + symbol : kIdleEntry);
      }
      GOSZ_NO_UNROLL
      for (u32 left = bits; is_others && any_lane(left);) {
        const u32 i = highest_bit(left) % kColumnLen;
        out.add_raw(left ? wide_bits(32 * row + lane(), i << s.is_class_0()) : 0, left ? 8 * s.p.grid().value_size : 0);
        left &= ~(1 << i);
      }
    }
  }

  // Lists a round in which some lane's size or exact value needs more raw bits than its step has.
  GOSZ_DEVICE void list_long(bool has_big, u32 code, u32 first_entry, u32 slot, u32 place) {
    const CodeLookups& tokens = s.p.grid().codes;
    const bool is_exact = has_big && code == kExactCode;
    u64 bits = has_big ? __sad(code, kZeroCode, -kLeastBig) : 0;
    if (bits >= kWideSize - kLeastBig) bits = wide_bits(slot, place);
    u32 token = kExactToken;
    if (!is_exact) {
      const u32 n = has_big && u8(code + 1) < 3 ? __sad(int(bits), 0, -kLeastBig) : bits, length = bit_length(n);
      token = n < 8 ? n : n < 128 ? 2 * length + (n >> (length - 2)) - 2 : lesser(length + 8, 24u);
      while (token >= 24 && n >= load_constant(tokens.firsts + token + 1)) token++;
      bits = n - load_constant(tokens.firsts + token);
    }
    const u32 width = load_constant(tokens.widths + token);
    out.add(has_big ? ans::step_of(first_entry + token, bits, width) : kIdleEntry);
    out.add_raw(bits >> ans::kStepBits, greater(width, ans::kStepBits) - ans::kStepBits);
  }

  GOSZ_DEVICE void list_bigs(bool is_class_0) {
    Waiting w;
    u32 bigs = queue.pop(w, is_class_0);
    const u32 firsts[2] = {kFirstTokenEntry + kTokenSymbols * w.context(0),
                           kFirstTokenEntry + kTokenSymbols * w.context(1)};
    do {
      const bool has_big = bigs;
      const u32 i = highest_bit(bigs) % kColumnLen, code = u8(permute(w.codes.w[0], w.codes.w[1], i));
      const u32 first = i < 4 ? firsts[0] : firsts[1], step = has_big ? shared.steps.bigs[code] : 0;
      bigs &= ~(1 << i);
      if (any_lane(step == kNeedsRound)) list_long(has_big, code, first, w.slot, i);
      else out.add(has_big ? first + step : kIdleEntry);
    } while (any_lane(bigs));
  }

  template <Reach kReach>
  GOSZ_DEVICE void list_residuals(bool has_masks) {
    constexpr int kQuads = Neighbours<kReach>::kQuads;
    const Codes* const codes = s.p.at<Codes>(s.pass.codes);
    u32 digits[2] = {}, busy = s.busy_quads(has_masks);
    GOSZ_NO_UNROLL
    for (int row = 0; row < s.tile_rows; row++) {
      const Neighbours<kReach> near(s, codes, s.p.at<u32>(s.pass.up_codes), s.pass.up_stride, row);
      const Codes own = load_column(codes + s.column_at(row));
      Sums sums[2];
      u32 has_big = 0;
      GOSZ_UNROLL
      for (int k = 0; k < kQuads; k++) {
        const u32 quad = kQuads == 1 ? odd_bytes(own) : own.w[k];
        sums[k] = near.sums(k), sums[k].add_sizes(digits[k]);
        digits[k] = (at_least(quad, 1) >> 7) + (at_least(quad, kLeastBig) >> 7), has_big |= at_least(quad, kLeastBig);
        // The symbol is the digits in base 3. The offset counts bytes.
        const u32 offset = 2 * kStepValues * add_byte_products(digits[k], 0x1b090301u, 0u) +
                           add_byte_products(~quad & kZeroCodes, 0x08040201u, 0u) / 64;
        const u32 step = *reinterpret_cast<const u16*>(reinterpret_cast<const u8*>(shared.steps.quads) + offset);
        const u32 entry = pinned(sums[k].context() * kQuadSymbols + step);
        out.add(busy >> k & 1 ? entry : kIdleEntry);
      }
      queue.push(has_big && busy % 4, own, row, sums[0], sums[kQuads - 1]), busy /= 4;
      while (queue.is_due(row + 1 == s.tile_rows)) list_bigs(kQuads == 1);
    }
  }

 public:
  GOSZ_DEVICE TileLister(const Pyramid& p, ListMemory& shared, ans::Lister<kIdleEntry>& out, u32 tile)
      : shared(shared), out(out), s(p, shared.pass, tile), queue(shared.queues[uniform_warp()]) {}

  GOSZ_DEVICE void run() {
    const Masks& masks = s.p.work().masks;
    const u32 count = agreed(masks.count()), value_count = agreed(masks.value_count);
    GOSZ_NO_UNROLL
    for (u32 mask = 0; mask < count; mask++) list_mask(mask, mask == value_count);
    with_reach(agreed(s.kind), [&](auto reach) { list_residuals<decltype(reach)::value>(count); });
  }
};

// Lists a tile in its own room, or else in the spare room. If that is full, all tiles are listed again, part by part.
// Each part's steps may then cover the wide plane of the parts before; see workspace.go.
GOSZ_DEVICE void list_tile(const Pyramid& p, ListMemory& shared, u32 tile, u32 part) {
  const Grid& g = p.grid();
  const Pass& pass = shared.pass;
  Work& work = p.work();
  const u32 run = pass.first_tile + tile, end = (g.wide + (greater(part, 1u) - 1) * g.part_size) / kBatchBytes;
  u32 room = agreed(part ? p.call.plan->runs[run].batches : pass.room);
  ans::Lister<kIdleEntry> out(p.call, shared.counts, pass.first_batch + tile * room, room);
  GOSZ_NO_UNROLL
  for (bool moves = part;; moves = true, room = out.batches()) {
    if (moves) {
      u32 first = 0;
      if (lane() == 0) first = atomicAdd(part ? &work.listed_batches : &work.spare_batches, room);
      first = from_lane(first, 0) + (part ? g.first_batch : g.first_spare_batch);
      if (any_lane(first + room > end)) {
        if (part) return p.call.give_up();
        work.lists_again = 1;
        break;
      }
      out.restart(first, room);
    }
    TileLister(p, shared, out, tile).run();
    if (out.batches() <= room) break;
  }
  out.close(p.call, run, pass.group, pass.section);
}

// One thread writes a record of the model.
GOSZ_DEVICE void write_record(const Pyramid& p, u32 number) {
  const Grid& g = p.grid();
  records::Writer out(p.call.model()[number]);
  if (number == g.top) p.work().masks.write(out, g.value_size);
  GOSZ_NO_UNROLL
  for (u32 filter = 0; filter < kFilters && number < g.top; filter++) {
    const Stencil& s = g.levels[number].stencils[filter];
    if (s.count) p.work().weights[number][filter].write(out, s);
  }
  out.close();
}

// Adds a thread block's counts to those of its group, and its residuals that are not zero to the load.
GOSZ_DEVICE void add_counts(const Pyramid& p, ListMemory& shared) {
  shared.counts.add_to(p.call, shared.pass.group);
  // A thread takes one symbol in some of the contexts.
  constexpr u32 kStride = 32 * kListWarps / kQuadSymbols * kQuadSymbols;
  u32 count = 0, nonzeros = 0;
  for (u32 i = threadIdx.x; i < kFirstTokenEntry && threadIdx.x < kStride; i += kStride) count += shared.counts.of[i];
  GOSZ_UNROLL
  for (u32 k = 0, digits = threadIdx.x; k < 4; k++, digits /= 3) nonzeros += digits % 3 ? count : 0;
  nonzeros = warp_sum(nonzeros);
  if (lane() == 0) atomicAdd(&shared.nonzeros, nonzeros);
  __syncthreads();
  if (threadIdx.x == 0) p.call.add_load(shared.nonzeros);
}

// `part` is zero in the first launch, whose first thread block writes the model beside the others' work.
GOSZ_DEVICE void list(const Pyramid& p, u32 part) {
  // The compiler would work out a plain address anew for each use.
  ListMemory& shared = reinterpret_cast<ListMemory&>(shared_word(agreed(shared_address(&block_memory<u8>()))));
  const Grid& g = p.grid();
  if (part && !p.work().lists_again) return;
  if (!part && blockIdx.x == 0) {
    if (threadIdx.x <= g.top) write_record(p, threadIdx.x);
    return;
  }
  shared.counts.clear(), shared.nonzeros = 0;
  ans::copy_in(shared.steps, g.steps);
  GOSZ_NO_UNROLL
  for (u32 number = blockIdx.x - !part; number < g.list_jobs; number += gridDim.x) {
    const Job job = g.jobs()[g.fit_jobs + number];
    if (threadIdx.x < sizeof(Pass) / 4) {
      reinterpret_cast<u32*>(&shared.pass)[threadIdx.x] =
          reinterpret_cast<const u32*>(g.passes() + job.owner)[threadIdx.x];
    }
    __syncthreads();
    const u32 tile = job.first + uniform_warp();
    const u64 offset = shared.pass.wide + u64(tile) * shared.pass.tile_bytes - g.wide;
    if (any_lane(tile < shared.pass.tiles && (!part || offset - (part - 1) * g.part_size < g.part_size))) {
      list_tile(p, shared, tile, part);
    }
    __syncthreads();
  }
  if (!part) add_counts(p, shared);
}

}  // namespace multilevel
}  // namespace gosz
