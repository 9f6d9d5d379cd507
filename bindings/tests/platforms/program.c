/* Uses the library, and then the plug-in at the path argv[1], on any system. It stands in for HDF5, of which it has
 * just what one chunk of float32 needs. It leaves an archive in a.gosz and the filter's chunk in chunk.gosz. */
#ifdef _WIN32
#include <windows.h>
#define load(path) LoadLibraryA(path)
#define find(library, name) (void*)GetProcAddress(library, name)
#else
#include <dlfcn.h>
#define load(path) dlopen(path, RTLD_NOW)
#define find dlsym
#endif

#include <gosz.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../c/public.h"

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, gosz_error()), exit(1)

enum { kRows = 60, kColumns = 70, kCount = kRows * kColumns, kFilterId = 47057, kReverse = 0x100 };
static float values[kCount], restored[kCount];

typedef int64_t hid;
static unsigned words[20] = {1, 4, 1, 2}; /* lpc, within 0.01 */
static size_t word_count = 4;

PUBLIC hid H5E_ERR_CLS_g, H5E_PLINE_g, H5E_CALLBACK_g;
PUBLIC hid H5T_IEEE_F32LE_g = 1, H5T_IEEE_F32BE_g, H5T_IEEE_F64LE_g, H5T_IEEE_F64BE_g;

PUBLIC void* H5allocate_memory(size_t size) { return malloc(size); }
PUBLIC int H5free_memory(void* memory) { return free(memory), 0; }
PUBLIC int H5Tequal(hid a, hid b) { return a == b; }
PUBLIC int H5Tget_class(void) { return 1; }
PUBLIC int H5Tget_order(void) { return 0; }
PUBLIC int H5Pget_filter2(void) { return kFilterId; }
PUBLIC int H5Pfill_value_defined(hid plist, int* status) { return *status = 0; }
PUBLIC int H5Pget_chunk(hid plist, int most, uint64_t extents[]) {
  return extents[0] = kRows, extents[1] = kColumns, 2;
}

PUBLIC int H5Pget_filter_by_id2(hid plist, int id, unsigned* flags, size_t* count, unsigned list[]) {
  *flags = 0;
  *count = word_count;
  memcpy(list, words, sizeof words);
  return 0;
}

PUBLIC int H5Pmodify_filter(hid plist, int id, unsigned flags, size_t count, const unsigned list[]) {
  word_count = count;
  memcpy(words, list, count * sizeof *list);
  return 0;
}

#define UNUSED(name) \
  PUBLIC int name(void) { return -1; }
UNUSED(H5Epush2)
UNUSED(H5Pget_fill_value)
UNUSED(H5Tclose)
UNUSED(H5Tget_ebias)
UNUSED(H5Tget_fields)
UNUSED(H5Tget_member_name)
UNUSED(H5Tget_member_offset)
UNUSED(H5Tget_member_type)
UNUSED(H5Tget_nmembers)
UNUSED(H5Tget_precision)
UNUSED(H5Tget_sign)
UNUSED(H5Tget_size)
UNUSED(H5Tget_super)

static void save(const char* path, const void* data, size_t size) {
  FILE* file = fopen(path, "wb");
  CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static void check_near(const float* decoded) {
  for (int i = 0; i < kCount; i++) CHECK(fabs((double)decoded[i] - values[i]) <= 0.01);
}

static void use_library(void) {
  gosz_array array = {.type = GOSZ_FLOAT32, .rank = 2, .shape = {kRows, kColumns}};
  const gosz_options options = {.codec = "auto", .mode = GOSZ_ABS, .bound = 0.01};
  static char data[2 * sizeof values];
  size_t size;
  CHECK(gosz_compress(data, sizeof data, &size, values, &array, &options) == GOSZ_OK);
  save("a.gosz", data, size);

  gosz_file* file;
  CHECK(gosz_file_open(&file, &array, "a.gosz") == GOSZ_OK);
  CHECK(gosz_file_read(file, restored, sizeof restored, NULL, NULL) == GOSZ_OK);
  CHECK(gosz_file_close(file) == GOSZ_OK);
  check_near(restored);
  CHECK(gosz_decompress(restored, sizeof restored, data, size - 1, NULL) == GOSZ_CORRUPT && *gosz_error());
}

static void use_plugin(const char* path) {
  void* plugin = load(path);
  CHECK(plugin);
  const struct {
    int version, id;
    unsigned has_encoder, has_decoder;
    const char* name;
    void* can_apply;
    int (*set_local)(hid plist, hid type, hid space);
    size_t (*run)(unsigned flags, size_t count, const unsigned words[], size_t size, size_t* capacity, void** data);
  }* filter = ((const void* (*)(void))find(plugin, "H5PLget_plugin_info"))();
  CHECK(filter->id == kFilterId && filter->set_local(0, H5T_IEEE_F32LE_g, 0) == 0);

  size_t capacity = sizeof values;
  void* chunk = memcpy(malloc(capacity), values, capacity);
  const size_t size = filter->run(0, word_count, words, sizeof values, &capacity, &chunk);
  CHECK(size > 0 && size < sizeof values / 3);
  save("chunk.gosz", chunk, size);
  CHECK(filter->run(kReverse, word_count, words, size, &capacity, &chunk) == sizeof values);
  check_near(chunk);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  for (int i = 0; i < kCount; i++) values[i] = (float)((i % kColumns) * (i / kColumns) + i * 7 % 5) / 256;
  use_library();
  use_plugin(argv[1]);
  puts("ok");
}
