// What the kernels of a fitted predictor and of its coder share. The twin of device.go.
#pragma once

#include "codec/trailer.cuh"
#include "internal/base/missing/set.cuh"
#include "internal/stage/ans/tables.cuh"

namespace gosz {
namespace interleaved {

struct Plan {
  u32 header[kMaxHeaderWords];
  u32 header_words, streams, stream_len, table_records, record_count;
  u32 is_coded;      // whether the frame in hand has streams, and a sound index of them
  u64 array_words;
  u64 room;          // the halves of words that an encoder has for each stream
  ans::Symbol* symbols;
  void* wide;
  u64* halves_from;  // where in its room each stream starts
  u64* starts;       // of each stream and of the end, in words after the index
  u32* counts;       // zero between calls
  ans::Share* shares;
  records::Record* records;
  const ans::Builtins* builtins;
  void* fill_set;
};

struct Call {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  Plan* plan;
  const Limits* limits;
  void* state;    // the predictor's own
  void* scratch;  // the predictor's, and then the coder's
  u64 item;       // tells launches of one kernel apart

  GOSZ_DEVICE u32* payload() const { return frame + plan->header_words; }
  GOSZ_DEVICE u32* index() const { return payload() + 1; }
  GOSZ_DEVICE u32* body() const { return index() + 2 * (u64(plan->streams) + 1); }
  GOSZ_DEVICE records::Record* model() const { return plan->records + plan->table_records; }

  template <class T>
  GOSZ_DEVICE const FillSet<T>& fills() const {
    return *static_cast<const FillSet<T>*>(plan->fill_set);
  }

  template <class B>
  GOSZ_DEVICE ans::Symbols<B> symbols(u32 stream) const {
    const u64 first = u64(stream) * plan->stream_len;
    return {plan->symbols + first, static_cast<B*>(plan->wide) + first};
  }

  // The whole warp must call it.
  template <class B>
  GOSZ_DEVICE void start(ans::Decoder<B>& decoder, u32 stream) const {
    decoder.start(body() + plan->starts[stream], u32(plan->starts[stream + 1] - plan->starts[stream]));
  }

  // The whole warp must call it.
  template <class B>
  GOSZ_DEVICE void finish(const ans::Decoder<B>& decoder) const {
    if (!decoder.is_done() && lane() == 0) result->status = kCorrupt;
  }
};

// Copies a struct into shared memory. The whole thread block must call it, and synchronize before it uses the copy.
template <class S>
GOSZ_DEVICE void share(S& copy, const S& from) {
  for (u32 i = threadIdx.x; i < sizeof(S) / 4; i += blockDim.x) {
    reinterpret_cast<u32*>(&copy)[i] = reinterpret_cast<const u32*>(&from)[i];
  }
}

}  // namespace interleaved
}  // namespace gosz

// Defines a kernel that runs statements, which may use `call`. Use it in namespace gosz.
// `resident` is the thread blocks that should fit one multiprocessor at once, which caps each thread's registers.
#define GOSZ_INTERLEAVED_KERNEL(name, threads, resident, ...)                                             \
  extern "C" __global__ void __launch_bounds__(threads, resident)                                         \
      name(void* array, u32* frame, u64 capacity, Result* result, interleaved::Plan* plan,                \
           const Limits* limits, void* state, void* scratch, u64 item) {                                  \
    const interleaved::Call call = {array, frame, capacity, result, plan, limits, state, scratch, item};  \
    __VA_ARGS__;                                                                                          \
  }

// Defines NAME_f32 and NAME_f64, which call a function template.
#define GOSZ_TYPED_INTERLEAVED_KERNELS(name, threads, resident, function)        \
  GOSZ_INTERLEAVED_KERNEL(name##_f32, threads, resident, function<float>(call))  \
  GOSZ_INTERLEAVED_KERNEL(name##_f64, threads, resident, function<double>(call))
