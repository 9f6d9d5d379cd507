// The multilevel predictor's kernels, which device.go puts in order.

#include "internal/stage/multilevel/decode.cuh"
#include "internal/stage/multilevel/fit.cuh"
#include "internal/stage/multilevel/line.cuh"
#include "internal/stage/multilevel/list.cuh"
#include "internal/stage/multilevel/masks.cuh"
#include "internal/stage/multilevel/top.cuh"

namespace gosz {
namespace multilevel {

// The top needs no weights, so a thread block for each other level reads those meanwhile.
template <class T>
GOSZ_DEVICE void decode_top(const Pyramid& p) {
  if (!p.call.is_coded()) return;
  const Grid& g = p.grid();
  const double bound = frame::bound(p.call.frame);
  if (blockIdx.x >= g.top) return sweep_top<T, false>(p, blockIdx.x - g.top, bound);
  const u32 level = blockIdx.x;
  if (threadIdx.x == 0) {
    records::Reader in(p.call.model()[level]);
    GOSZ_NO_UNROLL
    for (u32 filter = 0; filter < kFilters; filter++)
      p.work().weights[level][filter].read(in, g.levels[level].stencils[filter]);
    if (level == 0) p.work().strays = 0;
  }
  p.set_filters<T>(level, bound, trailer::payload_range<T>(p.call.frame));
}

}  // namespace multilevel

using multilevel::Pyramid;

#define GOSZ_SWEEP_KERNEL(name, threads, resident, ...)                                              \
  extern "C" __global__ void __launch_bounds__(threads, resident)                                    \
      name(GOSZ_ANS_PARAMETERS, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g) {                   \
    const u64 words[] = {a, b, c, d, e, f, g};                                                       \
    multilevel::Strips strips;                                                                       \
    static_assert(sizeof words == sizeof strips);                                                    \
    memcpy(&strips, words, sizeof strips);                                                           \
    multilevel::__VA_ARGS__(GOSZ_ANS_CALL, strips);                                                  \
  }

// So many thread blocks of a sweep fit a multiprocessor without spills. Before Ampere, shared memory holds fewer.
template <class T, multilevel::Planes kPlanes, bool kInPlace>
constexpr int kResident = (GOSZ_ARCH >= 800 ? 2 : 1) + (kPlanes != multilevel::kOdd && (kInPlace || sizeof(T) == 8));

#define GOSZ_PLANES_KERNEL(name, T, planes, encodes, in_place)                                           \
  GOSZ_SWEEP_KERNEL(name, 32 * multilevel::kSweepWarps<T>, (kResident<T, multilevel::planes, in_place>), \
                    sweep<T, multilevel::planes, encodes, in_place>)

#define GOSZ_PLANES_KERNELS(suffix, T, in_place)                      \
  GOSZ_PLANES_KERNEL(encode_even_##suffix, T, kEven, true, in_place)  \
  GOSZ_PLANES_KERNEL(encode_odd_##suffix, T, kOdd, true, in_place)    \
  GOSZ_PLANES_KERNEL(encode_flat_##suffix, T, kFlat, true, in_place)  \
  GOSZ_PLANES_KERNEL(decode_even_##suffix, T, kEven, false, in_place) \
  GOSZ_PLANES_KERNEL(decode_odd_##suffix, T, kOdd, false, in_place)   \
  GOSZ_PLANES_KERNEL(decode_flat_##suffix, T, kFlat, false, in_place)

#define GOSZ_TYPED_KERNELS(type, T)                                                                        \
  GOSZ_PLANES_KERNELS(type, T, false)                                                                      \
  GOSZ_SWEEP_KERNEL(encode_line_##type, multilevel::kLineThreads, 16 / sizeof(T), sweep_line<T, true>)     \
  GOSZ_SWEEP_KERNEL(decode_line_##type, multilevel::kLineThreads, 4, sweep_line<T, false>)                 \
  GOSZ_ANS_KERNEL(load_top_##type, 256, 4, multilevel::load_top<T>(Pyramid{call}))                         \
  GOSZ_ANS_KERNEL(encode_top_##type, 4096 / sizeof(T), 1,                                                  \
                  multilevel::sweep_top<T, true>(Pyramid{call}, blockIdx.x, limits->bound))                \
  GOSZ_ANS_KERNEL(gather_##type, multilevel::kGroupLen, 4, multilevel::gather<T>(Pyramid{call}))           \
  GOSZ_ANS_KERNEL(decode_top_##type, 4096 / sizeof(T), 1, multilevel::decode_top<T>(Pyramid{call}))        \
  GOSZ_ANS_KERNEL(survey_##type, multilevel::kSurveyThreads, 1, multilevel::survey<T>(Pyramid{call}))      \
  GOSZ_ANS_KERNEL(solve_##type, 32 * multilevel::kFilters, 1, multilevel::solve<T>(Pyramid{call}))         \
  GOSZ_ANS_KERNEL(find_masks_##type, 256, 4, multilevel::find_masks<T>(Pyramid{call}))                     \
  GOSZ_ANS_KERNEL(apply_masks_##type, 256, 4, multilevel::apply_masks<T>(Pyramid{call}))

GOSZ_PLANES_KERNELS(in_place, float, true)
GOSZ_TYPED_KERNELS(f32, float)
GOSZ_TYPED_KERNELS(f64, double)
GOSZ_ANS_KERNEL(weigh, multilevel::kGroupLen, 3, multilevel::weigh(Pyramid{call}, item == 0))
GOSZ_ANS_KERNEL(list_steps, 32 * multilevel::kListWarps, GOSZ_ARCH >= 800 ? 4 : 2,
                multilevel::list(Pyramid{call}, item))
GOSZ_ANS_KERNEL(decode_large, 32 * multilevel::kMostDecodeWarps, 1,
                multilevel::decode_passes<true>(Pyramid{call}, item / 4, item % 4))
GOSZ_ANS_KERNEL(decode_any, 32 * multilevel::kMostDecodeWarps, 1,
                multilevel::decode_passes<false>(Pyramid{call}, item / 4, item % 4))
GOSZ_ANS_KERNEL(clamp_strays, 256, 4, multilevel::clamp_strays(call))

}  // namespace gosz
