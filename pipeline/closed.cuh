// The kernels of a recipe that has a closed-loop predictor.
// The twin of closed.go and internal/frame/payload/closedloop.
//
// The predictor's kernels go between the array and its 16-bit codes. Those of GOSZ_SEGMENT_KERNELS go between the codes
// and the frame.
#pragma once

#include "pipeline/segments.cuh"

namespace gosz {

constexpr u32 kVerbatim = ~0u, kMaxOwnFills = 8, kMaxSettingWords = 16;

// What a plan keeps in device memory for all of those kernels.
struct ClosedPlan {
  segments::Layout layout;
  u32 header[kMaxHeaderWords];
  u64 stream_words;  // after the index, as the last tile found them
  u32 settings[kMaxSettingWords];  // the predictor's, as its encoding kernels leave them
};

struct ClosedCall {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  ClosedPlan* plan;
  u64 header_words, setting_words, array_words;
  const Limits* limits;
  short* codes;
  scan::Slot* slots;
  StoredTable* tables;  // the first segment's; null unless the coder is fitted
  void *state, *scratch;  // the predictor's own
  Staging* staging;  // null unless the coder runs in kernels of its own

  GOSZ_DEVICE u32* payload() const { return frame + header_words; }
  GOSZ_DEVICE u32* settings() const { return payload() + 1; }
  GOSZ_DEVICE u64 verbatim_words() const { return header_words + 1 + array_words; }
  // The words of a frame that come before the stream's body.
  GOSZ_DEVICE u64 head_words() const { return header_words + 1 + setting_words + plan->layout.head_words(); }

  // The stream of a frame in which it may reach so many words from the start.
  GOSZ_DEVICE segments::Stream stream(i64 words) const {
    return {plan->layout, settings() + setting_words, words - i64(head_words()), tables};
  }

  // Copies the array's words. The whole grid must call it.
  GOSZ_DEVICE void copy(u32* dst, const u32* src) const {
    const u64 stride = u64(gridDim.x) * blockDim.x;
    for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < array_words; i += stride) dst[i] = src[i];
  }
};

// What the start of a payload says, once it is checked against the frame's size.
struct OpenedPayload {
  enum Kind { kBad, kStored, kCompressed } kind = kBad;
  i64 end;  // of the stream, in words from the frame's start

  GOSZ_DEVICE explicit OpenedPayload(const ClosedCall& call) {
    const frame::Parts parts(call.frame, call.capacity);
    if (parts.payload_end <= call.header_words) return;
    const u32 first = load_constant(call.payload()), most_fills = parts.has_trailer() ? 0 : kMaxOwnFills;
    end = i64(parts.payload_end) - 2 * i64(first);
    if (first == kVerbatim && parts.payload_end == call.verbatim_words()) kind = kStored;
    if (first <= most_fills && call.array_words && end >= i64(call.head_words())) kind = kCompressed;
  }

  // In format 1 the fill values end the payload.
  GOSZ_DEVICE Fills fills(const ClosedCall& call) const {
    const u32 count = load_constant(call.payload());
    return count ? Fills{nullptr, call.frame + end, 0, count} : trailer::fills_of(call.frame, call.limits);
  }
};

// make_coder(segment, tile) returns a StripCoder.
template <class T, class MakeCoder>
GOSZ_DEVICE void encode_segments(const ClosedCall& call, MakeCoder make_coder) {
  __shared__ Shared shared;
  segments::encode<T>(call.stream(call.capacity / 4), &call.plan->stream_words, call.codes,
                      static_cast<const Bits<T>*>(call.array), make_coder, call.slots, shared);
}

// decode_tile(stream) returns whether the warp's part of the thread block's tile is well formed.
template <class DecodeTile>
GOSZ_DEVICE void decode_payload(const ClosedCall& call, DecodeTile decode_tile) {
  const OpenedPayload opened(call);
  bool ok = opened.kind == OpenedPayload::kStored;
  if (opened.kind == OpenedPayload::kCompressed) ok = decode_tile(call.stream(opened.end));
  if (opened.kind == OpenedPayload::kStored) call.copy(static_cast<u32*>(call.array), call.payload() + 1);
  frame::report(call.result, ok, call.frame, call.capacity, call.plan->header, call.header_words);
}

template <class T, class MakeCoder>
GOSZ_DEVICE void decode_segments(const ClosedCall& call, MakeCoder make_coder) {
  decode_payload(call, [&](const segments::Stream& stream) {
    return segments::decode<T>(call.codes, static_cast<Bits<T>*>(call.array), stream, make_coder);
  });
}

// Writes all but the tiles. If they came out too large, it writes the array in their place.
GOSZ_DEVICE void finish_closed(const ClosedCall& call) {
  const u64 coded_words = call.head_words() + call.plan->stream_words;
  const u64 words = lesser(coded_words, call.verbatim_words());
  const bool fits = 4 * words <= call.capacity, verbatim = words == call.verbatim_words();
  if (fits && verbatim) call.copy(call.payload() + 1, static_cast<const u32*>(call.array));
  if (fits && !verbatim && blockIdx.x == 0) segments::finish(call.stream(coded_words), call.plan->stream_words);
  if (blockIdx.x || warp()) return;
  const bool is_faulty = call.staging && call.staging->fault;
  if (lane() == 0) *call.result = {4 * words, is_faulty ? kBadStage : fits ? kOk : kShortBuffer};
  if (!fits) return;
  frame::write_header(call.frame, call.plan->header, call.header_words, 4 * words, call.limits->bound);
  if (lane() == 0) *call.payload() = verbatim ? kVerbatim : 0;
  if (!verbatim && lane() < call.setting_words) call.settings()[lane()] = call.plan->settings[lane()];
}

}  // namespace gosz

// Defines a kernel that runs statements, which may use `call`. Use it in namespace gosz.
// `resident` is the thread blocks that should fit one multiprocessor at once, which caps each thread's registers.
#define GOSZ_CLOSED_KERNEL(name, threads, resident, ...)                                                              \
  extern "C" __global__ void __launch_bounds__(threads, resident)                                                     \
      name(void* array, u32* frame, u64 capacity, Result* result, ClosedPlan* plan, u64 header_words,                 \
           u64 setting_words, u64 array_words, const Limits* limits, short* codes, scan::Slot* slots,                 \
           StoredTable* tables, void* state, void* scratch, Staging* staging) {                                       \
    const ClosedCall call = {array,  frame, capacity, result, plan,  header_words, setting_words, array_words,        \
                             limits, codes, slots,    tables, state, scratch,      staging};                          \
    __VA_ARGS__;                                                                                                      \
  }

#define GOSZ_SEGMENT_KERNEL(name, direction, suffix, T, ...)          \
  GOSZ_CLOSED_KERNEL(name##_##direction##_##suffix, kThreads, 4,      \
                     direction##_segments<T>(call, [&](u32 segment, u32 tile) { return __VA_ARGS__; }))

// Defines NAME_encode_f32, NAME_decode_f32, their f64 twins, and NAME_finish.
// The coder is an expression, which may read `call`, `segment` and `tile`.
#define GOSZ_SEGMENT_KERNELS(name, ...)                       \
  GOSZ_SEGMENT_KERNEL(name, encode, f32, float, __VA_ARGS__)  \
  GOSZ_SEGMENT_KERNEL(name, decode, f32, float, __VA_ARGS__)  \
  GOSZ_SEGMENT_KERNEL(name, encode, f64, double, __VA_ARGS__) \
  GOSZ_SEGMENT_KERNEL(name, decode, f64, double, __VA_ARGS__) \
  GOSZ_CLOSED_KERNEL(name##_finish, kThreads, 1, finish_closed(call))
