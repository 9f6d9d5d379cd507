// Package regression is SZ2's closed-loop predictor, on the CPU: it fits a plane to each small block, and quantizes
// each value against that plane. It suits noisy data, since it takes nothing from neighbouring values.
package regression

import (
	"iter"
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/tile"
)

// Predictor is the stage.
type Predictor struct{}

// Traits describes the stage to the pipeline.
func (p Predictor) Traits() trait.Traits {
	return trait.Traits{Stage: p, Name: "regression", Summary: "a closed-loop plane for each block, as in SZ"}
}

// Layout has the planes' coefficients in three segments, and then the array's codes in its own order.
func (Predictor) Layout(_ codec.Type, shape codec.Shape) segments.Layout {
	g, layout := newGrid(shape), segments.InOrder(shape.Len())
	layout.Lengths, layout.Lattices[0].Start = g.lengths(), g.starts[3]
	return layout
}

// Predict sets the codes. It needs no settings.
func (Predictor) Predict(codes []int16, src codec.Array, p codec.Params) []byte {
	defer p.Clock.Lap("predict", p.Clock.Start())
	if src.Type == codec.Float32 {
		encode(codes, codec.Values[float32](src), newGrid(src.Shape), p.Bound, p.Fills)
	} else {
		encode(codes, codec.Values[float64](src), newGrid(src.Shape), p.Bound, p.Fills)
	}
	return nil
}

// Restore sets the values from their codes.
func (Predictor) Restore(dst codec.Array, codes []int16, _ []byte, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	if dst.Type == codec.Float32 {
		decode(codec.Values[float32](dst), codes, newGrid(dst.Shape), p.Bound)
	} else {
		decode(codec.Values[float64](dst), codes, newGrid(dst.Shape), p.Bound)
	}
}

// A plane is the value at a block's centre and the slopes along x, y and z, each as a code with its own step.
type plane [4]int32

// A coefficient is stored as its difference from the last block's, in two codes of lowBits bits.
const lowBits, maxCoefficient = 15, 1<<28 - 1

// A grid covers an array with blocks. The codes are four segments: the low codes of the centres, those of the slopes,
// all the high codes, and the residuals in the array's order.
type grid struct {
	extents, counts [3]int
	side            int
	starts          [4]int // of the segments
}

// newGrid returns the grid for a shape. A block's side is 128, 16 or 6, by the rank.
func newGrid(shape codec.Shape) grid {
	g := grid{extents: folding.XYZ(shape), side: 6}
	if g.extents[1] == 1 {
		g.side = 128
	} else if g.extents[2] == 1 {
		g.side = 16
	}
	for axis, extent := range g.extents {
		g.counts[axis] = parallel.Count(extent, g.side)
	}
	for i, length := range g.lengths()[:3] {
		g.starts[i+1] = g.starts[i] + tile.Flat(length).Tiles()*tile.Len
	}
	return g
}

func (g grid) blocks() int { return g.counts[0] * g.counts[1] * g.counts[2] }

// lengths returns the lengths of the segments. Each starts at a multiple of tile.Len.
func (g grid) lengths() []int {
	return []int{g.blocks(), 3 * g.blocks(), 4 * g.blocks(), g.extents[0] * g.extents[1] * g.extents[2]}
}

// positions returns where the two codes of a block's coefficient lie.
func (g grid) positions(block, c int) (low, high int) {
	high = g.starts[2] + c*g.blocks() + block
	if c == 0 {
		return block, high
	}
	return g.starts[1] + (c-1)*g.blocks() + block, high
}

// A row is the values of a block that lie along x.
type row struct {
	start, length int
	offsets       [3]float64 // of its first value, from the block's centre
}

func (g grid) rows(block int) iter.Seq[row] {
	return func(yield func(row) bool) {
		var origin, size [3]int
		for axis, count := range g.counts {
			origin[axis], block = block%count*g.side, block/count
			size[axis] = min(g.side, g.extents[axis]-origin[axis])
		}
		for z := range size[2] {
			for y := range size[1] {
				offsets := [3]float64{float64(1-size[0]) / 2, float64(2*y-size[1]+1) / 2, float64(2*z-size[2]+1) / 2}
				if !yield(row{((origin[2]+z)*g.extents[1]+origin[1]+y)*g.extents[0] + origin[0], size[0], offsets}) {
					return
				}
			}
		}
	}
}

// steps returns the units of a plane's coefficients.
func (g grid) steps(bound float64) [4]float64 {
	slope := bound / float64(g.side)
	return [4]float64{bound / 2, slope, slope, slope}
}

// along returns the plane at a row's first value, and what each next value adds to the last.
// The conversions of products keep them from fusing with sums.
func (p *plane) along(r row, steps *[4]float64) (first, slope float64) {
	first = float64(float64(p[0]) * steps[0])
	for axis, offset := range r.offsets {
		first += float64(float64(p[1+axis]) * offset * steps[1+axis])
	}
	return first, float64(float64(p[1]) * steps[1])
}

// fit is least squares on a block's values, with their mean in place of those that are not finite.
// It reports whether any is finite.
func fit[T codec.Float](values []T, g grid, block int, steps *[4]float64) (p plane, ok bool) {
	var sum, count float64
	var moments, masses, squares [3]float64
	for r := range g.rows(block) {
		var rowSum, rowCount, moment, mass float64
		offset, n := r.offsets[0], float64(r.length)
		for _, x := range values[:r.length] {
			if x-x == 0 {
				rowSum += float64(x)
				rowCount++
				moment += float64(offset * float64(x))
				mass += offset
			}
			offset++
		}
		sum, count, values = sum+rowSum, count+rowCount, values[r.length:]
		moments[0], masses[0], squares[0] = moments[0]+moment, masses[0]+mass, squares[0]+n*(n*n-1)/12
		for axis := 1; axis < 3; axis++ {
			offset := r.offsets[axis]
			moments[axis] += float64(offset * rowSum)
			masses[axis] += offset * rowCount
			squares[axis] += offset * offset * n
		}
	}
	exact := [4]float64{sum / count}
	for axis := range moments {
		exact[1+axis] = (moments[axis] - float64(exact[0]*masses[axis])) / squares[axis]
	}
	for c, x := range exact {
		if steps := math.Round(x / steps[c]); math.Abs(steps) <= maxCoefficient {
			p[c] = int32(steps)
		}
	}
	return p, count > 0
}

const (
	batch       = 512 // blocks that a goroutine takes at a time
	maxBlockLen = 16 * 16
)

// encode sets the codes of an array that is not empty. A value that no code keeps within the bound gets quantize.Exact.
func encode[T codec.Float](codes []int16, array []T, g grid, bound float64, fillValues []float64) {
	fills, steps := missing.NewFills[T](fillValues), g.steps(bound)
	planes, fitted := make([]plane, g.blocks()), make([]bool, g.blocks())
	parallel.Each(g.blocks(), batch, func(first, end int) {
		loop := quantize.NewLoop(bound, 1, fills)
		var values, predicted [maxBlockLen]T
		var own [maxBlockLen]int16
		for block := first; block < end; block++ {
			n := 0
			for r := range g.rows(block) {
				n += copy(values[n:], array[r.start:][:r.length])
			}
			loop.Prepare(values[:n])
			planes[block], fitted[block] = fit(values[:n], g, block, &steps)
			n = 0
			for r := range g.rows(block) {
				guess, slope := planes[block].along(r, &steps)
				for range r.length {
					predicted[n], guess, n = T(guess), guess+slope, n+1
				}
			}
			loop.QuantizeAll(own[:n], values[:n], predicted[:n])
			n = 0
			for r := range g.rows(block) {
				n += copy(codes[g.starts[3]+r.start:], own[n:][:r.length])
			}
		}
	})
	var last plane
	for block, p := range planes {
		if !fitted[block] {
			p = last
		}
		for c := range p {
			low, high := g.positions(block, c)
			change := p[c] - last[c]
			upper := (change + 1<<(lowBits-1)) >> lowBits
			codes[low], codes[high] = int16(change-upper<<lowBits), int16(upper)
		}
		last = p
	}
}

// decode sets each value of the array from its code. Those whose code is quantize.Exact must be in place already.
func decode[T codec.Float](array []T, codes []int16, g grid, bound float64) {
	steps := g.steps(bound)
	loop, planes := quantize.NewLoop[T](bound, 1, nil), make([]plane, g.blocks())
	var last plane
	for block := range planes {
		for c := range last {
			low, high := g.positions(block, c)
			last[c] += int32(codes[high])<<lowBits + int32(codes[low])
		}
		planes[block] = last
	}
	parallel.Each(g.blocks(), batch, func(first, end int) {
		for block := first; block < end; block++ {
			for r := range g.rows(block) {
				guess, slope := planes[block].along(r, &steps)
				for i, code := range codes[g.starts[3]+r.start:][:r.length] {
					if code != quantize.Exact {
						array[r.start+i] = loop.Restore(code, T(guess))
					}
					guess += slope
				}
			}
		}
	})
}
