package missing

import (
	"math"

	"github.com/gosz/gosz/internal/base/raw"
)

const setBits = 10

// A Set tests single values for being fill values, with one look nearly always. FillSet in set.cuh is its twin.
type Set[T Float] struct {
	slots [1 << setBits]T // NaN for none, or infinity where two fill values meet
	all   Fills[T]
}

// NewSet returns the set of some values of T.
func NewSet[T Float](values []float64) *Set[T] {
	s := &Set[T]{all: NewFills[T](values)}
	for i := range s.slots {
		s.slots[i] = T(math.NaN())
	}
	for _, fill := range s.all {
		if slot := &s.slots[slotOf(fill)]; *slot != *slot {
			*slot = fill
		} else {
			*slot = T(math.Inf(1))
		}
	}
	return s
}

// slotOf gives both zeros one slot, since they are equal. The multiplier gives each conventional code a slot of its
// own: a value that falls where two meet is compared with them all, and on a GPU its whole warp waits for that.
func slotOf[T Float](x T) uint32 {
	bits := raw.Bits(x)
	if x == 0 {
		bits = 0
	}
	return uint32(bits^bits>>32) * 0x9e3779c1 >> (32 - setBits)
}

// IsSpecial reports whether x is NaN, an infinity or a fill value.
func (s *Set[T]) IsSpecial(x T) bool {
	slot := s.slots[slotOf(x)]
	return x-x != 0 || slot == slot && s.has(x, slot)
}

func (s *Set[T]) has(x, slot T) bool { return x == slot || slot-slot != 0 && s.all.Has(x) }
