package dynlib

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// A Library is one that is not thread-safe. Call its methods only within [OnThread].
type Library struct {
	handle  uintptr
	symbols map[string]uintptr
}

func newLibrary(handle uintptr) *Library {
	return &Library{handle: handle, symbols: map[string]uintptr{}}
}

var thread = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for f := range work {
			f()
		}
	}()
	return work
})

// OnThread runs f on the one thread that makes every call to a [Library], and waits for it. It does not nest.
// A lock would not do, since HDF5 keeps its settings by thread. Nor would a thread for each library, since libnetcdf
// calls the same libhdf5 as gosz may.
func OnThread(f func()) {
	done := make(chan struct{})
	thread() <- func() {
		defer close(done)
		f()
	}
	<-done
}

// Symbol finds a function or a variable.
func (l *Library) Symbol(name string) (uintptr, error) {
	if address, ok := l.symbols[name]; ok {
		return address, nil
	}
	address, err := Symbol(l.handle, name)
	if err == nil {
		l.symbols[name] = address
	}
	return address, err
}

// Call calls a function with integers, strings, and the pointers that [To] and [First] make.
// It fails only if the library lacks the function.
func (l *Library) Call(name string, args ...any) (uintptr, error) {
	function, err := l.Symbol(name)
	if err != nil {
		return 0, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	words := make([]uintptr, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = String(text)
		}
		switch arg := arg.(type) {
		case int:
			words[i] = uintptr(arg)
		case int32:
			words[i] = uintptr(arg)
		case uintptr:
			words[i] = arg
		case unsafe.Pointer:
			pinner.Pin(arg)
			words[i] = uintptr(arg)
		default:
			panic(fmt.Sprintf("dynlib: %s was given a %T", name, arg))
		}
	}
	return Call(function, words), nil
}

// To makes an argument of a pointer.
func To[T any](p *T) unsafe.Pointer { return unsafe.Pointer(p) }

// First points to a slice's elements. It is not nil even if there are none.
func First[T any](s []T) unsafe.Pointer {
	if len(s) == 0 {
		return To(new(T))
	}
	return To(&s[0])
}

// String points to a copy of text that ends as a C string does.
func String(text string) unsafe.Pointer { return First(append([]byte(text), 0)) }
