/* Starts the Go runtime in the default floating-point environment. It starts a thread from its own constructor, which
 * runs between these two, and every later thread inherits from that one or from a call. */
#include <fenv.h>

static fenv_t environment_of_loader;

__attribute__((constructor(101))) static void before_go(void) {
  fegetenv(&environment_of_loader);
  fesetenv(FE_DFL_ENV);
}

__attribute__((constructor)) static void after_go(void) { fesetenv(&environment_of_loader); }
