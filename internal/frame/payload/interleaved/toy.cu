// A predictor for the coder's tests, which guesses nothing. The twin of toy_test.go.

#include "internal/stage/ans/decoder.cuh"
#include "internal/stage/ans/lister.cuh"

namespace gosz {

constexpr u32 kContexts = 4, kTokens = 26, kQuads = 81, kFirstQuad = kContexts * kTokens;
constexpr u32 kFirstRaw = kFirstQuad + kContexts * kQuads, kRowSteps = 4, kFirstRoom = 2;

struct Toy {
  u32 values, rows, runs;

  GOSZ_DEVICE u32 group(const ans::Call& call, u32 run) const { return run % call.plan->groups; }
  GOSZ_DEVICE u32 section(const ans::Call& call, u32 run) const { return run * call.plan->sections / runs; }

  // Calls f(whether the lane has a value, its index) for each row of a run.
  template <class F>
  GOSZ_DEVICE void each_row(const ans::Call& call, u32 run, F f) const {
    const u32 lanes = call.plan->lanes;
    for (u32 row = run * rows; row < (run + 1) * rows && row * lanes < values; row++) {
      f(lane() < lanes && row * lanes + lane() < values, row * lanes + lane());
    }
  }
};

GOSZ_DEVICE u32 signs_of(u32 quad) {
  return (quad % 3 > 0) + (quad / 3 % 3 > 0) + (quad / 9 % 3 > 0) + (quad / 27 > 0);
}
GOSZ_DEVICE u32 width_of(u32 token) { return greater(token, 1u) - 1; }

// A thread block of one warp takes a run. It first tries too little room.
GOSZ_DEVICE void list(const ans::Call& call, const Toy& toy) {
  __shared__ ans::Counts<kFirstRaw> counts;
  const u32 run = blockIdx.x;
  auto range = Range<float>::none();
  counts.clear();
  __syncthreads();
  ans::Lister<kFirstRaw> lister(call, counts, run * kFirstRoom, kFirstRoom);
  const auto list_rows = [&] {
    u32 context = 0;
    toy.each_row(call, run, [&](bool has_value, u32 index) {
      const float x = has_value ? static_cast<const float*>(call.array)[index] : NAN;
      if (x < 0) call.give_up();
      const u32 number = x >= 0 ? u32(x) : 0, quad = number % kQuads, rest = number / kQuads, token = bit_length(rest);
      lister.add(has_value ? ans::step_of(kFirstQuad + context * kQuads + quad, number, signs_of(quad)) : kFirstRaw);
      lister.add(has_value ? ans::step_of(context * kTokens + token, rest, width_of(token)) : kFirstRaw);
      lister.add_raw(rest >> ans::kStepBits, greater(width_of(token), ans::kStepBits) - ans::kStepBits);
      range.add(x), context = lesser(bit_length(number) / 2, kContexts - 1);
    });
  };
  list_rows();
  if (lister.batches() > kFirstRoom) {
    lister.restart(toy.runs * kFirstRoom + run * toy.rows * kRowSteps / 4, lister.batches());
    list_rows();
  }
  lister.close(call, run, toy.group(call, run), toy.section(call, run));
  __syncthreads();
  counts.add_to(call, toy.group(call, run));
  range = range.of_warp();
  trailer::seal_of(call.limits)->add_range(range);
  if (lane() == 0 && range.high > 0) call.add_load(1);
  if (run || lane()) return;
  records::Writer(call.model()[0]).close();
  records::Writer w(call.model()[1]);
  for (u32 i = 0; i < 3; i++) w.put(toy.values, 31);
  w.close();
}

// A thread block of one warp takes the runs that a stream has in section `item`.
template <bool kShares>
GOSZ_DEVICE void restore(const ans::Call& call, const Toy& toy) {
  using Tokens = ans::Tables<kTokens, kContexts>;
  __shared__ ans::Ring<> ring;
  __shared__ Tokens tokens;
  if (!call.is_coded() || blockIdx.x >= call.streams()) return;
  if (records::Reader(call.model()[1]).take(31) != toy.values) call.report_damage();
  const Range<float> range = trailer::payload_range<float>(call.frame);
  ans::Decoder<kShares> decoder(ring);
  for (u32 run = blockIdx.x; run < toy.runs; run += call.streams()) {
    if (toy.section(call, run) != call.item) continue;
    ans::copy_in(tokens, Tokens::find(call, toy.group(call, run), 0));
    const auto& quads = ans::Tables<kQuads, kContexts>::find(call, toy.group(call, run), 1);
    __syncthreads();
    decoder.resume(call, blockIdx.x, u32(call.item));
    decoder.template top_up<2>();
    u32 context = 0;
    toy.each_row(call, run, [&](bool has_value, u32 index) {
      const u32 quad = decoder.take(quads.of[has_value ? context : kContexts]).symbol;
      const ans::Taken token = decoder.take(tokens.of[has_value ? context : kContexts]);
      const u32 high =
          decoder.template take_raw<u32, 2>(token.is_marked() ? width_of(token.symbol) - ans::kStepBits : 0);
      const u32 number = (1u << token.symbol >> 1 | high << ans::kStepBits | token.bits()) * kQuads + quad;
      if (has_value)
        static_cast<float*>(call.array)[index] = trailer::clamp(float(number), range, call.frame, call.limits);
      context = lesser(bit_length(number) / 2, kContexts - 1);
    });
    decoder.save(call, blockIdx.x);
  }
}

#define GOSZ_TOY_KERNEL(name, function)                                                 \
  extern "C" __global__ void name(GOSZ_ANS_PARAMETERS, u64 values, u64 rows, u64 runs) { \
    function(GOSZ_ANS_CALL, Toy{u32(values), u32(rows), u32(runs)});                     \
  }

GOSZ_TOY_KERNEL(list_toy, list)
GOSZ_TOY_KERNEL(restore_toy, restore<false>)
GOSZ_TOY_KERNEL(restore_toy_sharing, restore<true>)

}  // namespace gosz
