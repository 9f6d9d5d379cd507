! The Fortran interface to libgosz. Compile it with your program, and link with `pkg-config --libs gosz`.
! Shapes are column-major, as Fortran's own are. Each procedure sets `status` to zero, or to a failure that
! gosz_error() describes.
module gosz
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: gosz_compress, gosz_decompress, gosz_shape, gosz_abs_bound, gosz_error

  integer, parameter, public :: gosz_exact = 0, gosz_abs = 1, gosz_rel = 2, gosz_pwrel = 3, gosz_psnr = 4
  integer, parameter, public :: gosz_ratio = 5, gosz_size = 6, gosz_levelrel = 7
  integer, parameter, public :: gosz_ok = 0, gosz_invalid = 1, gosz_corrupt = 2, gosz_mismatch = 4
  integer, parameter, public :: gosz_unknown_codec = 5, gosz_newer_format = 10, gosz_over_budget = 12
  integer, parameter, public :: gosz_float32 = 4, gosz_float64 = 8, gosz_complex64 = 18, gosz_complex128 = 19
  integer, parameter, public :: gosz_int8 = 20, gosz_int16 = 22, gosz_int32 = 24

  ! These, and the three types, repeat gosz.h.
  integer, parameter :: max_rank = 8, max_fills = 16, short_buffer = 3
  integer, parameter :: flag_valid_range = 16, flag_keep_mean = 64, flag_keep_signs = 128
  ! The bytes in a value, by the code of its type.
  integer, parameter :: value_sizes(0:25) = [0, 0, 0, 0, 4, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0, &
                                             2, 2, 8, 16, 1, 1, 2, 2, 4, 4]

  type, bind(c) :: array_t
    integer(c_int) :: type = 0, rank = 0
    integer(c_size_t) :: shape(max_rank) = 0
    integer(c_int) :: fortran_order = 1
  end type

  type, bind(c) :: options_t
    type(c_ptr) :: codec = c_null_ptr
    integer(c_int) :: mode = 0
    real(c_double) :: bound = 0
    integer(c_int) :: flags = 0, fill_count = 0
    real(c_double) :: fills(max_fills) = 0
    type(c_ptr) :: device = c_null_ptr
    real(c_double) :: valid_min = 0, valid_max = 0
    integer(c_size_t) :: chunk_size = 0
    real(c_double) :: floor = 0
    integer(c_int) :: level_rank = 0
  end type

  type, bind(c) :: region_t
    integer(c_size_t) :: start(max_rank) = 0, count(max_rank) = 0
  end type

  ! call gosz_compress(bytes, values, codec, mode, bound, status [, fills] [, valid_range] [, floor] [, level_rank]
  !                    [, keep_mean] [, keep_signs])
  ! allocates bytes to the archive of an array of any rank. valid_range has the least and the greatest valid value.
  ! floor goes with gosz_pwrel, and level_rank with gosz_levelrel. gosz.h describes those and the last two.
  interface gosz_compress
    module procedure compress_real32, compress_real64, compress_complex64, compress_complex128
    module procedure compress_int8, compress_int16, compress_int32
  end interface

  ! call gosz_decompress(values, bytes, status [, start] [, stride]) fills an array that has the archive's kind and
  ! shape. With either of the last two it has the archive's rank, and gets as many values as it holds: from the indices
  ! `start`, which count from 1, and `stride` apart.
  interface gosz_decompress
    module procedure decompress_real32, decompress_real64, decompress_complex64, decompress_complex128
    module procedure decompress_int8, decompress_int16, decompress_int32
  end interface

  interface
    type(c_ptr) function c_error() bind(c, name="gosz_error")
      import
    end function
    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_max_size(size, array) bind(c, name="gosz_max_size")
      import
      integer(c_size_t), intent(out) :: size
      type(array_t), intent(in) :: array
    end function
    integer(c_int) function c_compress(dst, capacity, size, values, array, options) bind(c, name="gosz_compress")
      import
      integer(c_int8_t), intent(out) :: dst(*)
      integer(c_size_t), value :: capacity
      integer(c_size_t), intent(out) :: size
      type(c_ptr), value :: values
      type(array_t), intent(in) :: array
      type(options_t), intent(in) :: options
    end function
    integer(c_int) function c_inspect(array, data, size) bind(c, name="gosz_inspect")
      import
      type(array_t), intent(out) :: array
      integer(c_int8_t), intent(in) :: data(*)
      integer(c_size_t), value :: size
    end function
    integer(c_int) function c_abs_bound(bound, data, size) bind(c, name="gosz_abs_bound")
      import
      real(c_double), intent(out) :: bound
      integer(c_int8_t), intent(in) :: data(*)
      integer(c_size_t), value :: size
    end function
    integer(c_int) function c_decompress(values, capacity, data, size, device) bind(c, name="gosz_decompress")
      import
      type(c_ptr), value :: values, device
      integer(c_int8_t), intent(in) :: data(*)
      integer(c_size_t), value :: capacity, size
    end function
    integer(c_int) function c_decompress_strided(values, capacity, data, size, region, step, device) &
      bind(c, name="gosz_decompress_strided")
      import
      type(c_ptr), value :: values, device
      integer(c_int8_t), intent(in) :: data(*)
      integer(c_size_t), value :: capacity, size
      type(region_t), intent(in) :: region
      integer(c_size_t), intent(in) :: step(*)
    end function
  end interface

contains

  ! The message of this thread's last failure.
  function gosz_error() result(text)
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_error(), letters, [c_length(c_error())])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
    ! This module finds that one failure itself, so the library has no message for it.
    if (len(text) == 0) text = "the array does not have the archive's kind and shape, or start and stride &
                               &do not have a positive number for each of its axes"
  end function

  ! Allocates extents to the shape of the array in an archive, and gives the size and the type of a value if asked.
  subroutine gosz_shape(extents, bytes, status, value_size, value_type)
    integer(c_size_t), allocatable, intent(out) :: extents(:)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(out), optional :: value_size, value_type
    type(array_t) :: array
    status = c_inspect(array, bytes, size(bytes, kind=c_size_t))
    extents = array%shape(array%rank:1:-1)
    if (present(value_size)) value_size = value_sizes(array%type)
    if (present(value_type)) value_type = array%type
  end subroutine

  ! Gives the most that any value of an archive is off by, such as the bound that a budget came to.
  subroutine gosz_abs_bound(bound, bytes, status)
    real(c_double), intent(out) :: bound
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    status = c_abs_bound(bound, bytes, size(bytes, kind=c_size_t))
  end subroutine

  subroutine compress(bytes, values, value_type, extents, &
                      codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    type(c_ptr), intent(in) :: values
    integer, intent(in) :: value_type, mode
    integer(c_size_t), intent(in) :: extents(:)
    character(*), intent(in) :: codec
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    character(len_trim(codec) + 1, kind=c_char), target :: name
    integer(c_int8_t), allocatable :: room(:)
    integer(c_size_t) :: capacity, written
    type(array_t) :: array
    type(options_t) :: options
    ! C lists the slowest axis first. The library refuses a rank or a count of fills that does not fit.
    array = array_t(value_type, size(extents), reshape(extents(size(extents):1:-1), [max_rank], pad=[0_c_size_t]))
    name = trim(codec)//c_null_char
    options = options_t(c_loc(name), mode, bound)
    if (present(fills)) then
      options%fill_count = size(fills)
      options%fills = reshape(fills, [max_fills], pad=[0.0_c_double])
    end if
    if (present(valid_range)) then
      options%flags = flag_valid_range
      options%valid_min = valid_range(1)
      options%valid_max = valid_range(2)
    end if
    if (present(floor)) options%floor = floor
    if (present(level_rank)) options%level_rank = level_rank
    if (present(keep_mean)) options%flags = options%flags + merge(flag_keep_mean, 0, keep_mean)
    if (present(keep_signs)) options%flags = options%flags + merge(flag_keep_signs, 0, keep_signs)
    status = c_max_size(capacity, array)
    if (status /= gosz_ok) return
    allocate (room(capacity))
    status = c_compress(room, capacity, written, values, array, options)
    ! Many small levels that do not shrink need more than the usual worst case.
    if (status == short_buffer) then
      capacity = written
      deallocate (room)
      allocate (room(capacity))
      status = c_compress(room, capacity, written, values, array, options)
    end if
    if (status == gosz_ok) bytes = room(:written)
  end subroutine

  subroutine compress_real32(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    real(c_float), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_float32, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine compress_real64(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    real(c_double), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_float64, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine compress_complex64(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    complex(c_float_complex), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_complex64, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine compress_complex128(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    complex(c_double_complex), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_complex128, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine compress_int8(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    integer(c_int8_t), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_int8, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine compress_int16(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    integer(c_int16_t), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_int16, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine compress_int32(bytes, values, codec, mode, bound, status, fills, valid_range, floor, level_rank, &
      keep_mean, keep_signs)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    integer(c_int32_t), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2), floor
    integer, intent(in), optional :: level_rank
    logical, intent(in), optional :: keep_mean, keep_signs
    call compress(bytes, c_loc(values), gosz_int32, shape(values, c_size_t), &
                  codec, mode, bound, status, fills, valid_range, floor, level_rank, keep_mean, keep_signs)
  end subroutine

  subroutine decompress(values, value_type, extents, bytes, status, start, stride)
    type(c_ptr), intent(in) :: values
    integer, intent(in) :: value_type
    integer(c_size_t), intent(in) :: extents(:)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    integer(c_size_t), allocatable :: stored(:), first(:), step(:)
    integer(c_size_t) :: capacity
    integer :: stored_size, stored_type, rank
    type(region_t) :: region
    call gosz_shape(stored, bytes, status, stored_size, stored_type)
    if (status /= gosz_ok) return
    status = gosz_mismatch
    rank = size(extents)
    capacity = stored_size*product(extents)
    if (stored_type /= value_type .or. size(stored) /= rank) return
    if (.not. (present(start) .or. present(stride))) then
      if (all(stored == extents)) status = c_decompress(values, capacity, bytes, size(bytes, kind=c_size_t), c_null_ptr)
      return
    end if
    allocate (first(rank), step(rank), source=1_c_size_t)
    if (present(start)) first = start
    if (present(stride)) step = stride
    if (size(first) /= rank .or. size(step) /= rank .or. any(first < 1) .or. any(step < 1)) return
    region%start(:rank) = first(rank:1:-1) - 1
    region%count(:rank) = extents(rank:1:-1)
    step = step(rank:1:-1)
    status = c_decompress_strided(values, capacity, bytes, size(bytes, kind=c_size_t), region, step, c_null_ptr)
  end subroutine

  subroutine decompress_real32(values, bytes, status, start, stride)
    real(c_float), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_float32, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

  subroutine decompress_real64(values, bytes, status, start, stride)
    real(c_double), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_float64, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

  subroutine decompress_complex64(values, bytes, status, start, stride)
    complex(c_float_complex), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_complex64, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

  subroutine decompress_complex128(values, bytes, status, start, stride)
    complex(c_double_complex), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_complex128, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

  subroutine decompress_int8(values, bytes, status, start, stride)
    integer(c_int8_t), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_int8, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

  subroutine decompress_int16(values, bytes, status, start, stride)
    integer(c_int16_t), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_int16, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

  subroutine decompress_int32(values, bytes, status, start, stride)
    integer(c_int32_t), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: start(:), stride(:)
    call decompress(c_loc(values), gosz_int32, shape(values, c_size_t), bytes, status, start, stride)
  end subroutine

end module
