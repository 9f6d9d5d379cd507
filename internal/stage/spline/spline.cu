// The spline predictor's kernels, which go between an array and its codes. The twin of device.go.

#include "pipeline/closed.cuh"
#include "internal/stage/spline/spline.cuh"
#include "internal/stage/spline/tune.cuh"

namespace gosz {
namespace spline {

struct State {
  Grid grid;
  Costs costs;
};

GOSZ_DEVICE State& state_of(const ClosedCall& call) { return *static_cast<State*>(call.state); }
GOSZ_DEVICE Tuning& tuning_of(const ClosedCall& call) { return *reinterpret_cast<Tuning*>(call.plan->settings); }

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

template <class T, u32 kForm>
GOSZ_DEVICE void predict(const ClosedCall& call) {
  if (call.array_words) encode<T, kForm>(memory_of<T>(call), state_of(call).grid, tuning_of(call), call.limits);
}

template <class T, u32 kForm>
GOSZ_DEVICE void restore(const ClosedCall& call) {
  const OpenedPayload opened(call);
  if (opened.kind != OpenedPayload::kCompressed) return;
  decode<T, kForm>(memory_of<T>(call), state_of(call).grid, *reinterpret_cast<const Tuning*>(call.settings()),
                   frame::bound(call.frame), trailer::payload_range<T>(call.frame), opened.fills(call));
}

}  // namespace spline

GOSZ_CLOSED_KERNEL(tune_f32, kThreads, 1, spline::tune<float>(call))
GOSZ_CLOSED_KERNEL(tune_f64, kThreads, 1, spline::tune<double>(call))
GOSZ_CLOSED_KERNEL(choose, kThreads, 1, spline::choose(spline::tuning_of(call), spline::state_of(call).costs))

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

}  // namespace gosz
