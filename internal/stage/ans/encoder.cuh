// Codes the runs of each stream in place. The twin of encode.go.
//
// A warp takes a stream, last step first. A step gives at most one half for each lane, which is what the step itself
// takes. So the halves of a run, written backwards from its end, never reach a batch that has not been loaded.
#pragma once

#include "internal/stage/ans/tables.cuh"

namespace gosz {
namespace ans {

constexpr u32 kCoderThreads = 512, kBatchHalves = 4 * 32;

// So many batches are loaded at a time, while those before are coded.
constexpr u32 kAhead = 4;

// An entry, ready for use.
struct alignas(16) Coding {
  u32 limit;  // the greatest state that need not move a half
  u32 reciprocal, minus_frequency;
  u32 start_and_width;

  static GOSZ_DEVICE u32 reciprocal_of(u32 others) { return ~0u / (kSlots - others); }

  static GOSZ_DEVICE Coding of(u32 entry, u32 reciprocal) {
    return {__funnelshift_r(~entry | ((1 << kOthersAt) - 1), 0, entry), reciprocal, (entry >> kOthersAt) - kSlots,
            entry >> kStartAt << kOthersAt | (entry & kWidthMask)};
  }

  // `raw` has the step's raw bits at the top, and zeros below them as far as a round reaches.
  GOSZ_DEVICE u32 next(u32 x, u32 raw) const {
    x = __funnelshift_l(raw, x > limit ? x >> 16 : x, start_and_width);
    const u32 guess = high_product(x, reciprocal) + 1, quotient = guess + (int(x + guess * minus_frequency) >> 31);
    return x + (start_and_width >> kOthersAt) + quotient * (minus_frequency + kSlots);
  }
};

// There are three ways to find an entry. The whole thread block must make one, and then synchronize. kAtOnce is the
// batches whose steps overlap; short runs waste fewer with one.

// One group, in shared memory.
struct ReadyEntries {
  static constexpr u32 kAtOnce = kAhead, kShares = false;
  Coding* const all = &block_memory<Coding>();

  GOSZ_DEVICE explicit ReadyEntries(const Plan& plan) {
    for (u32 i = threadIdx.x; i < plan.group_len(); i += kCoderThreads) {
      all[i] = Coding::of(plan.entries[i], Coding::reciprocal_of(plan.entries[i] >> kOthersAt));
    }
  }

  GOSZ_DEVICE Coding at(u32, u32 entry) const { return all[entry]; }
};

// All groups, in shared memory, at a quarter of the size.
struct PackedEntries {
  static constexpr u32 kAtOnce = 1, kShares = false;
  u32 *const reciprocals = &block_memory<u32>(), *const all = reciprocals + kSlots;

  GOSZ_DEVICE explicit PackedEntries(const Plan& plan) {
    copy_quads(all, plan.entries, (plan.groups * plan.group_len() + 3) / 4);
    for (u32 i = threadIdx.x; i < kSlots; i += kCoderThreads) reciprocals[i] = Coding::reciprocal_of(i);
  }

  GOSZ_DEVICE Coding at(u32 first, u32 entry) const {
    return Coding::of(all[first + entry], reciprocals[all[first + entry] >> kOthersAt]);
  }
};

// Any groups and any states, on any card.
struct GlobalEntries {
  static constexpr u32 kAtOnce = 1, kShares = true;
  const u32* const all;

  GOSZ_DEVICE explicit GlobalEntries(const Plan& plan) : all(plan.entries) {}

  GOSZ_DEVICE Coding at(u32 first, u32 entry) const {
    const u32 own = load_constant(all + first + entry);
    return Coding::of(own, Coding::reciprocal_of(own >> kOthersAt));
  }
};

// Some batches of one run, the last first, and idle ones after those.
struct Work {
  Steps batches[kAhead];
  u32 count;
  int run;  // is negative after the stream's first
  u32 run_first, run_batches, left, first_entry;
};

// Gives a lane's part of a stream's batches, from the last. The whole warp must make each call.
class Batches {
  const Steps* const scratch;
  const Run* const runs;
  const u32 streams, group_len, idle;
  int number;
  u32 left = 0;
  Run run = {}, upcoming[2];

  GOSZ_DEVICE Run run_at(int i) const { return i >= 0 ? Run{runs[i].first, runs[i].batches, runs[i].group} : Run{}; }

  // Starts to bring the 16 batches before one into the L2 cache.
  GOSZ_DEVICE void look_before(const Run& own, u32 end) const {
    if (lane() < 2 * end) prefetch(scratch + 32 * u64(own.first + end) - 16 * (lane() + 1));
  }

 public:
  GOSZ_DEVICE Batches(const Call& call, u32 stream, u32 streams)
      : scratch(static_cast<const Steps*>(call.scratch)),
        runs(call.plan->runs),
        streams(streams),
        group_len(call.plan->group_len()),
        idle(0x10001 * call.plan->first_raw),
        number(stream + (call.plan->run_count + streams - 1 - stream) / streams * streams) {
    upcoming[0] = run_at(number - streams), upcoming[1] = run_at(number - 2 * streams);
  }

  GOSZ_DEVICE void fetch(Work& w) {
    if (any_lane(!left)) {
      number -= streams, run = upcoming[0], left = run.batches;
      upcoming[0] = upcoming[1], upcoming[1] = run_at(number - 2 * streams);
      look_before(upcoming[0], upcoming[0].batches);
    }
    if (left > 4 * kAhead && lane() < 2 * kAhead) look_before(run, left - 4 * kAhead);
    __syncwarp();
    const Steps* const end = scratch + 32 * u64(run.first + left) + lane();
    w.count = lesser(left, kAhead), w.left = left -= w.count;
    w.run = number, w.run_first = run.first, w.run_batches = run.batches, w.first_entry = run.group * group_len;
    GOSZ_UNROLL
    for (u32 k = 0; k < kAhead; k++) w.batches[k] = k < w.count ? *(end - 32 * (k + 1)) : Steps{{idle, idle}};
  }
};

// A lane's part of a stream's encoder. The whole warp must make each call.
template <class Entries>
struct Encoder {
  const Entries& entries;
  u16* const scratch;
  Run* const runs;
  const u32 states, lanes, below = pinned(lanes_below());
  u32 x = kLeastState, at = 0;
  u32 starts = 0, raw_bits = 0;  // have a bit of each, to tell a silent stream

  // Returns the state before the step. Every lane keeps a copy of the state that it shares.
  GOSZ_DEVICE u32 step(const Coding& entry, u32 raw) {
    u32 before = Entries::kShares ? 0 : x;
    if constexpr (Entries::kShares) {
      GOSZ_NO_UNROLL
      for (int first = (lanes - 1) & -states; first >= 0; first -= states) {
        if (lane() - first < states) before = x;
        x = from_lane(entry.next(x, raw), first + (lane() & (states - 1)));
      }
    } else {
      x = entry.next(x, raw);
    }
    return before;
  }

  // The stores come in a loop of their own, or else each state would wait for the address of the one before.
  GOSZ_DEVICE void code(const Steps* batches, u32 first_entry, u16* halves) {
    constexpr u32 kSteps = 4 * Entries::kAtOnce;
    const auto pair = [&](u32 i) { return batches[i / 4].w[i & 2 ? 0 : 1]; };
    Coding entry[kSteps];
    u32 before[kSteps];
    GOSZ_UNROLL
    for (u32 i = 0; i < kSteps; i++) entry[i] = entries.at(first_entry, (i & 1 ? pair(i) : pair(i) >> 16) & kEntryMask);
    GOSZ_UNROLL
    for (u32 i = 0; i < kSteps; i++) {
      const u32 raw = pair(i) & ~(0x10001 * kEntryMask);
      before[i] = step(entry[i], i & 1 ? raw << 16 : raw);
      starts |= entry[i].start_and_width, raw_bits |= raw;
    }
    GOSZ_UNROLL
    for (u32 i = 0; i < kSteps; i++) {
      const bool moves = before[i] > entry[i].limit;
      const u32 movers = ballot(moves);
      at -= __popc(movers);
      store_if(moves, reinterpret_cast<short*>(address_of(halves, at + __popc(movers & below))), short(before[i]));
    }
  }

  GOSZ_DEVICE void code(const Work& w) {
    if (w.left + w.count == w.run_batches) at = kBatchHalves * w.run_batches;
    GOSZ_UNROLL
    for (u32 k = 0; k < kAhead; k += Entries::kAtOnce) {
      if (any_lane(k < w.count)) code(w.batches + k, w.first_entry, scratch + kBatchHalves * u64(w.run_first));
    }
    if (w.left == 0 && w.run >= 0 && lane() == 0) runs[w.run].halves = kBatchHalves * w.run_batches - at;
    __syncwarp();
  }

  GOSZ_DEVICE bool is_silent() const { return !any_lane(starts >> kOthersAt || raw_bits); }
};

// Sets the lengths of a stream's pieces, and where each run goes in its piece. The whole warp must call it.
GOSZ_DEVICE void add_up_pieces(const Plan& plan, u32 stream, u32 streams, u32 states, bool is_silent) {
  u32 lengths[kMaxSections] = {is_silent ? 0 : 2 * states};
  for (u32 first = stream; first < plan.run_count; first += 32 * streams) {
    const u32 number = first + lane() * streams;
    Run own = number < plan.run_count ? plan.runs[number] : Run{};
    if (is_silent) own.halves = 0;
    GOSZ_UNROLL
    for (u32 section = 0; section < kMaxSections; section++) {
      const u32 offset = running_sum(own.section == section ? own.halves : 0, lengths[section]);
      if (own.section == section) own.offset = offset;
    }
    if (number < plan.run_count) plan.runs[number] = own;
  }
  GOSZ_UNROLL
  for (u32 section = 0; section < kMaxSections; section++) {
    if (lane() == 0 && section < plan.sections) plan.pieces[section * streams + stream] = lengths[section];
  }
}

// The streams are dealt to the thread blocks in turn, so that few streams still have a multiprocessor each.
template <class Entries>
GOSZ_DEVICE void code_streams(const Call& call) {
  Plan& plan = *call.plan;
  if (plan.tally.gives_up) return;
  const Entries entries(plan);
  __syncthreads();
  const u32 streams = plan.tally.load < plan.light_load ? plan.few_streams : plan.most_streams;
  const u32 stream = uniform_warp() * gridDim.x + blockIdx.x;
  if (any_lane(stream >= streams)) return;
  u32 states = plan.fewest_states;
  while (states < plan.most_states && plan.tally.cost >> kCostBits >= u64(2 * states * streams) * plan.bits_for_state) {
    states *= 2;
  }
  if (stream == 0 && lane() == 0) plan.tally.streams = streams, plan.tally.states = states;
  __syncwarp();

  Encoder<Entries> encoder = {entries, static_cast<u16*>(call.scratch), plan.runs, states, plan.lanes};
  Batches batches(call, stream, streams);
  Work a, b;
  batches.fetch(a);
  while (any_lane(a.run >= 0)) batches.fetch(b), encoder.code(a), batches.fetch(a), encoder.code(b);
  plan.places[stream].states[lane()] = encoder.x;
  add_up_pieces(plan, stream, streams, states, encoder.is_silent());
}

}  // namespace ans
}  // namespace gosz
