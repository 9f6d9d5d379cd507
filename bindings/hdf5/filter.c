/* The HDF5 filter plug-in. It asks HDF5 about a dataset, and leaves all the rest to gosz's library. */

/* These are first because they choose the features of the system's headers. */
#ifdef _WIN32
#include "system_windows.h"
#else
#include "system_unix.h"
#endif

#include <stdio.h>

#include "host.h"
#include "library.h"
#include "public.h"
#include "types.h"

/* Adds the cause to HDF5's stack of errors, and returns what a failed callback does. */
static int fail(const host* h, const char* why) {
  h->H5Epush2(0, "gosz", "filter", 0, *h->H5E_ERR_CLS_g, *h->H5E_PLINE_g, *h->H5E_CALLBACK_g, "gosz: %s", why);
  return -1;
}

/* Returns a negative number on failure. */
static int describe(const host* h, gosz_filter_dataset* dataset, hid plist, hid type) {
  const int elements = element_type(h, type);
  const int order = elements ? h->H5Tget_order(type) : -1;
  *dataset = (gosz_filter_dataset){
      .type = order == kLittleEndian || order == kBigEndian ? elements : 0,
      .big_endian = order == kBigEndian,
      .behind = h->H5Pget_filter2(plist, 0, NULL, NULL, NULL, 0, NULL, NULL) != kFilterId,
  };
  int status;
  dataset->rank = h->H5Pget_chunk(plist, kMaxChunkRank, dataset->chunk);
  if (dataset->rank < 0 || h->H5Pfill_value_defined(plist, &status) < 0) return -1;
  dataset->has_fill = dataset->type && status == kFillUserDefined;
  return dataset->has_fill ? h->H5Pget_fill_value(plist, type, dataset->fill) : 0;
}

/* Completes the parameters of a dataset that is being created. */
static int set_local(hid plist, hid type, hid space) {
  (void)space;
  const host* h = host_at(__builtin_return_address(0));
  if (!h) return -1;
  if (find_gosz()) return fail(h, find_gosz());

  unsigned flags;
  gosz_filter_list list = {.count = kMaxFilterWords};
  gosz_filter_dataset dataset;
  if (h->H5Pget_filter_by_id2(plist, kFilterId, &flags, &list.count, list.words, 0, NULL, NULL) < 0) return -1;
  if (describe(h, &dataset, plist, type) < 0) return -1;
  if (gosz.filter_complete(&list, &dataset) != GOSZ_OK) return fail(h, gosz.error());
  if (*gosz.notice()) fprintf(stderr, "gosz: %s\n", gosz.notice());
  return h->H5Pmodify_filter(plist, kFilterId, flags, list.count, list.words);
}

/* Replaces *data with the result, and returns that one's size. After a failure it returns zero, and leaves *data. */
static size_t filter(unsigned flags, size_t count, const unsigned words[], size_t size, size_t* capacity, void** data) {
  const host* h = host_at(__builtin_return_address(0));
  if (!h) return 0;

  gosz_filter_chunk chunk = {
      .decodes = flags & kFlagReverse, .in = *data, .in_size = size, .allocate = h->H5allocate_memory};
  const char* wrong = find_gosz();
  if (!wrong && gosz.filter_run(&chunk, words, count) != GOSZ_OK) wrong = gosz.error();
  if (wrong) {
    /* Some versions of HDF5 discard what a filter adds to the stack of errors. */
    fprintf(stderr, "gosz: %s\n", wrong);
    fail(h, wrong);
    h->H5free_memory(chunk.out);
    return 0;
  }
  h->H5free_memory(*data);
  *data = chunk.out;
  return *capacity = chunk.out_size;
}

/* What HDF5 looks for in a plug-in. */

PUBLIC int H5PLget_plugin_type(void) { return kFilterPlugin; }

PUBLIC const void* H5PLget_plugin_info(void) {
  static const filter_class description = {
      .version = 1,
      .id = kFilterId,
      .has_encoder = true,
      .has_decoder = true,
      .name = "gosz",
      .set_local = set_local,
      .filter = filter,
  };
  return &description;
}
