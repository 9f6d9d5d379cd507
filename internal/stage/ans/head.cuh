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
constexpr u32 kTablesInBlock = 4;  // of a frame that is opened: one for each scheduler

// A decoder's places in bytes have 32 bits. The CPU reads anything longer.
constexpr u64 kMostHeadWords = (1 << 30) - (1 << 12);

// The sum of some sizes, of which each thread of a block takes a share.
template <class Size>
struct Sums {
  const Size size;  // size(i) gives one
  u32 first, end;   // of the thread's share
  u64 before, total = 0;
  u32 most = 0;

  // The whole thread block must call it.
  GOSZ_DEVICE Sums(u32 count, Size size) : size(size) {
    __shared__ u64 totals[kHeadWarps];
    __shared__ u32 mosts[kHeadWarps];
    const u32 share = (count + kHeadThreads - 1) / kHeadThreads;
    first = threadIdx.x * share, end = lesser(first + share, count);
    u64 own = 0;
#pragma unroll 8
    for (u32 i = first; i < end; i++) own += size(i), most = greater(most, size(i));
    const auto running = [](u64 sum) {
      GOSZ_UNROLL
      for (u32 distance = 1; distance < 32; distance *= 2) {
        const u64 below = from_below(sum, distance);
        if (lane() >= distance) sum += below;
      }
      return sum;
    };
    const u64 inclusive = running(own);
    most = warp_max(most);
    __syncthreads();
    if (lane() == 31) totals[warp()] = inclusive, mosts[warp()] = most;
    __syncthreads();
    const u64 of_warps = running(lane() < kHeadWarps ? totals[lane()] : 0);
    before = from_lane(of_warps, warp()) - totals[warp()] + inclusive - own;
    total = from_lane(of_warps, 31), most = warp_max(mosts[lane() % kHeadWarps]);
  }

  // Calls f(i, the sum before i) for the thread's share.
  template <class F>
  GOSZ_DEVICE void each_start(F f) const {
    u64 start = before;
#pragma unroll 4
    for (u32 i = first; i < end; start += size(i++)) f(i, start);
  }
};

template <class Size>
GOSZ_DEVICE Sums<Size> sums_of(u32 count, Size size) {
  return {count, size};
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
  constexpr u32 kBatch = 16;  // the loads that overlap
  GOSZ_NO_UNROLL
  for (u32 first = 0; 32 * first < bits; first += kBatch) {
    u32 batch[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) batch[k] = 32 * (first + k) < bits ? words[first + k] : 0;
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) Field{batch[k]}.put(head, at + 32 * (first + k));
  }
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
#pragma unroll 4
    for (u32 i = threadIdx.x; i < count; i += kHeadThreads) Field{number(i)}.put(head, u32(place(i)));
  }
};

// Returns the words of the coded payload after its first, and writes their head if they are fewer than `most`. It
// also sets where the pieces start. The whole thread block must call it.
GOSZ_DEVICE u64 put_head(const Plan& plan, u32* head, u64 most) {
  const auto piece = [all = plan.pieces](u32 i) { return load_constant(all + i); };
  const auto table = [all = plan.stored_tables](u32 i) { return load_constant(&all[i].bits); };
  const auto span = [&](u32 i) {
    u32 bits = 0;
    for (u32 k = i * plan.span_len; k < span_end(plan, i); k++) bits += table(k);
    return bits;
  };
  const auto record = [&](u32 i) { return bits_of(plan.model[i]); };
  const auto length = [&](u32 i) {
    const u32 bits = record(i);
    return bits ? Field{1, 1}.then(Field::of_signed(records::unzigzag(bits - 1), kRecordOrder)) : Field{0, 1};
  };
  const u32 piece_count = plan.sections * plan.tally.streams;
  const auto of_pieces = sums_of(piece_count, piece);
  const auto of_spans = sums_of(span_count(plan), span);
  const auto of_lengths = sums_of(plan.model_records, [&](u32 i) { return length(i).width; });
  const auto of_records = sums_of(plan.model_records, record);
  const List pieces = {kStatesBits + bit_length(plan.most_streams - 1), bit_length(of_pieces.most), piece_count};
  const List spans = {pieces.end(), bit_length(of_spans.most), span_count(plan)};
  const u32 model_at = u32(spans.end() + of_lengths.total), tables_at = model_at + u32(of_records.total);
  const u32 halves = (tables_at + u32(of_spans.total) + 15) / 16;
  const u64 all_halves = halves + of_pieces.total, words = (all_halves + 1) / 2;
  if (words >= most) return words;

  for (u32 i = threadIdx.x; 2 * i < halves; i += kHeadThreads) head[i] = 0;
  if (threadIdx.x == 0 && all_halves % 2) head[all_halves / 2] = 0;
  of_pieces.each_start([&, starts = plan.starts](u32 i, u64 start) { starts[i] = halves + u32(start); });
  const auto of_tables = sums_of(plan.groups * plan.contexts, table);  // Its barrier puts the zeros first.
  if (threadIdx.x == 0) Field{highest_bit(plan.tally.states), kStatesBits}.then({plan.tally.streams - 1}).put(head, 0);
  of_lengths.each_start([&](u32 i, u64 at) { length(i).put(head, u32(spans.end() + at)); });
  of_records.each_start([&](u32 i, u64 at) { put_all(head, model_at + u32(at), plan.model[i].words, record(i)); });
  of_tables.each_start(
      [&](u32 i, u64 at) { put_all(head, tables_at + u32(at), plan.stored_tables[i].words, table(i)); });
  pieces.put(head, piece), spans.put(head, span);
  return words;
}

// One thread block writes all of a frame but its streams, its array if that is no larger, and its trailer.
GOSZ_DEVICE void write_head(const Call& call) {
  Plan& plan = *call.plan;
  const u64 before = plan.header_words + 1, room = greater(call.capacity / 4 + 1, before) - before;
  u64 words = plan.array_words;
  if (!plan.tally.gives_up) words = lesser(words, put_head(plan, call.head(), lesser(words, room)));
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

// `item` threads move a run into the frame, and with a stream's first run its states.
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
  const u32 threads = call.item, thread = threadIdx.x & (threads - 1);
  const u32 number = (blockIdx.x * kGatherThreads + threadIdx.x) >> lowest_bit(threads);
  if (number >= plan.run_count) return;
  const Run run = plan.runs[number];
  const u32 stream = number % call.streams();
  u16* const halves = reinterpret_cast<u16*>(call.head());
  if (number == stream && plan.pieces[stream] && thread < plan.tally.states) {
    const u32 state = plan.places[stream].states[thread], at = plan.starts[stream] + 2 * thread;
    halves[at] = u16(state), halves[at + 1] = u16(state >> 16);
  }
  const u16* from = static_cast<const u16*>(call.scratch) + kBatchHalves * u64(run.first + run.batches) - run.halves;
  u16* const to = halves + plan.starts[run.section * call.streams() + stream] + run.offset;
  constexpr u32 kBatch = 8;  // the loads that overlap
  GOSZ_NO_UNROLL
  for (u32 first = thread; first < run.halves; first += kBatch * threads) {
    u16 batch[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) batch[k] = load_constant(from + lesser(first + k * threads, run.halves - 1));
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) {
      if (first + k * threads < run.halves) to[first + k * threads] = batch[k];
    }
  }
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
    const auto of_pieces = sums_of(pieces.count, numbers(pieces));
    of_pieces.each_start([&](u32 i, u64 start) { plan.starts[i] = u32(first + start); });
    const u64 end = first + of_pieces.total;
    if (threadIdx.x == 0) plan.starts[pieces.count] = u32(end);
    for (u32 i = threadIdx.x; i < streams; i += kHeadThreads) {
      plan.places[i].at = plan.places[i].section = plan.places[i].is_bad = 0;
    }
    return (end + 1) / 2 == words;
  }

  // A warp builds a table. It reads through those before it in its span.
  GOSZ_DEVICE void load_table(u32 number) const {
    const u32 span = number / plan.span_len;
    u64 before = 0;
#pragma unroll 4
    for (u32 i = lane(); i < span; i += 32) before += numbers(spans)(i);
    records::Reader r = from(tables_at + warp_reduce(before, [](u64 a, u64 b) { return a + b; }));
    GOSZ_NO_UNROLL
    for (u32 i = span * plan.span_len;; i++) {
      const ContextTable table(plan, i % plan.contexts);
      const Choice choice = table.read(r);
      if (i == number) return table.set_table(plan.tables + i / plan.contexts * plan.group_size, table.deal(choice));
    }
  }
};

// The first thread block checks a frame for the kernels that follow, and each of the next takes some tables.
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
  } else if (status == kOk && blockIdx.x) {
    const u32 number = (blockIdx.x - 1) * kTablesInBlock + uniform_warp();
    if (warp() >= kTablesInBlock || number >= plan.groups * plan.contexts) return;
    if (const HeadReader head(call, u32(words)); head.is_sound) head.load_table(number);
  } else if (status == kOk) {
    if (const HeadReader head(call, u32(words)); head.is_sound && head.place_streams()) {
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
