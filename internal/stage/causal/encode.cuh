// Lists the steps of an array's streams. The twin of encode.go and source.go.
#pragma once

#include "internal/stage/ans/lister.cuh"
#include "internal/stage/causal/wave.cuh"
#include "stage/quantize/quantize.cuh"

namespace gosz {
namespace causal {

template <class T>
struct EncoderMemory {
  ans::Counts<kFirstRaw> counts;
  Filters filters;
  Symbols symbols;
  Watch<T> watch;

  GOSZ_DEVICE u8* rings() { return reinterpret_cast<u8*>(this + 1); }
};

// What a lane has to code in a round.
template <class T>
struct Sorted {
  Values<T> values;      // as they are stored, if they are
  u32 counts[kQuadLen];  // the lane's last, for a place that has none
  u32 symbols;           // a byte for each place: zero for a number

  GOSZ_DEVICE u32 symbol(int x) const { return u8(symbols >> 8 * x); }
};

// Turns a lane's values into counts, and sorts out those that are stored as they are.
//
// There are dozens of fill values. But the values of most rounds lie in a clearing between two of them, and most other
// rounds need only one look at their set for each value.
template <class T, bool kMasks, bool kWhole>
class Sorter : Quantizer<T> {
  using Base = Quantizer<T>;
  using Base::limit, Base::limits, Base::round, Base::settle;
  using Code = decltype(Base::Rounded::code);
  static constexpr i64 kFarthest = 1 << 28;

  const Watch<T>& watch;
  const Code centre;
  Code last = 0;
  Bits<T> foreign = 0;  // the lane's last such value
  bool has_foreign = false;

  GOSZ_DEVICE Code count_of(Code code) const { return Code(Bits<T>(code) - centre) >> shift; }

  // The codes of a float always are.
  static GOSZ_DEVICE bool are_near(Code a, Code b) {
    return sizeof(T) == 4 || Bits<T>(a) - b + (kFarthest - 1) < 2 * kFarthest - 1;
  }

  static GOSZ_DEVICE bool is_within(const Range<T>& ends, const Range<T>& clearing) {
    return (ends.low > clearing.low) & (ends.high < clearing.high);
  }

  // Returns the symbol of any value, and moves `last` on.
  GOSZ_DEVICE u32 sort_one(T& x) {
    auto rounded = round(x);
    const bool is_special = watch.fills.is_special(x, limits);
    if (!is_special) range.add(x);
    if (is_special || !rounded.in_range) {
      const bool repeats = bit_cast<Bits<T>>(x) == foreign;
      foreign = bit_cast<Bits<T>>(x), has_foreign = true;
      return repeats ? kRepeatSymbol : kForeignSymbol;
    }
    const Code count = count_of(rounded.code);
    if (rounded.is_close && are_near(count, last) && !watch.fills.is_special(rounded.value, limits)) {
      return last = count, 0;
    }
    x = bit_cast<T>(settle(bit_cast<Bits<T>>(x)));
    rounded = round(x);
    last = rounded.in_range ? count_of(rounded.code) : 0;
    return kExactSymbol;
  }

 public:
  const u32 shift;
  Range<T> range = Range<T>::none();  // of the ordinary values

  GOSZ_DEVICE Sorter(const ans::Call& call, const Watch<T>& watch)
      : Base(call.limits),
        watch(watch),
        centre(sizeof(T) == 4 ? pinned(state_of(call).settings.centre) : state_of(call).settings.centre),
        shift(agreed(state_of(call).settings.shift)) {}

  // The whole warp must call it.
  GOSZ_DEVICE Sorted<T> sort(const Values<T>& values, const RowQuad& q) {
    Sorted<T> sorted = {values, {}, 0};
    T shown[kQuadLen];  // NaN for a place that is known to have no count
    auto ends = Range<T>::none();
    Code count = last;
    bool is_plain = true;
    GOSZ_UNROLL
    for (int x = 0; x < kQuadLen; x++) {
      const bool lacks = q.lacks<kWhole>(x);
      const bool repeats = kMasks & !lacks & has_foreign & (bit_cast<Bits<T>>(values.of[x]) == foreign);
      const auto rounded = round(values.of[x]);
      const Code own = count_of(rounded.code);
      is_plain &= ((fabs(values.of[x] - rounded.value) <= limit) & are_near(own, count)) | lacks | repeats;
      sorted.counts[x] = u32(count = lacks | repeats ? count : own);
      sorted.symbols |= repeats ? kRepeatSymbol << 8 * x : 0;
      ends.add(shown[x] = repeats ? T(NAN) : values.of[x]);
    }
    if (any_lane(!(is_plain & is_within(ends, watch.clearings.of_fills)))) {
      is_plain &= is_within(ends, watch.clearings.of_multiples);
      GOSZ_UNROLL
      for (const T x : shown) is_plain &= !watch.fills.may_have(x);
      if (any_lane(!is_plain)) return sort_each(values, q);
    }
    last = count, range.add(ends);
    return sorted;
  }

  GOSZ_DEVICE Sorted<T> sort_each(const Values<T>& values, const RowQuad& q) {
    Sorted<T> sorted = {values, {}, 0};
    // The places pass through the first, so that the loop need not be unrolled.
    GOSZ_NO_UNROLL
    for (int x = 0; x < kQuadLen; x++) {
      T value = sorted.values.of[0];
      const u32 symbol = x < q.left ? sort_one(value) : 0;
      const auto& [others, counts, symbols] = sorted;
      sorted = {{others.of[1], others.of[2], others.of[3], value},
                {counts[1], counts[2], counts[3], u32(last)},
                symbols >> 8 | symbol << 24};
    }
    __syncwarp();
    return sorted;
  }

  // The bits of a value's code that its count lacks are the lowest of these.
  GOSZ_DEVICE u32 low_bits_of(T x) const { return u32(round(x).code) - u32(centre); }
};

// Returns the symbol of a number from kWideNumber on. The ranges are octaves, but for the last three.
GOSZ_DEVICE u32 wide_symbol_of(u32 number, const Symbols& symbols) {
  const u32 octave = lesser(kWideSymbol + highest_bit(number / kWideNumber), kExactSymbol - 3);
  return octave + (number >= symbols.firsts[kExactSymbol - 2]) + (number >= symbols.firsts[kExactSymbol - 1]);
}

template <class T, int kRank, bool kMasks, bool kWhole>
class Encoder {
  using Lister = ans::Lister<kFirstRaw>;

  // Whether there are registers for the next quad's values while the wave takes this one.
  static constexpr bool kLoadsEarly = sizeof(T) == 4 || kRank < 3;

  const ans::Call& call;
  const Course& course;
  EncoderMemory<T>& memory;
  const u32 stream;
  Wave<kRank, kMasks, kWhole> wave;
  Cursor<kRank, kWhole> cursor;
  Sorter<T, kMasks, kWhole> sorter;
  RowQuad next;
  Values<T> ahead;

  GOSZ_DEVICE void look_ahead() {
    next = cursor.next();
    ahead = load_quad<kWhole>(course, static_cast<const T*>(call.array), next);
  }

  // Adds a place's step, and the rounds of the raw bits that do not fit it.
  GOSZ_DEVICE void list_place(Lister& lister, u32 context, u32 number, u32 symbol, T value) const {
    const bool is_number = symbol == 0, has_low_bits = is_number && context != kContexts;
    if (is_number) {
      symbol = number < kWideNumber ? memory.symbols.steps[number] % kSymbols : wide_symbol_of(number, memory.symbols);
    }
    const u32 width = memory.symbols.widths[symbol], further = greater(width, ans::kStepBits) - ans::kStepBits;
    Bits<T> bits = is_number ? number - memory.symbols.firsts[symbol] : bit_cast<Bits<T>>(value);
    lister.add(ans::step_of(context * kPitch + symbol, u32(bits), width));
    bits >>= ans::kStepBits;
    if (has_low_bits) bits |= Bits<T>(sorter.low_bits_of(value)) << further;
    lister.add_raw(bits, further + (has_low_bits ? sorter.shift : 0));
  }

  GOSZ_DEVICE void list_round(Lister& lister) {
    const RowQuad q = next;
    const Values<T> values = ahead;
    if (kLoadsEarly) look_ahead();
    const Sorted<T> sorted = sorter.sort(values, q);
    u32 contexts[kQuadLen], numbers[kQuadLen];
    wave.round(q, [&](int x, const Guess& g) {
      const bool is_foreign = kMasks && sorted.symbol(x) >= kForeignSymbol;
      contexts[x] = g.context, numbers[x] = is_foreign ? 0 : g.number_of(sorted.counts[x]);
      return Outcome{sorted.counts[x], is_foreign};
    });
    if (!kLoadsEarly) look_ahead();
    // Of the symbols that are no numbers, a repeat alone has no raw bits, and bits 0 and 1 both set.
    const u32 symbols = sorted.symbols, stored = kMasks ? (symbols ^ symbols >> 1) & 0x01010101 : symbols;
    const bool is_narrow = (numbers[0] | numbers[1] | numbers[2] | numbers[3]) < kWideNumber;
    if (__builtin_expect(!any_lane(!is_narrow | (stored != 0) | (sorter.shift != 0)), true)) {
      u32 steps[kQuadLen];
      GOSZ_UNROLL
      for (int x = 0; x < kQuadLen; x++) {
        steps[x] = contexts[x] * kPitch + memory.symbols.steps[numbers[x]] + (kMasks ? sorted.symbol(x) : 0);
      }
      return lister.add_batch(steps);
    }
    GOSZ_UNROLL
    for (int x = 0; x < kQuadLen; x++) {
      list_place(lister, contexts[x], numbers[x], sorted.symbol(x), sorted.values.of[x]);
    }
    lister.pad();
  }

  // Lists rounds until they end, or until the longest may not fit the page.
  GOSZ_DEVICE void fill_page(Lister& lister, u32& round) {
    constexpr u32 kMostBatches = sizeof(T) == 4 ? 4 : 7;
    const auto go_on = [&] {
      if (round == course.rounds || lister.batches() + kMostBatches > course.page_len) return false;
      return list_round(lister), round++, true;
    };
    // Two rounds at a time spare the copies that move the windows on. That is not worth a rarer wave's code.
    GOSZ_NO_UNROLL
    while (go_on() && (!kWhole || go_on())) continue;
  }

  // Returns the number of a page that no other stream has. If none is left, any of its own will do.
  GOSZ_DEVICE u32 take_page() const {
    const u32 page = course.streams + agreed(lane() == 0 ? atomicAdd(&state_of(call).tally.pages, 1u) : 0);
    if (page < course.pages) return page;
    call.give_up();
    return stream;
  }

 public:
  GOSZ_DEVICE Encoder(const ans::Call& call, const Course& course, EncoderMemory<T>& memory, Seat seat)
      : call(call),
        course(course),
        memory(memory),
        stream(seat.stream),
        wave(call, course, memory.filters, memory.rings(), seat),
        cursor(slabs_of(call), course, seat.stream),
        sorter(call, memory.watch) {}

  // Each run has a page. pages.go gives the reasons.
  GOSZ_DEVICE void run() {
    look_ahead();
    GOSZ_NO_UNROLL
    for (u32 run = 0, round = 0; run < course.stream_runs; run++) {
      Lister lister(call, memory.counts, (run && round < course.rounds ? take_page() : stream) * course.page_len);
      fill_page(lister, round);
      lister.close(call, run * course.streams + stream);
    }
    trailer::seal_of(call.limits)->add_range(sorter.range.of_warp());
  }
};

template <class T, int kRank>
GOSZ_DEVICE void encode(const ans::Call& call, const Course& course) {
  EncoderMemory<T>& memory = block_memory<EncoderMemory<T>>();
  State& state = state_of(call);
  memory.counts.clear();
  ans::copy_in(memory.filters, state.filters), ans::copy_in(memory.symbols, state.grid.symbols);
  ans::copy_in(memory.watch, state.watch<T>());
  __syncthreads();
  const Seat seat(course);
  if (seat.has_stream(course)) {
    choose_wave<T>(call, course, false, [&](auto masks, auto whole) {
      Encoder<T, kRank, decltype(masks)::value, decltype(whole)::value>(call, course, memory, seat).run();
    });
  }
  __syncthreads();
  memory.counts.add_to(call, 0);
}

}  // namespace causal
}  // namespace gosz
