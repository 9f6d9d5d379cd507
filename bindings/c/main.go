// Command c is the C library, libgosz.so. gosz.h describes it, and `make lib` builds it.
//
// Each public function is in entry.c, and calls the exported Go function of the same name in camel case.
package main

// #include "private.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

func main() {}

// guard runs a call, and turns its error or its panic into a status and a message.
func guard(m *C.messages, call func() error) (status C.int) {
	defer func() {
		if cause := recover(); cause != nil {
			status = C.GOSZ_FAILED
			setText(m.error[:], fmt.Sprint("a fault in gosz: ", cause))
		}
	}()
	setText(m.error[:], "")
	setText(m.notice[:], "")
	if err := call(); err != nil {
		setText(m.error[:], err.Error())
		return statusOf(err)
	}
	return C.GOSZ_OK
}

// setText stores as much of the text as fits, as a C string.
func setText(room []C.char, text string) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&room[0])), len(room))
	length := copy(bytes[:len(bytes)-1], text)
	bytes[length] = 0
}

func statusOf(err error) C.int {
	switch {
	case errors.Is(err, gosz.ErrUnknownCodec):
		return C.GOSZ_UNKNOWN_CODEC
	case errors.Is(err, codec.ErrNewerFormat):
		return C.GOSZ_NEWER_FORMAT
	case errors.Is(err, codec.ErrCorrupt):
		return C.GOSZ_CORRUPT
	case errors.Is(err, codec.ErrShortBuffer):
		return C.GOSZ_SHORT_BUFFER
	case errors.Is(err, codec.ErrMismatch):
		return C.GOSZ_MISMATCH
	case errors.Is(err, gpu.ErrUnavailable):
		return C.GOSZ_NO_GPU
	case errors.Is(err, gpu.ErrOutOfMemory):
		return C.GOSZ_OUT_OF_MEMORY
	case errors.As(err, new(*gpu.Error)):
		return C.GOSZ_FAILED
	}
	return C.GOSZ_INVALID
}

// withNotice keeps a call's notice for gosz_notice.
func withNotice(m *C.messages) gosz.Option {
	return gosz.WithNotice(func(text string) { setText(m.notice[:], text) })
}
