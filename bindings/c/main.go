// Command c is the C library. gosz.h describes it, and `make lib` builds it.
//
// Each public function is in entry.c, and calls the exported Go function of the same name in camel case.
package main

// #cgo LDFLAGS: -lm
// #include "private.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"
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
	var onFile *fs.PathError
	switch {
	case errors.Is(err, context.Canceled):
		return C.GOSZ_STOPPED
	case errors.As(err, new(*gosz.BudgetError)):
		return C.GOSZ_OVER_BUDGET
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
	case errors.As(err, new(*gpu.Error)), errors.As(err, &onFile) && onFile.Op != "open":
		return C.GOSZ_FAILED
	}
	return C.GOSZ_INVALID
}

// callOptions returns the options that keep a call's notice for gosz_notice, and obey the flag of gosz_stop_on.
// The call must end with done.
func callOptions(m *C.messages) (options []gosz.Option, done func()) {
	notice := gosz.WithNotice(func(text string) { setText(m.notice[:], text) })
	if m.stop == nil {
		return []gosz.Option{notice}, func() {}
	}
	ctx, done := watch((*int32)(unsafe.Pointer(m.stop)))
	return []gosz.Option{notice, gosz.WithContext(ctx)}, done
}

// watch returns a context that ends once a flag is set. After done, it no longer reads the flag.
func watch(flag *int32) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(context.Background())
	poll := func() {
		if atomic.LoadInt32(flag) != 0 {
			cancel()
		}
	}
	poll()
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(10 * time.Millisecond); ctx.Err() == nil; {
			select {
			case <-ticks:
				poll()
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		cancel()
		watcher.Wait()
	}
}
