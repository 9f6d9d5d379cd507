// Package chunks takes the chunks of an archive through CPU cores or GPUs, within limits on memory.
// It is the work behind the root package's calls on host memory.
package chunks

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/container"
)

// A Config is the settings of one call. It must not be copied once in use.
type Config struct {
	Context context.Context
	Resolve frame.Resolver

	// Devices returns the GPUs for some work, or none for the CPU.
	Devices func(Work) ([]*gpu.Device, error)
	// RanOnCPU, if it is set, is told the time of work for which there was no device.
	RanOnCPU func(work Work, took time.Duration)
	// Optional says that the CPU takes over what a device cannot do. PassedOver is then told why.
	Optional   bool
	PassedOver func(cause error)

	Memory, DeviceMemory int
	DecodedLimit         int // zero for the machine's memory

	Progress    func(done, total int) // may be nil
	done, total int                   // a total of zero is not known

	// These describe an archive that is to be written.
	ChunkSize int
	Pass      container.Pass
	Fortran   bool
	series    bool
	Metadata  map[string]string

	ExactExtremes bool // whether [Compress] keeps the minimum and the maximum as they are
}

// Work is what the time of a call depends on.
type Work struct {
	Size     int     // of the array, in bytes
	CoreRate float64 // of the codec; zero if it is not known
}

// advance reports progress. It returns nil, to suit a step.
func (c *Config) advance(bytes int) error {
	c.done += bytes
	if c.total > 0 {
		c.done = min(c.done, c.total)
	}
	if c.Progress != nil {
		c.Progress(c.done, c.total)
	}
	return nil
}

func (c *Config) checkDecodedSize(size int) error {
	if limit := cmp.Or(c.DecodedLimit, machineMemory()); size > limit {
		return fmt.Errorf("the array takes %d bytes, but the limit in memory is %d: read it as a stream, or by regions",
			size, limit)
	}
	return nil
}
