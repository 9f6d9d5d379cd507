package chunks

import (
	"cmp"
	"context"
	"errors"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/store/analysis"
)

// A resident is the start of an array, which waits in a GPU's memory between its analysis and its compression.
// That reads the host's memory once, where analysing it there would read it twice.
type resident struct {
	device *gpu.Device
	memory gpu.Buffer // the values, and then the scratch of their analysis
	size   int        // of the values
}

const scratchAlignment = 256

// residentSize returns the bytes of the whole chunks that there is room for, beside the workers.
func (c *compression) residentSize() (size int) {
	device := c.workers[0].device
	hasOneGPU := device != nil && c.workers[min(1, len(c.workers)-1)].device == device
	kernelsCanAnalyse := c.job.Type == c.job.Type.Wide() && c.job.Valid == nil
	if !hasOneGPU || !kernelsCanAnalyse {
		return 0
	}
	available, _ := device.Available() // The workers meet any failure too, and report it.
	shape, _ := c.header.Chunk(0)
	room := min(c.DeviceMemory, available) - int(deviceShare*float64(len(c.workers)*shape.Len()*c.job.Type.Size()))
	room -= limits.ScratchSize(device, c.job.Shape.Len()) + scratchAlignment
	for i := range c.header.Chunks() {
		shape, offset := c.header.Chunk(i)
		if end := offset + shape.Len()*c.job.Type.Size(); end <= room {
			size = end
		}
	}
	return size
}

// analyse is [analysis.Of]. It makes so many bytes of the array resident if it can, and analyses those on the GPU.
func (c *compression) analyse(a codec.Array, resident int) (analysis.Report, error) {
	return analysis.Through(a, c.job, func(tally *analysis.Tally) error {
		err := c.makeResident(codec.Array{Type: a.Type, Data: a.Data[:resident]}, tally)
		if err == nil {
			tally.Add(codec.Array{Type: a.Type, Data: a.Data[c.resident.size:]})
		}
		return err
	})
}

func (c *compression) makeResident(a codec.Array, tally *analysis.Tally) error {
	size, w := len(a.Data), &c.workers[0]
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
	if err := w.openStream(); err != nil {
		return err
	}
	// In parts, so that a long upload can be stopped.
	const part = 1 << 30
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
