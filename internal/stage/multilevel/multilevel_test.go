package multilevel

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
)

func TestEachValueIsInOnePass(t *testing.T) {
	for _, shape := range []codec.Shape{{1}, {7000}, {3, 5000}, {5000, 3}, {17, 33, 65}, {3, 5, 7, 11, 13}} {
		for _, planes := range []bool{false, true} {
			g, visits := newGrid(shape, planes), make([]int, shape.Len())
			for _, p := range g.passes {
				for point := range p.points {
					index := 0
					for axis, place := range g.places(&p, point) {
						index += place * g.levels[p.level].strides[axis]
					}
					visits[index]++
				}
			}
			assert.Equal(t, []int{1}, slices.Compact(visits), shape)
		}
	}
}
