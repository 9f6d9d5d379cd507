package survey

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/stage/tile"
)

// ByShape returns the folding that a survey finds for typical data of a shape. That is smooth along its long axes.
// Short fastest axes hold the components of a vector or a tensor, or the columns of a table, which have little in
// common. So those become the slowest.
func ByShape(m Model, shape codec.Shape, usual folding.Set) folding.Set {
	i, interpolates := m.(Interpolation)
	if i.ShortAxis > 0 {
		return usual // The predictor leaves them out by itself.
	}
	extents := folding.Extents(shape)
	// Tiles that choose their own axes lose little on a dozen columns, but interpolation runs across them.
	isTable := interpolates && len(extents) == 2
	short, components := 0, 1
	for _, extent := range extents {
		isShort := extent <= space.ShortAxis || isTable
		if !isShort || components*extent > mostMoved {
			break
		}
		short, components = short+1, components*extent
	}
	// A component that does not fill a tile gains less than the transposition costs.
	if short == 0 || shape.Len() < max(components, 1)*tile.Len {
		return usual
	}
	return usual << short & (1<<len(extents) - 1)
}
