/* How the plug-in finds libraries on Linux and macOS. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <stddef.h>

/* Returns the library that holds an address, for find_symbol. */
static void* library_at(const void* address) {
  Dl_info info;
  void* library = dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return RTLD_DEFAULT; /* It is linked into the program itself. */
  dlclose(library);                  /* Whoever loaded it still holds it. */
  return library;
}

static void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

/* Returns gosz's library, or NULL: the one that the process holds, or else that in the folder above the plug-in's.
 * The build gives its name, and the path to that folder. */
static void* load_gosz(void) { return dlopen(GOSZ_LIBRARY, RTLD_NOW | RTLD_LOCAL); }
