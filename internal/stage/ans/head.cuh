// Puts a frame together from its tables and runs, and opens one. The twin of head.go, and of payload.Wrap.
#pragma once

#include "internal/stage/ans/encoder.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/quantize/quantize.cuh"

namespace gosz {
namespace ans {

constexpr u32 kVerbatim = ~0u, kStatesBits = 3, kWidthBits = 5, kRecordOrder = 5, kRecordBits = 32 * 255;
constexpr u32 kFirstVersion = 3;  // of the format that has this layout
constexpr u32 kHeadThreads = 512, kHeadWarps = kHeadThreads / 32, kGatherThreads = 128;

// A decoder's places in bytes have 32 bits. The CPU reads anything longer.
constexpr u64 kMostHeadWords = (1 << 30) - (1 << 12);

struct Sums {
  u64 total;
  u32 most;
};

// Sums size(i) for each i under a count, and calls f(i, the sum before i). The whole thread block must call it, and
// may use what f has written.
template <class Size, class F>
GOSZ_DEVICE Sums each_start(u32 count, Size size, F f) {
  __shared__ Sums warps[kHeadWarps];
  const u32 share = (count + kHeadThreads - 1) / kHeadThreads, first = threadIdx.x * share;
  const u32 end = lesser(first + share, count);
  Sums own = {}, all = {};
  for (u32 i = first; i < end; i++) own.total += size(i), own.most = greater(own.most, size(i));
  u64 inclusive = own.total;
  GOSZ_UNROLL
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const u64 below = from_below(inclusive, distance);
    if (lane() >= distance) inclusive += below;
  }
  own.most = warp_max(own.most);
  if (lane() == 31) warps[warp()] = {inclusive, own.most};
  __syncthreads();
  u64 start = inclusive - own.total;
  for (u32 w = 0; w < kHeadWarps; w++) {
    all = {all.total + warps[w].total, greater(all.most, warps[w].most)};
    if (w < warp()) start += warps[w].total;
  }
  for (u32 i = first; i < end; start += size(i++)) f(i, start);
  __syncthreads();
  return all;
}

template <class Size>
GOSZ_DEVICE Sums sums_of(u32 count, Size size) {
  return each_start(count, size, [](u32, u64) {});
}

GOSZ_DEVICE u32 span_count(const Plan& plan) {
  return (plan.groups * plan.contexts + plan.span_len - 1) / plan.span_len;
}

// Returns the end of the tables of a span.
GOSZ_DEVICE u32 span_end(const Plan& plan, u32 span) {
  return lesser((span + 1) * plan.span_len, plan.groups * plan.contexts);
}

GOSZ_DEVICE u32 bits_of(const records::Record& record) {
  return record.length ? 32 * (record.length - 1) + bit_length(record.words[record.length - 1]) : 0;
}

GOSZ_DEVICE void put_all(u32* head, u32 at, const u32* words, u32 bits) {
  for (u32 i = 0; 32 * i < bits; i++) Field{words[i]}.put(head, at + 32 * i);
}

// A list in the head: a width, and then so many numbers of that width.
struct List {
  u64 at;
  u32 width, count;

  GOSZ_DEVICE u64 place(u32 i) const { return at + kWidthBits + u64(i) * width; }
  GOSZ_DEVICE u64 end() const { return place(count); }

  // The whole thread block must call it.
  template <class Number>
  GOSZ_DEVICE void put(u32* head, Number number) const {
    if (threadIdx.x == 0) Field{width}.put(head, u32(at));
    for (u32 i = threadIdx.x; i < count; i += kHeadThreads) Field{number(i)}.put(head, u32(place(i)));
  }
};

// The head of the frame that is being made. The whole thread block must make each call.
struct HeadWriter {
  const Plan& plan;
  List pieces, spans;
  u32 model_at, tables_at, halves;  // the last is of the whole head
  u64 all_halves;

  GOSZ_DEVICE auto piece() const {
    return [this](u32 i) { return plan.pieces[i]; };
  }
  GOSZ_DEVICE auto table() const {
    return [this](u32 i) { return plan.stored_tables[i].bits; };
  }
  GOSZ_DEVICE auto span() const {
    return [this](u32 i) {
      u32 bits = 0;
      for (u32 k = i * plan.span_len; k < span_end(plan, i); k++) bits += plan.stored_tables[k].bits;
      return bits;
    };
  }
  GOSZ_DEVICE auto record() const {
    return [this](u32 i) { return bits_of(plan.model[i]); };
  }
  GOSZ_DEVICE Field length_of(u32 i) const {
    const u32 bits = bits_of(plan.model[i]);
    return bits ? Field{1, 1}.then(Field::of_signed(records::unzigzag(bits - 1), kRecordOrder)) : Field{0, 1};
  }
  GOSZ_DEVICE auto length() const {
    return [this](u32 i) { return length_of(i).width; };
  }

  GOSZ_DEVICE explicit HeadWriter(const Plan& plan) : plan(plan) {
    pieces.count = plan.sections * plan.tally.streams, spans.count = span_count(plan);
    const Sums of_pieces = sums_of(pieces.count, piece()), of_spans = sums_of(spans.count, span());
    pieces.at = kStatesBits + bit_length(plan.most_streams - 1), pieces.width = bit_length(of_pieces.most);
    spans.at = pieces.end(), spans.width = bit_length(of_spans.most);
    model_at = u32(spans.end() + sums_of(plan.model_records, length()).total);
    tables_at = model_at + u32(sums_of(plan.model_records, record()).total);
    halves = (tables_at + u32(of_spans.total) + 15) / 16, all_halves = halves + of_pieces.total;
  }

  // It also sets where the pieces start, and the half that may pad them.
  GOSZ_DEVICE void write(u32* head) const {
    for (u32 i = threadIdx.x; 2 * i < halves; i += kHeadThreads) head[i] = 0;
    if (threadIdx.x == 0 && all_halves % 2) head[all_halves / 2] = 0;
    each_start(pieces.count, piece(), [&](u32 i, u64 start) { plan.starts[i] = halves + u32(start); });
    if (threadIdx.x == 0)
      Field{highest_bit(plan.tally.states), kStatesBits}.then({plan.tally.streams - 1}).put(head, 0);
    pieces.put(head, piece()), spans.put(head, span());
    each_start(plan.model_records, length(), [&](u32 i, u64 at) { length_of(i).put(head, u32(spans.end() + at)); });
    each_start(plan.model_records, record(),
               [&](u32 i, u64 at) { put_all(head, model_at + u32(at), plan.model[i].words, record()(i)); });
    each_start(plan.groups * plan.contexts, table(),
               [&](u32 i, u64 at) { put_all(head, tables_at + u32(at), plan.stored_tables[i].words, table()(i)); });
  }
};

// One thread block writes all of a frame but its streams, its array if that is no larger, and its trailer.
GOSZ_DEVICE void write_head(const Call& call) {
  Plan& plan = *call.plan;
  const u64 before = plan.header_words + 1;
  u64 words = plan.array_words;
  if (!plan.tally.gives_up) {
    const HeadWriter head(plan);
    words = lesser(words, (head.all_halves + 1) / 2);
    if (words < plan.array_words && 4 * (before + words) <= call.capacity) head.write(call.head());
  }
  const bool is_coded = words < plan.array_words, fits = 4 * (before + words) <= call.capacity;
  __syncthreads();
  if (threadIdx.x == 0) {
    *call.result = {4 * (before + words), fits ? kOk : kShortBuffer};
    plan.tally = {0, 0, false, is_coded, plan.tally.streams, plan.tally.states};
    if (fits) *call.payload() = is_coded ? 0 : kVerbatim;
  }
  if (fits && warp() == 0) {
    frame::write_header(call.frame, plan.header, plan.header_words, 4 * (before + words), call.limits->bound);
  }
}

// Calls f with the index of each value, and where it lies in a payload that has the array. The whole grid must call it.
template <class T, class F>
GOSZ_DEVICE void each_value(const Call& call, F f) {
  const u64 stride = u64(gridDim.x) * blockDim.x, n = call.plan->array_words / (sizeof(T) / 4);
  u32* const stored = call.head();
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) f(i, stored + i * (sizeof(T) / 4));
}

// A thread block moves a run into the frame, and with a stream's first run its states.
template <class T>
GOSZ_DEVICE void gather_runs(const Call& call) {
  const Plan& plan = *call.plan;
  if (call.result->status != kOk) return;
  if (!call.is_coded()) {
    const Quantizer<T> quantizer(call.limits);
    const bool is_settled = plan.is_settled;
    return each_value<T>(call, [&](u64 i, u32* stored) {
      const Bits<T> bits = static_cast<const Bits<T>*>(call.array)[i];
      exceptions::put_value(stored, is_settled ? quantizer.settle(bits) : bits);
    });
  }
  if (blockIdx.x >= plan.run_count) return;
  const Run run = plan.runs[blockIdx.x];
  const u32 stream = blockIdx.x % call.streams();
  u16* const halves = reinterpret_cast<u16*>(call.head());
  if (blockIdx.x == stream && plan.pieces[stream] && threadIdx.x < 2 * plan.tally.states) {
    halves[plan.starts[stream] + threadIdx.x] =
        u16(plan.places[stream].states[threadIdx.x / 2] >> threadIdx.x % 2 * 16);
  }
  const u16* from = static_cast<const u16*>(call.scratch) + kBatchHalves * u64(run.first + run.batches) - run.halves;
  u16* const to = halves + plan.starts[run.section * call.streams() + stream] + run.offset;
#pragma unroll 8
  for (u32 i = threadIdx.x; i < run.halves; i += kGatherThreads) to[i] = load_constant(from + i);
}

// The head of a frame, which may be damaged. Every thread finds the same, and the whole block must make each call.
struct HeadReader {
  const Plan& plan;
  const u32* const head;
  const u32 words;  // from there to the payload's end
  u32 states, streams;
  List pieces, spans;
  u64 model_at, tables_at;
  bool is_sound;

  GOSZ_DEVICE records::Reader from(u64 at) const { return {head, words, lesser(at, 32 * u64(words))}; }

  GOSZ_DEVICE auto numbers(const List& list) const {
    return [this, list](u32 i) { return from(list.place(i)).take(list.width); };
  }

  static GOSZ_DEVICE u64 take_length(records::Reader& r) {
    return r.take(1) ? 1 + u64(records::zigzag(r.take_signed(kRecordOrder))) : 0;
  }

  GOSZ_DEVICE HeadReader(const Call& call, u32 words) : plan(*call.plan), head(call.head()), words(words) {
    records::Reader r = from(0);
    states = 1 << r.take(kStatesBits), streams = 1 + r.take(bit_length(plan.most_streams - 1));
    pieces = {r.at(), from(r.at()).take(kWidthBits), plan.sections * streams};
    spans = {pieces.end(), from(pieces.end()).take(kWidthBits), span_count(plan)};
    is_sound = states >= plan.fewest_states && states <= plan.most_states && streams <= plan.most_streams &&
               spans.end() <= 32 * u64(words);
    r = from(spans.end()), tables_at = 0;
    for (u32 i = 0; i < plan.model_records; i++) {
      const u64 bits = take_length(r);
      is_sound &= bits <= kRecordBits, tables_at += bits;
    }
    model_at = r.at(), tables_at += model_at;
  }

  // A warp takes a record.
  GOSZ_DEVICE void read_model() const {
    records::Reader lengths = from(spans.end());
    u64 at = model_at;
    for (u32 i = 0; i < plan.model_records; i++) {
      const u32 bits = u32(take_length(lengths));
      if (threadIdx.x == 0) plan.model[i].length = (bits + 31) / 32;
      for (u32 k = lane(); i % kHeadWarps == warp() && 32 * k < bits; k += 32) {
        plan.model[i].words[k] = from(at + 32 * k).take(lesser(bits - 32 * k, 32u));
      }
      at += bits;
    }
  }

  // Sets where the streams start, and returns whether they end with the payload.
  GOSZ_DEVICE bool place_streams() const {
    const u64 first = (tables_at + sums_of(spans.count, numbers(spans)).total + 15) / 16;
    const auto place = [&](u32 i, u64 start) { plan.starts[i] = u32(first + start); };
    const u64 end = first + each_start(pieces.count, numbers(pieces), place).total;
    if (threadIdx.x == 0) plan.starts[pieces.count] = u32(end);
    for (u32 i = threadIdx.x; i < streams; i += kHeadThreads) {
      plan.places[i].at = plan.places[i].section = plan.places[i].is_bad = 0;
    }
    return (end + 1) / 2 == words;
  }

  // One thread reads a span's tables, and each warp builds one of them.
  GOSZ_DEVICE void load_span(u32 span) const {
    __shared__ ReadChoice choices[kHeadWarps];
    records::Reader r = from(tables_at + sums_of(span, numbers(spans)).total);
    for (u32 first = span * plan.span_len, end = span_end(plan, span); first < end; first += kHeadWarps) {
      for (u32 i = first; threadIdx.x == 0 && i < lesser(first + kHeadWarps, end); i++) {
        ContextTable(plan, i % plan.contexts).read(choices[i - first], r);
      }
      __syncthreads();
      if (const u32 number = first + uniform_warp(); number < end) {
        const ContextTable table(plan, number % plan.contexts);
        WarpChoice own = {choices[warp()].builtin, choices[warp()].is_own};
        each_symbol([&](u32 k, u32 s) { own.roots[k] = choices[warp()].roots[s]; });
        table.set_table(plan.tables + number / plan.contexts * plan.group_size, table.deal(own));
      }
      __syncthreads();
    }
  }
};

// The first thread block checks a frame for the kernels that follow, and each of the next takes a span of tables.
// All of them copy an array that is there verbatim.
template <class T>
GOSZ_DEVICE void open_frame(const Call& call) {
  Plan& plan = *call.plan;
  Status status = frame::check_header(call.frame, call.capacity, plan.header, plan.header_words);
  const u64 end = frame::Parts(call.frame, call.capacity).payload_end, words = end - plan.header_words - 1;
  if (status == kOk && end == plan.header_words) status = kCorrupt;
  const u32 first = status == kOk ? load_constant(call.payload()) : 0;
  const bool is_verbatim = first == kVerbatim && words == plan.array_words;
  // The CPU reads an earlier format, whose frames may have padding that no kernel's have.
  if (end && frame::version(call.frame) < kFirstVersion && !is_verbatim) status = kMismatch;
  if (status == kOk && !is_verbatim) status = words > kMostHeadWords ? kMismatch : first ? kCorrupt : kOk;
  if (is_verbatim) {
    const Range<T> range = trailer::payload_range<T>(call.frame);
    each_value<T>(call, [&](u64 i, const u32* stored) {
      const auto bits = exceptions::get_value<Bits<T>>(stored);
      static_cast<Bits<T>*>(call.array)[i] = trailer::clamp_bits(bits, range, call.frame, call.limits);
    });
  } else if (status == kOk && blockIdx.x <= span_count(plan)) {
    const HeadReader head(call, u32(words));
    if (blockIdx.x) {
      if (head.is_sound) head.load_span(blockIdx.x - 1);
    } else if (head.is_sound && head.place_streams()) {
      head.read_model();
      if (threadIdx.x == 0) plan.tally.streams = head.streams, plan.tally.states = head.states;
    } else {
      status = kCorrupt;
    }
  }
  if (blockIdx.x || threadIdx.x) return;
  plan.tally.is_coded = status == kOk && !is_verbatim;
  if (status != kOk) call.result->status = status;
}

// Checks the checksum, and that each stream has ended as a sound one does. A warp takes a stream at a time.
GOSZ_DEVICE void check_frame(const Call& call) {
  constexpr u32 kCheckWarps = trailer::kSumThreads / 32;
  __shared__ Ring<> unused;
  bool is_sound = trailer::check(*trailer::seal_of(call.limits), call.frame, call.capacity, gridDim.x);
  const u32 streams = call.is_coded() ? call.streams() : 0;
  for (u32 stream = blockIdx.x * kCheckWarps + uniform_warp(); stream < streams; stream += gridDim.x * kCheckWarps) {
    Decoder<true> decoder(unused);
    decoder.resume(call, stream, call.plan->sections - 1);
    is_sound &= decoder.is_done(call, stream);
  }
  if (!is_sound && lane() == 0 && call.result->status == kOk) call.report_damage();
}

}  // namespace ans
}  // namespace gosz
