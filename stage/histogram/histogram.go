// Package histogram counts how often each symbol occurs.
package histogram

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"sync"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/symbols"
)

// Counts has a count for each symbol. It has the same layout in device memory.
type Counts [symbols.Count]uint32

// Merge adds other to c.
func (c *Counts) Merge(other *Counts) {
	for symbol, n := range other {
		c[symbol] += n
	}
}

func checkLen(n int) error {
	if n > math.MaxUint32 {
		return fmt.Errorf("a histogram counts up to %d values, not %d: give it a sample", uint32(math.MaxUint32), n)
	}
	return nil
}

// Add counts the symbol of each residual, using all cores.
func (c *Counts) Add(residuals []uint32) error {
	if err := checkLen(len(residuals)); err != nil {
		return err
	}
	var mu sync.Mutex
	parallel.Each(len(residuals), 1<<18, func(start, end int) {
		var part Counts
		for _, r := range residuals[start:end] {
			part[symbols.Of(r)]++
		}
		mu.Lock()
		defer mu.Unlock()
		c.Merge(&part)
	})
	return nil
}

//go:embed histogram.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "histogram.cu")

// AddOnDevice queues [Counts.Add] for counts and residuals in device memory. It counts all of the buffer.
func AddOnDevice(device *gpu.Device, counts, residuals gpu.Buffer, s gpu.Stream) error {
	const threads = 256
	n := residuals.Size / 4
	kernel, err := device.Kernel(module, "histogram_add")
	if err := cmp.Or(err, checkLen(n), counts.Check("histogram", 4*symbols.Count, 4),
		residuals.Check("array", 0, 4)); err != nil {
		return err
	}
	blocks := min(n/(32*threads)+1, 8*device.Info().Multiprocessors)
	return kernel.Launch(s, blocks, threads, uint64(counts.Ptr), uint64(residuals.Ptr), uint64(n))
}
