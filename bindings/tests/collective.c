/* Two MPI ranks write one dataset through the filter, and read it back. They share the chunks in the middle. */
#include <hdf5.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), MPI_Abort(MPI_COMM_WORLD, 1)

enum { kRows = 50, kColumns = 200 };
static double values[kRows][kColumns], restored[kRows][kColumns];

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int y = 0; y < kRows; y++) {
    for (int x = 0; x < kColumns; x++) values[y][x] = sin(x / 9.0) + (rank * kRows + y) / 7.0;
  }

  const hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE);
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  CHECK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL) >= 0);
  CHECK(H5Pset_chunk(creation, 2, (hsize_t[]){40, 100}) >= 0);
  CHECK(H5Pset_filter(creation, 47057, H5Z_FLAG_MANDATORY, 4, (unsigned[]){1, 4, 1, 2}) >= 0);
  CHECK(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE) >= 0);

  const hsize_t start[] = {rank * kRows, 0}, count[] = {kRows, kColumns};
  const hid_t file = H5Fcreate("collective.h5", H5F_ACC_EXCL, H5P_DEFAULT, access);
  const hid_t whole = H5Screate_simple(2, (hsize_t[]){2 * kRows, kColumns}, NULL);
  const hid_t own = H5Screate_simple(2, count, NULL);
  const hid_t dataset = H5Dcreate2(file, "v", H5T_NATIVE_DOUBLE, whole, H5P_DEFAULT, creation, H5P_DEFAULT);
  CHECK(dataset >= 0 && H5Sselect_hyperslab(whole, H5S_SELECT_SET, start, NULL, count, NULL) >= 0);
  CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, own, whole, transfer, values) >= 0);
  CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0);
  CHECK(H5Dread(dataset, H5T_NATIVE_DOUBLE, own, whole, transfer, restored) >= 0);
  for (int y = 0; y < kRows; y++) {
    for (int x = 0; x < kColumns; x++) CHECK(fabs(restored[y][x] - values[y][x]) <= 0.01);
  }
  CHECK(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0 && H5close() >= 0);
  puts("ok");
  return MPI_Finalize();
}
