package payload

import (
	"errors"
	"sync"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/stage/strips"
)

// A Counter adds tile number `index` to counts. One goroutine uses it, and then calls end.
type Counter func(counts []uint32, index int)

// Fit returns a fitter's table for a sample of so many of the tiles, and the coder that the table gives.
func Fit(
	f strips.Fitter, samples, tiles int, newCounter func() (count Counter, end func()),
) ([]uint32, strips.ContextCoder, error) {
	var mu sync.Mutex
	total := make([]uint32, f.Bins())
	if len(total) == 0 {
		samples = 0
	}
	parallel.Each(samples, Batch/2, func(first, stop int) {
		counts := make([]uint32, len(total))
		count, end := newCounter()
		defer end()
		for k := first; k < stop; k++ {
			count(counts, roles.Sample(k, samples, tiles))
		}
		mu.Lock()
		defer mu.Unlock()
		for bin, n := range counts {
			total[bin] += n
		}
	})
	table := f.Fit(total)
	coder, ok := f.Load(table)
	if !ok {
		return nil, nil, errors.New("the fitted coder is faulty: it cannot load the table that it made")
	}
	return table, coder, nil
}

// Load returns the coder for the table that lies between two words of a payload's body.
func Load(f strips.Fitter, body []uint32, start, end int) (strips.ContextCoder, error) {
	var table []uint32
	// A coder that counts nothing has no table, so nothing depends on where that is said to lie.
	if f.Bins() > 0 {
		if start > end || end > len(body) {
			return nil, damage.Errorf("a coder's table lies outside the payload")
		}
		table = body[start:end]
	}
	coder, ok := f.Load(table)
	if !ok {
		return nil, damage.Errorf("a coder's table is malformed")
	}
	return coder, nil
}
