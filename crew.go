package gosz

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/spare"
)

// The default limits on what a call holds, besides the caller's own slices.
const (
	DefaultMemory       = 1 << 30
	DefaultDeviceMemory = 4 << 30
)

// A worker sees one chunk at a time from its source to its destination.
type worker struct {
	engine
	values, stored []byte
	data           []byte // the chunk's values: in the buffer above, or in the caller's slice
	loaded         archive.Stored
	made           chunkInfo
}

var spareFrames spare.Pool[byte]

// reserve returns room for a chunk's values.
func (w *worker) reserve(size int) []byte {
	w.values = slices.Grow(w.values[:0], size)[:size]
	return w.values
}

// A crew is the workers of one call. While some wait for input or output, the others keep the bus and the kernels busy.
type crew struct {
	*settings
	workers []worker
}

// What a chunk in flight takes, in multiples of its size.
const (
	frameShare   = 1.25 // its frame, in host memory
	scratchShare = 2.75 // a codec on the CPU, a pass, or a trial of a bound
	deviceShare  = 7.2
	leastShare   = 3 // of the limit, for even one chunk
)

const workersPerGPU, cpuWorkers = 4, 2

// HeapFor returns how much of a limit on memory the chunks get. The rest is for the program and the GPU's driver.
func HeapFor(memory int) int { return memory / 8 * 5 }

// newCrew picks the devices for a job of `size` bytes, and as many workers as the limits on memory allow.
// On a GPU, each holds `share` times a chunk in host memory.
func (s *settings) newCrew(h archive.Header, size int, share float64) (*crew, error) {
	shape, _ := h.Chunk(0)
	chunk := max(shape.Len()*h.Type.Size(), 1)
	// A bare frame is one chunk of any size.
	if need := leastShare * min(chunk, archive.MaxChunkSize); need > s.memory {
		return nil, fmt.Errorf("a chunk of %d MiB needs %d MiB of memory, which is past the limit of %d MiB", chunk>>20, need>>20, s.memory>>20)
	}
	devices, err := s.device.forJob(size, s.passedOver)
	if err != nil {
		return nil, err
	}
	perDevice := min(max(int(float64(s.deviceMemory)/(deviceShare*float64(chunk))), 1), workersPerGPU)
	count := max(len(devices)*perDevice, cpuWorkers*(1-len(devices)))
	if len(devices) == 0 {
		share = 1 + frameShare + scratchShare
	}
	count = min(count, h.Chunks(), max(int(float64(HeapFor(s.memory))/(share*float64(chunk))), 1))
	c := &crew{s, make([]worker, count)}
	for i := range c.workers {
		c.workers[i].stored = spareFrames.Get(0)
	}
	for i := 0; i < count && len(devices) > 0; i++ {
		c.workers[i].engine = engine{
			device: devices[i%len(devices)], optional: s.device.kind == kindAuto,
			limit: s.deviceMemory / perDevice, passedOver: s.passedOver,
		}
	}
	return c, nil
}

// A step is a part of the work on a chunk.
type step struct {
	inOrder bool
	do      func(w *worker, item int) error
}

func (c *crew) run(items int, steps ...step) error {
	list := make([]parallel.Step, len(steps))
	for i, s := range steps {
		list[i] = parallel.Step{InOrder: s.inOrder, Do: func(w, item int) error { return s.do(&c.workers[w], item) }}
	}
	return parallel.Stream(c.ctx, len(c.workers), items, list...)
}

func (c *crew) onGPU() bool { return c.workers[0].device != nil }

// close frees the crew's device memory, and joins any failure to *err.
func (c *crew) close(err *error) {
	for i := range c.workers {
		spareFrames.Put(c.workers[i].stored)
		c.workers[i].stored = nil
		if errClose := c.workers[i].close(); errClose != nil {
			*err = errors.Join(*err, errClose)
		}
	}
}
