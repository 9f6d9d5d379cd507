package causal

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

func TestEachValueIsInOneRow(t *testing.T) {
	for _, shape := range []codec.Shape{{1}, {70000}, {3, 50000}, {50000, 3}, {61, 67, 71}, {3, 5, 7, 11, 13, 17}} {
		g, visits := newGrid(shape), make([]int, shape.Len())
		for stream := range g.Sizes().Streams {
			for number := range g.streamBoxes*g.boxRows + ans.Lanes {
				r := g.row(stream, number)
				for x := range r.length {
					visits[r.start+x*g.Strides[0]]++
				}
			}
		}
		assert.Equal(t, []int{1}, slices.Compact(visits), shape)
		for _, o := range g.candidates {
			assert.Positive(t, g.stepsBack(o), "a neighbour must be decoded first")
		}
	}
}
