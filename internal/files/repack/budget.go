package repack

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/store/budget"
)

const (
	// loosestShare is the loosest relative bound to try. Any looser would let a field become a constant.
	loosestShare = 0.25

	// budgetSampleSize is the bytes, over all of a file's variables, from which a size is estimated.
	budgetSampleSize = 32 << 20

	hasRoom cf.Reason = "the size allows that"
)

// A fitting is the search for the one relative bound at which a copy fits a size. The variables that have bounds of
// their own keep them.
type fitting struct {
	*repacking
	sharing []*variable
	rawSize int // of all the file's variables
	search  budget.Search
}

// fit leaves the variables with the tightest bound at which the copy fits the budget. Its last call of write is at
// that bound. If write is nil, it goes by estimates alone.
func (r *repacking) fit(f *File, write func() (size int, _ error)) error {
	s := &fitting{repacking: r, search: budget.Search{Limit: r.Bound.Bytes(f.Size), Values: 1}}
	for _, v := range f.variables {
		if !v.isSparse() {
			s.rawSize += v.rawSize()
		}
	}
	for _, v := range f.variables {
		if v.bound.IsBudget() {
			s.sharing = append(s.sharing, v)
			s.search.Values, s.search.Loosest = s.search.Values+v.Len(), loosestShare
			continue
		}
		size, err := r.estimate(v, s.sampleSizeOf(v))
		if err != nil {
			return err
		}
		s.search.Fixed += size
	}
	s.search.Estimate, s.search.Measure = s.estimateAt, func(bound float64) (int, error) {
		if write == nil {
			return s.estimateAt(bound)
		}
		s.share(bound)
		return write()
	}
	return s.run(f.Size)
}

func (s *fitting) sampleSizeOf(v *variable) int {
	return int(budgetSampleSize * min(float64(v.rawSize())/float64(s.rawSize+1), 1))
}

// share gives the variables a relative bound, or none for zero.
func (s *fitting) share(bound float64) {
	for _, v := range s.sharing {
		v.bound, v.spared = codec.Rel(bound), ""
		if bound == 0 {
			v.bound, v.spared = codec.Bound{}, hasRoom
		}
	}
}

func (s *fitting) estimateAt(bound float64) (int, error) {
	s.share(bound)
	total := s.search.Fixed
	for _, v := range s.sharing {
		size, err := s.estimate(v, s.sampleSizeOf(v))
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

func (s *fitting) run(fileSize int) error {
	search := s.search
	// Nothing should be lost for a size that the exact values fit.
	size, err := s.estimateAt(0)
	if err == nil && min(size, fileSize) <= search.Limit {
		size, err = search.Measure(0)
	}
	if err != nil || size <= search.Limit {
		return err
	}
	var last float64
	search.Measure = func(bound float64) (int, error) {
		last = bound
		return s.search.Measure(bound)
	}
	best, err := search.Run()
	switch {
	case err != nil:
		return err
	case best.Size > search.Limit:
		return s.refuse(best)
	case best.Bound != last:
		_, err = search.Measure(best.Bound)
	}
	return err
}

func (s *fitting) refuse(loosest budget.Trial) error {
	what := fmt.Sprintf("%d bytes are too few: it takes %d", s.search.Limit, loosest.Size)
	if !slices.ContainsFunc(s.sharing, func(v *variable) bool { return v.loss != nil }) {
		return fmt.Errorf("%s, and no variable is free to lose: select some with --var", what)
	}
	return fmt.Errorf("%s even at %v, of which about %d are variables that are exact or have a bound of their own",
		what, codec.Rel(loosest.Bound), s.search.Fixed)
}
