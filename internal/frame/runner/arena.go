package runner

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
)

// An Arena is a plan's workspace. It gives out device memory while the plan is made, and frees all of it at once.
type Arena struct {
	Device *gpu.Device

	memory  []gpu.Buffer
	holders []Holder
	failure error // the first of the planning
}

// A Holder has device memory of its own.
type Holder interface {
	Workspace() int
	Close() error
}

// Fail records an error of the planning, which may be nil.
func (a *Arena) Fail(err error) { a.failure = cmp.Or(a.failure, err) }

// Hold makes a holder's memory part of the workspace.
func (a *Arena) Hold(h Holder) { a.holders = append(a.holders, h) }

// Alloc returns memory that starts with some bytes, and is otherwise zero. After a failure its address is null.
func (a *Arena) Alloc(start []byte, size int) gpu.Buffer {
	if a.failure != nil {
		return gpu.Buffer{Size: size}
	}
	memory, err := a.Device.AllocWith(start, size)
	if a.Fail(err); err != nil {
		return gpu.Buffer{Size: size}
	}
	a.memory = append(a.memory, memory)
	return memory
}

// Copy returns the address of a copy of some bytes.
func (a *Arena) Copy(data []byte) gpu.Ptr { return a.Alloc(data, len(data)).Ptr }

// A Part is a piece of memory for [Arena.Carve].
type Part struct {
	At    *gpu.Ptr // gets its address
	Size  int      // may be left out for a part that is all Start
	Start []byte   // what it holds before the first call; the rest is zero
}

// alignment is that of an allocation of the driver's, which suits every load and keeps parts on separate cache lines.
const alignment = 256

// Carve is [Arena.Alloc] for many parts, at the cost of one allocation. It sets all the addresses before it reads any
// Start, so one part can point to another. Those that have a Start should come first.
func (a *Arena) Carve(parts ...Part) {
	offsets, size := make([]int, len(parts)), 0
	for i, part := range parts {
		offsets[i] = parallel.Count(size, alignment) * alignment
		size = offsets[i] + max(part.Size, len(part.Start))
	}
	memory := a.Alloc(nil, size)
	for i, part := range parts {
		*part.At = memory.Ptr + gpu.Ptr(offsets[i])
	}
	var start []byte
	for i, part := range parts {
		if len(part.Start) > 0 {
			start = slices.Concat(start, make([]byte, offsets[i]-len(start)), part.Start)
		}
	}
	if a.failure == nil {
		a.Fail(a.upload(memory, start))
	}
}

// upload takes a stream of its own, so that it does not wait for the caller's work on the default stream.
func (a *Arena) upload(dst gpu.Buffer, data []byte) error {
	s, err := a.Device.NewStream()
	if err != nil {
		return err
	}
	return errors.Join(a.Device.Upload(dst, data, s), a.Device.DestroyStream(s))
}

// Workspace returns the bytes of device memory held.
func (a *Arena) Workspace() (size int) {
	for _, buffer := range a.memory {
		size += buffer.Size
	}
	for _, h := range a.holders {
		size += h.Workspace()
	}
	return size
}

// Close frees that memory.
func (a *Arena) Close() (err error) {
	for _, h := range a.holders {
		err = errors.Join(err, h.Close())
	}
	for _, buffer := range a.memory {
		err = errors.Join(err, a.Device.Free(buffer))
	}
	a.memory, a.holders = nil, nil
	return err
}
