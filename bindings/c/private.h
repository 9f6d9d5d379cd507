/* What entry.c and the Go code share. */
#ifndef GOSZ_PRIVATE_H
#define GOSZ_PRIVATE_H

#include <stdint.h>

#include "gosz.h"

typedef struct {
  char text[1024];
} message;

#endif
