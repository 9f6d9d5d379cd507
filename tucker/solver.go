package tucker

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/gosz/gosz/internal/base/parallel"
)

// coreSteps is the number of conjugate-gradient steps on the core in each iteration.
const coreSteps = 5

// A solver runs alternating least squares. It fits the values times `scale`, which have unit RMS, so that neither the
// random start nor lambda depends on their units.
type solver struct {
	*dataset
	workers []worker
	scale   float64
	core    []float64
	factors []factor
}

func newSolver(d *dataset, workers []worker) *solver {
	const leastRMS = 1e-300 // Its inverse is finite.
	rms := d.norms[training] / math.Sqrt(float64(d.entries[training]))
	s := &solver{dataset: d, workers: workers, scale: 1 / max(rms, leastRMS), core: make([]float64, product(d.ranks))}
	random := rand.New(rand.NewPCG(d.Seed, 0))
	fill := func(values []float64) {
		for i := range values {
			values[i] = random.Float64()
		}
	}
	for mode, rows := range d.shape {
		values := make([]float64, rows*d.width())
		for row := range slices.Chunk(values, d.width()) {
			fill(row[:d.ranks[mode]])
		}
		s.factors = append(s.factors, factor{values, 1})
	}
	fill(s.core)
	return s
}

func (s *solver) run(ctx context.Context) (*Result, error) {
	result, previous := &Result{}, math.Inf(-1)
	for _, w := range s.workers {
		result.Devices = append(result.Devices, w.name())
	}
	for len(result.Iterations) < s.Iterations && !result.Converged {
		it, err := s.iterate(ctx)
		if err != nil {
			return nil, err
		}
		it.Number = len(result.Iterations) + 1
		result.Iterations = append(result.Iterations, it)
		result.Converged = math.Abs(it.Training.Fit-previous) < s.Tolerance
		previous = it.Training.Fit
		if s.Progress != nil {
			s.Progress(it)
		}
	}
	result.Model = s.orthonormalModel()
	if norm := floats.Norm(result.Core, 2); math.IsInf(norm, 0) || math.IsNaN(norm) {
		return nil, errTooLarge
	}
	return result, nil
}

func (s *solver) iterate(ctx context.Context) (it Iteration, err error) {
	start := time.Now()
	for mode := range s.shape {
		if err := s.updateFactor(ctx, mode); err != nil {
			return it, err
		}
	}
	if !s.FixedCore {
		for mode := range s.shape {
			s.whiten(mode)
		}
		if err := s.updateCore(ctx); err != nil {
			return it, err
		}
	}
	if it.Training, err = s.score(ctx, training); err != nil {
		return it, err
	}
	it.HeldOut, err = s.score(ctx, heldOut)
	it.Time = time.Since(start)
	return it, err
}

func (s *solver) newPass(what sum, v view) *pass {
	return &pass{sum: what, view: v, core: v.arrange(s.core), factors: s.factors, scale: s.scale}
}

// total runs a pass on all workers, and adds their sums in order.
func (s *solver) total(ctx context.Context, p *pass) ([]float64, error) {
	sums := make([][]float64, len(s.workers))
	run := func(_, i int) (err error) {
		sums[i], err = s.workers[i].run(ctx, p)
		return err
	}
	if err := parallel.Stream(ctx, len(sums), len(sums), parallel.Step{Do: run}); err != nil {
		return nil, err
	}
	for _, more := range sums[1:] {
		parallel.Each(len(more), 1<<16, func(start, end int) { floats.Add(sums[0][start:end], more[start:end]) })
	}
	return sums[0], nil
}

// updateFactor solves for each row of a factor. It takes a pass for each stripe of rows whose equations fit in memory.
func (s *solver) updateFactor(ctx context.Context, mode int) error {
	p := s.newPass(normalEquations, s.view(mode))
	rank, cells := s.ranks[mode], sumCells(s.ranks[mode])
	stripe := s.shape[mode]
	for _, w := range s.workers {
		stripe = min(stripe, w.capacity()/cells)
	}
	for ; p.firstRow < s.shape[mode]; p.firstRow += stripe {
		p.rows = min(stripe, s.shape[mode]-p.firstRow)
		sums, err := s.total(ctx, p)
		if err != nil {
			return err
		}
		parallel.Each(p.rows, 128, func(start, end int) {
			for i := start; i < end; i++ {
				solveRow(p.row(mode, uint32(p.firstRow+i))[:rank], sums[i*cells:][:cells], s.Lambda)
			}
		})
	}
	s.factors[mode].version++
	return nil
}

// updateCore takes conjugate-gradient steps on the core's least-squares problem, which whitened factors make well
// conditioned.
func (s *solver) updateCore(ctx context.Context) error {
	// Past this fall of the squared gradient, a step would follow rounding errors.
	const negligible = 1e-20
	p := s.newPass(coreGradient, s.coreView())
	core := p.core
	gradient, err := s.total(ctx, p)
	if err != nil {
		return err
	}
	gradient = slices.Clone(gradient)
	direction := slices.Clone(gradient)
	squared := floats.Dot(gradient, gradient)
	floor := negligible * squared
	// With the values at zero, a pass gives minus the system's matrix times its core.
	p.core, p.scale = direction, 0
	for range coreSteps {
		change, err := s.total(ctx, p)
		if err != nil {
			return err
		}
		curvature := -floats.Dot(direction, change)
		if curvature <= 0 || squared <= floor {
			break
		}
		floats.AddScaled(core, squared/curvature, direction)
		floats.AddScaled(gradient, squared/curvature, change)
		next := floats.Dot(gradient, gradient)
		floats.AddScaledTo(direction, gradient, next/squared, direction)
		squared = next
	}
	p.restore(s.core, core)
	return nil
}

func (s *solver) score(ctx context.Context, set int) (Score, error) {
	if s.entries[set] == 0 {
		return Score{}, nil
	}
	p := s.newPass(squaredError, s.coreView())
	p.set = set
	squares, err := s.total(ctx, p)
	if err != nil {
		return Score{}, err
	}
	residual := math.Sqrt(squares[0]) / s.scale
	score := Score{Entries: s.entries[set], RMSE: residual / math.Sqrt(float64(s.entries[set]))}
	if residual == 0 {
		score.Fit = 1
	} else if s.norms[set] > 0 {
		score.Fit = 1 - residual/s.norms[set]
	}
	return score, nil
}
