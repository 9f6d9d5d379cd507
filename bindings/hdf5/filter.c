/* The HDF5 filter plug-in. Each chunk is a gosz archive. */
#include "host.h" /* It is first because it chooses the features of the system's headers. */

#include <math.h>

#include "gosz.h"
#include "parameters.h"

enum { kFilterId = 47057 };

/* Adds the cause to HDF5's stack of errors, and returns what a failed callback does. */
static int fail(const host* h, const char* why) {
  h->H5Epush2(0, "gosz", "filter", 0, *h->H5E_ERR_CLS_g, *h->H5E_PLINE_g, *h->H5E_CALLBACK_g, "gosz: %s", why);
  return -1;
}

/* Another libgosz.so, such as that of a Python package, may have been loaded before the plug-in's own. */
static const char* check_library(void) {
  return gosz_abi() == GOSZ_ABI ? NULL : "this process holds a libgosz.so of another version than the plug-in's";
}

/* ---- Creating a dataset. Each function that returns an int returns a negative one on failure. ---- */

static int note_type(const host* h, parameter_words* words, hid type) {
  words->type = element_type(h, type);
  const int order = words->type ? h->H5Tget_order(type) : -1;
  if (order != kLittleEndian && order != kBigEndian) {
    return fail(h, "the dataset must hold floats of 16 to 64 bits, complex numbers, or integers of up to 32 bits");
  }
  words->big_endian = order == kBigEndian;
  return 0;
}

/* A fill value stands for either part of a complex number, and there is room for one. Zeros are kept besides. */
static int note_complex_fill(const host* h, parameter_words* words, hid plist, hid type) {
  union {
    unsigned char bytes[16];
    float singles[2];
    double doubles[2];
  } value;
  if (h->H5Pget_fill_value(plist, type, &value) < 0) return -1;
  if (words->big_endian) swap_bytes(words->type, value.bytes, size_of(words->type));
  double fill = 0;
  for (int i = 0; i < 2; i++) {
    const double part = words->type == GOSZ_COMPLEX64 ? value.singles[i] : value.doubles[i];
    if (part == 0 || !isfinite(part)) continue;
    if (fill != 0 && part != fill) return fail(h, "the parts of a complex fill value must be equal, or one zero");
    fill = part;
  }
  memcpy(words->fill, &fill, sizeof fill);
  return 0;
}

static int note_fill(const host* h, parameter_words* words, hid plist, hid type) {
  int status;
  if (h->H5Pfill_value_defined(plist, &status) < 0) return -1;
  words->has_fill = status == kFillUserDefined;
  memset(words->fill, 0, sizeof words->fill);
  if (!words->has_fill) return 0;
  if (is_complex(words->type)) return note_complex_fill(h, words, plist, type);
  return h->H5Pget_fill_value(plist, *h->H5T_IEEE_F64LE_g, words->fill);
}

/* A chunk may have 32 axes. The codecs use its two fastest that are longer than one, and the product of the rest. */
static int note_shape(const host* h, parameter_words* words, hid plist) {
  uint64_t extents[kMaxChunkRank];
  const int rank = h->H5Pget_chunk(plist, kMaxChunkRank, extents);
  if (rank < 0) return -1;
  words->shape[0] = words->shape[1] = words->shape[2] = 1;
  int folded = 2;
  for (int axis = rank - 1; axis >= 0; axis--) {
    if (extents[axis] > UINT32_MAX / words->shape[folded]) return fail(h, "the chunk is too large");
    words->shape[folded] *= extents[axis];
    if (extents[axis] > 1 && folded > 0) folded--;
  }
  return 0;
}

/* Completes the parameters, since the filter itself is told nothing else about the dataset. */
static int set_local(hid plist, hid type, hid space) {
  (void)space;
  const host* h = host_at(__builtin_return_address(0));
  if (!h) return -1;

  unsigned flags, words[kMaxWords] = {0};
  size_t count = kMaxWords;
  if (h->H5Pget_filter2(plist, 0, &flags, &count, words, 0, NULL, NULL) != kFilterId) {
    return fail(h, "it must be the first filter, since it needs the values as they are: "
                   "turn off shuffle, and any checksum ahead of it");
  }
  parameters p;
  const char* wrong = check_library();
  if (!wrong) wrong = read_parameters(&p, count, words);
  if (wrong) return fail(h, wrong);
  if (note_type(h, &p.words, type) < 0 || note_fill(h, &p.words, plist, type) < 0) return -1;
  if (note_shape(h, &p.words, plist) < 0) return -1;

  /* HDF5 may store a chunk unfiltered when the filter fails, so this is the time to refuse a setting. */
  const gosz_options options = options_of(&p);
  if (gosz_check_for(p.words.type, &options) != GOSZ_OK) return fail(h, gosz_error());

  count = write_parameters(words, &p);
  return h->H5Pmodify_filter(plist, kFilterId, flags, count, words);
}

/* ---- Filtering a chunk. Each function that returns text returns NULL, or what went wrong. ---- */

/* Memory that HDF5 has allocated, and will free. */
typedef struct {
  void* data;
  size_t size, capacity;
} buffer;

static size_t chunk_size(const parameters* p) {
  return size_of(p->words.type) * p->words.shape[0] * p->words.shape[1] * p->words.shape[2];
}

/* Turns a chunk from the dataset's byte order to the machine's, or back. */
static void swap_if_big_endian(const parameters* p, unsigned char* chunk) {
  if (p->words.big_endian) swap_bytes(p->words.type, chunk, chunk_size(p));
}

static const char* encode(const host* h, const parameters* p, buffer* out, buffer in) {
  const gosz_array chunk = chunk_of(p);
  const gosz_options options = options_of(p);
  if (in.size != chunk_size(p)) return "a chunk does not have the dataset's size";
  if (gosz_max_size(&out->capacity, &chunk) != GOSZ_OK) return gosz_error();
  out->data = h->H5allocate_memory(out->capacity, false);
  if (!out->data) return "out of memory";

  swap_if_big_endian(p, in.data);
  if (gosz_compress(out->data, out->capacity, &out->size, in.data, &chunk, &options) != GOSZ_OK) {
    /* After a failure, HDF5 may store the buffer as it is. */
    swap_if_big_endian(p, in.data);
    return gosz_error();
  }
  return NULL;
}

static const char* decode(const host* h, const parameters* p, buffer* out, buffer in) {
  const gosz_array chunk = chunk_of(p);
  gosz_array stored;
  if (gosz_inspect(&stored, in.data, in.size) != GOSZ_OK) return gosz_error();
  if (stored.type != chunk.type || memcmp(stored.shape, chunk.shape, sizeof chunk.shape) != 0) {
    return "a chunk is not of the dataset's type and shape";
  }
  out->size = out->capacity = chunk_size(p);
  out->data = h->H5allocate_memory(out->capacity, false);
  if (!out->data) return "out of memory";

  if (gosz_decompress(out->data, out->capacity, in.data, in.size, NULL) != GOSZ_OK) return gosz_error();
  swap_if_big_endian(p, out->data);
  return NULL;
}

static const char* read_stored_parameters(parameters* p, size_t count, const unsigned words[]) {
  const char* wrong = read_parameters(p, count, words);
  if (wrong) return wrong;
  if (p->words.type == 0) return "the dataset's parameters lack those that the filter adds";
  return size_of(p->words.type) ? NULL : "the dataset's type is from a later version of gosz";
}

/* Replaces *data with the result, and returns that one's size. After a failure it returns zero, and leaves *data. */
static size_t filter(unsigned flags, size_t count, const unsigned words[], size_t size, size_t* capacity, void** data) {
  const host* h = host_at(__builtin_return_address(0));
  if (!h) return 0;

  parameters p;
  const buffer in = {*data, size, *capacity};
  buffer out = {0};
  const char* wrong = check_library();
  if (!wrong) wrong = read_stored_parameters(&p, count, words);
  if (!wrong) wrong = flags & kFlagReverse ? decode(h, &p, &out, in) : encode(h, &p, &out, in);
  if (wrong) {
    /* Some versions of HDF5 discard what a filter adds to the stack of errors. */
    fprintf(stderr, "gosz: %s\n", wrong);
    fail(h, wrong);
    h->H5free_memory(out.data);
    return 0;
  }
  h->H5free_memory(in.data);
  *data = out.data;
  *capacity = out.capacity;
  return out.size;
}

/* ---- What HDF5 looks for in a plug-in. ---- */

int H5PLget_plugin_type(void) { return kFilterPlugin; }

const void* H5PLget_plugin_info(void) {
  static const filter_class gosz = {
      .version = 1,
      .id = kFilterId,
      .has_encoder = true,
      .has_decoder = true,
      .name = "gosz",
      .set_local = set_local,
      .filter = filter,
  };
  return &gosz;
}
