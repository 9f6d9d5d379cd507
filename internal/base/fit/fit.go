// Package fit finds the weights of a linear predictor from a sample of an array. fit.cuh is its twin.
//
// Both devices must find the same weights. So each product is of two float32 values, which float64 holds exactly, and
// each sum has a fixed order: by groups of rows, and then group by group.
package fit

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/internal/base/simd"
)

// The columns of a row, the rows of a group, and the bits after a weight's point.
const (
	Width      = 32
	GroupLen   = 256
	WeightBits = 12
)

// A Row is one sample: how far each candidate predictor lies from the value that is to be predicted.
type Row [Width]float32

// Scatter returns the place of sample number s, as a fraction of 2^64.
func Scatter(s int) uint64 {
	x := uint64(s+1) * 0x9e3779b97f4a7c15
	return (x ^ x>>29) * 0xbf58476d1ce4e5b9
}

// Pick returns a number under n from a place, and what is left of the place for another axis.
func Pick(place uint64, n int) (int, uint64) {
	high, low := bits.Mul64(place, uint64(n))
	return int(high), low
}

// ScaleFor returns the scale of a row that is expected to miss by so much. A weight of one over the miss moves the fit
// from least squares toward least absolute error, which is nearer to what a coder pays.
func ScaleFor(miss float64) float32 { return float32(math.Sqrt(1 / (miss + 0.5))) }

// A Gram is the sums of the products of each pair of columns.
type Gram [Width][Width]float64

// Add adds rows, each times its scale. A scale of zero leaves a row out.
func (g *Gram) Add(rows []Row, scale func(i int) float32) {
	scaled := make([][Width]float64, 0, min(len(rows), GroupLen))
	for first := 0; first < len(rows); first += GroupLen {
		scaled = scaled[:0]
		for i := first; i < min(first+GroupLen, len(rows)); i++ {
			if s := scale(i); s != 0 {
				scaled = scaled[:len(scaled)+1]
				to := &scaled[len(scaled)-1]
				for k, x := range &rows[i] {
					to[k] = float64(x * s)
				}
			}
		}
		var group Gram
		if !simd.Gram((*[Width][Width]float64)(&group), scaled) {
			group.addLower(scaled)
		}
		for i := range Width {
			for j := range i + 1 {
				g[i][j] += group[i][j]
				g[j][i] = g[i][j]
			}
		}
	}
}

func (g *Gram) addLower(rows [][Width]float64) {
	for r := range rows {
		for i, x := range &rows[r] {
			for j, y := range rows[r][:i+1] {
				g[i][j] += x * y
			}
		}
	}
}

// A Problem asks for weights that sum to one.
type Problem struct {
	Base       int     // the column that takes whatever weight the others leave
	Allowed    uint32  // the other columns that may get a weight
	Most       int     // of those
	Population float64 // how many values the weights will serve, which must pay for storing them
	Floor      float64 // the sum of squared misses that quantization leaves in any case
}

// A weight is worth its room once it cuts the sum of squares by this share, times the population.
const worthwhile = 35

// Solve takes the column that gains most, and repeats that while the gain pays for a weight.
func (g *Gram) Solve(p Problem) Filter {
	// Taking the base from each column makes this plain regression, whose target can have the base's place.
	b, a := p.Base, new(Gram)
	for i := range Width {
		for j := range Width {
			a[i][j] = g[i][j] - g[i][b] - g[b][j] + g[b][b]
		}
	}
	var start [Width]float64
	for i := range Width {
		start[i] = a[i][i]
		a[i][b], a[b][i] = g[b][b]-g[i][b], g[b][b]-g[i][b]
	}
	a[b][b] = g[b][b]

	var taken uint32
	for range p.Most {
		best, gain := -1, 0.0
		for i := range Width {
			// A column that the others nearly make up would get a weight from rounding alone.
			if p.Allowed&^taken>>i&1 != 0 && i != b && a[i][i] > 1e-9*start[i] && a[i][b]*a[i][b]/a[i][i] > gain {
				best, gain = i, a[i][b]*a[i][b]/a[i][i]
			}
		}
		if best < 0 || gain*p.Population < worthwhile*(a[b][b]+p.Floor) {
			break
		}
		a.eliminate(best)
		taken |= 1 << best
	}

	f := Filter{Precision: precisionFor(g[b][b], a[b][b]+p.Floor, p.Population)}
	for i := range Width {
		if taken>>i&1 != 0 {
			f.Weights[i] = int32(math.RoundToEven(min(max(a[i][b], -7), 7)*float64(int32(1)<<f.Precision))) << f.drop()
		}
	}
	return f
}

// eliminate is a step of Gauss and Jordan's method.
func (g *Gram) eliminate(pivot int) {
	row := g[pivot]
	for j := range row {
		row[j] /= g[pivot][pivot]
	}
	for i := range g {
		to, factor := &g[i], g[i][pivot]
		for j, x := range &row {
			to[j] -= float64(factor * x)
		}
	}
	g[pivot] = row
}

// precisionFor gives the weights more bits the more the fit has gained, and the more values they serve.
func precisionFor(before, after, population float64) int {
	precision := leastPrecision
	for precision < WeightBits && before*population > after*float64(int64(16)<<(2*precision-6)) {
		precision++
	}
	return precision
}
