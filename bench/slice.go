package bench

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/stage/tile"
)

// A Slice is a picture of an array's middle plane, row by row, with NaN for a value that is not ordinary.
// A large plane is thinned out, and the middle of a line is folded into rows.
type Slice struct {
	Width, Height int
	Values        []float32
}

const maxSide = 256

// A reader fills data from a place in an array, in bytes.
type reader func(data []byte, at int) error

func hostReader(a codec.Array) reader {
	return func(data []byte, at int) error {
		copy(data, a.Data[at:])
		return nil
	}
}

// slice makes each pixel from the original's value and that which `read` gives. It returns nil for an empty array.
func (s *subject) slice(read reader, pixel func(original, other float64) float64) (*Slice, error) {
	a, extents := s.array, tile.Fold(s.array.Shape)
	if len(a.Data) == 0 {
		return nil, nil
	}
	nx, ny, origin := extents[0], extents[1], extents[2]/2*extents[0]*extents[1]
	if ny == 1 {
		nx = min(int(math.Sqrt(float64(nx))), maxSide)
		ny, origin = nx, (extents[0]-nx*nx)/2
	}
	// Both axes thin out alike, unless that would leave one with hardly any pixels.
	stride := parallel.Count(max(nx, ny), maxSide)
	strideX, strideY := min(stride, max(nx/32, parallel.Count(nx, maxSide))), min(stride, max(ny/32, parallel.Count(ny, maxSide)))
	out := &Slice{Width: parallel.Count(nx, strideX), Height: parallel.Count(ny, strideY)}
	row := codec.NewArray(a.Type, codec.Shape{nx})
	for y := 0; y < ny; y += strideY {
		if err := read(row.Data, (origin+y*nx)*a.Type.Size()); err != nil {
			return nil, err
		}
		for x := 0; x < nx; x += strideX {
			value := math.NaN()
			if original := a.At(origin + y*nx + x); original-original == 0 && !slices.Contains(s.found.Fills, original) {
				value = pixel(original, row.At(x))
			}
			out.Values = append(out.Values, float32(value))
		}
	}
	return out, nil
}
