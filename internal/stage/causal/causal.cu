// The causal predictor's kernels: the fit, and a wave each way in which a warp takes a stream. device.go launches them.

#include "internal/stage/causal/decode.cuh"
#include "internal/stage/causal/encode.cuh"
#include "internal/stage/causal/fit.cuh"
#include "internal/stage/causal/model.cuh"

namespace gosz {
namespace causal {

// The samples lie where the steps will.
GOSZ_DEVICE Sample* samples_of(const ans::Call& call) { return static_cast<Sample*>(call.scratch); }

template <class T>
GOSZ_DEVICE Sampler<T> sampler_of(const ans::Call& call) {
  return {state_of(call), static_cast<const T*>(call.array), call.limits};
}

// device.go has these sizes.
static_assert(sizeof(Sample) == 100 && sizeof(Outbox<float>) == 2048);

}  // namespace causal

GOSZ_ANS_KERNEL(weigh, causal::kFitThreads, 2, causal::weigh(causal::state_of(call), causal::samples_of(call), item))
GOSZ_ANS_KERNEL(fit_filters, causal::kFitThreads, 1, causal::fit_filter(causal::state_of(call)))
GOSZ_ANS_KERNEL(store_model, causal::kModelThreads, 1, causal::store_model(call))
GOSZ_ANS_KERNEL(load_model, causal::kModelThreads, 1, causal::load_model(call))

#define GOSZ_WAVE_KERNEL(verb, T, type, rank)                                                                       \
  extern "C" __global__ void __launch_bounds__(causal::kWaveThreads, 1) verb##_##rank##_##type(                     \
      GOSZ_ANS_PARAMETERS, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h, u64 i) {           \
    const struct {                                                                                                  \
      u64 words[9];                                                                                                \
    } course = {{a, b, c, d, e, f, g, h, i}};                                                                 \
    causal::verb<T, rank>(GOSZ_ANS_CALL, bit_cast<causal::Course>(course));                                         \
  }

#define GOSZ_WAVE_KERNELS(T, type, rank) \
  GOSZ_WAVE_KERNEL(encode, T, type, rank) GOSZ_WAVE_KERNEL(decode, T, type, rank)

#define GOSZ_TYPED_KERNELS(T, type)                                                                       \
  GOSZ_ANS_KERNEL(probe_##type, causal::kProbeThreads, 1, causal::sampler_of<T>(call).probe())            \
  GOSZ_ANS_KERNEL(gather_##type, causal::kSampleThreads, 2,                                               \
                  causal::sampler_of<T>(call).gather(causal::samples_of(call)))                           \
  GOSZ_WAVE_KERNELS(T, type, 1) GOSZ_WAVE_KERNELS(T, type, 2) GOSZ_WAVE_KERNELS(T, type, 3)

GOSZ_TYPED_KERNELS(float, f32)
GOSZ_TYPED_KERNELS(double, f64)

}  // namespace gosz
