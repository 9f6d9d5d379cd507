// Command c is the C library, libgosz.so. gosz.h describes it, and `make lib` builds it.
package main

// #include "private.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

func main() {}

// guard runs a call, and turns its error or its panic into a status and a message.
func guard(m *C.message, call func() error) (status C.int) {
	say := func(text string) {
		room := unsafe.Slice((*byte)(unsafe.Pointer(&m.text[0])), len(m.text))
		room[copy(room[:len(room)-1], text)] = 0
	}
	defer func() {
		if cause := recover(); cause != nil {
			status = C.GOSZ_FAILED
			say(fmt.Sprint("a fault in gosz: ", cause))
		}
	}()
	err := call()
	if err == nil {
		say("")
		return C.GOSZ_OK
	}
	say(err.Error())
	for _, known := range []struct {
		cause  error
		status C.int
	}{
		{gosz.ErrUnknownCodec, C.GOSZ_UNKNOWN_CODEC}, {codec.ErrCorrupt, C.GOSZ_CORRUPT}, {codec.ErrShortBuffer, C.GOSZ_SHORT_BUFFER},
		{codec.ErrMismatch, C.GOSZ_MISMATCH}, {gpu.ErrUnavailable, C.GOSZ_NO_GPU}, {gpu.ErrOutOfMemory, C.GOSZ_OUT_OF_MEMORY},
	} {
		if errors.Is(err, known.cause) {
			return known.status
		}
	}
	if errors.As(err, new(*gpu.Error)) {
		return C.GOSZ_FAILED
	}
	return C.GOSZ_INVALID
}

func needs[T any](name string, p *T) error {
	if p == nil {
		return fmt.Errorf("%s is NULL", name)
	}
	return nil
}

// asInt takes a size past any real memory as still larger than any real array.
func asInt(size C.size_t) int { return int(min(size, 1<<46)) }

func bytesAt(name string, p unsafe.Pointer, size, alignment int) ([]byte, error) {
	if p == nil && size > 0 {
		return nil, fmt.Errorf("%s is NULL", name)
	} else if uintptr(p)%uintptr(alignment) != 0 {
		return nil, fmt.Errorf("the address of %s is not a multiple of %d", name, alignment)
	}
	return unsafe.Slice((*byte)(p), size), nil
}

// layoutOf returns the array without its values.
func layoutOf(array *C.gosz_array) (a codec.Array, err error) {
	if err := needs("the array's description", array); err != nil {
		return a, err
	}
	if array.rank < 0 || array.rank > C.GOSZ_MAX_RANK {
		return a, fmt.Errorf("an array has from 0 to %d axes, not %d", C.GOSZ_MAX_RANK, array.rank)
	}
	if array._type != C.GOSZ_FLOAT32 && array._type != C.GOSZ_FLOAT64 {
		return a, fmt.Errorf("the array's type must be GOSZ_FLOAT32 or GOSZ_FLOAT64, not %d", array._type)
	}
	a.Type = codec.Type(array._type)
	for _, extent := range array.shape[:array.rank] {
		a.Shape = append(a.Shape, int(min(extent, math.MaxInt64)))
	}
	return a, a.Shape.Check()
}

func arrayAt(values unsafe.Pointer, array *C.gosz_array) (codec.Array, error) {
	a, err := layoutOf(array)
	if err == nil {
		a.Data, err = bytesAt("the values", values, a.Shape.Len()*a.Type.Size(), a.Type.Size())
	}
	return a, err
}

func describe(array *C.gosz_array, t codec.Type, shape codec.Shape, fortran bool) {
	*array = C.gosz_array{_type: C.int(t), rank: C.int(len(shape))}
	for axis, extent := range shape {
		array.shape[axis] = C.size_t(extent)
	}
	if fortran {
		array.fortran_order = 1
	}
}

func deviceNamed(name *C.char) (gosz.Option, error) {
	device, err := gosz.ParseDevice(cmp.Or(C.GoString(name), "auto"))
	return gosz.WithDevice(device), err
}

// jobOf returns the options as Go takes them, and what they would do.
func jobOf(a codec.Array, o *C.gosz_options) (job codec.Job, options []gosz.Option, err error) {
	if err := needs("the options", o); err != nil {
		return job, nil, err
	}
	if o.fill_count < 0 || o.fill_count > C.GOSZ_MAX_FILLS {
		return job, nil, fmt.Errorf("from 0 to %d fill values can be declared, not %d", codec.MaxDeclaredFills, o.fill_count)
	}
	if o.mode < 0 || o.mode > C.GOSZ_PSNR || o.flags < 0 || o.flags >= 2*C.GOSZ_EXACT_EXTREMES {
		return job, nil, fmt.Errorf("the mode %d or the flags %d are not known", o.mode, o.flags)
	}
	device, errDevice := deviceNamed(o.device)
	options = []gosz.Option{device, gosz.WithCodec(cmp.Or(C.GoString(o.codec), gosz.DefaultCodec))}
	for _, fill := range o.fills[:o.fill_count] {
		options = append(options, gosz.WithFill(float64(fill)))
	}
	for flag, option := range map[C.int]gosz.Option{C.GOSZ_NO_FILL_DETECTION: gosz.WithoutFillDetection(), C.GOSZ_EXACT_ZEROS: gosz.WithExactZeros()} {
		if o.flags&flag != 0 {
			options = append(options, option)
		}
	}
	if job, err = gosz.NewJob(a.Type, a.Shape, boundOf(o), options...); err != nil || errDevice != nil {
		return job, nil, cmp.Or(errDevice, err)
	}
	switch info := job.Codec.Info(); {
	case o.flags&C.GOSZ_REWRITABLE != 0 && job.Bound.Mode != codec.Absolute:
		err = errors.New("the bound of a chunk that can be rewritten must be absolute")
	case o.flags&C.GOSZ_REWRITABLE != 0 && !info.Repeatable():
		err = fmt.Errorf("codec %s can lose more each time that a chunk is rewritten, so a partial write could pass the bound: "+
			"take cuszp, fzgpu, cusz or cuszplus", info.Name)
	case o.flags&C.GOSZ_EXACT_EXTREMES != 0 && len(job.Fills) > codec.MaxDeclaredFills-3:
		err = fmt.Errorf("with exact extremes, at most %d fill values can be declared", codec.MaxDeclaredFills-3)
	}
	return job, options, err
}

func boundOf(o *C.gosz_options) codec.Bound {
	return codec.Bound{Mode: codec.Mode(o.mode), Value: float64(o.bound)}
}
