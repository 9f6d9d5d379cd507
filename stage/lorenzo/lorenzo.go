// Package lorenzo predicts each code of a tile from the codes before it, and keeps the difference.
//
// Lorenzo prediction is one backward difference along each axis in turn, so its inverse is one prefix sum along each.
// The arithmetic wraps, and is exact for all codes.
package lorenzo

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

// The axes in a brick tile's choice. That of a line is the order of its difference.
const (
	axisX = 1 << iota
	axisY
	axisZ
)

// Adaptive lets each tile choose its prediction. A tile of bricks takes differences along any set of axes, since a
// rough axis only adds noise. A line takes none, first or second differences.
type Adaptive struct {
	FirstOrder bool // leaves out a line's second differences
	AllAxes    bool // leaves no choice: the first difference along every axis of the grid
}

// AxesOption lets a codec's user choose first-order prediction as the papers have it, or with a choice for each tile.
var AxesOption = codec.Option{
	Name: "axes", Type: codec.Choice, Default: "best", Choices: []string{"best", "all"},
	Help: "predict along the axes that suit each tile (best), or along every axis as the paper does (all)",
}

// FromOptions returns the predictor that [AxesOption] asks for.
func FromOptions(options codec.Options) Adaptive {
	return Adaptive{FirstOrder: true, AllAxes: options[AxesOption.Name] == "all"}
}

var chainOptions = []codec.Option{AxesOption, {
	Name: "second-order", Type: codec.Bool, Default: "false",
	Help: "let a tile of a one-dimensional array take second differences",
}}

// Traits describes the stage to the pipeline. The papers' formula takes the array as it is.
func (a Adaptive) Traits() trait.Traits {
	t := trait.Traits{
		Stage: a, Name: "lorenzo", Summary: "Lorenzo prediction", Axes: 3,
		Kernels: "lorenzo", Option: func(g tile.Grid) uint64 { return uint64(a.Choices(g)) },
		Options: chainOptions,
		With: func(options codec.Options) any {
			return Adaptive{FirstOrder: !options.Bool("second-order"), AllAxes: FromOptions(options).AllAxes}
		},
	}
	if !a.AllAxes {
		t.Model = survey.Differences{SecondOrder: !a.FirstOrder}
	}
	return t
}

// Choices has a bit for each choice that a tile may make.
func (a Adaptive) Choices(g tile.Grid) uint8 {
	count := choices(g)
	if g.Layout == tile.Line && (a.FirstOrder || a.AllAxes) {
		count--
	}
	if a.AllAxes {
		return 1 << (count - 1)
	}
	return 1<<count - 1
}

// Forward replaces a tile's codes with their residuals.
func (a Adaptive) Forward(codes *tile.Codes, t *tile.Tile) tile.Prediction {
	p := tile.Prediction{Base: codes[0][0]}
	transfer.Add(codes, -p.Base)
	if t.Grid.Layout == tile.Line {
		p.Choice = priceOrders(codes, t).best(a.Choices(t.Grid))
		for range p.Choice {
			differenceLine(codes[:])
		}
	} else {
		p.Choice = priceAxes(codes, t).best(a.Choices(t.Grid))
		differenceBricks(codes, t.Grid, p.Choice)
	}
	return p
}

// Inverse restores a tile's codes, and reports whether p is one that Forward can return.
func (Adaptive) Inverse(codes *tile.Codes, t *tile.Tile, p tile.Prediction) bool {
	if int(p.Choice) >= choices(t.Grid) {
		return false
	}
	if t.Grid.Layout == tile.Line {
		for range p.Choice {
			sumLine(codes[:])
		}
	} else {
		sumBricks(codes, t.Grid, p.Choice)
	}
	transfer.Add(codes, p.Base)
	return true
}

func choices(g tile.Grid) int {
	return [...]int{tile.Line: 3, tile.Plane: 4, tile.Box: 8}[g.Layout]
}

// distance is |a − b| for signed numbers.
func distance(a, b uint32) uint32 {
	return uint32(max(int32(a), int32(b)) - min(int32(a), int32(b)))
}

// A tally prices the choices from a few residuals of each block. The bit length of their summed sizes tracks the
// block's cost closely enough that the choice comes within 1% of the best, for a tenth of the work.
type tally [8]uint32

func (t *tally) add(sums *[8]uint32) {
	for choice, sum := range sums {
		t[choice] += uint32(bits.Len32(sum))
	}
}

// best breaks a tie towards the lowest choice.
func (t *tally) best(allowed uint8) uint8 {
	best := bits.TrailingZeros8(allowed)
	for choice, cost := range t {
		if allowed>>choice&1 != 0 && cost < t[best] {
			best = choice
		}
	}
	return uint8(best)
}
