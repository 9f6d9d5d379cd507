package tucker

import (
	"fmt"

	"github.com/gosz/gosz/internal/base/parallel"
)

// A Model is a core and one factor for each mode. Its value at (i, j, …) is the sum over the core's cells (p, q, …) of
// Core[p, q, …] × Factors[0][i, p] × Factors[1][j, q] × ….
type Model struct {
	Shape, Ranks []int
	Core         []float64   // of shape Ranks, with the last index fastest
	Factors      [][]float64 // Shape[m] rows of Ranks[m] values each
}

// At returns the model's values, where entry i has the index indices[m][i] in mode m, counted from 0.
// It runs on all CPU cores, and is fastest if neighbouring entries share their first indices.
func (m *Model) At(indices [][]int) ([]float64, error) {
	if err := m.check(indices); err != nil {
		return nil, err
	}
	values := make([]float64, len(indices[0]))
	parallel.Each(len(values), 1024, func(start, end int) {
		// cores[k] is the core contracted with the entry's rows of the first k modes.
		cores := [][]float64{m.Core}
		for mode, rank := range m.Ranks {
			cores = append(cores, make([]float64, len(cores[mode])/rank))
		}
		for i := start; i < end; i++ {
			isShared := i > start
			for mode, rank := range m.Ranks {
				isShared = isShared && indices[mode][i] == indices[mode][i-1]
				if !isShared {
					next := cores[mode+1]
					clear(next)
					addRows(next, m.Factors[mode][indices[mode][i]*rank:], 1, cores[mode], len(next), rank)
				}
			}
			values[i] = cores[len(m.Ranks)][0]
		}
	})
	return values, nil
}

func (m *Model) check(indices [][]int) error {
	order := len(m.Shape)
	if err := checkOrder(order); err != nil {
		return err
	}
	if len(m.Ranks) != order || len(m.Factors) != order || len(m.Core) != product(m.Ranks) || len(m.Core) == 0 {
		return fmt.Errorf("a core of %d cells and %d factors do not make a model of shape %v and ranks %v",
			len(m.Core), len(m.Factors), m.Shape, m.Ranks)
	}
	if len(indices) != order {
		return fmt.Errorf("the coordinates have %d modes, but the model has %d", len(indices), order)
	}
	for mode, size := range m.Shape {
		if len(m.Factors[mode]) != size*m.Ranks[mode] {
			return fmt.Errorf("a factor of %d values is not %d by %d", len(m.Factors[mode]), size, m.Ranks[mode])
		}
		for i, index := range indices[mode] {
			if index < 0 || index >= size {
				return fmt.Errorf("entry %d: the index %d lies outside the shape %v", i, index, m.Shape)
			}
		}
	}
	return checkLengths(indices, len(indices[0]))
}
