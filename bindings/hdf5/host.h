/* The few calls that the filter makes to HDF5, 1.10 or later.
 *
 * A process may hold several copies of HDF5, such as those in the wheels of h5py and netCDF4, and an id means
 * something only to the copy that made it. So the filter links to none, and finds each symbol in the copy that has
 * called it. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t hid;

enum {
  kFilterPlugin = 0,    /* H5PL_TYPE_FILTER */
  kFlagReverse = 0x100, /* H5Z_FLAG_REVERSE */
  kFillUserDefined = 2, /* H5D_FILL_VALUE_USER_DEFINED */
};

enum { kIntegerClass = 0, kFloatClass = 1, kCompoundClass = 6, kComplexClass = 11 }; /* H5T_class_t */
enum { kLittleEndian = 0, kBigEndian = 1 };                                          /* H5T_order_t */
enum { kUnsigned = 0 };                                                              /* H5T_SGN_NONE */

/* H5Z_class2_t. */
typedef struct {
  int version, id;
  unsigned has_encoder, has_decoder;
  const char* name;
  int (*can_apply)(hid plist, hid type, hid space);
  int (*set_local)(hid plist, hid type, hid space);
  size_t (*filter)(unsigned flags, size_t count, const unsigned words[], size_t size, size_t* capacity, void** data);
} filter_class;

typedef struct {
  void* (*H5allocate_memory)(size_t size, bool clear);
  int (*H5free_memory)(void* memory);
  int (*H5Epush2)(hid stack, const char* file, const char* function, unsigned line, hid class_id, hid major, hid minor,
                  const char* format, ...);
  int (*H5Pfill_value_defined)(hid plist, int* status);
  int (*H5Pget_chunk)(hid plist, int most, uint64_t extents[]);
  int (*H5Pget_fill_value)(hid plist, hid type, void* value);
  int (*H5Pget_filter2)(hid plist, unsigned index, unsigned* flags, size_t* count, unsigned values[], size_t room,
                        char name[], unsigned* config);
  int (*H5Pget_filter_by_id2)(hid plist, int id, unsigned* flags, size_t* count, unsigned values[], size_t room,
                              char name[], unsigned* config);
  int (*H5Pmodify_filter)(hid plist, int id, unsigned flags, size_t count, const unsigned values[]);
  int (*H5Tclose)(hid type);
  int (*H5Tequal)(hid a, hid b);
  int (*H5Tget_class)(hid type);
  size_t (*H5Tget_ebias)(hid type);
  int (*H5Tget_fields)(hid type, size_t* sign, size_t* exponent, size_t* exponent_bits, size_t* fraction,
                       size_t* fraction_bits);
  char* (*H5Tget_member_name)(hid type, unsigned index);
  size_t (*H5Tget_member_offset)(hid type, unsigned index);
  hid (*H5Tget_member_type)(hid type, unsigned index);
  int (*H5Tget_nmembers)(hid type);
  int (*H5Tget_order)(hid type);
  size_t (*H5Tget_precision)(hid type);
  int (*H5Tget_sign)(hid type);
  size_t (*H5Tget_size)(hid type);
  hid (*H5Tget_super)(hid type);
  const hid *H5E_ERR_CLS_g, *H5E_PLINE_g, *H5E_CALLBACK_g;
  const hid *H5T_IEEE_F32LE_g, *H5T_IEEE_F32BE_g, *H5T_IEEE_F64LE_g, *H5T_IEEE_F64BE_g;
} host;

static bool find_symbols(host* h, void* library) {
#define FIND(name) (*(void**)&h->name = find_symbol(library, #name))
  return FIND(H5allocate_memory) && FIND(H5free_memory) && FIND(H5Epush2) && FIND(H5Pfill_value_defined) &&
         FIND(H5Pget_chunk) && FIND(H5Pget_fill_value) && FIND(H5Pget_filter2) && FIND(H5Pget_filter_by_id2) &&
         FIND(H5Pmodify_filter) && FIND(H5Tclose) && FIND(H5Tequal) && FIND(H5Tget_class) && FIND(H5Tget_ebias) &&
         FIND(H5Tget_fields) && FIND(H5Tget_member_name) && FIND(H5Tget_member_offset) && FIND(H5Tget_member_type) &&
         FIND(H5Tget_nmembers) && FIND(H5Tget_order) && FIND(H5Tget_precision) && FIND(H5Tget_sign) &&
         FIND(H5Tget_size) && FIND(H5Tget_super) && FIND(H5E_ERR_CLS_g) && FIND(H5E_PLINE_g) && FIND(H5E_CALLBACK_g) &&
         FIND(H5T_IEEE_F32LE_g) && FIND(H5T_IEEE_F32BE_g) && FIND(H5T_IEEE_F64LE_g) && FIND(H5T_IEEE_F64BE_g);
#undef FIND
}

/* Returns the copy of HDF5 that holds the code at an address, or NULL if a symbol is missing. */
static const host* host_at(const void* caller) {
  static _Thread_local const void* last_caller;
  static _Thread_local host h;
  if (caller == last_caller) return &h;

  const bool found = find_symbols(&h, library_at(caller));
  last_caller = found ? caller : NULL;
  return found ? &h : NULL;
}
