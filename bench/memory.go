package bench

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// memoryFactor is how many times a field's size it takes to measure it: the field, the decoded copy, the frame, and
// what a codec works in. The built-in codecs hold up to about six times, on noise at a tight bound.
const memoryFactor = 8

// limitHeap makes the collector keep the heap within the memory that is free, and returns the function that undoes it.
// Left alone, garbage could double the heap.
func limitHeap(available int) (undo func()) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	previous := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(previous, int64(stats.Sys)+int64(available)/8*7))
	return func() { debug.SetMemoryLimit(previous) }
}

// checkMemory refuses a field that would otherwise end the program, and with it the results so far.
func (f Field) checkMemory(available int) error {
	if f.Size <= available/memoryFactor {
		return nil
	}
	const gibibyte = 1 << 30
	size := float64(f.Size) / gibibyte
	return fmt.Errorf("field %s is too large for memory: its %.2f GiB take about %.2f GiB to measure, and %.2f GiB "+
		"is free; compare the codecs on a part of it", f.Name, size, memoryFactor*size, float64(available)/gibibyte)
}
