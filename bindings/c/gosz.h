/* gosz: error-bounded lossy compression of arrays of numbers, on the GPU or the CPU.
 *
 * Every function may be called from any thread, and on Linux in the child of a fork. One that returns an int returns
 * a gosz_status, and gosz_error() then says what went wrong. None exits, and none but gosz_stop_on keeps a pointer that
 * it was given. None depends on the caller's rounding mode, flush-to-zero or floating-point traps, or changes them.
 * A struct that is all zeros has the defaults. Paths are in UTF-8 on Windows. */
#ifndef GOSZ_H
#define GOSZ_H

#include <signal.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes when a program must be compiled again. gosz_abi() gives the library's. */
#define GOSZ_ABI 3
#define GOSZ_MAX_RANK 8
#define GOSZ_MAX_FILLS 16
/* So many fill values leave room for a store's own. */
#define GOSZ_MAX_STORE_FILLS 12
#define GOSZ_DIGEST_LENGTH 128

typedef enum {
  GOSZ_OK,
  GOSZ_INVALID,       /* an argument or a setting is wrong */
  GOSZ_CORRUPT,       /* the data is damaged, cut short, or not from gosz */
  GOSZ_SHORT_BUFFER,  /* the output does not fit */
  GOSZ_MISMATCH,      /* a frame has another codec, type or shape than the plan */
  GOSZ_UNKNOWN_CODEC,
  GOSZ_NO_GPU,
  GOSZ_OUT_OF_MEMORY, /* on the GPU */
  GOSZ_FORKED,        /* this is the child of a fork, and the library cannot be loaded again in it */
  GOSZ_FAILED,        /* the driver or a read failed, or gosz has a fault */
  GOSZ_NEWER_FORMAT,  /* the data is from a later version of gosz */
  GOSZ_STOPPED,       /* the flag of gosz_stop_on was set */
  GOSZ_OVER_BUDGET    /* no bound makes the archive small enough */
} gosz_status;

/* The element types. A code says nothing of a type's size. */
enum {
  GOSZ_FLOAT32 = 4,
  GOSZ_FLOAT64 = 8,
  GOSZ_FLOAT16 = 16,
  GOSZ_BFLOAT16,
  GOSZ_COMPLEX64, /* a float32 real part, and then the imaginary one; a bound is on the modulus of the error */
  GOSZ_COMPLEX128,
  GOSZ_INT8,
  GOSZ_UINT8,
  GOSZ_INT16,
  GOSZ_UINT16,
  GOSZ_INT32,
  GOSZ_UINT32
};

enum {
  GOSZ_ABS = 1, /* |x - x'| <= bound */
  GOSZ_REL,     /* |x - x'| <= bound * (max - min) */
  GOSZ_PWREL,   /* |x - x'| <= max(bound * |x|, floor) */
  GOSZ_PSNR,    /* the peak signal-to-noise ratio is at least `bound` decibels */
  /* These budgets are for gosz_compress, which finds the tightest absolute bound that fits. */
  GOSZ_RATIO, /* the archive is at least `bound` times smaller than the array */
  GOSZ_SIZE,  /* the archive takes at most `bound` bytes */
  /* As GOSZ_REL, by the range of each level. It is for gosz_compress. */
  GOSZ_LEVELREL
};

enum {
  GOSZ_NO_FILL_DETECTION = 1,
  GOSZ_EXACT_ZEROS = 2,
  /* For a chunk of a store that decodes and encodes it again on each partial write. The bound must be absolute or
   * point-wise, and the codec one that loses nothing more on a second trip. */
  GOSZ_REWRITABLE = 4,
  /* For a chunk whose fill value may not be known: its minimum and maximum come back exactly. So do zeros that
   * only pad its rows, which stay out of its range. */
  GOSZ_EXACT_EXTREMES = 8,
  /* For calls on host memory: the values outside valid_min and valid_max come back bit for bit and stay out of a
   * relative bound's range, and those inside stay inside. */
  GOSZ_VALID_RANGE = 16,
  /* For a plan: its frames have no checksum, so damage to one can go unseen. An archive always has checksums. */
  GOSZ_NO_CHECKSUM = 32,
  /* The mean moves by at most 0.02% of the mean magnitude, and zeros are exact where they are common. The codec "auto"
   * always has this. */
  GOSZ_KEEP_MEAN = 64,
  /* Each value stays positive, zero or negative. */
  GOSZ_KEEP_SIGNS = 128
};

typedef struct {
  int type; /* such as GOSZ_FLOAT32 */
  int rank;
  size_t shape[GOSZ_MAX_RANK]; /* the slowest axis first */
  int fortran_order; /* only a note, that the array's owner numbers its axes the other way round */
} gosz_array;

typedef struct {
  const char* codec; /* such as "cuszi", "cuszp:mode=outlier" or "lorenzo+rle+huffman"; NULL for cuszp */
  int mode; /* zero keeps every value, and is only for integers or a lossless codec */
  double bound;
  int flags;
  int fill_count;
  double fills[GOSZ_MAX_FILLS];
  const char* device; /* for calls on host memory: "cpu", "gpu", "gpu:0,1" or "gpu:all"; NULL for the quickest */
  double valid_min, valid_max; /* with GOSZ_VALID_RANGE; both are valid values, and either may be infinite */
  size_t chunk_size; /* the most bytes of the array in one chunk of an archive, from 4 KiB to the default of 64 MiB */
  double floor; /* with GOSZ_PWREL: an error that any value may have, however small it is */
  int level_rank; /* with GOSZ_LEVELREL: how many of the fastest axes one level has; zero for 2 */
} gosz_options;

/* A box within an array, the slowest axis first. */
typedef struct {
  size_t start[GOSZ_MAX_RANK], count[GOSZ_MAX_RANK];
} gosz_region;

int gosz_abi(void);

/* The message of this thread's last call, which lasts until its next. It is empty after a success. */
const char* gosz_error(void);

/* Why this thread's last call, which named no device, passed over a GPU that is present. It is empty otherwise. */
const char* gosz_notice(void);

/* Makes this thread's calls on host memory and files end between two chunks, with GOSZ_STOPPED, while *flag is not
 * zero. A signal handler or another thread may set it. NULL undoes this. */
int gosz_stop_on(const volatile sig_atomic_t* flag);

/* Sets *count to the GPUs that the driver sees, which may be none. */
int gosz_gpu_count(int* count);

/* Checks the options for an array of float64, or for one of any type, without compressing anything. */
int gosz_check(const gosz_options* options);
int gosz_check_for(int type, const gosz_options* options);

/* ---- Host memory. These write and read archives, the same as the gosz command does. ---- */

/* Sets *size to a capacity that every frame of the array fits, and every archive of the default chunk size.
 * With GOSZ_LEVELREL, an array that does not shrink may need more. */
int gosz_max_size(size_t* size, const gosz_array* array);

/* Sets *size to the bytes written, on GOSZ_SHORT_BUFFER to those needed, and on GOSZ_OVER_BUDGET to the least that the
 * archive can take. values must be aligned to their type. */
int gosz_compress(void* dst, size_t capacity, size_t* size, const void* values, const gosz_array* array,
                  const gosz_options* options);

/* Describes the array in an archive or a frame. */
int gosz_inspect(gosz_array* array, const void* data, size_t size);

/* Sets *bound to the most that any value is off by, such as the bound that a budget came to. It is infinite for a
 * point-wise bound, and for one by level. */
int gosz_abs_bound(double* bound, const void* data, size_t size);

/* Decodes an archive or a frame. capacity is in bytes, and device as in gosz_options. */
int gosz_decompress(void* values, size_t capacity, const void* data, size_t size, const char* device);

/* Decodes only the chunks that a region meets, and gives its values in C order. NULL is the whole array. */
int gosz_decompress_region(void* values, size_t capacity, const void* data, size_t size, const gosz_region* region,
                           const char* device);

/* The same for count[axis] values that lie step[axis] apart. step has an entry for each axis, or is NULL, and zero
 * stands for one. A NULL region reaches as far as the array. With lpi, steps of 2, 4 or 8 decode only coarse levels. */
int gosz_decompress_strided(void* values, size_t capacity, const void* data, size_t size, const gosz_region* region,
                            const size_t* step, const char* device);

/* ---- An archive in a file, which may be larger than memory. Threads and forked children may share one. ---- */

typedef struct gosz_file gosz_file;

/* Checks the file's header and index, and describes its array. */
int gosz_file_open(gosz_file** file, gosz_array* array, const char* path);

/* These do for a file what gosz_decompress_region and gosz_decompress_strided do for data in memory. */
int gosz_file_read(gosz_file* file, void* values, size_t capacity, const gosz_region* region, const char* device);
int gosz_file_read_strided(gosz_file* file, void* values, size_t capacity, const gosz_region* region,
                           const size_t* step, const char* device);

/* It ignores NULL. No other call may be using the file. */
int gosz_file_close(gosz_file* file);

/* ---- An array in parts, such as one on many machines. ---- */

/* Sets digest to *count values that have the range and the fill values of the part. */
int gosz_digest(double digest[GOSZ_DIGEST_LENGTH], int* count, const void* values, const gosz_array* part,
                const gosz_options* options);

/* Takes the digests of all the parts, one after another. It makes a relative bound absolute, and adds the fill values
 * that it detects. If that would make more than GOSZ_MAX_STORE_FILLS, it sets a valid range that leaves them out.
 * The bound becomes zero if the values are all equal; only a lossless codec can meet that. */
int gosz_resolve(gosz_options* options, const double* digests, size_t count);

/* ---- Device memory. These write and read frames, which gosz_decompress also takes. ----
 *
 * A stream is a cudaStream_t or a CUstream of the device's primary context, and NULL is the default stream. A call
 * queues its work there, and returns when the work is done. A frame's address must be a multiple of four. */

typedef struct gosz_plan gosz_plan;

/* Prepares a codec for arrays of one type and shape. With an absolute bound it detects no fill values: it keeps those
 * declared, and the conventional codes such as -999. */
int gosz_plan_create(gosz_plan** plan, const gosz_array* array, const gosz_options* options, int gpu);

/* Returns a plan that decodes a frame in device memory, and describes its array. */
int gosz_plan_for_frame(gosz_plan** plan, gosz_array* array, const void* frame, size_t size, int gpu, void* stream);

/* Sets *size as gosz_compress does. */
int gosz_plan_compress(gosz_plan* plan, void* frame, size_t capacity, size_t* size, const void* values, void* stream);

/* Returns GOSZ_CORRUPT if the frame fails its checksum. */
int gosz_plan_decompress(gosz_plan* plan, void* values, const void* frame, size_t size, void* stream);

/* Frees the plan's workspace. It ignores NULL. */
int gosz_plan_destroy(gosz_plan* plan);

#ifdef __cplusplus
}
#endif

#endif
