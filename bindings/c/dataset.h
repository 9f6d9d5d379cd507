/* The CF conventions, and the choice of the variables that may lose, which only the Python package calls.
 * Each call takes JSON, in which a variable is a cdm.Variable, and sets *json to its answer, which the caller frees. */
#ifndef GOSZ_DATASET_H
#define GOSZ_DATASET_H

#include <stddef.h>
#include <stdint.h>

#include "gosz.h"

/* Fills `values` with a box of a candidate, as it is in memory. `box` has the start and the end on each axis.
 * It returns 0, or else the call fails. */
typedef int (*gosz_value_reader)(double* values, size_t candidate, const int64_t* box);

/* Go cannot call through a pointer itself. */
static inline int read_values(gosz_value_reader read, double* values, size_t candidate, const int64_t* box) {
  return read(values, candidate, box);
}

/* Takes a dataset's groups, variables, candidates and selectors. Gives a cf.Choice for each candidate, the
 * selectors that cover no candidate, and those that cover no variable. */
int gosz_choose(char** json, const char* dataset, gosz_value_reader read);

/* Takes the bytes of the path of a file of bounds. Gives a bounds.File. */
int gosz_bounds(char** json, const char* path);

/* Takes a variable, and more fill values. Gives what a codec must keep of its stored numbers, and its limits. */
int gosz_mask(char** json, const char* question);

/* Takes a variable, the options with the bound that is asked, and the digests of its stored numbers. Gives the bound
 * on those and on its values, and the attributes that then change, or else the reason why it must stay exact. */
int gosz_loss(char** json, const char* variable, const gosz_options* options, const double* digests, size_t count);

#endif
