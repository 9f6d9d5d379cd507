/* The public functions. Each finds its Go function in a runtime that runs, and lends it the thread's room for messages.
 * The casts are there because Go can declare neither const nor an opaque pointer. */

#include <fenv.h>
#include <stdlib.h>

#include "_cgo_export.h"
#include "public.h"

/* Go computes as if floats round to nearest, keep their subnormals and never trap, and it sets none of that itself.
 * So each call puts its caller's floating-point environment aside. */
#define CALL(function, ...)                                                         \
  ({                                                                                \
    fenv_t callers;                                                                 \
    fegetenv(&callers);                                                             \
    fesetenv(FE_DFL_ENV);                                                           \
    messages* m = thread_messages();                                                \
    __typeof__(&function) live = m ? live_function(m, function, #function) : 0;     \
    const int status = live ? live(m, __VA_ARGS__) : m ? GOSZ_FORKED : GOSZ_FAILED; \
    fesetenv(&callers);                                                             \
    status;                                                                         \
  })

PUBLIC int gosz_abi(void) { return GOSZ_ABI; }

PUBLIC int gosz_stop_on(const volatile sig_atomic_t* flag) {
  if (!thread_messages()) return GOSZ_FAILED;
  thread_messages()->stop = flag;
  return GOSZ_OK;
}

PUBLIC const char* gosz_error(void) { return thread_messages() ? thread_messages()->error : "out of memory"; }
PUBLIC const char* gosz_notice(void) { return thread_messages() ? thread_messages()->notice : ""; }
PUBLIC void gosz_free(void* memory) { free(memory); }

PUBLIC int gosz_find_symbol(uintptr_t* address, const char* path, const char* name) {
  return CALL(goszFindSymbol, address, (char*)path, (char*)name);
}

PUBLIC int gosz_gpu_count(int* count) { return CALL(goszGPUCount, count); }
PUBLIC int gosz_check(const gosz_options* options) { return CALL(goszCheck, GOSZ_FLOAT64, (gosz_options*)options); }
PUBLIC int gosz_check_for(int type, const gosz_options* options) {
  return CALL(goszCheck, type, (gosz_options*)options);
}
PUBLIC int gosz_max_size(size_t* size, const gosz_array* array) { return CALL(goszMaxSize, size, (gosz_array*)array); }

PUBLIC int gosz_compress(void* dst, size_t capacity, size_t* size, const void* values, const gosz_array* array,
                         const gosz_options* options) {
  return CALL(goszCompress, dst, capacity, size, (void*)values, (gosz_array*)array, (gosz_options*)options);
}

PUBLIC int gosz_inspect(gosz_array* array, const void* data, size_t size) {
  return CALL(goszInspect, array, (void*)data, size);
}

PUBLIC int gosz_abs_bound(double* bound, const void* data, size_t size) {
  return CALL(goszAbsBound, bound, (void*)data, size);
}

PUBLIC int gosz_decompress(void* values, size_t capacity, const void* data, size_t size, const char* device) {
  return CALL(goszDecompress, values, capacity, (void*)data, size, (char*)device);
}

PUBLIC int gosz_decompress_strided(void* values, size_t capacity, const void* data, size_t size,
                                   const gosz_region* region, const size_t* step, const char* device) {
  return CALL(goszDecompressRegion, values, capacity, (void*)data, size, (gosz_region*)region, (size_t*)step,
              (char*)device);
}

PUBLIC int gosz_decompress_region(void* values, size_t capacity, const void* data, size_t size,
                                  const gosz_region* region, const char* device) {
  return gosz_decompress_strided(values, capacity, data, size, region, NULL, device);
}

PUBLIC int gosz_file_open(gosz_file** file, gosz_array* array, const char* path) {
  return CALL(goszFileOpen, file, array, (char*)path);
}

PUBLIC int gosz_file_read_strided(gosz_file* file, void* values, size_t capacity, const gosz_region* region,
                                  const size_t* step, const char* device) {
  return CALL(goszFileRead, file, values, capacity, (gosz_region*)region, (size_t*)step, (char*)device);
}

PUBLIC int gosz_file_read(gosz_file* file, void* values, size_t capacity, const gosz_region* region,
                          const char* device) {
  return gosz_file_read_strided(file, values, capacity, region, NULL, device);
}

PUBLIC int gosz_file_close(gosz_file* file) { return CALL(goszFileClose, file); }

PUBLIC int gosz_describe(char** json, gosz_file* file, const void* data, size_t size, int parts) {
  return CALL(goszDescribe, json, file, (void*)data, size, parts);
}

PUBLIC int gosz_digest(double digest[GOSZ_DIGEST_LENGTH], int* count, const void* values, const gosz_array* part,
                       const gosz_options* options) {
  return CALL(goszDigest, digest, count, (void*)values, (gosz_array*)part, (gosz_options*)options);
}

PUBLIC int gosz_resolve(gosz_options* options, const double* digests, size_t count) {
  return CALL(goszResolve, options, (void*)digests, count);
}

PUBLIC int gosz_choose(char** json, const char* dataset, gosz_value_reader read) {
  return CALL(goszChoose, json, (char*)dataset, read);
}

PUBLIC int gosz_bounds(char** json, const char* path) { return CALL(goszBounds, json, (char*)path); }

PUBLIC int gosz_mask(char** json, const char* question) { return CALL(goszMask, json, (char*)question); }

PUBLIC int gosz_loss(char** json, const char* variable, const gosz_options* options, const double* digests,
                     size_t count) {
  return CALL(goszLoss, json, (char*)variable, (gosz_options*)options, (void*)digests, count);
}

PUBLIC int gosz_filter_request(gosz_filter_list* list, const gosz_options* options) {
  return CALL(goszFilterRequest, list, (gosz_options*)options);
}

PUBLIC int gosz_filter_options(gosz_options* options, const unsigned* words, size_t count) {
  return CALL(goszFilterOptions, options, (unsigned*)words, count);
}

PUBLIC int gosz_filter_complete(gosz_filter_list* list, const gosz_filter_dataset* dataset) {
  return CALL(goszFilterComplete, list, (gosz_filter_dataset*)dataset);
}

PUBLIC int gosz_filter_run(gosz_filter_chunk* chunk, const unsigned* words, size_t count) {
  return CALL(goszFilterRun, chunk, (unsigned*)words, count);
}

PUBLIC int gosz_plan_create(gosz_plan** plan, const gosz_array* array, const gosz_options* options, int gpu) {
  return CALL(goszPlanCreate, (uintptr_t*)plan, (gosz_array*)array, (gosz_options*)options, gpu);
}

PUBLIC int gosz_plan_for_frame(gosz_plan** plan, gosz_array* array, const void* frame, size_t size, int gpu,
                               void* stream) {
  return CALL(goszPlanForFrame, (uintptr_t*)plan, array, (uintptr_t)frame, size, gpu, (uintptr_t)stream);
}

PUBLIC int gosz_plan_compress(gosz_plan* plan, void* frame, size_t capacity, size_t* size, const void* values,
                              void* stream) {
  return CALL(goszPlanCompress, (uintptr_t)plan, (uintptr_t)frame, capacity, size, (uintptr_t)values,
              (uintptr_t)stream);
}

PUBLIC int gosz_plan_decompress(gosz_plan* plan, void* values, const void* frame, size_t size, void* stream) {
  return CALL(goszPlanDecompress, (uintptr_t)plan, (uintptr_t)values, (uintptr_t)frame, size, (uintptr_t)stream);
}

PUBLIC int gosz_plan_destroy(gosz_plan* plan) { return CALL(goszPlanDestroy, (uintptr_t)plan); }

PUBLIC int gosz_tucker(const int64_t* indices, size_t order, size_t count, const double* values, const char* options,
                       gosz_tucker_listener listener, const int32_t* stop) {
  return CALL(goszTucker, (int64_t*)indices, order, count, (double*)values, (char*)options, listener, (int32_t*)stop);
}

PUBLIC int gosz_tucker_at(double* values, const int64_t* indices, size_t order, size_t count,
                          const double* const* arrays, const int64_t* sizes) {
  return CALL(goszTuckerAt, values, (int64_t*)indices, order, count, (double**)arrays, (int64_t*)sizes);
}

PUBLIC int gosz_device_alloc(uintptr_t* address, size_t size, int gpu) {
  return CALL(goszDeviceAlloc, address, size, gpu);
}
PUBLIC int gosz_device_free(uintptr_t address, size_t size, int gpu) {
  return CALL(goszDeviceFree, address, size, gpu);
}

PUBLIC int gosz_device_copy(uintptr_t dst, uintptr_t src, size_t size, int gpu) {
  return CALL(goszDeviceCopy, dst, src, size, gpu);
}

PUBLIC int gosz_device_download(void* dst, uintptr_t src, size_t size, int gpu, uintptr_t stream) {
  return CALL(goszDeviceDownload, dst, src, size, gpu, stream);
}
