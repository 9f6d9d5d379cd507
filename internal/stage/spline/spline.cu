// The spline predictor's kernels, which go between an array and its codes. The twin of device.go.

#include "pipeline/closed.cuh"
#include "internal/stage/spline/columns.cuh"
#include "internal/stage/spline/line.cuh"
#include "internal/stage/spline/spline.cuh"
#include "internal/stage/spline/tune.cuh"

namespace gosz {
namespace spline {

struct State {
  alignas(Rules<double>) char rules[12800];
  Grid grid;
  Costs costs;
  u64 losses;  // the tiles that a call has found not to be plain, less those that were
};
static_assert(sizeof(Rules<double>) <= sizeof(State::rules));

GOSZ_DEVICE State& state_of(const ClosedCall& call) { return *static_cast<State*>(call.state); }
GOSZ_DEVICE Tuning& tuning_of(const ClosedCall& call) { return *reinterpret_cast<Tuning*>(call.plan->settings); }

GOSZ_DEVICE const Tuning& stored_tuning(const ClosedCall& call) {
  return *reinterpret_cast<const Tuning*>(call.settings());
}

GOSZ_DEVICE u8& mark_of(const ClosedCall& call) {
  return static_cast<u8*>(call.scratch)[load_constant(&state_of(call).grid.marks_at) + blockIdx.x];
}

template <class T>
GOSZ_DEVICE Rules<T>& rules_of(const ClosedCall& call) {
  return *reinterpret_cast<Rules<T>*>(state_of(call).rules);
}

template <class T>
GOSZ_DEVICE Memory<T> memory_of(const ClosedCall& call) {
  return {static_cast<const T*>(call.array), static_cast<const T*>(call.scratch), call.codes};
}

template <class T>
GOSZ_DEVICE void tune(const ClosedCall& call) {
  if (call.array_words) {
    price(state_of(call).costs, static_cast<const T*>(call.array), state_of(call).grid, call.limits);
  }
}

template <class T>
GOSZ_DEVICE void prepare_encoding(const ClosedCall& call) {
  if (threadIdx.x == 0) state_of(call).losses = 0;
  if (warp() == 0) choose(tuning_of(call), state_of(call).costs);
  __syncthreads();
  rules_of<T>(call).set(state_of(call).grid, tuning_of(call), call.limits->bound);
}

template <class T>
GOSZ_DEVICE void prepare_decoding(const ClosedCall& call) {
  Rules<T>& rules = rules_of<T>(call);
  if (threadIdx.x == 0) state_of(call).losses = 0;
  const OpenedPayload opened(call);
  if (opened.kind != OpenedPayload::kCompressed) {
    if (threadIdx.x == 0) rules.is_moderate = false;
    return;
  }
  if (warp() == 1) rules.set_limits(trailer::payload_range<T>(call.frame), opened.fills(call));
  rules.set(state_of(call).grid, stored_tuning(call), frame::bound(call.frame));
}

// A failed try costs about what a good one gains. So where most tiles hold a mask, few are tried. Which ones depends on
// the order of the blocks, but the bytes do not.
GOSZ_DEVICE bool is_worth_trying(const u64* losses) {
  constexpr i64 kTilesPerLoss = 32;
  return !__syncthreads_count(threadIdx.x == 0 && i64(load_signal(losses)) * kTilesPerLoss > blockIdx.x);
}

template <class T, u32 kForm, bool kEncodes>
GOSZ_DEVICE void sweep_plain(const ClosedCall& call) {
  u64* losses = &state_of(call).losses;
  if (!is_worth_trying(losses)) {
    if (threadIdx.x == 0) mark_of(call) = true;
    return;
  }
  const PlainCall<T> plain = {memory_of<T>(call), state_of(call).grid, rules_of<T>(call), call.limits};
  bool is_done;
  if constexpr (kForm == kLine) {
    is_done = Stretch<T, kEncodes>(plain).sweep();
  } else {
    is_done = sweep_columns<T, kEncodes>(plain);
  }
  if (threadIdx.x == 0) mark_of(call) = !is_done, atomicAdd(losses, is_done ? -1ull : 1ull);
}

template <u32 kForm>
GOSZ_DEVICE bool was_plain(const ClosedCall& call) {
  if (kForm != kSeeded && kForm != kLine) return false;
  return load_constant(&state_of(call).grid.last.is_usual) && !load_constant(&mark_of(call));
}

template <class T, u32 kForm>
GOSZ_DEVICE void predict(const ClosedCall& call) {
  if (!call.array_words || was_plain<kForm>(call)) return;
  encode<T, kForm>(memory_of<T>(call), state_of(call).grid, tuning_of(call), call.limits);
}

template <class T, u32 kForm>
GOSZ_DEVICE void restore(const ClosedCall& call) {
  if (was_plain<kForm>(call)) return;
  const OpenedPayload opened(call);
  if (opened.kind != OpenedPayload::kCompressed) return;
  decode<T, kForm>(memory_of<T>(call), state_of(call).grid, stored_tuning(call), frame::bound(call.frame),
                   trailer::payload_range<T>(call.frame), opened.fills(call));
}

}  // namespace spline

#define GOSZ_TUNING_KERNELS(suffix, T)                                                                        \
  GOSZ_CLOSED_KERNEL(tune_##suffix, kThreads, 1, spline::tune<T>(call))                                       \
  GOSZ_CLOSED_KERNEL(prepare_predict_##suffix, 32 * spline::kMaxLevels, 1, spline::prepare_encoding<T>(call)) \
  GOSZ_CLOSED_KERNEL(prepare_restore_##suffix, 32 * spline::kMaxLevels, 1, spline::prepare_decoding<T>(call))

GOSZ_TUNING_KERNELS(f32, float)
GOSZ_TUNING_KERNELS(f64, double)

// The threads are those of Layer.kernel in device.go. The resident blocks, to encode and to decode, follow them.
#define GOSZ_SWEEP_KERNELS(name, T, kForm, threads, encoders, decoders)                          \
  GOSZ_CLOSED_KERNEL(predict_##name, threads, encoders, spline::predict<T, spline::kForm>(call)) \
  GOSZ_CLOSED_KERNEL(restore_##name, threads, decoders, spline::restore<T, spline::kForm>(call))

GOSZ_SWEEP_KERNELS(line_f32, float, kLine, 256, 4, 5)
GOSZ_SWEEP_KERNELS(plane_f32, float, kPlane, 224, 4, 5)
GOSZ_SWEEP_KERNELS(box_f32, float, kBox, 160, 4, 4)
GOSZ_SWEEP_KERNELS(seeded_f32, float, kSeeded, 160, 5, 5)
GOSZ_SWEEP_KERNELS(line_f64, double, kLine, 256, 3, 3)
GOSZ_SWEEP_KERNELS(plane_f64, double, kPlane, 224, 3, 3)
GOSZ_SWEEP_KERNELS(box_f64, double, kBox, 96, 4, 4)
GOSZ_SWEEP_KERNELS(seeded_f64, double, kSeeded, 96, 4, 4)

// Likewise for plain tiles, with the threads of layer.plainThreads.
#define GOSZ_PLAIN_KERNELS(name, T, kForm, threads, encoders, decoders)                                          \
  GOSZ_CLOSED_KERNEL(predict_plain_##name, threads, encoders, spline::sweep_plain<T, spline::kForm, true>(call)) \
  GOSZ_CLOSED_KERNEL(restore_plain_##name, threads, decoders, spline::sweep_plain<T, spline::kForm, false>(call))

GOSZ_PLAIN_KERNELS(line_f32, float, kLine, 256, 3, 4)
GOSZ_PLAIN_KERNELS(seeded_f32, float, kSeeded, 160, 3, 3)
GOSZ_PLAIN_KERNELS(line_f64, double, kLine, 128, 4, 4)
GOSZ_PLAIN_KERNELS(seeded_f64, double, kSeeded, 192, 2, 2)

}  // namespace gosz
