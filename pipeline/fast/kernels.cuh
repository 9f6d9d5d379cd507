// Defines the kernels of the fast path, which a plan takes for a large array whose rows are multiples of four values.
// ragged.cuh has encoders for other rows.
// They write and read the same bytes as those of GOSZ_KERNELS, which a variant must have too. The twin of fast.go.
//
// stage/strips/fast.cuh says what is asked of a coder. A predictor is a template on the layout, such as Lorenzo in
// stage/lorenzo/fast.cuh, and has:
//
//   kMaxSpan       the most by which a tile's codes may differ, so that no residual exceeds 16 bits
//   price, choose  what each choice costs in a warp's strips; and the choice, from the costs of the team's warps
//   Differences    gives the residuals of a warp's strips in turn, two to a word, with kNone added to each word
//   kChoices       how many choices a tile can have
//   Sums           gives the codes of a tile's strips in turn, after a coder has added each one's residuals to it
#pragma once

#include "gpu/order.cuh"
#include "pipeline/fast/decode.cuh"
#include "pipeline/fast/encode.cuh"
#include "pipeline/fast/rest.cuh"
#include "pipeline/pipeline.cuh"

namespace gosz::fast {

// What the host must know to launch a kernel. Its thread block has `units` parts, or fewer if its table is shared and
// the card has too little shared memory.
struct Shape {
  u32 units, unit_threads, unit_bytes, all_bytes, has_table;
};

template <class E, Layout kLayout, template <class, Layout> class CoderOf>
struct Kernels {
  using Coder = CoderOf<Wide<E>, kLayout>;
  using Encoding = EncoderMemory<E, kLayout, Coder>;
  using Decoding = DecoderMemory<E, kLayout, Coder>;

  static constexpr u32 kEncoderThreads = 32 * kTeam * Encoding::kTeams;
  static constexpr u32 kEncoderBlocks = Encoding::kAllTeams / Encoding::kTeams;
  static constexpr u32 kDecoderThreads = 32 * Decoding::kWarps,
                       kDecoderBlocks = Coder::kDecoderWarps / Decoding::kWarps;
  static constexpr u32 kJoined = Encoding::kJoined, kLargestTeam = Decoding::kLargestTeam;
  static constexpr Shape kEncoder = {Encoding::kTeams / kJoined, 32 * kTeam* kJoined,
                                     kJoined * sizeof(typename Encoding::OfTeam), sizeof(Encoding),
                                     Encoding::kHasTable};
  static constexpr Shape kDecoder = {Decoding::kWarps / kLargestTeam, 32 * kLargestTeam,
                                     kLargestTeam * sizeof(typename Decoding::OfWarp), sizeof(Decoding),
                                     Decoding::kHasTable};
  static_assert(sizeof(Encoding) <= Encoding::kBlockBytes && sizeof(Decoding) <= 227 * 1024);
};

}  // namespace gosz::fast

#define GOSZ_FAST_PARAMETERS GOSZ_PARAMETERS, fast::Ledger *ledger, u32 *left_over

#define GOSZ_REST_KERNEL_FOR(name, T, elements, predictor, coder)                                   \
  extern "C" __global__ void __launch_bounds__(kThreads, kResident<T>) name(GOSZ_FAST_PARAMETERS) { \
    __shared__ Shared shared;                                                                       \
    await_earlier_kernels();                                                                        \
    const auto own = elements;                                                                      \
    const Call call = nested(GOSZ_CALL, own);                                                       \
    fast::encode_rest<T>(call, *ledger, left_over, own, predictor, coder, shared);                  \
  }

#define GOSZ_REST_KERNEL(name, T, predictor, coder) GOSZ_REST_KERNEL_FOR(name, T, Floats<T>(array), predictor, coder)

#define GOSZ_FAST_ENCODER(name, E, layout, Predictor) \
  extern "C" __global__ void __launch_bounds__(name##_kernels::kEncoderThreads, name##_kernels::kEncoderBlocks)    \
      name##_encode(GOSZ_FAST_PARAMETERS) {                                                                        \
    await_earlier_kernels(), let_next_kernel_start();                                                              \
    const fast::Elements<E> elements(map);                                                                         \
    fast::encode_tiles<E, fast::layout, name##_kernels::Coder>(nested(GOSZ_CALL, elements), *ledger, elements,     \
                                                               Predictor<fast::layout>{u32(option)});              \
  }

#define GOSZ_FAST_KERNELS_FOR(name, E, layout, Predictor, CoderOf)                                                 \
  using name##_kernels = fast::Kernels<E, fast::layout, CoderOf>;                                                  \
  extern "C" __device__ const fast::Shape name##_shapes[2] = {name##_kernels::kEncoder, name##_kernels::kDecoder}; \
  GOSZ_FAST_ENCODER(name, E, layout, Predictor) \
  extern "C" __global__ void __launch_bounds__(name##_kernels::kDecoderThreads, name##_kernels::kDecoderBlocks)    \
      name##_decode(GOSZ_FAST_PARAMETERS) {                                                                        \
    await_earlier_kernels();                                                                                       \
    const fast::Elements<E> elements(map);                                                                         \
    fast::decode_tiles<E, fast::layout, name##_kernels::Coder, Predictor<fast::layout>>(                           \
        nested(GOSZ_CALL, elements), *ledger, elements);                                                           \
  }

#define GOSZ_FAST_LAYOUTS(name, suffix, E, Predictor, CoderOf)                     \
  GOSZ_FAST_KERNELS_FOR(name##_fast_line_##suffix, E, kLine, Predictor, CoderOf)   \
  GOSZ_FAST_KERNELS_FOR(name##_fast_plane_##suffix, E, kPlane, Predictor, CoderOf) \
  GOSZ_FAST_KERNELS_FOR(name##_fast_box_##suffix, E, kBox, Predictor, CoderOf)

// Cards before Ampere lack the warp's reductions and the copies that the fast path leans on, and take the general one.
#if GOSZ_ARCH == 0 || GOSZ_ARCH >= 800
// Defines NAME_rest_f32 and NAME_rest_f64, which do what the fast path leaves. Its arguments are those of GOSZ_KERNELS.
#define GOSZ_REST_KERNELS(name, predictor, coder) \
  GOSZ_REST_KERNEL(name##_rest_f32, float, predictor, coder) GOSZ_REST_KERNEL(name##_rest_f64, double, predictor, coder)

// Defines NAME_fast_line_f32_encode and the like, for each layout and element type. Use it in namespace gosz, with
// GOSZ_REST_KERNELS for NAME_line and NAME_bricks. The predictor is made from the recipe's `option`.
#define GOSZ_FAST_KERNELS(name, Predictor, CoderOf) \
  GOSZ_FAST_LAYOUTS(name, f32, float, Predictor, CoderOf) GOSZ_FAST_LAYOUTS(name, f64, double, Predictor, CoderOf)
#else
#define GOSZ_REST_KERNELS(name, predictor, coder)
#define GOSZ_FAST_KERNELS(name, Predictor, CoderOf)
#endif
