package chunks

import (
	"cmp"
	"context"
	"errors"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/analysis"
	"github.com/gosz/gosz/internal/limits"
)

// A resident is the start of an array, which waits in a GPU's memory between its analysis and its compression.
// That reads the host's memory once, where analysing it there would read it twice.
type resident struct {
	device *gpu.Device
	memory gpu.Buffer // the values, and then the scratch of their analysis
	size   int        // of the values
}

// residentSize returns the bytes of the whole chunks that the limit leaves room for, beside the workers.
func (c *compression) residentSize() int {
	device, isWide := c.workers[0].device, c.job.Type == c.job.Type.Wide()
	isShared := c.workers[min(1, len(c.workers)-1)].device != device
	if device == nil || isShared || !isWide || c.job.Valid != nil {
		return 0
	}
	shape, _ := c.header.Chunk(0)
	room := c.DeviceMemory - int(deviceShare*float64(len(c.workers)*shape.Len()*c.job.Type.Size()))
	room -= limits.ScratchSize(device, c.job.Shape.Len()) + scratchAlignment
	if c.header.ArraySize() <= room {
		return c.header.ArraySize()
	}
	size := 0
	for i := range c.header.Chunks() {
		if _, offset := c.header.Chunk(i); offset <= room {
			size = offset
		}
	}
	return size
}

const scratchAlignment = 256

// analyse is [analysis.Of], on the GPU for as much of the array as can stay there.
func (c *compression) analyse(a codec.Array) (analysis.Report, error) {
	tally, sample := analysis.NewTally(c.job), analysis.NewSample(a.Type, a.Shape.Len())
	if err := c.makeResident(a, tally); err != nil {
		return analysis.Report{}, err
	}
	tally.Add(codec.Array{Type: a.Type, Data: a.Data[c.resident.size:]})
	sample.Add(a.Data, 0)
	return tally.Settle(sample, analysis.Adding(a))
}

func (c *compression) makeResident(a codec.Array, tally *analysis.Tally) error {
	size, w := c.residentSize(), &c.workers[0]
	if size == 0 {
		return nil
	}
	scratchAt := size - size%scratchAlignment + scratchAlignment
	memory, err := w.device.Alloc(scratchAt + limits.ScratchSize(w.device, size/a.Type.Size()))
	if errors.Is(err, gpu.ErrOutOfMemory) {
		return nil
	} else if err != nil {
		return err
	}
	c.resident = resident{w.device, memory, size}
	// What other programs leave of the GPU's memory must serve the workers first.
	shape, _ := c.header.Chunk(0)
	spare, err := w.device.Alloc(int(deviceShare * float64(len(c.workers)*shape.Len()*a.Type.Size())))
	if errors.Is(err, gpu.ErrOutOfMemory) {
		return c.resident.free()
	}
	if err := errors.Join(err, w.device.Free(spare), w.openStream()); err != nil {
		return err
	}
	// In parts, so that a long upload can be stopped.
	const part = 256 << 20
	for at := 0; at < size; at += part {
		err := w.device.Upload(memory.Slice(at, size), a.Data[at:min(at+part, size)], *w.stream)
		if err := cmp.Or(err, context.Cause(c.Context)); err != nil {
			return err
		}
	}
	return tally.AddOnDevice(w.device, a.Type, memory.Slice(0, size), memory.Slice(scratchAt, memory.Size), *w.stream)
}

// part returns some bytes of the array, or the zero Buffer if they are not resident.
func (r *resident) part(offset, size int) gpu.Buffer {
	if offset+size > r.size {
		return gpu.Buffer{}
	}
	return r.memory.Slice(offset, offset+size)
}

func (r *resident) free() error {
	held := *r
	if *r = (resident{}); held.device == nil {
		return nil
	}
	return held.device.Free(held.memory)
}
