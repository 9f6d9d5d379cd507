// Fuses a predictor and a coder with the common stages, into one kernel each way for each element type.
//
// A predictor has kLine, forward and inverse, as those in lorenzo.cuh do. A coder is a StripCoder.
#pragma once

#include "pipeline/decode.cuh"
#include "pipeline/encode.cuh"

namespace gosz {

// The thread blocks that should fit one multiprocessor at once, which caps each thread's registers.
template <class T> constexpr int kResident = sizeof(T) == 4 ? 4 : 2;

// One array of a batch. The twin of batch.go.
struct Item {
  void* array;
  u32* frame;
  u64 capacity, seal_at;  // in bytes; the seal lies that far from the item, and the slots follow it
};

// The call for this row of the grid, from one whose array is the list of items.
GOSZ_DEVICE Call in_batch(Call call) {
  Item* item = static_cast<Item*>(call.array) + blockIdx.y;
  call.array = item->array, call.frame = item->frame, call.capacity = item->capacity, call.result += blockIdx.y;
  call.seal = reinterpret_cast<trailer::Seal*>(reinterpret_cast<u8*>(item) + item->seal_at);
  call.slots = reinterpret_cast<scan::Slot*>(call.seal + 1);
  return call;
}

}  // namespace gosz

#define GOSZ_PARAMETERS                                                                                         \
  void *array, u32 *frame, u64 capacity, Result *result, Workspace *workspace, u64 sizes, const Limits *limits, \
      StoredTable *table, const void *map, u64 option, GOSZ_GRID_PARAMETERS

#define GOSZ_CALL                                                                                       \
  Call {                                                                                                \
    array, frame, capacity, result, workspace, workspace->slots, trailer::seal_of(limits), u32(sizes),  \
        u32(sizes >> 32), limits, table, GOSZ_GRID                                                      \
  }

// Defines a kernel that runs a statement, which may use `call`, `map`, `option` and `shared`.
#define GOSZ_TILE_KERNEL(name, T, ...)                                                         \
  extern "C" __global__ void __launch_bounds__(kThreads, kResident<T>) name(GOSZ_PARAMETERS) { \
    __shared__ Shared shared;                                                                  \
    const Call call = GOSZ_CALL;                                                               \
    __VA_ARGS__;                                                                               \
  }

#define GOSZ_KERNEL(name, direction, suffix, T, predictor, coder) \
  GOSZ_TILE_KERNEL(name##_##direction##_##suffix, T, direction##_tile<T>(call, predictor, coder, shared))

// Defines NAME_encode_f32, NAME_decode_f32 and their f64 twins. Use it in namespace gosz.
// `predictor` and `coder` are expressions, and may read the recipe's `option`.
#define GOSZ_KERNELS(name, predictor, coder)               \
  GOSZ_KERNEL(name, encode, f32, float, predictor, coder)  \
  GOSZ_KERNEL(name, decode, f32, float, predictor, coder)  \
  GOSZ_KERNEL(name, encode, f64, double, predictor, coder) \
  GOSZ_KERNEL(name, decode, f64, double, predictor, coder)

#define GOSZ_BATCH_KERNEL(name, direction, suffix, T, predictor, coder) \
  GOSZ_TILE_KERNEL(name##_batch_##direction##_##suffix, T,              \
                   direction##_tile<T>(in_batch(call), predictor, coder, shared))

// As GOSZ_KERNELS, for many arrays in one launch: NAME_batch_encode_f32 and so on. The coder must have no codebook.
#define GOSZ_BATCH_KERNELS(name, predictor, coder)               \
  GOSZ_BATCH_KERNEL(name, encode, f32, float, predictor, coder)  \
  GOSZ_BATCH_KERNEL(name, decode, f32, float, predictor, coder)  \
  GOSZ_BATCH_KERNEL(name, encode, f64, double, predictor, coder) \
  GOSZ_BATCH_KERNEL(name, decode, f64, double, predictor, coder)
