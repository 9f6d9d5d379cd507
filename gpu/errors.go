package gpu

import (
	"errors"
	"fmt"
)

var (
	// ErrUnavailable means that there is no such GPU, or that it cannot run the kernels.
	ErrUnavailable = errors.New("no usable GPU")
	// ErrOutOfMemory means that the GPU could not provide the memory asked for.
	ErrOutOfMemory = errors.New("out of GPU memory")
)

const codeOutOfMemory, codeNotFound = 2, 500

// An Error is a failed driver call.
type Error struct {
	Call string // the driver's function
	Code int    // its CUresult
	Text string // the driver's description
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (CUDA error %d)", e.Call, e.Text, e.Code) }

// Is matches [ErrOutOfMemory] when that is what the driver reported.
func (e *Error) Is(target error) bool { return target == ErrOutOfMemory && e.Code == codeOutOfMemory }
