// The kernels that go between a fitted predictor's symbols and a frame. The twin of interleaved.go.

#include "internal/frame/payload/interleaved/interleaved.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/quantize/quantize.cuh"
#include "stage/scan/scan.cuh"

namespace gosz {
namespace interleaved {

constexpr u32 kVerbatim = ~0u;

template <class T>
GOSZ_DEVICE void set_fills(const Call& call) {
  static_cast<FillSet<T>*>(call.plan->fill_set)->set(Fills::of(call.limits));
}

// A warp takes a stream: it shortens the special values that repeat, and counts the tokens of 64 contexts at a time.
template <class T>
GOSZ_DEVICE void count(const Call& call) {
  constexpr u32 kWindow = 64 * ans::kTokens, kBatch = 16;
  __shared__ u32 counts[kWindow];
  const auto symbols = call.symbols<Bits<T>>(blockIdx.x);
  const u32 length = call.plan->stream_len;
  u32 window = 0;
  const auto flush = [&] {
    __syncwarp();
    for (u32 i = lane(); i < kWindow; i += 32) {
      if (counts[i]) atomicAdd(call.plan->counts + window * kWindow + i, counts[i]), counts[i] = 0;
    }
    __syncwarp();
  };
  for (u32 i = lane(); i < kWindow; i += 32) counts[i] = 0;
  __syncwarp();
  Bits<T> last = 0;
  bool has_words = false;
  for (u32 first = lane(); first < length; first += 32 * kBatch) {
    ans::Symbol batch[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) batch[k].bits = first + 32 * k < length ? symbols.list[first + 32 * k].bits : ~0u;
    // An absent symbol has the token of a special value.
    bool is_plain = true;
    GOSZ_UNROLL
    for (const ans::Symbol own : batch) is_plain &= own.token() != ans::kSpecial && own.entry() / kWindow == window;
    if (!any_lane(!is_plain)) {
      GOSZ_UNROLL
      for (const ans::Symbol own : batch) {
        has_words |= own.token() || own.width();
        atomicAdd(counts + own.entry() % kWindow, 1u);
      }
      continue;
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) {
      ans::Symbol own = batch[k];
      const u32 own_window = own.is_absent() ? 0 : own.entry() / kWindow;
      if (any_lane(own_window > window)) flush(), window = warp_max(own_window);
      if (own.is_absent()) continue;
      if (own.token() == ans::kSpecial) {
        const Bits<T> bits = symbols.wide[first + 32 * k];
        if (bits == last) symbols.list[first + 32 * k] = own = ans::Symbol::of(own.entry() / 32, ans::kRepeat, 0);
        last = bits;
      }
      has_words |= own.token() || own.width();
      atomicAdd(counts + own.entry() % kWindow, 1u);
    }
  }
  flush();
  has_words = any_lane(has_words);
  if (lane() == 0) call.plan->halves_from[blockIdx.x] = has_words;
}

// A thread block takes a record, and a warp a context.
GOSZ_DEVICE void fit_tables(const Call& call) {
  __shared__ u32 counts[ans::kContextsInRecord][ans::kTokens];
  __shared__ ans::Choice choices[ans::kContextsInRecord];
  const Plan& plan = *call.plan;
  const u32 entry = blockIdx.x * blockDim.x + threadIdx.x;
  counts[warp()][lane()] = plan.counts[entry], plan.counts[entry] = 0;
  __syncwarp();
  const auto ranked = [&](u32 i) { return plan.builtins->cost(counts[warp()], plan.builtins->tables[i]) << 6 | i; };
  const u64 best = warp_reduce(lesser(ranked(lane()), ranked(32 + lane())), [](u64 a, u64 b) { return lesser(a, b); });
  if (lane() == 0) {
    choices[warp()].set(counts[warp()], *plan.builtins, best % 64, best >> 6);
    if (choices[warp()].kind != ans::kUnusedTable) choices[warp()].get_shares(plan.shares + entry, *plan.builtins);
  }
  __syncthreads();
  if (threadIdx.x) return;
  records::Writer w(plan.records[blockIdx.x]);
  for (const ans::Choice& choice : choices) choice.write(w);
  w.close();
}

// A warp takes a record.
GOSZ_DEVICE void load_tables(const Call& call) {
  __shared__ ans::Choice choices[ans::kContextsInRecord];
  const Plan& plan = *call.plan;
  if (!plan.is_coded) return;
  if (lane() == 0) {
    records::Reader r(plan.records[blockIdx.x]);
    for (ans::Choice& choice : choices) choice.read(r);
  }
  __syncwarp();
  if (lane() >= ans::kContextsInRecord) return;
  choices[lane()].get_shares(plan.shares + (blockIdx.x * ans::kContextsInRecord + lane()) * 32, *plan.builtins);
}

GOSZ_DEVICE u16* room_of(const Call& call, u32 stream) {
  return static_cast<u16*>(call.scratch) + stream * call.plan->room;
}

// A warp takes a stream. The last half of its room is the padding of a stream of an odd length.
template <class T>
GOSZ_DEVICE void code(const Call& call) {
  const Plan& plan = *call.plan;
  u16* halves = room_of(call, blockIdx.x);
  u64 at = plan.room - 1;
  if (lane() == 0) halves[at] = 0;
  if (from_lane(plan.halves_from[blockIdx.x], 0)) {
    at = ans::encode(halves, at, call.symbols<Bits<T>>(blockIdx.x), plan.stream_len, plan.shares);
  }
  if (lane() == 0) plan.halves_from[blockIdx.x] = at;
}

// Calls f(i, the sum of the sizes before i) for each i under a count, and returns the sum of all.
// The whole thread block must call it.
template <class Size, class F>
GOSZ_DEVICE u64 each_start(u32 count, Size size, F f) {
  __shared__ u32 totals[kWarps];
  u64 sum = 0;
  for (u32 first = 0; first < count; first += kThreads) {
    const u32 i = first + threadIdx.x, start = scan::block_exclusive(i < count ? size(i) : 0, totals);
    if (i < count) f(i, sum + start);
    sum += warp_sum(lane() < kWarps ? totals[lane()] : 0);
    __syncthreads();
  }
  return sum;
}

// One thread block writes all of a frame but its streams, its array if that is smaller, and its trailer.
GOSZ_DEVICE void place(const Call& call) {
  Plan& plan = *call.plan;
  const u32 lengths_words = (plan.record_count + 3) / 4;
  const auto length_of = [&](u32 i) { return i < plan.record_count ? plan.records[i].length : 0; };
  const u64 first = lengths_words + each_start(plan.record_count, length_of, [](u32, u64) {});
  const u64 end = first + each_start(
                              plan.streams, [&](u32 i) { return u32((plan.room - plan.halves_from[i]) / 2); },
                              [&](u32 i, u64 start) { plan.starts[i] = first + start; });
  const u64 coded_words = call.body() - call.frame + end, verbatim_words = plan.header_words + 1 + plan.array_words;
  const u64 words = lesser(coded_words, verbatim_words);
  const bool fits = 4 * words <= call.capacity, is_coded = words < verbatim_words;
  if (threadIdx.x == 0) {
    *call.result = {4 * words, fits ? kOk : kShortBuffer};
    plan.starts[plan.streams] = end, plan.is_coded = is_coded;
    if (fits) *call.payload() = is_coded ? 0 : kVerbatim;
  }
  if (!fits) return;
  if (warp() == 0) frame::write_header(call.frame, plan.header, plan.header_words, 4 * words, call.limits->bound);
  if (!is_coded) return;
  __syncthreads();
  for (u32 i = threadIdx.x; i <= plan.streams; i += kThreads) store_pair(call.index() + 2 * u64(i), plan.starts[i]);
  for (u32 i = 4 * threadIdx.x; i < plan.record_count; i += 4 * kThreads) {
    call.body()[i / 4] = length_of(i) | length_of(i + 1) << 8 | length_of(i + 2) << 16 | length_of(i + 3) << 24;
  }
  each_start(plan.record_count, length_of, [&](u32 i, u64 start) {
    for (u32 k = 0; k < length_of(i); k++) call.body()[lengths_words + start + k] = plan.records[i].words[k];
  });
}

// Calls f with the index of each value. The whole grid must call it.
template <class T, class F>
GOSZ_DEVICE void each_value(const Call& call, F f) {
  const u64 stride = u64(gridDim.x) * kThreads, n = call.plan->array_words / (sizeof(T) / 4);
  for (u64 i = u64(blockIdx.x) * kThreads + threadIdx.x; i < n; i += stride) f(i);
}

// A thread block takes a stream. `item` says whether an array that goes verbatim is settled, as dual quantization
// needs.
template <class T>
GOSZ_DEVICE void gather(const Call& call) {
  const Plan& plan = *call.plan;
  if (call.result->status != kOk) return;
  if (!plan.is_coded) {
    const Quantizer<T> quantizer(call.limits);
    u32* const stored = call.payload() + 1;
    return each_value<T>(call, [&](u64 i) {
      const Bits<T> bits = static_cast<const Bits<T>*>(call.array)[i];
      exceptions::put_value(stored + i * (sizeof(T) / 4), call.item ? quantizer.settle(bits) : bits);
    });
  }
  const u16* halves = room_of(call, blockIdx.x) + plan.halves_from[blockIdx.x];
  u32* dst = call.body() + plan.starts[blockIdx.x];
  const u32 words = u32(plan.starts[blockIdx.x + 1] - plan.starts[blockIdx.x]);
#pragma unroll 4
  for (u32 i = threadIdx.x; i < words; i += kThreads) {
    dst[i] = load_constant(halves + 2 * i) | u32(load_constant(halves + 2 * i + 1)) << 16;
  }
}

// Copies the index and the records out of a payload that has room for its index, and returns whether they are sound.
// The whole thread block must call it.
GOSZ_DEVICE bool read_index(const Call& call, u64 body_words) {
  const Plan& plan = *call.plan;
  bool is_bad = load_pair(call.index() + 2 * u64(plan.streams)) != body_words;
  for (u32 i = threadIdx.x; i <= plan.streams; i += kThreads) {
    plan.starts[i] = load_pair(call.index() + 2 * u64(i));
    is_bad |= plan.starts[i] > body_words || (i && (plan.starts[i] - load_pair(call.index() + 2 * u64(i - 1))) >> 30);
  }
  const u64 lengths_words = (plan.record_count + 3) / 4, first = load_pair(call.index());
  if (__syncthreads_count(is_bad) || first < lengths_words) return false;
  const auto length_of = [&](u32 i) { return u32(reinterpret_cast<const u8*>(call.body())[i]); };
  if (lengths_words + each_start(plan.record_count, length_of, [](u32, u64) {}) != first) return false;
  each_start(plan.record_count, length_of, [&](u32 i, u64 start) {
    const u32 length = plan.records[i].length = length_of(i);
    const u32* words = call.body() + lengths_words + start;
#pragma unroll 8
    for (u32 k = 0; k < length; k++) plan.records[i].words[k] = load_constant(words + k);
  });
  return true;
}

// The first thread block checks a frame for the kernels that follow. All of them copy an array that is there verbatim.
template <class T>
GOSZ_DEVICE void open(const Call& call) {
  Plan& plan = *call.plan;
  const Status status = frame::check_header(call.frame, call.capacity, plan.header, plan.header_words);
  const u64 end = frame::Parts(call.frame, call.capacity).payload_end, body_at = call.body() - call.frame;
  const u32 first = status == kOk && end > plan.header_words ? load_constant(call.payload()) : 1;
  const bool is_verbatim = first == kVerbatim && end == plan.header_words + 1 + plan.array_words;
  if (is_verbatim) {
    const Range<T> range = trailer::payload_range<T>(call.frame);
    const u32* const stored = call.payload() + 1;
    each_value<T>(call, [&](u64 i) {
      const T x = bit_cast<T>(exceptions::get_value<Bits<T>>(stored + i * (sizeof(T) / 4)));
      static_cast<T*>(call.array)[i] = trailer::clamp(x, range, call.frame, call.limits);
    });
  }
  if (blockIdx.x) return;
  const bool is_coded = first == 0 && end >= body_at && read_index(call, end - body_at);
  if (threadIdx.x) return;
  plan.is_coded = is_coded;
  if (!is_coded && !is_verbatim) call.result->status = status == kOk ? kCorrupt : status;
}

}  // namespace interleaved

GOSZ_TYPED_INTERLEAVED_KERNELS(set_fills, kThreads, 1, interleaved::set_fills)
GOSZ_TYPED_INTERLEAVED_KERNELS(count, 32, 16, interleaved::count)
GOSZ_INTERLEAVED_KERNEL(fit_tables, 32 * ans::kContextsInRecord, 1, interleaved::fit_tables(call))
GOSZ_TYPED_INTERLEAVED_KERNELS(code, 32, 16, interleaved::code)
GOSZ_INTERLEAVED_KERNEL(place, kThreads, 1, interleaved::place(call))
GOSZ_TYPED_INTERLEAVED_KERNELS(gather_streams, kThreads, 4, interleaved::gather)
GOSZ_TYPED_INTERLEAVED_KERNELS(open_frame, kThreads, 4, interleaved::open)
GOSZ_INTERLEAVED_KERNEL(load_tables, 32, 1, interleaved::load_tables(call))

}  // namespace gosz
