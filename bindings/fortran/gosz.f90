! The Fortran interface to libgosz. Compile it with your program, and link with `pkg-config --libs gosz`.
! Shapes are column-major, as Fortran's own are. Each procedure sets `status` to zero, or to a failure that
! gosz_error() describes.
module gosz
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: gosz_compress, gosz_decompress, gosz_shape, gosz_error

  integer, parameter, public :: gosz_abs = 1, gosz_rel = 2, gosz_pwrel = 3, gosz_psnr = 4
  integer, parameter, public :: gosz_ok = 0, gosz_invalid = 1, gosz_corrupt = 2, gosz_mismatch = 4
  integer, parameter, public :: gosz_unknown_codec = 5, gosz_newer_format = 10

  ! These, and the two types, repeat gosz.h.
  integer, parameter :: max_rank = 8, max_fills = 16, flag_valid_range = 16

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
  end type

  ! call gosz_compress(bytes, values, codec, mode, bound, status [, fills] [, valid_range]) allocates bytes to the
  ! archive of an array of any rank. valid_range has the least and the greatest valid value.
  interface gosz_compress
    module procedure compress32, compress64
  end interface

  ! call gosz_decompress(values, bytes, status) fills an array that has the archive's kind and shape.
  interface gosz_decompress
    module procedure decompress32, decompress64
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
    integer(c_int) function c_decompress(values, capacity, data, size, device) bind(c, name="gosz_decompress")
      import
      type(c_ptr), value :: values, device
      integer(c_int8_t), intent(in) :: data(*)
      integer(c_size_t), value :: capacity, size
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
    if (len(text) == 0) text = "the array does not have the archive's kind and shape"
  end function

  ! Allocates extents to the shape of the array in an archive, and gives the bytes of each value if asked.
  subroutine gosz_shape(extents, bytes, status, value_size)
    integer(c_size_t), allocatable, intent(out) :: extents(:)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer, intent(out), optional :: value_size
    type(array_t) :: array
    status = c_inspect(array, bytes, size(bytes, kind=c_size_t))
    extents = array%shape(array%rank:1:-1)
    if (present(value_size)) value_size = array%type
  end subroutine

  subroutine compress(bytes, values, value_size, extents, codec, mode, bound, status, fills, valid_range)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    type(c_ptr), intent(in) :: values
    integer, intent(in) :: value_size, mode
    integer(c_size_t), intent(in) :: extents(:)
    character(*), intent(in) :: codec
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2)
    character(len_trim(codec) + 1, kind=c_char), target :: name
    integer(c_int8_t), allocatable :: room(:)
    integer(c_size_t) :: capacity, written
    type(array_t) :: array
    type(options_t) :: options
    ! C lists the slowest axis first. The library refuses a rank or a count of fills that does not fit.
    array = array_t(value_size, size(extents), reshape(extents(size(extents):1:-1), [max_rank], pad=[0_c_size_t]))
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
    status = c_max_size(capacity, array)
    if (status /= gosz_ok) return
    allocate (room(capacity))
    status = c_compress(room, capacity, written, values, array, options)
    if (status == gosz_ok) bytes = room(:written)
  end subroutine

  subroutine compress32(bytes, values, codec, mode, bound, status, fills, valid_range)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    real(c_float), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2)
    call compress(bytes, c_loc(values), 4, shape(values, c_size_t), codec, mode, bound, status, fills, valid_range)
  end subroutine

  subroutine compress64(bytes, values, codec, mode, bound, status, fills, valid_range)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    real(c_double), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: codec
    integer, intent(in) :: mode
    real(c_double), intent(in) :: bound
    integer, intent(out) :: status
    real(c_double), intent(in), optional :: fills(:), valid_range(2)
    call compress(bytes, c_loc(values), 8, shape(values, c_size_t), codec, mode, bound, status, fills, valid_range)
  end subroutine

  subroutine decompress(values, value_size, extents, bytes, status)
    type(c_ptr), intent(in) :: values
    integer, intent(in) :: value_size
    integer(c_size_t), intent(in) :: extents(:)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    integer(c_size_t), allocatable :: stored(:)
    integer :: stored_size
    call gosz_shape(stored, bytes, status, stored_size)
    if (status /= gosz_ok) return
    status = gosz_mismatch
    if (stored_size /= value_size .or. size(stored) /= size(extents)) return
    if (any(stored /= extents)) return
    status = c_decompress(values, value_size*product(extents), bytes, size(bytes, kind=c_size_t), c_null_ptr)
  end subroutine

  subroutine decompress32(values, bytes, status)
    real(c_float), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    call decompress(c_loc(values), 4, shape(values, c_size_t), bytes, status)
  end subroutine

  subroutine decompress64(values, bytes, status)
    real(c_double), intent(inout), contiguous, target :: values(..)
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out) :: status
    call decompress(c_loc(values), 8, shape(values, c_size_t), bytes, status)
  end subroutine

end module
