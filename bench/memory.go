package bench

import "fmt"

// memoryFactor is how many times a field's size it takes to measure it: the field, the decoded copy, the frame, what a
// codec works in, and the garbage that awaits the collector.
const memoryFactor = 6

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
