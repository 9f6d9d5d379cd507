package tucker

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A sample is a tensor as Entries takes it.
type sample struct {
	shape   []int
	indices [][]int
	values  []float64
}

func (s sample) tensor() Tensor { return Entries(s.indices, s.values) }

func randomModel(shape, ranks []int, draw func() float64) *Model {
	fill := func(count int) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = draw()
		}
		return values
	}
	m := &Model{Shape: shape, Ranks: ranks}
	for mode, rows := range shape {
		m.Factors = append(m.Factors, fill(rows*ranks[mode]))
	}
	m.Core = fill(product(ranks))
	return m
}

// planted returns unsorted entries of a model of rank 2 with 1% noise. Its low indices are heavy.
func planted(shape []int, count int) sample {
	random := rand.New(rand.NewPCG(7, 7))
	s := sample{shape: shape, indices: make([][]int, len(shape))}
	for seen := map[[MaxOrder]int]bool{}; len(seen) < count; {
		var at [MaxOrder]int
		for mode, size := range shape {
			at[mode] = int(float64(size) * math.Pow(random.Float64(), 2))
		}
		if !seen[at] {
			seen[at] = true
			for mode := range shape {
				s.indices[mode] = append(s.indices[mode], at[mode])
			}
		}
	}
	ranks := make([]int, len(shape))
	for mode := range ranks {
		ranks[mode] = 2
	}
	s.values = s.predict(randomModel(shape, ranks, func() float64 { return 0.5 + random.NormFloat64()/2 }))
	noise := 0.01 * floats.Norm(s.values, 2) / math.Sqrt(float64(count))
	for i := range s.values {
		s.values[i] += noise * random.NormFloat64()
	}
	return s
}

// eachCell visits the core's cells with the product of an entry's factor values, less that of mode `skip`.
func (s sample) eachCell(m *Model, entry, skip int, visit func(cell, skipped int, weight float64)) {
	for cell := range m.Core {
		weight, rest, skipped := 1.0, cell, 0
		for mode := len(m.Ranks) - 1; mode >= 0; mode-- {
			r := rest % m.Ranks[mode]
			rest /= m.Ranks[mode]
			if mode == skip {
				skipped = r
			} else {
				weight *= m.Factors[mode][s.indices[mode][entry]*m.Ranks[mode]+r]
			}
		}
		visit(cell, skipped, weight)
	}
}

func (s sample) predict(m *Model) []float64 {
	values := make([]float64, len(s.indices[0]))
	for entry := range values {
		s.eachCell(m, entry, -1, func(cell, _ int, weight float64) { values[entry] += weight * m.Core[cell] })
	}
	return values
}

func fitOf(predicted, values []float64) float64 {
	return 1 - floats.Distance(predicted, values, 2)/floats.Norm(values, 2)
}

// reference is the method with dense matrices, and every cell visited for every entry. It returns the model's values.
func reference(t *testing.T, s sample, o Options) []float64 {
	m := randomModel(s.shape, o.Ranks, rand.New(rand.NewPCG(o.Seed, 0)).Float64)
	rms := floats.Norm(s.values, 2) / math.Sqrt(float64(len(s.values)))
	values := floats.ScaleTo(make([]float64, len(s.values)), 1/rms, s.values)
	for range o.Iterations {
		for mode := range s.shape {
			referenceFactor(t, s, values, m, mode, o.Lambda)
		}
		if !o.FixedCore {
			referenceCore(t, s, values, m)
		}
	}
	floats.Scale(rms, m.Core)
	return s.predict(m)
}

func referenceFactor(t *testing.T, s sample, values []float64, m *Model, mode int, lambda float64) {
	rank := m.Ranks[mode]
	for row := range s.shape[mode] {
		matrix, side := mat.NewDense(rank, rank, nil), mat.NewVecDense(rank, nil)
		for r := range rank {
			matrix.Set(r, r, lambda)
		}
		for entry, index := range s.indices[mode] {
			if index == row {
				d := make([]float64, rank)
				s.eachCell(m, entry, mode, func(cell, r int, weight float64) { d[r] += weight * m.Core[cell] })
				vector := mat.NewVecDense(rank, d)
				matrix.RankOne(matrix, 1, vector, vector)
				side.AddScaledVec(side, values[entry], vector)
			}
		}
		require.NoError(t, mat.NewVecDense(rank, m.Factors[mode][row*rank:][:rank]).SolveVec(matrix, side))
	}
}

// referenceCore whitens by the SVD, which differs from the solver's way by a rotation that changes no value.
func referenceCore(t *testing.T, s sample, values []float64, m *Model) {
	n, change := len(values), mat.NewDense(1, 1, []float64{1})
	for mode, rank := range m.Ranks {
		factor, rows := mat.NewDense(s.shape[mode], rank, m.Factors[mode]), mat.NewDense(n, rank, nil)
		for entry, index := range s.indices[mode] {
			rows.SetRow(entry, factor.RawRowView(index))
		}
		var svd mat.SVD
		require.True(t, svd.Factorize(rows, mat.SVDThinV))
		var v, root, inverse, white, wider mat.Dense
		svd.VTo(&v)
		root.Mul(mat.NewDiagDense(rank, svd.Values(nil)), v.T())
		root.Scale(1/math.Sqrt(float64(n)), &root)
		require.NoError(t, inverse.Inverse(&root))
		white.Mul(factor, &inverse)
		factor.Copy(&white)
		wider.Kronecker(change, &root)
		change = &wider
	}
	core := mat.NewVecDense(len(m.Core), m.Core)
	core.MulVec(change, mat.VecDenseCopyOf(core))

	design := mat.NewDense(n, len(m.Core), nil)
	for entry := range n {
		s.eachCell(m, entry, -1, func(cell, _ int, weight float64) { design.Set(entry, cell, weight) })
	}
	var residual, gradient, image mat.VecDense
	residual.MulVec(design, core)
	residual.SubVec(mat.NewVecDense(n, values), &residual)
	direction, previous := mat.NewVecDense(len(m.Core), nil), 1.0
	for range coreSteps {
		gradient.MulVec(design.T(), &residual)
		squared := mat.Dot(&gradient, &gradient)
		direction.AddScaledVec(&gradient, squared/previous, direction)
		image.MulVec(design, direction)
		step := squared / mat.Dot(&image, &image)
		core.AddScaledVec(core, step, direction)
		residual.AddScaledVec(&residual, -step, &image)
		previous = squared
	}
}
