/* Keeps the library working in the child of a fork.
 *
 * A child has none of the Go runtime's threads, and would hang in it. So the child's first call loads a second copy of
 * this library, whose runtime starts afresh, and every call goes to that one. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "private.h"

static char own_path[PATH_MAX];
static int forks; /* between the process that loaded the library and this one */
static void* copy;
static pthread_mutex_t copy_lock = PTHREAD_MUTEX_INITIALIZER;

static void note_fork(void) {
  forks++;
  copy = NULL;
  pthread_mutex_init(&copy_lock, NULL); /* Its holder may be a thread that the child lacks. */
}

__attribute__((constructor)) static void start(void) {
  /* The path may be relative, and the program may change its folder before it forks. */
  Dl_info info;
  if (dladdr(own_path, &info) && !realpath(info.dli_fname, own_path)) own_path[0] = '\0';
  pthread_atfork(NULL, NULL, note_fork);
}

/* Returns a file in memory with the library's bytes, or -1. dlopen would not load the same file twice. */
static int duplicate_library(void) {
  const int source = open(own_path, O_RDONLY | O_CLOEXEC);
  if (source < 0) return -1;
  const int file = memfd_create("gosz", MFD_CLOEXEC);
  ssize_t sent = file < 0 ? -1 : 1;
  while (sent > 0) sent = sendfile(file, source, NULL, 1 << 30);
  close(source);
  if (sent < 0 && file >= 0) close(file);
  return sent < 0 ? -1 : file;
}

/* Sets `copy`. Returns NULL, or what went wrong. */
static const char* load_copy(void) {
  const int file = duplicate_library();
  if (file < 0) return strerror(errno);

  /* Nor would dlopen load the name of an ancestor's copy again, so each generation spells it with one more slash. */
  char name[PATH_MAX];
  const int slashes = forks % (PATH_MAX / 2);
  memset(name, '/', slashes);
  snprintf(name + slashes, sizeof name - slashes, "/proc/self/fd/%d", file);
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  close(file);
  if (!library) return dlerror();

  int (*abi)(void) = dlsym(library, "gosz_abi");
  if (!abi || abi() != GOSZ_ABI) return "another version has replaced it";
  copy = library;
  return NULL;
}

void* live_function(messages* m, void* own, const char* name) {
  if (!forks) return own;
  pthread_mutex_lock(&copy_lock);
  const char* wrong = copy ? NULL : load_copy();
  pthread_mutex_unlock(&copy_lock);

  void* function = wrong ? NULL : dlsym(copy, name);
  if (!function) {
    snprintf(m->error, sizeof m->error, "this process has forked, and cannot load %.500s again: %.400s", own_path,
             wrong ? wrong : dlerror());
  }
  return function;
}
