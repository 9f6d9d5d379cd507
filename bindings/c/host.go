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
	"github.com/gosz/gosz/internal/files/filter"
	"github.com/gosz/gosz/internal/store/container"
)

//export goszMaxSize
func goszMaxSize(m *C.messages, size *C.size_t, array *C.gosz_array) C.int {
	return guard(m, func() error {
		a, errArray := layoutOf(array)
		if err := cmp.Or(errArray, notNull("the size", size)); err != nil {
			return err
		}
		*size = C.size_t(container.MaxSize(a.Type, a.Shape))
		return nil
	})
}

//export goszCompress
func goszCompress(
	m *C.messages, dst unsafe.Pointer, capacity C.size_t, size *C.size_t,
	values unsafe.Pointer, array *C.gosz_array, o *C.gosz_options,
) C.int {
	return guard(m, func() error {
		a, errArray := arrayAt(values, array)
		room, errRoom := bytesAt("the output", dst, asInt(capacity), 1)
		if err := cmp.Or(errArray, errRoom, notNull("the size", size)); err != nil {
			return err
		}
		_, options, err := jobOf(a, o)
		if err != nil {
			return err
		}
		call, done := callOptions(m)
		defer done()
		if array.fortran_order != 0 {
			call = append(call, gosz.WithFortranOrder())
		}

		var out []byte
		if o.flags&C.kLoseNothing != 0 {
			source := filter.Source{Bound: boundOf(o), Options: options, Fills: int(o.fill_count)}
			out, err = source.EncodeExactly(a, call...)
		} else {
			out, err = gosz.CompressArray(room[:0], a, boundOf(o), append(options, call...)...)
		}
		*size = C.size_t(len(out))
		if over, ok := errors.AsType[*gosz.BudgetError](err); ok {
			*size = C.size_t(over.Size)
		}
		if len(out) > len(room) {
			return fmt.Errorf("%w: the archive needs %d bytes, but has room for %d",
				codec.ErrShortBuffer, len(out), len(room))
		}
		// Appending may have moved to a larger buffer, even if the archive fits in the end.
		copy(room, out)
		return err
	})
}

func openArchive(data unsafe.Pointer, size C.size_t) (*container.File, []byte, error) {
	stored, err := bytesAt("the data", data, asInt(size), 1)
	if err != nil {
		return nil, nil, err
	}
	f, err := container.OpenBytes(stored)
	return f, stored, err
}

//export goszInspect
func goszInspect(m *C.messages, array *C.gosz_array, data unsafe.Pointer, size C.size_t) C.int {
	return guard(m, func() error {
		f, _, errOpen := openArchive(data, size)
		if err := cmp.Or(errOpen, notNull("the array's description", array)); err != nil {
			return err
		}
		*array = describe(f.Type, f.Shape, f.Fortran)
		return nil
	})
}

//export goszAbsBound
func goszAbsBound(m *C.messages, bound *C.double, data unsafe.Pointer, size C.size_t) C.int {
	return guard(m, func() error {
		f, _, errOpen := openArchive(data, size)
		if err := cmp.Or(errOpen, notNull("the bound", bound)); err != nil {
			return err
		}
		*bound = C.double(f.AbsBound)
		if f.Bound.Varies() {
			*bound = C.double(math.Inf(1))
		}
		return nil
	})
}

//export goszDecompress
func goszDecompress(
	m *C.messages, values unsafe.Pointer, capacity C.size_t, data unsafe.Pointer, size C.size_t, device *C.char,
) C.int {
	return guard(m, func() error {
		f, stored, err := openArchive(data, size)
		if err != nil {
			return err
		}
		room, errRoom := roomFor(f.Type, f.Shape, values, capacity)
		onDevice, errDevice := deviceNamed(device)
		if err := cmp.Or(errRoom, errDevice); err != nil {
			return err
		}
		options, done := callOptions(m)
		defer done()
		return gosz.DecompressInto(room, stored, append(options, onDevice)...)
	})
}
