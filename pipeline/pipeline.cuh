// Fuses a predictor and a coder with the common stages, into one kernel each way for each element type.
//
// A predictor has kLine, forward and inverse, as those in lorenzo.cuh do. A coder is a StripCoder.
#pragma once

#include "pipeline/decode.cuh"
#include "pipeline/encode.cuh"

namespace gosz {

// The blocks that should fit one multiprocessor at once, which caps each thread's registers.
template <class T> constexpr int kResident = sizeof(T) == 4 ? 4 : 2;

}  // namespace gosz

#define GOSZ_PARAMETERS                                                                                         \
  void *array, u32 *frame, u64 capacity, Result *result, Workspace *workspace, u64 sizes, const Limits *limits, \
      huffman::Tables *tables, u64 option, GOSZ_GRID_PARAMETERS

#define GOSZ_KERNEL(name, direction, suffix, T, predictor, coder)                                                          \
  extern "C" __global__ void __launch_bounds__(kThreads, kResident<T>) name##_##direction##_##suffix(GOSZ_PARAMETERS) {    \
    __shared__ Shared shared;                                                                                              \
    const Call call = {array, frame, capacity, result, workspace, u32(sizes), u32(sizes >> 32), limits, tables, GOSZ_GRID}; \
    direction##_tile<T>(call, predictor, coder, shared);                                                                   \
  }

// Defines NAME_encode_f32, NAME_decode_f32 and their f64 twins. Use it in namespace gosz.
// `predictor` and `coder` are expressions, and may read the recipe's `option`.
#define GOSZ_KERNELS(name, predictor, coder)               \
  GOSZ_KERNEL(name, encode, f32, float, predictor, coder)  \
  GOSZ_KERNEL(name, decode, f32, float, predictor, coder)  \
  GOSZ_KERNEL(name, encode, f64, double, predictor, coder) \
  GOSZ_KERNEL(name, decode, f64, double, predictor, coder)
