// An HDF5 filter that stores a chunk as it is, and fails in the way that its parameter says.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { kSound, kFault, kAbort, kExit, kHang, kRefuse, kFaultInDecoding };
enum { kReverse = 0x100 };

static size_t filter(unsigned flags, size_t count, const unsigned* words, size_t size, size_t* room, void** buffer) {
  puts("a remark");
  fflush(stdout);
  if (words[0] == kFault || (words[0] == kFaultInDecoding && flags & kReverse)) *(volatile int*)0 = 1;
  if (words[0] == kAbort) abort();
  if (words[0] == kExit) exit(0);
  while (words[0] == kHang) pause();
  return words[0] == kRefuse ? 0 : size;
}

// An H5Z_class2_t, with a number from the range for tests.
static const struct {
  int version, id;
  unsigned has_encoder, has_decoder;
  const char* name;
  void *can_apply, *set_local, *filter;
} kClass = {1, 300, 1, 1, "faulty", NULL, NULL, filter};

int H5PLget_plugin_type(void) { return 0; }
const void* H5PLget_plugin_info(void) { return &kClass; }
