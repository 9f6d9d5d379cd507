package budget

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
)

const (
	// A sample has this share of the array, within these limits.
	share, leastSample, mostSample = 16, 1 << 13, 1 << 21

	// It is made of this many blocks or more, none larger than this.
	leastBlocks, mostBlock = 4, 1 << 18
)

// A Sample is blocks from all over an array, joined along one axis into a smaller array of the same rank.
// So a codec treats it much as it does the array, and pays for its tables once.
type Sample struct {
	codec.Array
	runs []run // in the array's order
}

// A run is values that are consecutive in both the array and the sample. It counts in bytes.
type run struct{ from, to, size int }

// NewSample returns an empty sample for an array.
func NewSample(t codec.Type, shape codec.Shape) Sample {
	values := min(max(shape.Len()/share, leastSample), mostSample)
	if shape.Len() <= 2*values {
		return Sample{codec.NewArray(t, shape), []run{{0, 0, shape.Len() * t.Size()}}}
	}
	block := blockShape(shape, min(values/leastBlocks, mostBlock))
	count, joint := values/block.Len(), 0
	for block[joint] == shape[joint] {
		joint++
	}
	joined := slices.Clone(block)
	joined[joint] *= count
	s, inner := Sample{Array: codec.NewArray(t, joined)}, block[joint:].Len()
	for k := range count {
		done := 0
		for index, n := range place(shape, block, k, count).Runs(shape) {
			to := (done/inner*count+k)*inner + done%inner
			s.runs = append(s.runs, run{index * t.Size(), to * t.Size(), n * t.Size()})
			done += n
		}
	}
	slices.SortFunc(s.runs, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	return s
}

// blockShape returns a block of at most so many values, as near to a cube as the shape allows.
// Its sides are powers of two, as tiles' are, so that most joints fall where a codec starts afresh in any case.
func blockShape(shape codec.Shape, values int) codec.Shape {
	block := slices.Repeat(codec.Shape{1}, len(shape))
	for grew := true; grew; {
		grew = false
		for axis, extent := range slices.Backward(shape) {
			wider := min(2*block[axis], extent)
			if wider > block[axis] && block.Len()/block[axis]*wider <= values {
				block[axis], grew = wider, true
			}
		}
	}
	return block
}

// place returns block number k of count. The blocks spread evenly along every axis and over every pair of axes:
// each axis steps by the square root of another prime, so no two keep time.
func place(shape, block codec.Shape, k, count int) codec.Region {
	primes := [wire.MaxRank]float64{2, 3, 5, 7, 11, 13, 17, 19}
	region := make(codec.Region, len(shape))
	first := true
	for axis, extent := range shape {
		_, fraction := math.Modf((float64(k) + 0.5) * math.Sqrt(primes[axis]))
		if first && block[axis] < extent {
			fraction, first = (float64(k)+0.5)/float64(count), false
		}
		start := min(max(int(fraction*float64(extent))-block[axis]/2, 0), extent-block[axis])
		region[axis] = codec.Range{Start: start, End: start + block[axis]}
	}
	return region
}

// Add takes what the sample needs from the part of the array that starts at an offset in bytes.
// Parts that do not overlap can be added side by side.
func (s Sample) Add(part []byte, offset int) {
	first := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].from+s.runs[i].size > offset })
	for _, r := range s.runs[first:] {
		start, end := max(r.from, offset), min(r.from+r.size, offset+len(part))
		if start >= end {
			return
		}
		copy(s.Data[r.to+start-r.from:], part[start-offset:end-offset])
	}
}
