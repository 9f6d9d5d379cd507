// Package corrections stores chosen values of an array exactly, so that a decoder can put them over whatever a lossy
// stage gave there. It is the slow and general way to keep a value; a codec's own exceptions are the quick one.
//
// A list is the size of its runs as a u64, and then the runs as a Zstandard frame. Each run is the count of values
// that it skips and the count that it holds, as varints, and then those values.
package corrections

import (
	"encoding/binary"
	"fmt"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/lossless"
)

const sizeField = 8

// Append appends the list of the elements of data, each of `size` bytes, that `needed` picks by their index.
func Append(dst, data []byte, size int, needed func(index int) bool) ([]byte, error) {
	var runs []byte
	count, listed := len(data)/size, 0
	for start := 0; start < count; start++ {
		if !needed(start) {
			continue
		}
		end := start + 1
		for end < count && needed(end) {
			end++
		}
		runs = binary.AppendUvarint(runs, uint64(start-listed))
		runs = binary.AppendUvarint(runs, uint64(end-start))
		runs = append(runs, data[start*size:end*size]...)
		start, listed = end, end
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(runs)))
	if len(runs) == 0 {
		return dst, nil
	}
	return lossless.Zstd.Append(dst, runs)
}

var errMalformed = damage.Errorf("the list of corrections is malformed")

// Apply writes a list's values over those of data. It fails if the list is damaged.
func Apply(data, list []byte, size int) error {
	if len(list) < sizeField {
		return errMalformed
	}
	// A run's counts take no more than the values that it skips and holds.
	length := binary.LittleEndian.Uint64(list)
	if length > uint64(2*len(data)) || (length == 0) != (len(list) == sizeField) {
		return errMalformed
	} else if length == 0 {
		return nil
	}
	runs := make([]byte, length)
	if err := lossless.Zstd.Fill(runs, list[sizeField:]); err != nil {
		return fmt.Errorf("the list of corrections: %w", err)
	}
	// takeCount returns the bytes that the next count stands for, if the rest of the array has so many.
	takeCount := func() (bytes int, ok bool) {
		count, width := binary.Uvarint(runs)
		if width <= 0 || count > uint64(len(data)/size) {
			return 0, false
		}
		runs = runs[width:]
		return int(count) * size, true
	}
	for len(runs) > 0 {
		skipped, okSkipped := takeCount()
		held, okHeld := takeCount()
		if !okSkipped || !okHeld || skipped+held > len(data) || held > len(runs) {
			return errMalformed
		}
		copy(data[skipped:], runs[:held])
		data, runs = data[skipped+held:], runs[held:]
	}
	return nil
}
