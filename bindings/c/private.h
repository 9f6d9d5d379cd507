/* What entry.c and the Go code share, and what only the Python package calls. */
#ifndef GOSZ_PRIVATE_H
#define GOSZ_PRIVATE_H

#include <stdint.h>

#include "gosz.h"
#include "tucker.h"

/* What a thread's last call had to say. */
typedef struct {
  char error[1024];
  char notice[1024];
} messages;

/* Takes a JSON list of `count` variables, each a cf.Variable, and says of each whether it describes the grid. */
int gosz_find_grid(int* is_grid, size_t count, const char* variables);

#endif
