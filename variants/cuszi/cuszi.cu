// cuSZ-i: spline interpolation, and then Huffman coding of its codes. The twin of cuszi.go and pipeline/closed.go.

#include "pipeline/segments.cuh"
#include "stage/spline/spline.cuh"
#include "stage/spline/tune.cuh"

namespace gosz {

// What a plan keeps in device memory. device.go writes the start of it.
struct Plan {
  spline::Grid grid;
  segments::Table table;
  u32 header[kMaxHeaderWords];
  u64 stream_words;  // after the index
  spline::Tuning tuning;
  spline::Costs costs;
};

constexpr u32 kVerbatim = ~0u, kMaxOwnFills = 8, kTuningWords = sizeof(spline::Tuning) / 4;

struct ClosedCall {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  Plan* plan;
  u32 header_words;
  u64 array_words;
  const Limits* limits;
  huffman::Tables* tables;
  short* codes;
  scan::Slot* slots;
  void* seeds;

  template <class T>
  GOSZ_DEVICE spline::Memory<T> memory() const { return {static_cast<const T*>(array), static_cast<const T*>(seeds), codes}; }

  GOSZ_DEVICE u32* payload() const { return frame + header_words; }
  GOSZ_DEVICE u64 verbatim_words() const { return header_words + 1 + array_words; }
  // The words of a frame that are not the stream's body or fill values.
  GOSZ_DEVICE u64 head_words() const { return header_words + 1 + kTuningWords + plan->table.head_words(); }
  // The stream of a frame that has so many words ahead of its fill values.
  GOSZ_DEVICE segments::Stream stream(i64 words) const { return {plan->table, payload() + 1 + kTuningWords, words - i64(head_words())}; }

  GOSZ_DEVICE auto run_of() const {
    return [&grid = plan->grid](u64 position) { return grid.run(position); };
  }

  // The whole grid of blocks must call it.
  GOSZ_DEVICE void copy(u32* dst, const u32* src) const {
    for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < array_words; i += u64(gridDim.x) * blockDim.x) dst[i] = src[i];
  }
};

// What the start of a frame says, once it is checked against the frame's size.
struct Opened {
  enum Kind { kBad, kStored, kCompressed } kind = kBad;
  i64 words;  // ahead of the fill values

  GOSZ_DEVICE explicit Opened(const ClosedCall& call) {
    const frame::Parts parts(call.frame, call.capacity);
    if (parts.payload_end <= call.header_words) return;
    const u32 first = load_constant(call.payload());
    words = i64(parts.payload_end) - 2 * i64(first);
    if (first == kVerbatim && parts.payload_end == call.verbatim_words()) kind = kStored;
    if (first <= (parts.has_trailer() ? 0 : kMaxOwnFills) && call.array_words && words >= i64(call.head_words())) kind = kCompressed;
  }

  // In format 1 the fill values end the payload.
  GOSZ_DEVICE Fills fills(const ClosedCall& call) const {
    const u32 count = load_constant(call.payload());
    return count ? Fills{nullptr, call.frame + words, 0, count} : trailer::fills_of(call.frame, call.limits);
  }
};

template <class T>
GOSZ_DEVICE void tune(const ClosedCall& call) {
  if (call.array_words) spline::price(call.plan->costs, static_cast<const T*>(call.array), call.plan->grid, call.limits);
}

template <class T, u32 kForm>
GOSZ_DEVICE void predict(const ClosedCall& call) {
  if (call.array_words) spline::encode<T, kForm>(call.memory<T>(), call.plan->grid, call.plan->tuning, call.limits);
}

template <class T>
GOSZ_DEVICE void encode(const ClosedCall& call) {
  __shared__ Shared shared;
  segments::encode<T>(call.stream(call.capacity / 4), &call.plan->stream_words, call.codes, static_cast<const Bits<T>*>(call.array),
                      call.run_of(), call.tables, call.slots, shared);
}

// Writes all but the tiles. If they came out too large, it writes the array in their place.
GOSZ_DEVICE void finish(const ClosedCall& call) {
  const u64 coded_words = call.head_words() + call.plan->stream_words, words = lesser(coded_words, call.verbatim_words());
  const bool fits = 4 * words <= call.capacity, verbatim = words == call.verbatim_words();
  if (fits && verbatim) call.copy(call.payload() + 1, static_cast<const u32*>(call.array));
  if (fits && !verbatim && blockIdx.x == 0) segments::finish(call.stream(coded_words), call.plan->stream_words, call.tables);
  if (blockIdx.x || warp()) return;
  if (lane() == 0) *call.result = {4 * words, fits ? kOk : kShortBuffer};
  if (!fits) return;
  frame::write_header(call.frame, call.plan->header, call.header_words, 4 * words, call.limits->bound);
  if (lane() == 0) *call.payload() = verbatim ? kVerbatim : 0;
  if (verbatim) return;
  if (lane() < kTuningWords) call.payload()[1 + lane()] = reinterpret_cast<const u32*>(&call.plan->tuning)[lane()];
}

template <class T>
GOSZ_DEVICE void decode(const ClosedCall& call) {
  __shared__ Rows rows;
  const Opened opened(call);
  bool ok = opened.kind == Opened::kStored;
  if (opened.kind == Opened::kCompressed) {
    ok = segments::decode<T>(call.codes, static_cast<Bits<T>*>(call.array), call.stream(opened.words), call.run_of(), call.tables, rows);
  }
  frame::report(call.result, ok, call.frame, call.capacity, call.plan->header, call.header_words);
}

template <class T, u32 kForm>
GOSZ_DEVICE void restore(const ClosedCall& call) {
  const Opened opened(call);
  if (opened.kind == Opened::kStored && kForm != spline::kSeeded) call.copy(static_cast<u32*>(call.array), call.payload() + 1);
  if (opened.kind != Opened::kCompressed) return;
  spline::decode<T, kForm>(call.memory<T>(), call.plan->grid, *reinterpret_cast<const spline::Tuning*>(call.payload() + 1),
                           frame::bound(call.frame), trailer::payload_range<T>(call.frame), opened.fills(call));
}

GOSZ_DEVICE void choose(const ClosedCall& call) { spline::choose(call.plan->tuning, call.plan->costs); }

GOSZ_DEVICE void count(const ClosedCall& call) {
  __shared__ Rows rows;
  segments::count(call.tables, call.codes, call.plan->table, rows);
}

#define GOSZ_CLOSED_KERNEL(name, threads, resident, ...)                                                                     \
  extern "C" __global__ void __launch_bounds__(threads, resident)                                                            \
      cuszi_##name(void* array, u32* frame, u64 capacity, Result* result, Plan* plan, u64 header_words, u64 array_words,     \
                   const Limits* limits, huffman::Tables* tables, short* codes, scan::Slot* slots, void* seeds) {            \
    __VA_ARGS__({array, frame, capacity, result, plan, u32(header_words), array_words, limits, tables, codes, slots, seeds}); \
  }
#define GOSZ_TYPED_KERNELS(name, resident) \
  GOSZ_CLOSED_KERNEL(name##_f32, kThreads, resident, name<float>) GOSZ_CLOSED_KERNEL(name##_f64, kThreads, resident, name<double>)
#define GOSZ_SWEEP_KERNELS(name, T, kForm, threads, encoders, decoders)            \
  GOSZ_CLOSED_KERNEL(predict_##name, threads, encoders, predict<T, spline::kForm>) \
  GOSZ_CLOSED_KERNEL(restore_##name, threads, decoders, restore<T, spline::kForm>)

// After any count of threads come the blocks that should fit one multiprocessor at once, which caps each thread's registers.
GOSZ_TYPED_KERNELS(tune, 1)
GOSZ_CLOSED_KERNEL(choose, kThreads, 1, choose)
GOSZ_CLOSED_KERNEL(count, kThreads, 4, count)
GOSZ_TYPED_KERNELS(encode, 4)
GOSZ_CLOSED_KERNEL(finish, kThreads, 1, finish)
GOSZ_TYPED_KERNELS(decode, 4)

// The threads are those of Layer.Kernel in package spline.
GOSZ_SWEEP_KERNELS(line_f32, float, kLine, 256, 4, 5)
GOSZ_SWEEP_KERNELS(plane_f32, float, kPlane, 224, 4, 5)
GOSZ_SWEEP_KERNELS(box_f32, float, kBox, 160, 4, 4)
GOSZ_SWEEP_KERNELS(seeded_f32, float, kSeeded, 160, 5, 5)
GOSZ_SWEEP_KERNELS(line_f64, double, kLine, 256, 3, 3)
GOSZ_SWEEP_KERNELS(plane_f64, double, kPlane, 224, 3, 3)
GOSZ_SWEEP_KERNELS(box_f64, double, kBox, 96, 4, 4)
GOSZ_SWEEP_KERNELS(seeded_f64, double, kSeeded, 96, 4, 4)

}  // namespace gosz
