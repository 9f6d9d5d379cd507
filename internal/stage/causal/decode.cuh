// Restores an array from its streams, which may be damaged. The twin of decode.go.
#pragma once

#include "internal/stage/ans/decoder.cuh"
#include "internal/stage/causal/wave.cuh"
#include "stage/quantize/quantize.cuh"

namespace gosz {
namespace causal {

using Tables = ans::Tables<kSymbols, kContexts>;

template <class T>
struct WarpMemory {
  ans::Ring<> ring;
  Outbox<T> outbox;
};

// Each warp's own memory follows it, and then the rings of notes.
struct DecoderMemory {
  Tables tables;
  Filters filters;
  Symbols symbols;

  template <class T>
  GOSZ_DEVICE WarpMemory<T>* of_warps() {
    return reinterpret_cast<WarpMemory<T>*>(this + 1);
  }
};

template <class T, int kRank, bool kMasks, bool kWhole>
class Decoder {
  using B = Bits<T>;
  using Code = decltype(Quantizer<T>::Rounded::code);

  const ans::Call& call;
  const Course& course;
  const DecoderMemory& memory;
  Outbox<T>& outbox;
  const u32 stream;
  Wave<kRank, kMasks, kWhole> wave;
  ans::Decoder<kMasks> in;
  const Quantizer<T> quantizer;
  const Range<T> range;
  const B centre;
  const u32 shift, first_slow;  // the least symbol that has more to it than its step
  B whole = 0;                  // the lane's last count
  T foreign = 0;                // the lane's last such value

  // Returns the count in full that has these low bits.
  GOSZ_DEVICE B widened(u32 count) const { return whole + B(Code(int(count - u32(whole)))); }

  GOSZ_DEVICE T value_of(B from_centre) const {
    return least(greatest(quantizer.value_of(Code(centre + from_centre)), range.low), range.high);
  }

  // Takes the rounds that follow a step, and settles a place of any kind. The whole warp must call it.
  GOSZ_DEVICE Outcome finish(T& value, const Guess& g, u32 symbol, u32 first_bits) {
    const u32 further = greater<u32>(memory.symbols.widths[symbol], ans::kStepBits) - ans::kStepBits;
    const bool has_low_bits = symbol < kExactSymbol && g.context != kContexts;
    const B rest = in.template take_raw<B, kQuadLen>(further + (has_low_bits ? shift : 0));
    const B bits = rest << ans::kStepBits | first_bits;
    if (symbol < kExactSymbol) {
      const u32 number = memory.symbols.firsts[symbol] + low_bits(u32(bits), further + ans::kStepBits);
      whole = widened(g.count_for(number));
      value = value_of((whole << shift) + (rest >> further));
    } else if (symbol == kExactSymbol) {
      const auto rounded = quantizer.round(bit_cast<T>(bits));
      whole = rounded.in_range ? Code(B(rounded.code) - centre) >> shift : 0;
      value = lesser(greater(bit_cast<T>(bits), range.low), range.high);
    } else {
      value = foreign = symbol == kForeignSymbol ? bit_cast<T>(bits) : foreign;
    }
    return {u32(whole), symbol >= kForeignSymbol};
  }

  GOSZ_DEVICE Outcome settle(T& value, const Guess& g) {
    const ans::Taken taken = in.take(memory.tables.of[g.context]);
    const bool repeats = kMasks && taken.symbol == kRepeatSymbol;
    const B count = widened(g.count_for(taken.look_up(memory.symbols.firsts) + taken.bits()));
    value = repeats ? foreign : value_of(count);
    if (__builtin_expect(any_lane((taken.offset >= 4 * first_slow) & !repeats), false)) {
      return finish(value, g, taken.symbol, taken.bits());
    }
    if (!repeats) whole = count;
    return {u32(whole), repeats};
  }

 public:
  GOSZ_DEVICE Decoder(const ans::Call& call, const Course& course, DecoderMemory& memory, Seat seat)
      : call(call),
        course(course),
        memory(memory),
        outbox(memory.of_warps<T>()[seat.warp].outbox),
        stream(seat.stream),
        wave(call, course, memory.filters, reinterpret_cast<u8*>(memory.of_warps<T>() + course.warps), seat),
        in(memory.of_warps<T>()[seat.warp].ring),
        quantizer(call.limits, frame::bound(call.frame)),
        range(trailer::payload_range<T>(call.frame)),
        centre(B(state_of(call).settings.centre)),
        shift(agreed(state_of(call).settings.shift)),
        first_slow(shift ? 0 : kWideSymbol) {}

  GOSZ_DEVICE void run() {
    Cursor<kRank, kWhole> cursor(slabs_of(call), course, stream);
    in.resume(call, stream);
    GOSZ_NO_UNROLL
    for (u32 round = 0; round < course.rounds; round++) {
      const RowQuad q = cursor.next();
      Values<T> values;
      in.template top_up<kQuadLen>();
      wave.round(q, [&](int x, const Guess& g) { return settle(values.of[x], g); });
      outbox.template store<kWhole>(course, static_cast<T*>(call.array), round, q, values);
    }
    in.save(call, stream);
  }
};

template <class T, int kRank>
GOSZ_DEVICE void decode(const ans::Call& call, const Course& course) {
  if (!call.is_coded()) return;
  if (call.streams() != course.streams) return call.report_damage();
  DecoderMemory& memory = block_memory<DecoderMemory>();
  State& state = state_of(call);
  ans::copy_in(memory.tables, Tables::find(call));
  ans::copy_in(memory.filters, state.filters), ans::copy_in(memory.symbols, state.grid.symbols);
  __syncthreads();
  const Seat seat(course);
  if (!seat.has_stream(course)) return;
  choose_wave<T>(call, course, call.plan->tally.states < course.lanes, [&](auto masks, auto whole) {
    Decoder<T, kRank, decltype(masks)::value, decltype(whole)::value>(call, course, memory, seat).run();
  });
}

}  // namespace causal
}  // namespace gosz
