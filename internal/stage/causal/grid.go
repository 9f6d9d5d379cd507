// Package causal predicts each code of dual quantization from earlier neighbours, along up to four axes, with weights
// that are fitted to the array. causal.cu is its twin.
//
// The array is cut into boxes, and a stream takes one or several. Their rows are dealt to the stream's 32 lanes in
// turn. Each lane runs a few values behind the one before, so all that a value is predicted from is decoded in earlier
// steps.
package causal

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/space"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

const (
	maxCandidates = fit.Width - 1
	zeroColumn    = fit.Width - 1 // the candidate that is always zero, for data that swings about it
	maxTaps       = 16
	sizeTaps      = 8 // the nearest neighbours, whose residuals make the context
	fixedTaps     = 4 // the nearest neighbours, which are always taps

	// A value's class has a digit for each axis: 0 at the box's first place, 2 where every candidate lies inside the
	// box, and 1 otherwise. The innermost class has more filters, for different sizes of residual.
	classes   = 3 * 3 * 3 * 3
	innerSets = 4
	filters   = classes + innerSets

	contexts        = 64
	filtersInRecord = 8
)

// A grid is the predictor for one shape.
type grid struct {
	space.Axes
	box, boxCounts [space.Rank]int
	back, forward  [space.Rank]int // how far the candidates reach
	candidates     []space.Offset

	boxRows, boxes int
	streamBoxes    int // how many a stream takes
	skew           int // the steps from one lane to the next
	period         int // the steps from one of a lane's rows to the next
	steps          int
	inner          int // the class of a value deep inside a box
}

// newGrid returns the predictor for a shape that is not empty.
func newGrid(shape codec.Shape) *grid {
	g := &grid{Axes: space.Of(shape)}
	// A stream's borders and states cost about 2% at the smallest size, but a GPU needs thousands of streams.
	streamLen, isLarge := 1<<18, shape.Len() > 1<<22
	if isLarge {
		streamLen = 1 << 16
	} else if shape.Len() > 1<<20 {
		streamLen = 1 << 17
	}
	g.cut(streamLen, isLarge)
	g.chooseCandidates()
	g.streamBoxes = max(streamLen/(g.box[0]*g.boxRows), 1)
	g.streamBoxes = parallel.Count(g.boxes, parallel.Count(g.boxes, g.streamBoxes))
	g.period = max(g.box[0], ans.Lanes*max(g.skew, 1))
	rows := g.streamBoxes * g.boxRows
	rounds := parallel.Count(rows, ans.Lanes)
	// Whole windows of 32 steps, in which a GPU moves values between the array and the lanes.
	g.steps = parallel.Count((rounds-1)*g.period+g.box[0]+g.skew*(min(rows, ans.Lanes)-1), ans.Lanes) * ans.Lanes
	for axis := space.Rank - 1; axis >= 0; axis-- {
		g.inner = 3*g.inner + g.digit(axis, g.back[axis])
	}
	return g
}

// cut divides whichever axis has least to lose by another border, until a box fits a stream and fills its lanes.
func (g *grid) cut(streamLen int, isLarge bool) {
	borderCosts := [space.Rank]int{6, 3, 2, 2}
	g.box, g.boxCounts = g.Extents, [space.Rank]int{1, 1, 1, 1}
	longestRow := min(streamLen, max(codec.Shape(g.Extents[:]).Len(), 1<<13)) / ans.Lanes
	for g.box[0] > longestRow || codec.Shape(g.box[:]).Len() > streamLen {
		axis := 0
		for other := range g.box {
			if g.box[0] <= longestRow && g.box[other]*borderCosts[axis] > g.box[axis]*borderCosts[other] {
				axis = other
			}
		}
		g.boxCounts[axis] = max(g.boxCounts[axis]+1, parallel.Count(g.Extents[axis], g.box[axis]-1))
		if isLarge {
			// Halving fills the streams of the usual sizes exactly, so that a GPU takes them all at once.
			g.boxCounts[axis] = 1 << bits.Len(uint(g.boxCounts[axis]-1))
		}
		g.box[axis] = parallel.Count(g.Extents[axis], g.boxCounts[axis])
		g.boxCounts[axis] = parallel.Count(g.Extents[axis], g.box[axis])
	}
	g.boxRows, g.boxes = codec.Shape(g.box[1:]).Len(), codec.Shape(g.boxCounts[:]).Len()
}

func (g *grid) chooseCandidates() {
	rank := 0
	for rank < space.Rank && g.box[rank] > 1 {
		rank++
	}
	var low, high space.Offset
	for axis := range rank {
		high[axis] = min([...]int{1: 24, 2: 4, 3: 2, 4: 2}[rank], g.box[axis]/2)
		if axis < rank-1 && g.box[axis] >= 12 {
			low[axis] = -2
		}
	}
	if rank > 1 {
		// Each step of skew lets the row above be seen one value further ahead, but short rows would leave lanes idle.
		g.skew = 2 + min(g.box[0]/80, 1)
		low[0] = max(low[0], 1-g.skew)
	}
	g.candidates = space.Backward(low, high)
	if rank == space.Rank {
		// The corners of four axes would crowd out the second step along each, which follows a trend.
		isCorner := func(o space.Offset) bool { return o.Distance() == 3 }
		corners := slices.DeleteFunc(slices.Clone(g.candidates), func(o space.Offset) bool { return !isCorner(o) })
		others := slices.DeleteFunc(g.candidates, func(o space.Offset) bool {
			return isCorner(o) || o.Distance() > 4 || o.Distance() == 4 && !slices.Contains(o[:], 2)
		})
		g.candidates = append(others, corners...)
	}
	g.candidates = g.candidates[:min(len(g.candidates), maxCandidates)]
	for _, o := range g.candidates {
		for axis, step := range o {
			g.back[axis], g.forward[axis] = max(g.back[axis], step), max(g.forward[axis], -step)
		}
	}
}

// Sizes describes the streams.
func (g *grid) Sizes() ans.Sizes {
	return ans.Sizes{
		Streams: parallel.Count(g.boxes, g.streamBoxes), StreamLen: g.steps * ans.Lanes,
		Contexts: contexts, ModelRecords: 1 + parallel.Count(filters, filtersInRecord),
	}
}

// digit returns an axis's part of the class of a place in a box.
func (g *grid) digit(axis, place int) int {
	if place == 0 {
		return 0
	} else if place < g.back[axis] || place >= g.box[axis]-g.forward[axis] {
		return 1
	}
	return 2
}

// A class describes the values that have the same neighbours inside their box.
type class struct {
	available  uint32 // a bit for each candidate
	base       int32  // the nearest of them, or −1
	population float64
}

func (g *grid) classes() (all [classes]class) {
	var places [space.Rank][3]int
	for axis, extent := range g.box {
		for place := range extent {
			places[axis][g.digit(axis, place)]++
		}
	}
	for number := range all {
		c := class{available: 1<<len(g.candidates) - 1, population: float64(g.boxes)}
		for axis, digits := 0, number; axis < space.Rank; axis, digits = axis+1, digits/3 {
			c.population *= float64(places[axis][digits%3])
			for k, o := range g.candidates {
				if digits%3 < 2 && (o[axis] < 0 || o[axis] > digits%3) {
					c.available &^= 1 << k
				}
			}
		}
		c.base = int32(bits.TrailingZeros32(c.available))
		if c.base >= fixedTaps {
			c = class{base: -1}
		}
		all[number] = c
	}
	return all
}

// A row is one lane's work for a period.
type row struct {
	start  int // in the array
	length int // inside the array
	class  int // without the first axis's digit
}

func (g *grid) row(stream, number int) (r row) {
	box, inBox := stream*g.streamBoxes+number/g.boxRows, number%g.boxRows
	isInside := number/g.boxRows < g.streamBoxes && box < g.boxes
	r.start = box % g.boxCounts[0] * g.box[0]
	r.length = min(g.box[0], g.Extents[0]-r.start)
	r.start *= g.Strides[0]
	for axis, weight := 1, 3; axis < space.Rank; axis, weight = axis+1, 3*weight {
		box /= g.boxCounts[axis-1]
		place := inBox % g.box[axis]
		inBox /= g.box[axis]
		at := box%g.boxCounts[axis]*g.box[axis] + place
		isInside = isInside && at < g.Extents[axis]
		r.start += at * g.Strides[axis]
		r.class += weight * g.digit(axis, place)
	}
	if !isInside {
		r.length = 0
	}
	return r
}

// rowsBack returns how many rows of its box a candidate lies behind a value.
func (g *grid) rowsBack(o space.Offset) int { return o[1] + g.box[1]*(o[2]+g.box[2]*o[3]) }

// stepsBack returns how many steps a candidate lies behind a value, unless the way there passes the first lane.
func (g *grid) stepsBack(o space.Offset) int {
	return o[0] + g.rowsBack(o)%ans.Lanes*g.skew + g.rowsBack(o)/ans.Lanes*g.period
}

// margin returns the steps before the first that a lane may look at. It gives what it finds there no weight.
func (g *grid) margin() (steps int) {
	for _, o := range g.candidates {
		steps = max(steps, g.stepsBack(o))
	}
	return steps + g.period
}

// indexBack returns how far a candidate lies behind a value in the array.
func (g *grid) indexBack(o space.Offset) (index int) {
	for axis, step := range o {
		index += step * g.Strides[axis]
	}
	return index
}

// samples returns how many values the fit looks at.
func (g *grid) samples() int {
	return parallel.Count(min(max(codec.Shape(g.Extents[:]).Len()/64, 512), 1<<13), fit.GroupLen) * fit.GroupLen
}
