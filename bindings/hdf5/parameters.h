/* The filter's parameters, which HDF5 keeps with each dataset as a list of 32-bit words. docs/stores.md describes them.
 *
 * As the user gives them:    form 1 or 2, codec, digits, places, [mask]
 * As the dataset holds them: form 1,      codec, digits, places, what set_local finds, [mask]
 *
 * A mask is float64 numbers of two words each: the valid minimum, the valid maximum, and then any fill values. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gosz.h"
#include "types.h"

enum { kPlainForm = 1, kMaskForm = 2, kMaxMaskFills = 2 };

typedef struct {
  /* The user's. The bound is digits * 10^-places, and no digits keep integers exact. */
  unsigned form, codec, digits;
  int32_t places;

  /* The dataset's. The type is one of gosz.h. */
  unsigned type, big_endian, has_fill, fill[2], shape[3];

  unsigned mask[2 + kMaxMaskFills][2];
} parameter_words;

typedef struct {
  parameter_words words;
  size_t mask_numbers;
} parameters;

enum {
  kGivenWords = offsetof(parameter_words, type) / sizeof(unsigned),
  kStoredWords = offsetof(parameter_words, mask) / sizeof(unsigned),
  kMaxWords = sizeof(parameter_words) / sizeof(unsigned),
};

_Static_assert(kMaxWords <= 20, "h5dump and h5repack overrun their buffers on a longer list");

/* The others lose more on a second trip. */
static const char* const codecs[] = {"cuszp", "fzgpu", "cusz", "cuszplus", "lpc"};

static double number_in(const unsigned words[2]) {
  double number;
  memcpy(&number, words, sizeof number);
  return number;
}

static double bound_of(const parameters* p) {
  /* strtod rounds once, where arithmetic with a power of ten would round twice. */
  char decimal[32];
  snprintf(decimal, sizeof decimal, "%ue%lld", p->words.digits, -(long long)p->words.places);
  return strtod(decimal, NULL);
}

/* Takes either list, since a tool that copies a dataset passes on the stored one. Returns NULL, or what is wrong. */
static const char* read_parameters(parameters* p, size_t count, const unsigned words[]) {
  if (count > 0 && words[0] != kPlainForm && words[0] != kMaskForm) {
    return "the first parameter is the version of the list, and this plug-in knows only 1 and 2";
  }
  const bool is_stored = count >= kStoredWords && words[0] == kPlainForm;
  const size_t mask_start = is_stored ? kStoredWords : kGivenWords;
  if (count < kGivenWords || (words[0] == kPlainForm && !is_stored && count != kGivenWords)) {
    return "give four parameters: 1, the codec's number, and the bound as digits and decimal places";
  }
  const size_t mask_words = count - mask_start;
  if (mask_words % 2 != 0 || mask_words == 2 || mask_words > kMaxWords - kStoredWords) {
    return "after the bound, give the valid minimum and maximum and up to two fill values, each a float64 in two words";
  }

  *p = (parameters){.mask_numbers = mask_words / 2};
  memcpy(&p->words, words, mask_start * sizeof *words);
  memcpy(p->words.mask, words + mask_start, mask_words * sizeof *words);
  if (p->words.codec >= sizeof codecs / sizeof *codecs) {
    return "the codec must be 0 (cuszp), 1 (fzgpu), 2 (cusz), 3 (cuszplus) or 4 (lpc): "
           "the others could pass the bound when HDF5 rewrites a chunk";
  }
  return p->words.digits == 0 || bound_of(p) > 0 ? NULL : "the error bound must be positive";
}

/* Sets words to the list for the dataset to hold, and returns its length. */
static size_t write_parameters(unsigned words[kMaxWords], const parameters* p) {
  memcpy(words, &p->words, sizeof p->words);
  words[0] = kPlainForm;
  return kStoredWords + 2 * p->mask_numbers;
}

static gosz_options options_of(const parameters* p) {
  gosz_options options = {
      .codec = codecs[p->words.codec],
      .mode = p->words.digits ? GOSZ_ABS : 0,
      .bound = bound_of(p),
      .flags = GOSZ_REWRITABLE | GOSZ_EXACT_EXTREMES,
  };
  if (p->words.has_fill) options.fills[options.fill_count++] = number_in(p->words.fill);
  if (p->words.has_fill && is_complex(p->words.type)) options.flags |= GOSZ_EXACT_ZEROS;
  if (p->mask_numbers > 0) {
    options.flags |= GOSZ_VALID_RANGE;
    options.valid_min = number_in(p->words.mask[0]);
    options.valid_max = number_in(p->words.mask[1]);
  }
  for (size_t i = 2; i < p->mask_numbers; i++) options.fills[options.fill_count++] = number_in(p->words.mask[i]);
  return options;
}

static gosz_array chunk_of(const parameters* p) {
  return (gosz_array){
      .type = p->words.type,
      .rank = 3,
      .shape = {p->words.shape[0], p->words.shape[1], p->words.shape[2]},
  };
}
