package tucker

import (
	"fmt"
	"io"
	"math"

	"github.com/gosz/gosz/tucker/internal/tns"
)

// A Tensor is a source of entries, from [Text] or [Entries]. No two entries may have the same coordinates.
type Tensor struct {
	// read yields the entries in order, with about so many bytes of buffers.
	read func(memory int, yield func(*tns.Entries) error) error
	// For messages: what numbers an entry, and where indices start.
	unit       string
	firstIndex int
}

// Text is the tensor in a .tns file, which may be compressed with gzip. Each line has an entry's indices, counted
// from 1, and its value. An order of 0 stands for that of the first entry. r is read once, so it may be a pipe.
func Text(r io.Reader, order int) Tensor {
	return Tensor{unit: "line", firstIndex: 1, read: func(memory int, yield func(*tns.Entries) error) error {
		if order != 0 {
			if err := checkOrder(order); err != nil {
				return err
			}
		}
		return tns.Read(r, order, memory, yield)
	}}
}

// Entries is the tensor whose entry i has the index indices[m][i] in mode m, counted from 0, and the value values[i].
func Entries(indices [][]int, values []float64) Tensor {
	return Tensor{unit: "entry", read: func(_ int, yield func(*tns.Entries) error) error {
		if err := checkOrder(len(indices)); err != nil {
			return err
		}
		if err := checkLengths(indices, len(values)); err != nil {
			return err
		}
		const step = 1024
		var e tns.Entries
		for start := 0; start < len(values); start += step {
			e.Reset(len(indices))
			for i := start; i < min(start+step, len(values)); i++ {
				for _, mode := range indices {
					if mode[i] < 0 || mode[i] >= tns.MaxIndex {
						return fmt.Errorf("entry %d: the index %d is not from 0 to %d", i, mode[i], tns.MaxIndex-1)
					}
					e.Coordinates = append(e.Coordinates, uint32(mode[i]))
				}
				if math.IsNaN(values[i]) || math.IsInf(values[i], 0) {
					return fmt.Errorf("entry %d: the value %v is not finite: leave a missing entry out", i, values[i])
				}
				e.Values, e.Lines = append(e.Values, values[i]), append(e.Lines, i)
			}
			if err := yield(&e); err != nil {
				return err
			}
		}
		return nil
	}}
}

func checkOrder(order int) error {
	if order < tns.MinOrder || order > MaxOrder {
		return fmt.Errorf("the order must be from %d to %d, not %d", tns.MinOrder, MaxOrder, order)
	}
	return nil
}

func checkLengths(indices [][]int, entries int) error {
	for _, mode := range indices {
		if len(mode) != entries {
			return fmt.Errorf("a mode has %d indices, but there are %d entries", len(mode), entries)
		}
	}
	return nil
}
