/* What entry.c and the Go code share, and what only the Python package calls. */
#ifndef GOSZ_PRIVATE_H
#define GOSZ_PRIVATE_H

#include <stdint.h>

#include "dataset.h"
#include "filter.h"
#include "gosz.h"
#include "tucker.h"

/* What a thread's last call had to say, and what stops its calls. */
typedef struct {
  char error[1024];
  char notice[1024];
  const volatile sig_atomic_t* stop;
} messages;

struct gosz_file {
  uintptr_t descriptor;
  size_t size;
};

/* Each system has these two in a file of its own. */

/* Returns this thread's messages, or NULL if there is no memory for them. */
messages* thread_messages(void);

/* Returns a Go function, given by its address and its name, in a runtime that runs in this process. If there is none,
 * it leaves the reason in m and returns NULL. */
void* live_function(messages* m, void* own, const char* name);

/* A flag for gosz_compress: the values come back bit for bit. The other options say how they may have been compressed
 * before, which keeps them small if they have not changed since. */
enum { kLoseNothing = 1 << 16 };

/* Sets *json, which the caller frees, to the header of a file, or of the data if the file is NULL. `parts` adds what
 * only the chunks show, once their checksums pass, and the NetCDF variables that the metadata describes. */
enum { kDescribeChunks = 1, kDescribeVariables = 2 };
int gosz_describe(char** json, gosz_file* file, const void* data, size_t size, int parts);

/* Frees what a call has allocated for its caller, who may have another C library than this one. */
void gosz_free(void* memory);

/* Finds a function in the library at a path, or in one that it is linked to. */
int gosz_find_symbol(uintptr_t* address, const char* path, const char* name);

/* Device memory, for arrays whose own package cannot be asked. Each call returns when its work is done. */
int gosz_device_alloc(uintptr_t* address, size_t size, int gpu);
int gosz_device_free(uintptr_t address, size_t size, int gpu);
int gosz_device_copy(uintptr_t dst, uintptr_t src, size_t size, int gpu);
int gosz_device_download(void* dst, uintptr_t src, size_t size, int gpu, uintptr_t stream);

#endif
