program trip
  use, intrinsic :: iso_c_binding
  use gosz
  implicit none
  real(c_float) :: field(30, 20, 5), restored(30, 20, 5), reversed(5, 20, 30), part(7, 10, 2)
  real(c_double) :: halo(0:11, 0:7), back(0:11, 0:7)
  integer(c_int8_t), allocatable :: bytes(:)
  integer(c_size_t), allocatable :: extents(:)
  complex(c_float_complex) :: wave(30, 20), wave_back(30, 20)
  integer(c_int32_t) :: counts(30, 20, 5), counts_back(30, 20, 5)
  real(c_double) :: bound
  integer :: status, i, j, k, unit, value_size, value_type

  field = reshape([(((sin(i/10.0) + j + 100*k, i=1, 30), j=1, 20), k=1, 5)], shape(field))
  call gosz_compress(bytes, field, "cuszi   ", gosz_abs, 0.01d0, status)
  if (status /= gosz_ok) error stop gosz_error()
  open (newunit=unit, file="fortran.gosz", access="stream")
  write (unit) bytes
  close (unit)
  call gosz_shape(extents, bytes, status)
  if (any(extents /= shape(field))) error stop "the shape"
  call gosz_decompress(restored, bytes, status)
  if (status /= gosz_ok .or. maxval(abs(restored - field)) > 0.01) error stop "the values"
  call gosz_decompress(reversed, bytes, status)
  if (status /= gosz_mismatch .or. index(gosz_error(), "shape") == 0) error stop "a wrong shape"
  call gosz_decompress(part, bytes, status, start=[3, 1, 2], stride=[4, 2, 3])
  if (status /= gosz_ok .or. maxval(abs(part - restored(3::4, ::2, 2::3))) > 0) error stop "the strides"
  call gosz_decompress(part, bytes, status, start=[24, 11, 4])
  if (status /= gosz_ok .or. maxval(abs(part - restored(24:, 11:, 4:))) > 0) error stop "the part"
  call gosz_decompress(part, bytes, status, stride=[5, 1, 1])
  if (status /= gosz_invalid .or. index(gosz_error(), "within") == 0) error stop "a stride that goes too far"
  call gosz_decompress(part, bytes, status, stride=[1, 1])
  if (status /= gosz_mismatch .or. index(gosz_error(), "stride") == 0) error stop "too few strides"

  ! A section, without its halo.
  call random_number(halo)
  halo(3, 3) = 0.54321d0
  back = -1
  call gosz_compress(bytes, halo(1:10, 1:6), "cuszp", gosz_rel, 1d-2, status, fills=[0.54321d0])
  call gosz_decompress(back(1:10, 1:6), bytes, status)
  if (status /= gosz_ok .or. maxval(abs(back(1:10, 1:6) - halo(1:10, 1:6))) > 1d-2) error stop "the section"
  if (any(back(0, :) > -1)) error stop "the halo"
  if (abs(back(3, 3) - 0.54321d0) > 0) error stop "the fill value"

  call gosz_compress(bytes, field, "cuszp", gosz_abs, 0.3d0, status, valid_range=[0d0, 400d0])
  call gosz_decompress(restored, bytes, status)
  if (status /= gosz_ok .or. maxval(abs(restored - field), mask=field > 400) > 0) error stop "the valid range"

  call gosz_compress(bytes, field, "cuszp", gosz_abs, 90d0, status, keep_mean=.true.)
  call gosz_decompress(restored, bytes, status)
  if (status /= gosz_ok .or. abs(sum(dble(restored - field))) > 2d-4*sum(field)) error stop "the mean"
  call gosz_compress(bytes, field - 300, "cuszp", gosz_abs, 90d0, status, keep_signs=.true.)
  call gosz_decompress(restored, bytes, status)
  if (status /= gosz_ok .or. any((restored > 0) .neqv. (field > 300))) error stop "the signs"

  wave = cmplx(field(:, :, 1), field(:, :, 2))
  call gosz_compress(bytes, wave, "cuszp", gosz_abs, 0.1d0, status)
  call gosz_shape(extents, bytes, status, value_size, value_type)
  if (value_size /= 8 .or. value_type /= gosz_complex64) error stop "the type"
  call gosz_decompress(wave_back, bytes, status)
  if (status /= gosz_ok .or. maxval(abs(wave_back - wave)) > 0.1) error stop "the complex values"

  counts = int(1000*field)
  call gosz_compress(bytes, counts, "cuszp", gosz_exact, 0d0, status)
  call gosz_decompress(counts_back, bytes, status)
  if (status /= gosz_ok .or. any(counts_back /= counts)) error stop "the integers"
  call gosz_decompress(restored, bytes, status)
  if (status /= gosz_mismatch) error stop "another type of the same size"

  call gosz_compress(bytes, field, "cuszp", gosz_size, 3000d0, status)
  call gosz_abs_bound(bound, bytes, status)
  call gosz_decompress(restored, bytes, status)
  if (status /= gosz_ok .or. size(bytes) > 3000 .or. maxval(abs(restored - field)) > bound) error stop "the budget"
  call gosz_compress(bytes, field, "cuszp", gosz_ratio, 1d4, status)
  if (status /= gosz_over_budget) error stop "a budget out of reach"

  call gosz_compress(bytes, field, "nope", gosz_abs, 0.01d0, status)
  if (status /= gosz_unknown_codec .or. index(gosz_error(), "nope") == 0) error stop "an unknown codec"
  print *, "ok"
end program
