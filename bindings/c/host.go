package main

// #include "private.h"
import "C"

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/survey"
)

//export goszCheck
func goszCheck(m *C.message, o *C.gosz_options) C.int {
	return guard(m, func() error {
		_, _, err := jobOf(codec.Array{Type: codec.Float64}, o)
		return err
	})
}

//export goszMaxSize
func goszMaxSize(m *C.message, size *C.size_t, array *C.gosz_array) C.int {
	return guard(m, func() error {
		a, err := layoutOf(array)
		if err = cmp.Or(err, needs("the size", size)); err == nil {
			*size = C.size_t(archive.MaxSize(a.Type, a.Shape))
		}
		return err
	})
}

//export goszCompress
func goszCompress(m *C.message, dst unsafe.Pointer, capacity C.size_t, size *C.size_t, values unsafe.Pointer, array *C.gosz_array, o *C.gosz_options) C.int {
	return guard(m, func() error {
		a, errArray := arrayAt(values, array)
		room, errRoom := bytesAt("the output", dst, asInt(capacity), 1)
		if err := cmp.Or(errArray, errRoom, needs("the size", size)); err != nil {
			return err
		}
		job, options, err := jobOf(a, o)
		if err != nil {
			return err
		}
		if array.fortran_order != 0 {
			options = append(options, gosz.WithFortranOrder())
		}
		if o.flags&C.GOSZ_EXACT_EXTREMES != 0 {
			found := survey.Of(a, codec.Job{Fills: job.Fills})
			// As a fill value, zero would make exceptions of all near it.
			for _, extreme := range []float64{found.Min, found.Max} {
				if extreme == 0 {
					options = append(options, gosz.WithExactZeros())
				} else {
					options = append(options, gosz.WithFill(extreme))
				}
			}
		}
		out, err := gosz.CompressArray(room[:0], a, boundOf(o), options...)
		if *size = C.size_t(len(out)); len(out) > len(room) {
			return fmt.Errorf("%w: the archive needs %d bytes, but has room for %d", codec.ErrShortBuffer, len(out), len(room))
		}
		copy(room, out)
		return err
	})
}

func open(data unsafe.Pointer, size C.size_t) (*archive.File, []byte, error) {
	stored, err := bytesAt("the data", data, asInt(size), 1)
	if err != nil {
		return nil, nil, err
	}
	f, err := archive.OpenBytes(stored)
	return f, stored, err
}

//export goszInspect
func goszInspect(m *C.message, array *C.gosz_array, data unsafe.Pointer, size C.size_t) C.int {
	return guard(m, func() error {
		f, _, err := open(data, size)
		if err = cmp.Or(err, needs("the array's description", array)); err == nil {
			describe(array, f.Type, f.Shape, f.Fortran)
		}
		return err
	})
}

//export goszDecompress
func goszDecompress(m *C.message, values unsafe.Pointer, capacity C.size_t, data unsafe.Pointer, size C.size_t, device *C.char) C.int {
	return guard(m, func() error {
		f, stored, err := open(data, size)
		if err != nil {
			return err
		} else if f.ArraySize() > asInt(capacity) {
			return fmt.Errorf("%w: %v %v values need %d bytes, but have room for %d", codec.ErrShortBuffer, f.Shape, f.Type, f.ArraySize(), capacity)
		}
		room, errRoom := bytesAt("the values", values, f.ArraySize(), f.Type.Size())
		on, errDevice := deviceNamed(device)
		if err := cmp.Or(errRoom, errDevice); err != nil {
			return err
		}
		return gosz.DecompressInto(room, stored, on)
	})
}

//export goszDigest
func goszDigest(m *C.message, digest *C.double, count *C.int, values unsafe.Pointer, part *C.gosz_array, o *C.gosz_options) C.int {
	return guard(m, func() error {
		a, err := arrayAt(values, part)
		if err := cmp.Or(err, needs("the digest", digest), needs("the count", count)); err != nil {
			return err
		}
		job, _, err := jobOf(a, o)
		if err == nil {
			tally := survey.NewTally(job)
			tally.Add(a)
			*count = C.int(copy(unsafe.Slice((*float64)(digest), C.GOSZ_DIGEST_LENGTH), tally.Digest()))
		}
		return err
	})
}

//export goszResolve
func goszResolve(m *C.message, o *C.gosz_options, digests unsafe.Pointer, count C.size_t) C.int {
	return guard(m, func() error {
		a, errArray := arrayAt(digests, &C.gosz_array{_type: C.GOSZ_FLOAT64, rank: 1, shape: [C.GOSZ_MAX_RANK]C.size_t{count}})
		job, _, err := jobOf(codec.Array{Type: codec.Float64}, o)
		if err := cmp.Or(errArray, err); err != nil {
			return err
		}
		job = survey.Of(a, job).Apply(job)
		o.mode, o.bound = C.int(job.Bound.Mode), C.double(job.Bound.Value)
		o.fill_count = C.int(copy(unsafe.Slice((*float64)(&o.fills[0]), len(o.fills)), job.Fills))
		return nil
	})
}
