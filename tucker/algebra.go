package tucker

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/gosz/gosz/internal/base/parallel"
)

// addRows adds to dst the first `count` rows of a matrix, each times its weight. Row i starts at rows[i*stride],
// and its weight is weights[i*step]. Rows here are too short to repay a call of BLAS.
func addRows(dst, weights []float64, step int, rows []float64, stride, count int) {
	i, n := 0, len(dst)
	for ; i+4 <= count; i += 4 {
		w0, w1, w2, w3 := weights[i*step], weights[(i+1)*step], weights[(i+2)*step], weights[(i+3)*step]
		r0, r1, r2, r3 := rows[i*stride:][:n], rows[(i+1)*stride:][:n], rows[(i+2)*stride:][:n], rows[(i+3)*stride:][:n]
		for j := range dst {
			dst[j] += (w0*r0[j] + w1*r1[j]) + (w2*r2[j] + w3*r3[j])
		}
	}
	for ; i < count; i++ {
		w, r := weights[i*step], rows[i*stride:][:n]
		for j := range dst {
			dst[j] += w * r[j]
		}
	}
}

// solveRow solves a row's normal equations, with lambda added to their diagonal, and overwrites them. The Cholesky
// factorization is of the packed triangle, in place, and takes the right side along as one more row.
// An unknown that the entries do not determine becomes zero.
func solveRow(x, equations []float64, lambda float64) {
	const leastPivot = 1e-13 // relative to the diagonal
	rank := len(x)
	rowAt := func(i int) []float64 { return equations[i*(i+1)/2:] }
	var inverses [maxRank]float64 // of the factor's diagonal
	for j := range rank {
		pivotRow := rowAt(j)[:j]
		diagonal := rowAt(j)[j] + lambda
		pivot := diagonal
		for _, l := range pivotRow {
			pivot -= l * l
		}
		if pivot > leastPivot*diagonal {
			inverses[j] = 1 / math.Sqrt(pivot)
		}
		for i := j + 1; i <= rank; i++ {
			row := rowAt(i)[:j+1]
			cell := row[j]
			for k, l := range pivotRow {
				cell -= row[k] * l
			}
			row[j] = cell * inverses[j]
		}
	}
	copy(x, rowAt(rank))
	for i := rank - 1; i >= 0; i-- {
		x[i] *= inverses[i]
		for k, l := range rowAt(i)[:i] {
			x[k] -= l * x[i]
		}
	}
}

// whiten changes a factor's basis so that its rows have unit second moments over the entries, and changes the core to
// match. The model's values stay the same.
func (s *solver) whiten(mode int) {
	const leastEigenvalue = 1e-12 // relative to the largest
	rank, width, rows := s.ranks[mode], s.width(), s.shape[mode]
	values := s.factors[mode].values

	// The parts do not depend on the number of cores, so neither does the rounding.
	step := max(parallel.Count(rows, 64), 4*rank)
	parts := make([]float64, parallel.Count(rows, step)*rank*rank)
	parallel.Each(rows, step, func(start, end int) {
		part := parts[start/step*rank*rank:]
		var weights [64]float64
		for ; start < end; start += len(weights) {
			count, block := min(len(weights), end-start), values[start*width:]
			for r := range rank {
				for i := range count {
					weights[i] = s.counts[mode][start+i] * block[i*width+r]
				}
				addRows(part[r*rank+r:(r+1)*rank], weights[:], 1, block[r:], width, count)
			}
		}
	})
	moments := make([]float64, rank*rank)
	for part := range slices.Chunk(parts, rank*rank) {
		floats.AddScaled(moments, 1/float64(s.entries[training]), part)
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(rank, moments), true) || eigen.RawValues()[rank-1] <= 0 {
		return // A factor of zeros has no basis to change.
	}
	// The symmetric roots depend on neither the signs nor the order of the eigenvectors.
	root, inverse := mat.NewDense(rank, rank, nil), mat.NewDense(rank, rank, nil)
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for i, value := range eigen.RawValues() {
		deviation := math.Sqrt(max(value, leastEigenvalue*eigen.RawValues()[rank-1]))
		vector := vectors.ColView(i)
		root.RankOne(root, deviation, vector, vector)
		inverse.RankOne(inverse, 1/deviation, vector, vector)
	}
	parallel.Each(rows, step, func(start, end int) {
		var old [maxRank]float64
		for row := range slices.Chunk(values[start*width:end*width], width) {
			copy(old[:], row)
			clear(row)
			addRows(row[:rank], old[:], 1, inverse.RawMatrix().Data, rank, rank)
		}
	})
	s.factors[mode].version++
	s.multiplyCore(mode, root.RawMatrix().Data)
}

// multiplyCore multiplies the core along a mode by a square matrix.
func (s *solver) multiplyCore(mode int, matrix []float64) {
	rank, inner := s.ranks[mode], product(s.ranks[mode+1:])
	old := make([]float64, rank*inner)
	for block := range slices.Chunk(s.core, len(old)) {
		copy(old, block)
		clear(block)
		for r := range rank {
			addRows(block[r*inner:][:inner], matrix[r*rank:], 1, old, inner, rank)
		}
	}
}

// orthonormalModel replaces each factor by the Q of its QR factorization, and folds R and the values' scale into the
// core. It uses the solver's memory up.
func (s *solver) orthonormalModel() Model {
	m := Model{Shape: s.shape, Ranks: s.ranks, Core: s.core}
	for mode, rank := range s.ranks {
		rows, values := s.shape[mode], s.factors[mode].values
		for row := range rows {
			copy(values[row*rank:], values[row*s.width():][:rank])
		}
		a := blas64.General{Rows: rows, Cols: rank, Stride: rank, Data: values[:rows*rank]}
		reflectors, work := make([]float64, rank), make([]float64, rank)
		lapack64.Geqrf(a, reflectors, work, len(work))
		triangle := slices.Clone(a.Data[:rank*rank])
		for r := range rank {
			clear(triangle[r*rank:][:r])
		}
		s.multiplyCore(mode, triangle)
		lapack64.Orgqr(a, reflectors, work, len(work))
		m.Factors = append(m.Factors, a.Data)
	}
	floats.Scale(1/s.scale, m.Core)
	return m
}
