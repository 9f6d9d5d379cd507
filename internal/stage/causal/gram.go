package causal

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/internal/base/simd"
)

// Both devices must find the same weights. So each product in a Gram matrix is of two float32 values, which float64
// holds exactly. A group's products are summed in order, and the groups as integers, in these units.
const gramUnit = 64

// A gramSum is the lower triangle of a Gram matrix, in units of 1 / gramUnit.
type gramSum [maxTaps][maxTaps]int64

func (s *gramSum) addGroup(rows [][maxTaps]float64) {
	if simd.AddProducts((*[maxTaps][maxTaps]int64)(s), rows, gramUnit) {
		return
	}
	var group gram
	for r := range rows {
		for i, x := range &rows[r] {
			for j, y := range rows[r][:i+1] {
				group[i][j] += x * y
			}
		}
	}
	for i := range s {
		for j, sum := range group[i][:i+1] {
			s[i][j] += int64(math.RoundToEven(sum * gramUnit))
		}
	}
}

func (s *gramSum) add(other *gramSum) {
	for i := range s {
		for j, x := range other[i][:i+1] {
			s[i][j] += x
		}
	}
}

// A gram has the sum of the products of each two taps' distances.
type gram [maxTaps][maxTaps]float64

func (g *gram) set(s *gramSum) {
	for i := range g {
		for j, sum := range s[i][:i+1] {
			g[i][j] = float64(sum) / gramUnit
			g[j][i] = g[i][j]
		}
	}
}

// add adds another matrix times a power of two.
func (g *gram) add(other *gram, factor float64) {
	for i := range g {
		for j, x := range &other[i] {
			g[i][j] += x * factor
		}
	}
}

const (
	// The ridge draws weights toward zero where the samples are too few to tell.
	ridge = 32

	heaviest = 1<<15 - 1
)

// solve returns the best filter with two taps or more, for so many places. Its weights are rounded one at a time, and
// those that are left make up for it, so a filter for few places can be very coarse.
func (g *gram) solve(taps uint32, population float32) filter {
	f := plainFilter(taps)
	if population < 1 {
		return f
	}
	var others [maxTaps]int
	n := 0
	for left := taps & (taps - 1); left != 0; left &= left - 1 {
		others[n] = bits.TrailingZeros32(left)
		n++
	}
	var m gram
	m.setEquations(g, bits.TrailingZeros32(taps), others[:n])
	m.eliminate(n)

	// A bit more in each weight should save as much in the residuals.
	var pivots float64
	for k := range n {
		pivots += m[k][k]
	}
	square := float32(float64(48*n)*m[n][n]/(float64(population)*pivots)) * one * one
	f.coarseness = min(max(int(int32(math.Float32bits(square))>>23)-127, 0)/2, weightBits)

	unit, most := float64(int(one)>>f.coarseness), float64(int(heaviest)>>f.coarseness)
	for k := n - 1; k >= 0; k-- {
		f.setWeight(taps, others[k], int32(math.RoundToEven(min(max(m[k][n]*(unit/m[k][k]), -most), most))))
		for i := range k {
			m[i][n] = math.FMA(m[i][k], float64(f.weights[others[k]])/-one, m[i][n])
		}
	}
	return f
}

// setEquations sets the upper triangle to the normal equations for weights that add up to one. Its first columns are
// the other taps less the base, and the next is the place itself less the base.
func (g *gram) setEquations(from *gram, base int, others []int) {
	n, square := len(others), from[base][base]
	for i, a := range others {
		row, shared := &from[a], from[a][base]
		for j := i; j < n; j++ {
			g[i][j] = row[others[j]] - from[base][others[j]] - shared + square
		}
		g[i][n] = square - shared
	}
	g[n][n] = square
	for i := range n + 1 {
		g[i][i] += float64(g[i][i]*1e-10) + ridge
	}
}

// eliminate is Gauss's method on the upper triangle of n + 1 rows.
func (g *gram) eliminate(n int) {
	if simd.Eliminate((*[maxTaps][maxTaps]float64)(g), n) {
		return
	}
	for k := range n {
		for i := k + 1; i <= n; i++ {
			factor := -g[k][i] / g[k][k]
			for j := i; j <= n; j++ {
				g[i][j] = math.FMA(factor, g[k][j], g[i][j])
			}
		}
	}
}
