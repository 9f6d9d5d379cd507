package chunks

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/store/container"
)

// A worker sees one chunk at a time from its source to its destination.
type worker struct {
	engine
	values, stored []byte
	data           []byte // the chunk's values: in the buffer above, or in the caller's slice
	loaded         container.Stored
	job            codec.Job // for this chunk
	made           chunkInfo
}

var framesPool reuse.Pool[byte]

// reserve returns room for a chunk's values.
func (w *worker) reserve(size int) []byte {
	if cap(w.values) < size {
		w.values = make([]byte, size)
		useHugePages(w.values)
	}
	w.values = w.values[:size]
	return w.values
}

// A pool is the workers of one call. While some wait for input or output, the others keep the bus and the kernels busy.
type pool struct {
	*Config
	workers []worker
	work    Work
	busy    time.Duration
}

// What a chunk in flight takes, in multiples of its size.
const (
	frameShare   = 1.25 // its frame, in host memory
	scratchShare = 2.75 // a codec on the CPU, a pass, or a trial of a bound
	deviceShare  = 7.2  // on a GPU: the values, their frame, and the largest workspace, of five times
	leastShare   = 3    // of the limit, for even one chunk
)

// A GPU has a chunk each in its upload, its kernels and its download, and one more being read or written.
// On the CPU, each chunk takes all cores. A second fills the gaps that its serial steps leave.
const workersPerGPU, cpuWorkers = 4, 2

// HeapFor returns how much of a limit on memory the chunks get. The rest is for the program and the GPU's driver.
func HeapFor(memory int) int { return memory / 8 * 5 }

func (c *Config) newPool(h archive.Header, work Work, share float64) (*pool, error) {
	p := &pool{Config: c, work: work}
	return p, p.addWorkers(h, share)
}

// addWorkers picks the devices, and as many workers as the limits on memory allow.
// On a GPU, each holds `share` times a chunk in host memory.
func (p *pool) addWorkers(h archive.Header, share float64) error {
	c := p.Config
	shape, _ := h.Chunk(0)
	chunk := max(shape.Len()*h.Type.Size(), 1)
	// The shares are of the floats that a codec gets, which for most types are a copy.
	weight := chunk
	if h.Type != h.Type.Wide() {
		weight += shape.Len() * max(h.Type.Size(), h.Type.Wide().Size())
	}
	// A bare frame is one chunk of any size.
	if need := leastShare * min(weight, wire.MaxChunkSize); need > c.Memory {
		return fmt.Errorf("a chunk of %d MiB needs %d MiB of memory, which is past the limit of %d MiB",
			chunk>>20, need>>20, c.Memory>>20)
	}
	devices, err := c.Devices(p.work)
	if err != nil {
		return err
	}
	fitting := func(memory int, share float64) int { return max(int(float64(memory)/(share*float64(weight))), 1) }
	perDevice := min(fitting(c.DeviceMemory, deviceShare), workersPerGPU)
	count := len(devices) * perDevice
	if len(devices) == 0 {
		count, share = min(cpuWorkers, runtime.GOMAXPROCS(0)), 1+frameShare+scratchShare
	}
	p.workers = make([]worker, min(count, h.Chunks(), fitting(HeapFor(c.Memory), share)))
	for i := range p.workers {
		w := &p.workers[i]
		w.config, w.stored = c, framesPool.Get(0)
		if len(devices) > 0 {
			w.device, w.limit = devices[i%len(devices)], c.DeviceMemory/perDevice
		}
	}
	return nil
}

// A step is a part of the work on a chunk.
type step struct {
	inOrder bool
	do      func(w *worker, item int) error
}

func (p *pool) run(items int, steps ...step) error {
	list := make([]parallel.Step, len(steps))
	for i, s := range steps {
		list[i] = parallel.Step{InOrder: s.inOrder, Do: func(w, item int) error { return s.do(&p.workers[w], item) }}
	}
	defer func(start time.Time) { p.busy += time.Since(start) }(time.Now())
	return parallel.Stream(p.Context, len(p.workers), items, list...)
}

func (p *pool) onGPU() bool { return p.workers[0].device != nil }

// close frees the pool's device memory, and joins any failure to *err.
func (p *pool) close(err *error) {
	if p.RanOnCPU != nil && p.busy > 0 && !p.onGPU() {
		p.RanOnCPU(p.work, p.busy)
	}
	for i := range p.workers {
		framesPool.Put(p.workers[i].stored)
		p.workers[i].stored = nil
		if errClose := p.workers[i].close(); errClose != nil {
			*err = errors.Join(*err, errClose)
		}
	}
}
