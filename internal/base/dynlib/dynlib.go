// Package dynlib calls C libraries that are loaded at run time, without cgo.
package dynlib

import (
	"unsafe"

	"github.com/gosz/gosz/internal/base/raw"
)

// Text copies the C string at p, which may be nil.
func Text(p *byte) string {
	length := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(p, length))
}

// Texts copies the strings that a buffer of C pointers leads to.
func Texts(pointers []byte) (texts []string) {
	for _, p := range raw.View[uint64](pointers) {
		texts = append(texts, Text(Recast[*byte](p)))
	}
	return texts
}

// Recast reads a handle as another type of the same size.
func Recast[To, From any](handle From) To { return *(*To)(unsafe.Pointer(&handle)) }
