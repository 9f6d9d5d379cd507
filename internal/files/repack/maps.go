package repack

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/filter"
)

// Maps are pictures of a variable's last two axes, row by row. A pixel covers all of the other axes, so no error
// escapes it. One that covers only missing points is NaN.
type Maps struct {
	Width, Height int
	Means         []float32 // of the original's values
	Worst         []float32 // the error of the greatest size

	nx, ny, strideX, strideY int
	sums                     []float64
	counts                   []int
}

// maxSide is the most pixels along either side of a map.
const maxSide = 400

func newMaps(shape codec.Shape) *Maps {
	folded := filter.Fold(shape)
	m := &Maps{nx: folded[2], ny: folded[1]}
	m.strideX, m.strideY = (m.nx-1)/maxSide+1, (m.ny-1)/maxSide+1
	m.Width, m.Height = (m.nx-1)/m.strideX+1, (m.ny-1)/m.strideY+1
	n := m.Width * m.Height
	m.Worst, m.sums, m.counts = make([]float32, n), make([]float64, n), make([]int, n)
	return m
}

func (m *Maps) add(index int, value, miss float64) {
	pixel := index/m.nx%m.ny/m.strideY*m.Width + index%m.nx/m.strideX
	m.sums[pixel] += value
	m.counts[pixel]++
	if math.Abs(miss) > math.Abs(float64(m.Worst[pixel])) {
		m.Worst[pixel] = float32(miss)
	}
}

func (m *Maps) finish() *Maps {
	for pixel, count := range m.counts {
		m.Means = append(m.Means, float32(m.sums[pixel]/float64(count)))
		if count == 0 {
			m.Worst[pixel] = float32(math.NaN())
		}
	}
	m.sums, m.counts = nil, nil
	return m
}
