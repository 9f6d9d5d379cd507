/* Loads the library at argv[1] and uses it, under the floating-point environment that argv[2] names. It prints a hash
 * of each archive and of what that decodes to, which must not depend on the environment. */
#define _GNU_SOURCE

#include <assert.h>
#include <dlfcn.h>
#include <fenv.h>
#include <gosz.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
enum { kFlush = 1 << 24, kFlags = 0 };
#define GET_CONTROL __builtin_aarch64_get_fpcr
#define SET_CONTROL __builtin_aarch64_set_fpcr
#else
enum { kFlush = 0x8040, kFlags = 0x3f };
#define GET_CONTROL __builtin_ia32_stmxcsr
#define SET_CONTROL __builtin_ia32_ldmxcsr
#endif

/* The array is large enough for the runtime's own threads to take a share. */
enum { kSide = 96, kCount = kSide * kSide * kSide };
static float values[2][kCount], restored[kCount];
static unsigned char archive[2 * sizeof restored];

static unsigned hash(const void* data, size_t size) {
  unsigned sum = 0;
  for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const unsigned char*)data)[i];
  return sum;
}

static void make_trips(void* library) {
  static const char* const codecs[] = {"lpc", "cuszp", "cuszi"};
  static const double bounds[] = {0.01, 1e-39};
  __typeof__(&gosz_compress) compress = dlsym(library, "gosz_compress");
  __typeof__(&gosz_decompress) decompress = dlsym(library, "gosz_decompress");
  const gosz_array array = {.type = GOSZ_FLOAT32, .rank = 3, .shape = {kSide, kSide, kSide}};
  for (int i = 0; i < 6; i++) {
    const gosz_options options = {.codec = codecs[i / 2], .mode = GOSZ_ABS, .bound = bounds[i % 2], .device = "cpu"};
    size_t size;
    assert(compress(archive, sizeof archive, &size, values[i % 2], &array, &options) == GOSZ_OK);
    assert(decompress(restored, sizeof restored, archive, size, "cpu") == GOSZ_OK);
    printf("%x %x\n", hash(archive, size), hash(restored, sizeof restored));
  }
  fflush(stdout);
}

int main(int count, char** words) {
  assert(count == 3);
  for (int i = 0; i < kCount; i++) {
    const int x = i % kSide, y = i / kSide % kSide, z = i / kSide / kSide;
    values[0][i] = (x * (kSide - y) + z * z + (unsigned)i * 2654435761u % 7) / 300.f;
    values[1][i] = values[0][i] * 1e-39f * 10;
  }
  if (strcmp(words[2], "upward") == 0) fesetround(FE_UPWARD);
  if (strcmp(words[2], "flush") == 0) SET_CONTROL(GET_CONTROL() | kFlush);
  feclearexcept(FE_ALL_EXCEPT);
  if (strcmp(words[2], "traps") == 0) feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO | FE_UNDERFLOW);
  const unsigned control = GET_CONTROL() & ~kFlags;

  void* library = dlopen(words[1], RTLD_NOW);
  assert(library);
  make_trips(library);
  int status = 0;
  if (fork() == 0) {
    make_trips(library);
  } else {
    wait(&status);
  }
  assert(status == 0 && (GET_CONTROL() & ~kFlags) == control && !fetestexcept(FE_ALL_EXCEPT));
  return 0;
}
