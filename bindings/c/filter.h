/* The HDF5 filter, for the plug-in and the Python package. internal/files/filter describes its parameters. */
#ifndef GOSZ_FILTER_H
#define GOSZ_FILTER_H

#include <stdbool.h>
#include <stdint.h>

#include "gosz.h"

enum { kFilterId = 47057, kMaxFilterWords = 20, kMaxChunkRank = 32 };

/* The count may be that of a longer list, of which the words are the start. */
typedef struct {
  size_t count;
  unsigned words[kMaxFilterWords];
} gosz_filter_list;

/* A filter.Dataset. */
typedef struct {
  int type, rank;
  uint64_t chunk[kMaxChunkRank];
  unsigned char fill[16];
  bool has_fill, big_endian, behind;
} gosz_filter_dataset;

typedef struct {
  bool decodes;
  const void* in;
  size_t in_size;
  void* (*allocate)(size_t size, bool clear);
  void* out; /* from allocate; the caller frees it, even after a failure */
  size_t out_size;
} gosz_filter_chunk;

/* Sets the list that asks for the options' codec, absolute bound, fill values and valid range. */
int gosz_filter_request(gosz_filter_list* list, const gosz_options* options);

/* Sets those four from the list that a dataset holds. */
int gosz_filter_options(gosz_options* options, const unsigned* words, size_t count);

/* Turns the list that a dataset's creator gave into the one for the dataset to hold. If it cannot meet
 * what the list asks, the dataset will be exact, and gosz_notice says why. */
int gosz_filter_complete(gosz_filter_list* list, const gosz_filter_dataset* dataset);

/* Encodes or decodes a chunk of a dataset that holds this list. */
int gosz_filter_run(gosz_filter_chunk* chunk, const unsigned* words, size_t count);

#endif
