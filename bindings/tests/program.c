/* Uses libgosz as a simulation would. The part on device memory runs where there is a GPU. */
#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <gosz.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, gosz_error()), exit(1)

enum { kCount = 20 * 30 * 40 };
static float values[kCount], restored[kCount];
static const gosz_array array = {GOSZ_FLOAT32, 3, {20, 30, 40}, 0};
static const gosz_options options = {.codec = "cuSZ-i", .mode = GOSZ_ABS, .bound = 0.01};

static void check_restored(void) {
  for (int i = 0; i < kCount; i++) CHECK(fabs((double)restored[i] - values[i]) <= 0.01);
  memset(restored, 0, sizeof restored);
}

static void on_device(size_t capacity) {
  gosz_plan *plan, *decoder;
  gosz_array found;
  size_t size;
  int (*retain)(void**, int);
  int (*make_current)(void*);
  int (*allocate)(void**, size_t);
  int (*copy)(void*, const void*, size_t);
  int (*new_stream)(void**, unsigned);
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *stream, *src, *frame;
  *(void**)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
  *(void**)&make_current = dlsym(driver, "cuCtxSetCurrent");
  *(void**)&allocate = dlsym(driver, "cuMemAlloc_v2");
  *(void**)&copy = dlsym(driver, "cuMemcpy");
  *(void**)&new_stream = dlsym(driver, "cuStreamCreate");
  CHECK(!retain(&context, 0) && !make_current(context) && !new_stream(&stream, 0));
  CHECK(!allocate(&src, sizeof values) && !allocate(&frame, capacity));
  CHECK(!copy(src, values, sizeof values));
  CHECK(gosz_plan_create(&plan, &array, &options, 0) == GOSZ_OK);
  CHECK(gosz_plan_compress(plan, frame, 100, &size, src, stream) == GOSZ_SHORT_BUFFER);
  CHECK(gosz_plan_compress(plan, frame, size, &size, src, stream) == GOSZ_OK);
  CHECK(!copy(src, restored, sizeof values));
  CHECK(gosz_plan_for_frame(&decoder, &found, frame, size, 0, stream) == GOSZ_OK && found.shape[2] == 40);
  CHECK(gosz_plan_decompress(decoder, src, frame, size, stream) == GOSZ_OK);
  CHECK(!copy(restored, src, sizeof values));
  check_restored();
  CHECK(gosz_plan_destroy(plan) == GOSZ_OK && gosz_plan_destroy(decoder) == GOSZ_OK);
  CHECK(gosz_plan_destroy(plan) == GOSZ_INVALID);
}

/* The array is surveyed in two halves, and has more distinct fill values than the options hold. */
static void in_parts(void* data, size_t capacity) {
  enum { kFlagged = 60 };
  static float flagged[kCount];
  memcpy(flagged, values, sizeof values);
  for (int i = 0; i < kFlagged; i++) flagged[i] = 5000.25f + i / 3 * 700;

  gosz_options resolved = {.mode = GOSZ_REL, .bound = 1e-3, .flags = GOSZ_VALID_RANGE};
  resolved.valid_min = 0.5;
  resolved.valid_max = INFINITY;
  const gosz_array half = {GOSZ_FLOAT32, 1, {kCount / 2}, 0};
  double digests[2 * GOSZ_DIGEST_LENGTH];
  int first, second;
  CHECK(gosz_digest(digests, &first, flagged, &half, &resolved) == GOSZ_OK);
  CHECK(gosz_digest(digests + first, &second, flagged + kCount / 2, &half, &resolved) == GOSZ_OK);
  CHECK(gosz_resolve(&resolved, digests, first + second) == GOSZ_OK);
  CHECK(resolved.mode == GOSZ_ABS && resolved.bound < 0.02 && resolved.valid_min == 0.5 && resolved.valid_max < 5000);

  size_t size;
  CHECK(gosz_compress(data, capacity, &size, flagged, &array, &resolved) == GOSZ_OK);
  CHECK(gosz_decompress(restored, sizeof restored, data, size, NULL) == GOSZ_OK);
  for (int i = 0; i < kCount; i++) {
    const int is_missing = i < kFlagged || flagged[i] < 0.5;
    CHECK(fabs((double)restored[i] - flagged[i]) <= (is_missing ? 0 : resolved.bound));
    CHECK(is_missing || restored[i] >= 0.5);
  }
  memset(restored, 0, sizeof restored);

  CHECK(gosz_check(&(gosz_options){.mode = GOSZ_ABS, .bound = 1, .valid_max = 1}) == GOSZ_INVALID);
  CHECK(strstr(gosz_error(), "GOSZ_VALID_RANGE"));
}

static void check_box(void) {
  for (int i = 0; i < 3 * 2 * 5; i++) {
    CHECK(fabs((double)restored[i] - values[(4 + i / 10) * 1200 + (28 + i / 5 % 2) * 40 + 1 + i % 5]) <= 0.01);
  }
  memset(restored, 0, sizeof restored);
}

static void in_regions(void* data, size_t capacity) {
  gosz_options small = options;
  small.chunk_size = 10000;
  size_t size;
  CHECK(gosz_compress(data, capacity, &size, values, &array, &small) == GOSZ_OK);
  const gosz_region box = {{4, 28, 1}, {3, 2, 5}}, outside = {{1, 0, 0}, {-1, 1, 1}};
  CHECK(gosz_decompress_region(restored, 30 * sizeof(float), data, size, &box, NULL) == GOSZ_OK);
  check_box();
  CHECK(gosz_decompress_region(restored, 29 * sizeof(float), data, size, &box, NULL) == GOSZ_SHORT_BUFFER);
  CHECK(gosz_decompress_region(restored, sizeof restored, data, size, &outside, NULL) == GOSZ_INVALID);

  const gosz_region grid = {{1, 2, 3}, {2, 3, 4}};
  const size_t step[] = {5, 0, 12}, too_far[] = {1, -1, 1};
  CHECK(gosz_decompress_strided(restored, 24 * sizeof(float), data, size, &grid, step, NULL) == GOSZ_OK);
  for (int i = 0; i < 2 * 3 * 4; i++) {
    CHECK(fabs((double)restored[i] - values[(1 + i / 12 * 5) * 1200 + (2 + i / 4 % 3) * 40 + 3 + i % 4 * 12]) <= 0.01);
  }
  CHECK(gosz_decompress_strided(restored, sizeof restored, data, size, &grid, too_far, NULL) == GOSZ_INVALID);

  FILE* out = fopen("a.gosz", "wb");
  CHECK(out && fwrite(data, size, 1, out) == 1 && !fclose(out));
  gosz_file* file;
  gosz_array found;
  CHECK(gosz_file_open(&file, &found, "none.gosz") == GOSZ_INVALID && strstr(gosz_error(), "no such file"));
  CHECK(gosz_file_open(&file, &found, "a.gosz") == GOSZ_OK && found.shape[1] == 30);
  const pid_t child = fork();
  CHECK(gosz_file_read(file, restored, sizeof restored, &box, NULL) == GOSZ_OK);
  check_box();
  if (!child) exit(gosz_file_close(file));
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);

  volatile sig_atomic_t stop = 1;
  CHECK(gosz_stop_on(&stop) == GOSZ_OK);
  CHECK(gosz_file_read(file, restored, sizeof restored, NULL, NULL) == GOSZ_STOPPED);
  CHECK(gosz_compress(data, capacity, &size, values, &array, &small) == GOSZ_STOPPED);
  CHECK(gosz_stop_on(NULL) == GOSZ_OK && gosz_file_read(file, restored, sizeof restored, NULL, NULL) == GOSZ_OK);
  check_restored();
  CHECK(gosz_file_close(file) == GOSZ_OK && gosz_file_close(NULL) == GOSZ_OK);
}

static void other_types_and_a_budget(void* data, size_t capacity) {
  static short counts[kCount], back[kCount];
  for (int i = 0; i < kCount; i++) counts[i] = 100 * values[i];
  gosz_array found, integers = {GOSZ_INT16, 1, {kCount}, 0};
  size_t size;
  CHECK(gosz_compress(data, capacity, &size, counts, &integers, &(gosz_options){0}) == GOSZ_OK && size < sizeof counts);
  CHECK(gosz_inspect(&found, data, size) == GOSZ_OK && found.type == GOSZ_INT16);
  CHECK(gosz_decompress(back, sizeof back, data, size, NULL) == GOSZ_OK && !memcmp(back, counts, sizeof back));
  CHECK(gosz_check_for(GOSZ_FLOAT16, &(gosz_options){0}) == GOSZ_INVALID);
  CHECK(gosz_check_for(256 + GOSZ_FLOAT32, &options) == GOSZ_INVALID);

  gosz_options budget = {.mode = GOSZ_RATIO, .bound = 5};
  double bound;
  CHECK(gosz_compress(data, capacity, &size, values, &array, &budget) == GOSZ_OK && size <= sizeof values / 5);
  CHECK(gosz_abs_bound(&bound, data, size) == GOSZ_OK && bound < 1);
  CHECK(gosz_decompress(restored, sizeof restored, data, size, NULL) == GOSZ_OK);
  for (int i = 0; i < kCount; i++) CHECK(fabs((double)restored[i] - values[i]) <= bound);
  budget = (gosz_options){.mode = GOSZ_SIZE, .bound = 10};
  CHECK(gosz_compress(data, capacity, &size, values, &array, &budget) == GOSZ_OVER_BUDGET && size > 10);
}

int main(void) {
  size_t capacity, size, needed;
  gosz_array found;
  gosz_plan* plan;
  int gpus;
  for (int i = 0; i < kCount; i++) values[i] = sinf(i % 40 / 5.0f) + i / 1200;
  CHECK(gosz_abi() == GOSZ_ABI && gosz_max_size(&capacity, &array) == GOSZ_OK);
  unsigned char* data = malloc(capacity);
  CHECK(gosz_compress(data, 10, &needed, values, &array, &options) == GOSZ_SHORT_BUFFER);
  CHECK(gosz_compress(data, needed, &size, values, &array, &options) == GOSZ_OK);
  CHECK(size == needed && size < sizeof values / 5 && !*gosz_error());
  CHECK(gosz_inspect(&found, data, size) == GOSZ_OK);
  CHECK(found.type == GOSZ_FLOAT32 && found.rank == 3 && found.shape[0] == 20);
  CHECK(gosz_decompress(restored, sizeof restored, data, size, "cpu") == GOSZ_OK);
  check_restored();

  CHECK(gosz_decompress(restored, sizeof restored - 1, data, size, NULL) == GOSZ_SHORT_BUFFER);
  CHECK(gosz_decompress(restored, sizeof restored, data, size - 1, NULL) == GOSZ_CORRUPT);
  CHECK(strstr(gosz_error(), "truncated"));
  CHECK(gosz_decompress(NULL, sizeof restored, data, size, NULL) == GOSZ_INVALID && strstr(gosz_error(), "NULL"));
  CHECK(gosz_compress(data, capacity, &size, values, &array, NULL) == GOSZ_INVALID);
  const gosz_array nine_axes = {GOSZ_FLOAT32, 9, {1}, 0}, too_large = {GOSZ_FLOAT32, 2, {-1, -1}, 0};
  CHECK(gosz_compress(data, capacity, &size, values, &nine_axes, &options) == GOSZ_INVALID);
  CHECK(gosz_compress(data, capacity, &size, values, &too_large, &options) == GOSZ_INVALID);
  CHECK(gosz_check(&(gosz_options){.codec = "nope"}) == GOSZ_UNKNOWN_CODEC && strstr(gosz_error(), "cuszp"));
  CHECK(gosz_plan_create(&plan, &array, &options, 99) == GOSZ_NO_GPU && gosz_plan_destroy(NULL) == GOSZ_OK);
  CHECK(gosz_plan_compress(NULL, data, capacity, &size, values, NULL) == GOSZ_INVALID);

  in_parts(data, capacity);
  in_regions(data, capacity);
  other_types_and_a_budget(data, capacity);
  CHECK(gosz_gpu_count(&gpus) == GOSZ_OK);
  if (gpus > 0) on_device(capacity);
  free(data);
  printf("ok, with %d GPUs\n", gpus);
  return 0;
}
