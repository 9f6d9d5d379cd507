package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/space"
)

// axes say where the layers of an array lie in it. A layer is a volume, a plane or a line, and is predicted on its own.
type axes struct {
	nz, ny, nx                int
	strideZ, strideY, strideX int
	layers                    int
	layerAxes                 space.Axes // which number the layers; the others have the extent 1
}

// axesOf leaves short axes to the layers, and a fourth. With `planes`, it leaves all but the two fastest.
func axesOf(shape codec.Shape, planes bool) axes {
	all := space.Of(shape)
	a := axes{nz: 1, ny: 1, nx: all.Extents[0], strideX: all.Strides[0]}
	all.Extents[0] = 1
	for axis, extent := range all.Extents {
		switch {
		case extent <= space.ShortAxis || planes && axis > 1:
		case a.ny == 1:
			a.ny, a.strideY, all.Extents[axis] = extent, all.Strides[axis], 1
		case a.nz == 1:
			a.nz, a.strideZ, all.Extents[axis] = extent, all.Strides[axis], 1
		}
	}
	a.layerAxes, a.layers = all, codec.Shape(all.Extents[:]).Len()
	return a
}

// layerStart returns the index in the array of a layer's first value.
func (a *axes) layerStart(layer int) (index int) {
	for axis := 1; layer > 0; axis++ {
		extent := a.layerAxes.Extents[axis]
		index, layer = index+layer%extent*a.layerAxes.Strides[axis], layer/extent
	}
	return index
}

// rowStart returns how far from the start of its layer a row of a level lies in the array.
func (a *axes) rowStart(level, z, y int) int { return (z*a.strideZ + y*a.strideY) << level }

// along returns how far from the start of its row a place of a level lies in the array.
func (a *axes) along(level, x int) int { return min(x<<level, a.nx-1) * a.strideX }
