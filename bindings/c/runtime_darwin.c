/* Refuses calls where the Go runtime would hang or compute wrongly. macOS cannot load a library from memory after a
 * fork, nor run a constructor before Go's own. */
#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <stdio.h>

#include "private.h"

static const char* refusal;

static void note_fork(void) { refusal = "this process has forked, which gosz does not survive on macOS: spawn it"; }

__attribute__((constructor)) static void start(void) {
  pthread_atfork(NULL, NULL, note_fork);

  /* The runtime's first thread may have inherited these settings. */
  volatile float least_normal = FLT_MIN;
  volatile float subnormal = least_normal / 2;
  if (fegetround() != FE_TONEAREST || subnormal == 0) {
    refusal = "gosz was loaded with another rounding mode, or with flush-to-zero: on macOS, set those afterwards";
  }
}

void* live_function(messages* m, void* own, const char* name) {
  (void)name;
  if (!refusal) return own;
  snprintf(m->error, sizeof m->error, "%s", refusal);
  return NULL;
}
