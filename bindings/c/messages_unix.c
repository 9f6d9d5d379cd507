// clang-format off
//go:build unix
// clang-format on

/* Each thread's messages. They are not _Thread_local: Go makes all such variables of a library take static room, and
 * dlopen has only about a kilobyte of that for the whole process. */
#include <pthread.h>
#include <stdlib.h>

#include "private.h"

static pthread_key_t key;

__attribute__((constructor)) static void make_key(void) { pthread_key_create(&key, free); }

messages* thread_messages(void) {
  if (!pthread_getspecific(key)) pthread_setspecific(key, calloc(1, sizeof(messages)));
  return pthread_getspecific(key);
}
