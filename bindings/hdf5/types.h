/* Which of gosz's element types an HDF5 datatype is. It needs host.h. */
#include <strings.h>

#include "gosz.h"

/* Each of these returns zero if the datatype is not one that gosz takes. */

static int float_type(const host* h, hid type) {
  if (h->H5Tequal(type, *h->H5T_IEEE_F32LE_g) > 0 || h->H5Tequal(type, *h->H5T_IEEE_F32BE_g) > 0) return GOSZ_FLOAT32;
  if (h->H5Tequal(type, *h->H5T_IEEE_F64LE_g) > 0 || h->H5Tequal(type, *h->H5T_IEEE_F64BE_g) > 0) return GOSZ_FLOAT64;

  /* Before HDF5 2.0, each program defined the floats of 16 bits for itself. */
  size_t sign, exponent, exponent_bits, fraction, fraction_bits;
  if (h->H5Tget_class(type) != kFloatClass || h->H5Tget_size(type) != 2) return 0;
  if (h->H5Tget_fields(type, &sign, &exponent, &exponent_bits, &fraction, &fraction_bits) < 0) return 0;
  if (sign != 15 || fraction != 0 || exponent != fraction_bits || exponent + exponent_bits != sign) return 0;
  const size_t bias = h->H5Tget_ebias(type);
  if (exponent_bits == 5 && bias == 15) return GOSZ_FLOAT16;
  return exponent_bits == 8 && bias == 127 ? GOSZ_BFLOAT16 : 0;
}

static int integer_type(const host* h, hid type) {
  const size_t size = h->H5Tget_size(type);
  const bool is_signed = h->H5Tget_sign(type) != kUnsigned;
  if (h->H5Tget_precision(type) != 8 * size) return 0;
  if (size == 1) return is_signed ? GOSZ_INT8 : GOSZ_UINT8;
  if (size == 2) return is_signed ? GOSZ_INT16 : GOSZ_UINT16;
  if (size == 4) return is_signed ? GOSZ_INT32 : GOSZ_UINT32;
  return 0;
}

/* Takes a complex datatype and that of one of its parts, which it closes. */
static int complex_of(const host* h, hid type, hid part) {
  const int part_type = float_type(h, part);
  const bool is_dense = h->H5Tget_size(type) == 2 * h->H5Tget_size(part);
  h->H5Tclose(part);
  if (!is_dense) return 0;
  if (part_type == GOSZ_FLOAT32) return GOSZ_COMPLEX64;
  return part_type == GOSZ_FLOAT64 ? GOSZ_COMPLEX128 : 0;
}

/* Before HDF5 2.0, a complex number is a compound, with the names that h5py, netCDF4 or MATLAB gives its parts. */
static int pair_type(const host* h, hid type) {
  static const char* const names[2][3] = {{"r", "re", "real"}, {"i", "im", "imag"}};
  if (h->H5Tget_nmembers(type) != 2) return 0;
  int found[2];
  for (unsigned i = 0; i < 2; i++) {
    char* name = h->H5Tget_member_name(type, i);
    bool is_named = false;
    for (int n = 0; name && n < 3; n++) is_named = is_named || strcasecmp(name, names[i][n]) == 0;
    h->H5free_memory(name);
    found[i] = is_named ? complex_of(h, type, h->H5Tget_member_type(type, i)) : 0;
  }
  return found[0] == found[1] && h->H5Tget_member_offset(type, 0) == 0 ? found[0] : 0;
}

static int element_type(const host* h, hid type) {
  switch (h->H5Tget_class(type)) {
    case kIntegerClass:
      return integer_type(h, type);
    case kFloatClass:
      return float_type(h, type);
    case kCompoundClass:
      return pair_type(h, type);
    case kComplexClass:
      return complex_of(h, type, h->H5Tget_super(type));
    default:
      return 0;
  }
}
