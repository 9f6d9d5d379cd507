package gosz

import (
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/chunks"
	"github.com/gosz/gosz/internal/store/container"
)

// Decompress appends the values in data to dst, and returns the extended slice and their shape. data is an archive, or
// a frame that a plan made. If its type is not T, the error wraps [codec.ErrMismatch]; if it is damaged,
// [codec.ErrCorrupt]. Options that describe an archive do not apply. On error it returns dst at its old length.
func Decompress[T Element](dst []T, data []byte, opts ...Option) ([]T, Shape, error) {
	f, err := container.OpenBytes(data)
	if err != nil {
		return dst, nil, err
	}
	if f.Type != codec.TypeOf[T]() {
		return dst, nil, fmt.Errorf("%w: the data holds %v values, not %v", codec.ErrMismatch, f.Type,
			codec.TypeOf[T]())
	}
	if dst, err = chunks.Decompress(dst, f, len(data), &newSettings(opts).Config); err != nil {
		return dst, nil, err
	}
	return dst, f.Shape, nil
}

// DecompressArray is [Decompress] for data of any type.
func DecompressArray(data []byte, opts ...Option) (Array, error) {
	f, err := container.OpenBytes(data)
	if err != nil {
		return Array{}, err
	}
	elements, err := chunks.Decompress([]byte(nil), f, len(data), &newSettings(opts).Config)
	if err != nil {
		return Array{}, err
	}
	return Array{Type: f.Type, Shape: f.Shape, Data: elements}, nil
}

// DecompressInto is [Decompress] into bytes that have exactly the array's size.
func DecompressInto(dst, data []byte, opts ...Option) error {
	f, err := container.OpenBytes(data)
	if err != nil {
		return err
	}
	if len(dst) != f.ArraySize() {
		return fmt.Errorf("%w: %v %v values take %d bytes, not %d", codec.ErrMismatch, f.Shape, f.Type, f.ArraySize(),
			len(dst))
	}
	_, err = chunks.Decompress(dst[:0:len(dst)], f, len(data), &newSettings(opts).Config)
	return err
}
