package sample

import (
	"cmp"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/wire"
)

// BlockLen is enough values that a block's edges and its tables hardly count.
const BlockLen = 1 << 18

const (
	// A search compresses a mosaic about a dozen times, so at this share that costs less than one run on the array.
	// It has at least a tile, and no more values than a race takes.
	mosaicShare, leastInMosaic, mostInMosaic = 16, 1 << 13, 8 * BlockLen

	// Fewer blocks would show too few parts of the array.
	leastBlocks = 4
)

// Mosaic returns a sample of blocks from all over an array, joined along one axis into a smaller array of the same
// rank. So a codec treats it much as it does the array, and pays for its tables once.
func Mosaic(t codec.Type, shape codec.Shape) Sample {
	values := min(max(shape.Len()/mosaicShare, leastInMosaic), mostInMosaic)
	if shape.Len() <= 2*values {
		return Sample{codec.NewArray(t, shape), 1, func(int) run { return run{len: shape.Len()} }}
	}
	most := min(values/leastBlocks, BlockLen)
	block := cube(shape, func(_, wider int) bool { return wider <= most })
	regions := make([]codec.Region, values/block.Len())
	for k := range regions {
		regions[k] = scattered(shape, block, k, len(regions))
	}
	joint := 0
	for block[joint] == shape[joint] {
		joint++
	}
	return joined(t, shape, regions, joint)
}

// scattered returns block number k of count. The blocks spread evenly along every axis and over every pair of axes:
// each axis steps by the square root of another prime, so no two keep time.
func scattered(shape, block codec.Shape, k, count int) codec.Region {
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

// Block copies out block number k of some that are spread evenly along every axis. The first lies near the middle.
// It has about so many values, and the axes that the array has, so that a folding means the same for both.
func Block(a codec.Array, values, k, count int) codec.Array {
	shape := folding.Extents(a.Shape)
	slices.Reverse(shape)
	block := cube(shape, func(now, _ int) bool { return now <= 3*values/4 })
	region := make(codec.Region, len(block))
	for axis, extent := range shape {
		// Each axis takes the places in an order of its own, so the blocks lie on no diagonal.
		turn := (count/2 + k*[folding.MaxAxes]int{7, 11, 1, 5, 13}[len(block)-1-axis]) % count
		start := (extent - block[axis]) * (2*turn + 1) / (2 * count)
		region[axis] = codec.Range{Start: start, End: start + block[axis]}
	}
	s := joined(a.Type, shape, []codec.Region{region}, 0)
	s.Add(a.Data, 0)
	return s.Array
}

// cube returns a block that is as near to a cube as the shape allows, and doubles while its length may grow.
// Its sides are powers of two, as tiles' are, so that most joints fall where a codec starts afresh in any case.
func cube(shape codec.Shape, mayGrow func(now, wider int) bool) codec.Shape {
	block := slices.Repeat(codec.Shape{1}, len(shape))
	for grew := true; grew; {
		grew = false
		for axis, extent := range slices.Backward(shape) {
			wider := min(2*block[axis], extent)
			if wider > block[axis] && mayGrow(block.Len(), block.Len()/block[axis]*wider) {
				block[axis], grew = wider, true
			}
		}
	}
	return block
}

// joined returns the sample in which regions of one shape follow one another along an axis.
func joined(t codec.Type, shape codec.Shape, regions []codec.Region, joint int) Sample {
	own := regions[0].Shape()
	inner := own[joint:].Len()
	var runs []run
	for k, region := range regions {
		done := 0
		for index, n := range region.Runs(shape) {
			runs = append(runs, run{index, (done/inner*len(regions)+k)*inner + done%inner, n})
			done += n
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	own[joint] *= len(regions)
	return Sample{codec.NewArray(t, own), len(runs), func(number int) run { return runs[number] }}
}
