/* The HDF5 filter plug-in. Each chunk is a gosz archive. docs/stores.md describes the parameters. */
#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gosz.h"

enum { kFilterId = 47057, kVersion = 1 };

/* The user gives the first four, and set_local the others. The bound is digits * 10^-places. */
enum { kVersionAt, kCodecAt, kDigitsAt, kPlacesAt, kGiven, kSizeAt = kGiven, kBigEndianAt, kHasFillAt, kFillAt, kShapeAt = kFillAt + 2, kAll = kShapeAt + 3 };

static const char* const codecs[] = {"cuszp", "fzgpu", "cusz", "cuszplus"};

static int fail(const host* h, const char* why) {
  h->H5Epush2(0, "gosz", "filter", 0, *h->H5E_ERR_CLS_g, *h->H5E_PLINE_g, *h->H5E_CALLBACK_g, "gosz: %s", why);
  return -1;
}

/* Returns NULL, or why the parameters are wrong. */
static const char* read_options(gosz_options* options, size_t count, const unsigned values[]) {
  char decimal[32];
  if (count > kVersionAt && values[kVersionAt] != kVersion) return "the first parameter is the version, and this plug-in knows only 1";
  if (count != kGiven && count != kAll) return "give four parameters: 1, the codec's number, and the bound as digits and decimal places";
  if (values[kCodecAt] >= sizeof codecs / sizeof *codecs) {
    return "the codec must be 0 (cuszp), 1 (fzgpu), 2 (cusz) or 3 (cuszplus): the others could pass the bound when HDF5 rewrites a chunk";
  }
  snprintf(decimal, sizeof decimal, "%ue-%u", values[kDigitsAt], values[kPlacesAt]);
  *options = (gosz_options){codecs[values[kCodecAt]], GOSZ_ABS, strtod(decimal, NULL), .flags = GOSZ_REWRITABLE | GOSZ_EXACT_EXTREMES};
  if (count == kAll && values[kHasFillAt]) memcpy(&options->fills[options->fill_count++], &values[kFillAt], sizeof(double));
  return options->bound > 0 ? NULL : "the error bound must be positive";
}

static int set_local(hid plist, hid type, hid space) {
  (void)space;
  const host* h = host_at(__builtin_return_address(0));
  if (!h) return -1;
  unsigned flags, values[kAll] = {0};
  size_t count = kAll;
  gosz_options options;
  if (h->H5Pget_filter2(plist, 0, &flags, &count, values, 0, NULL, NULL) != kFilterId) {
    return fail(h, "it must be the first filter, since it needs the values as they are: turn off shuffle, and any checksum ahead of it");
  }
  const char* wrong = read_options(&options, count, values);
  if (wrong) return fail(h, wrong);

  const hid types[] = {*h->H5T_IEEE_F32LE_g, *h->H5T_IEEE_F32BE_g, *h->H5T_IEEE_F64LE_g, *h->H5T_IEEE_F64BE_g};
  unsigned kind = 0;
  while (kind < 4 && h->H5Tequal(type, types[kind]) <= 0) kind++;
  if (kind == 4) return fail(h, "the dataset must hold 32-bit or 64-bit floats");
  memset(&values[kGiven], 0, (kAll - kGiven) * sizeof *values);
  values[kSizeAt] = kind < 2 ? GOSZ_FLOAT32 : GOSZ_FLOAT64;
  values[kBigEndianAt] = kind % 2;

  int fill_status;
  if (h->H5Pfill_value_defined(plist, &fill_status) < 0) return -1;
  values[kHasFillAt] = fill_status == kFillUserDefined;
  if (values[kHasFillAt] && h->H5Pget_fill_value(plist, *h->H5T_IEEE_F64LE_g, &values[kFillAt]) < 0) return -1;

  /* A chunk may have 32 axes. The codecs use its two fastest that are longer than one, and the product of the rest. */
  uint64_t extents[kMaxChunkRank];
  int axis = h->H5Pget_chunk(plist, kMaxChunkRank, extents);
  if (axis < 0) return -1;
  values[kShapeAt] = values[kShapeAt + 1] = values[kShapeAt + 2] = 1;
  for (int at = kAll - 1; axis-- > 0;) {
    if (extents[axis] > UINT32_MAX / values[at]) return fail(h, "the chunk is too large");
    values[at] *= extents[axis];
    at -= extents[axis] > 1 && at > kShapeAt;
  }
  return h->H5Pmodify_filter(plist, kFilterId, flags, kAll, values);
}

static void swap_bytes(unsigned char* data, size_t size, size_t width) {
  for (unsigned char* value = data; value < data + size; value += width) {
    for (size_t i = 0; i < width / 2; i++) {
      const unsigned char first = value[i];
      value[i] = value[width - 1 - i];
      value[width - 1 - i] = first;
    }
  }
}

/* Some versions of HDF5 discard what a filter adds to the stack of errors, so the cause also goes to standard error. */
static size_t fail_chunk(const host* h, const char* why) {
  fprintf(stderr, "gosz: %s\n", why);
  fail(h, why);
  return 0;
}

static size_t filter(unsigned flags, size_t count, const unsigned values[], size_t size, size_t* capacity, void** buffer) {
  const host* h = host_at(__builtin_return_address(0));
  if (!h) return 0;
  gosz_options options;
  const char* wrong = count == kAll ? read_options(&options, count, values) : "the dataset's parameters are not of version 1";
  if (wrong) return fail_chunk(h, wrong);
  const gosz_array chunk = {values[kSizeAt], 3, {values[kShapeAt], values[kShapeAt + 1], values[kShapeAt + 2]}, 0};
  gosz_array stored;
  size_t room, made;
  if (gosz_max_size(&room, &chunk)) return fail_chunk(h, gosz_error());
  const size_t chunk_size = chunk.type * chunk.shape[0] * chunk.shape[1] * chunk.shape[2], swapped = values[kBigEndianAt] ? chunk_size : 0;
  if (flags & kFlagReverse) {
    if (gosz_inspect(&stored, *buffer, size)) return fail_chunk(h, gosz_error());
    if (stored.type != chunk.type || memcmp(stored.shape, chunk.shape, sizeof chunk.shape)) return fail_chunk(h, "a chunk is not of the dataset's type and shape");
    room = made = chunk_size;
  } else if (size != chunk_size) {
    return fail_chunk(h, "a chunk does not have the dataset's size");
  }
  void* out = h->H5allocate_memory(room, false);
  if (!out) return fail_chunk(h, "out of memory");

  int status;
  if (flags & kFlagReverse) {
    status = gosz_decompress(out, room, *buffer, size, NULL);
    swap_bytes(out, swapped, chunk.type);
  } else {
    swap_bytes(*buffer, swapped, chunk.type);
    status = gosz_compress(out, room, &made, *buffer, &chunk, &options);
    /* After a failure, HDF5 may store the buffer as it is. */
    if (status) swap_bytes(*buffer, swapped, chunk.type);
  }
  h->H5free_memory(status ? out : *buffer);
  if (status) return fail_chunk(h, gosz_error());
  *buffer = out;
  *capacity = room;
  return made;
}

int H5PLget_plugin_type(void) { return 0; }

const void* H5PLget_plugin_info(void) {
  static const filter_class gosz = {1, kFilterId, 1, 1, "gosz", NULL, set_local, filter};
  return &gosz;
}
