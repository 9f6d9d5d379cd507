/* Tucker decomposition, which only the Python package calls. `indices` has `order` rows of `count` indices each. */
#ifndef GOSZ_TUCKER_H
#define GOSZ_TUCKER_H

#include <stddef.h>
#include <stdint.h>

/* Takes an event as JSON. If that gives a shape, `array` holds so many values until the call returns. */
typedef void (*gosz_tucker_listener)(const char* event, const double* array);

/* Go cannot call through a pointer itself. */
static inline void tell_listener(gosz_tucker_listener listener, const char* event, const double* array) {
  listener(event, array);
}

/* `options` is a JSON object of changes to tucker.Defaults. The listener gets each iteration, then the core and each
 * factor, and then the outcome. The call ends early once another thread sets *stop. */
int gosz_tucker(const int64_t* indices, size_t order, size_t count, const double* values, const char* options,
                gosz_tucker_listener listener, const int32_t* stop);

/* Evaluates a model. `arrays` has the core and then each factor, and `sizes` the shape and then the ranks. */
int gosz_tucker_at(double* values, const int64_t* indices, size_t order, size_t count, const double* const* arrays,
                   const int64_t* sizes);

#endif
