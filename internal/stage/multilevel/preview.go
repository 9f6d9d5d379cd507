package multilevel

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/ans"
)

// Spacing returns how far apart the values of a preview lie along each axis of the shape: the step, or 1 along the
// layers. It returns nil if the array is too small to have sections, or if an axis that levels halve joins several.
func (g *grid) Spacing(step int) []int {
	if g.layout.Sections == 1 {
		return nil
	}
	spacing := slices.Repeat([]int{1}, len(g.shape))
	for _, own := range [...][2]int{{g.nz, g.strideZ}, {g.ny, g.strideY}, {g.nx, g.strideX}} {
		if extent, stride := own[0], own[1]; extent > 1 {
			axis := g.axisOf(stride)
			if g.shape[axis] != extent {
				return nil
			}
			spacing[axis] = step
		}
	}
	return spacing
}

// axisOf returns the axis of the shape that has a stride and more than one value.
func (g *grid) axisOf(stride int) (axis int) {
	for g.shape[axis+1:].Len() > stride {
		axis++
	}
	return axis
}

// SectionsFor returns how many sections a preview needs.
func (g *grid) SectionsFor(step int) (count int) {
	for _, p := range g.passes {
		if 1<<p.level >= step || p.class == topClass {
			count = p.section + 1
		}
	}
	return count
}

// Preview sets dst to the values that lie as far apart as [grid.Spacing] says.
func (g *grid) Preview(dst codec.Array, step int, in *ans.Streams, p codec.Params) {
	inPreview := func(stride int) int { return dst.Shape[g.axisOf(max(stride, 1))+1:].Len() }
	to := g.axes
	to.nz, to.ny, to.nx = parallel.Count(g.nz, step), parallel.Count(g.ny, step), parallel.Count(g.nx, step)
	to.strideZ, to.strideY, to.strideX = inPreview(g.strideZ), inPreview(g.strideY), inPreview(g.strideX)
	for axis, stride := range to.layerAxes.Strides {
		to.layerAxes.Strides[axis] = inPreview(stride)
	}
	g.decodeLevel(dst, &to, bits.TrailingZeros(uint(step)), in, p)
}
