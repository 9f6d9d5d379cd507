package main

// #include "private.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/gosz/gosz/codec"
)

func notNull[T any](name string, p *T) error {
	if p == nil {
		return fmt.Errorf("%s is NULL", name)
	}
	return nil
}

// asInt caps a size, since callers pass SIZE_MAX for "enough" and Go refuses so long a slice.
// The cap is still more than any array takes.
func asInt(size C.size_t) int { return int(min(size, 1<<46)) }

// bytesAt returns the caller's memory as a slice.
func bytesAt(name string, p unsafe.Pointer, size, alignment int) ([]byte, error) {
	if p == nil && size > 0 {
		return nil, fmt.Errorf("%s is NULL", name)
	}
	if uintptr(p)%uintptr(alignment) != 0 {
		return nil, fmt.Errorf("the address of %s is not a multiple of %d", name, alignment)
	}
	return unsafe.Slice((*byte)(p), size), nil
}

// typeOf takes one of the codes in gosz.h, which are those that archives store.
func typeOf(code C.int) (codec.Type, error) {
	if t := codec.Type(code); C.int(t) == code && t.Check() == nil {
		return t, nil
	}
	return 0, fmt.Errorf("the array's type must be a constant such as GOSZ_FLOAT32, not %d", code)
}

// alignmentOf returns what C aligns the type to.
func alignmentOf(t codec.Type) int { return min(t.Size(), t.Wide().Size()) }

// layoutOf returns the array without its values.
func layoutOf(array *C.gosz_array) (codec.Array, error) {
	if err := notNull("the array's description", array); err != nil {
		return codec.Array{}, err
	}
	if array.rank < 0 || array.rank > C.GOSZ_MAX_RANK {
		return codec.Array{}, fmt.Errorf("an array has from 0 to %d axes, not %d", C.GOSZ_MAX_RANK, array.rank)
	}
	t, err := typeOf(array._type)
	if err != nil {
		return codec.Array{}, err
	}
	var shape codec.Shape
	for _, extent := range array.shape[:array.rank] {
		shape = append(shape, int(min(extent, math.MaxInt64)))
	}
	return codec.Array{Type: t, Shape: shape}, shape.Check()
}

// arrayAt returns the array over the caller's memory.
func arrayAt(values unsafe.Pointer, array *C.gosz_array) (codec.Array, error) {
	a, err := layoutOf(array)
	if err != nil {
		return a, err
	}
	a.Data, err = bytesAt("the values", values, a.Shape.Len()*a.Type.Size(), alignmentOf(a.Type))
	return a, err
}

// roomFor returns the part of the caller's memory that an array takes.
func roomFor(t codec.Type, shape codec.Shape, values unsafe.Pointer, capacity C.size_t) ([]byte, error) {
	size := shape.Len() * t.Size()
	if size > asInt(capacity) {
		return nil, fmt.Errorf("%w: %v %v values need %d bytes, but have room for %d",
			codec.ErrShortBuffer, shape, t, size, capacity)
	}
	return bytesAt("the values", values, size, alignmentOf(t))
}

// describe is the inverse of layoutOf.
func describe(t codec.Type, shape codec.Shape, fortran bool) C.gosz_array {
	array := C.gosz_array{_type: C.int(t), rank: C.int(len(shape))}
	for axis, extent := range shape {
		array.shape[axis] = C.size_t(extent)
	}
	if fortran {
		array.fortran_order = 1
	}
	return array
}
