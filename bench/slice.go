package bench

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
)

// A Slice is a picture of an array's middle plane, row by row, with NaN for a value that is not ordinary.
// A large plane is thinned out, and the middle of a line is folded into rows.
type Slice struct {
	Width, Height int
	Values        []float32
}

// maxSide is the most pixels along either side of a slice.
const maxSide = 256

// A reader fills data from a place in an array, in bytes.
type reader func(data []byte, at int) error

func hostReader(a codec.Array) reader {
	return func(data []byte, at int) error {
		copy(data, a.Data[at:])
		return nil
	}
}

// slice makes each pixel from the original's value and the one that read gives. It returns nil for an empty array.
func (f *loadedField) slice(read reader, pixel func(original, other float64) float64) (*Slice, error) {
	a := f.array
	if len(a.Data) == 0 {
		return nil, nil
	}
	nx, ny, origin := middlePlane(a.Shape)
	// Both axes thin out alike, unless that would leave one with hardly any pixels.
	stride := func(extent int) int {
		common, least := parallel.Count(max(nx, ny), maxSide), parallel.Count(extent, maxSide)
		return min(common, max(extent/32, least))
	}
	strideX, strideY := stride(nx), stride(ny)
	out := &Slice{Width: parallel.Count(nx, strideX), Height: parallel.Count(ny, strideY)}
	row := codec.NewArray(a.Type, codec.Shape{nx})
	for y := 0; y < ny; y += strideY {
		start := origin + y*nx
		if err := read(row.Data, start*a.Type.Size()); err != nil {
			return nil, err
		}
		for x := 0; x < nx; x += strideX {
			value := math.NaN()
			if original := a.At(start + x); !f.reference.IsSpecial(original) {
				value = pixel(original, row.At(x))
			}
			out.Values = append(out.Values, float32(value))
		}
	}
	return out, nil
}

// middlePlane returns the extents of the plane to show, and the index of its first value.
func middlePlane(shape codec.Shape) (nx, ny, origin int) {
	extents := folding.XYZ(shape)
	nx, ny = extents[0], extents[1]
	if ny == 1 {
		side := min(int(math.Sqrt(float64(nx))), maxSide)
		return side, side, (nx - side*side) / 2
	}
	return nx, ny, extents[2] / 2 * nx * ny
}
