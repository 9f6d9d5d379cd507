package analysis

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/base/visit"
	"github.com/gosz/gosz/internal/frame/limits"
)

// DigestLen is the most values in a [Tally.Digest].
const DigestLen = 4 * limits.Depth

// A Tally analyses an array part by part, in any order. It is safe for concurrent use.
type Tally struct {
	job codec.Job

	mu   sync.Mutex
	ends ends
}

// NewTally returns the tally of no values. Of the job, only the type, the fill values, the valid range and Detect
// count.
func NewTally(job codec.Job) *Tally { return &Tally{job: job, ends: noEnds()} }

// Add takes in a part of the array, using all cores.
func (t *Tally) Add(part codec.Array) { t.Visitor(part.Type).Whole(part.Data) }

// Visitor returns the work of [Tally.Add], for an encoder to take on. It is nil if t is.
func (t *Tally) Visitor(elements codec.Type) *visit.Visitor {
	if t == nil {
		return nil
	}
	start := startScan[float64]
	if elements.Wide() == codec.Float32 {
		start = startScan[float32]
	}
	return visit.New(func() (func([]byte), func()) {
		scan, end := start(t)
		return func(data []byte) { scan(codec.Array{Type: elements, Data: data}.Widened().Data) }, end
	})
}

// AddOnDevice is [Tally.Add] for all of a buffer in device memory, and waits for the stream. The job must have no
// valid range. It overwrites scratch, for which a buffer that fits any frame of the part is large enough.
func (t *Tally) AddOnDevice(device *gpu.Device, elements codec.Type, part, scratch gpu.Buffer, s gpu.Stream) error {
	digest, err := limits.Digest(device, elements, t.job.Fills, part, scratch, s)
	if err == nil {
		t.Add(codec.ArrayOf(digest, nil))
	}
	return err
}

// Digest returns a few values that an analysis cannot tell from the parts so far, alone or among others.
func (t *Tally) Digest() (values []float64) {
	for _, v := range t.outermost() {
		values = append(values, v.value)
		if v.repeats {
			values = append(values, v.value)
		}
	}
	return values
}

// A distinct is one of an array's values.
type distinct struct {
	value   float64
	repeats bool
}

// outermost returns the distinct values of both ends, from the least.
func (t *Tally) outermost() (all []distinct) {
	t.mu.Lock()
	defer t.mu.Unlock()
	low, high := &t.ends[0], &t.ends[1]
	for i, x := range low.values {
		if !math.IsInf(x, 0) {
			all = append(all, distinct{x + 0, low.counts[i] > 1})
		}
	}
	for i, x := range slices.Backward(high.values[:]) {
		// With few distinct values, the two ends overlap.
		if !math.IsInf(x, 0) && -x > low.last() {
			all = append(all, distinct{0 - x, high.counts[i] > 1})
		}
	}
	return all
}

// An end holds the least distinct values that an analysis has met, and then infinities.
type end struct {
	values [limits.Depth]float64
	counts [limits.Depth]uint8 // up to two, which is all that detection asks
}

// ends are the low end of an array, and the low end of its negation.
type ends [2]end

func noEnds() (e ends) {
	for i := range limits.Depth {
		e[0].values[i], e[1].values[i] = math.Inf(1), math.Inf(1)
	}
	return e
}

func (e *end) last() float64 { return e.values[limits.Depth-1] }

// add reports whether meeting x again would change nothing.
func (e *end) add(x float64, count uint8) (known bool) {
	if x > e.last() {
		return true
	}
	at, found := slices.BinarySearch(e.values[:], x)
	if !found {
		copy(e.values[at+1:], e.values[at:])
		copy(e.counts[at+1:], e.counts[at:])
		e.values[at], e.counts[at] = x, 0
	}
	e.counts[at] = min(e.counts[at]+count, 2)
	return e.counts[at] == 2
}

// A scan is one goroutine's part of a tally.
//
// Keeping the ends exactly would be slow, and detection does not need it. Once both are full, the values between
// their last entries are data, so a fill value lies further than that span beyond them. For the values within those
// fences, only the least and the greatest are kept.
type scan[T codec.Float] struct {
	job                 codec.Job
	ends                ends
	lowFence, highFence float64
	least, greatest     T // within the fences

	// Values outside the fences that would change nothing. Vectors pass over the latest, which is most often a mask.
	// The table spares plain code a search where an array has only a few distinct values, and so no fences.
	latest []T
	known  [256]T
}

func startScan[T codec.Float](t *Tally) (visit func([]byte), end func()) {
	s := &scan[T]{job: t.job, least: T(math.Inf(1)), greatest: T(math.Inf(-1))}
	for i := range s.known {
		s.known[i] = T(math.NaN())
	}
	// The values that other parts have found set the fences early. They count for nothing here.
	t.mu.Lock()
	s.ends[0].values, s.ends[1].values = t.ends[0].values, t.ends[1].values
	t.mu.Unlock()
	s.setFences()
	return func(data []byte) { s.add(raw.View[T](data)) }, func() { s.mergeInto(t) }
}

func (s *scan[T]) setFences() {
	low, high := s.ends[0].last(), -s.ends[1].last()
	s.lowFence, s.highFence = math.Inf(1), math.Inf(-1)
	if low < high {
		// A little less than the span, so that rounding cannot matter.
		reach := (high - low) * 0.875
		s.lowFence, s.highFence = max(low-reach, -math.MaxFloat64), min(high+reach, math.MaxFloat64)
	}
}

func (s *scan[T]) isFenced(x float64) bool { return x >= s.lowFence && x <= s.highFence }

func (s *scan[T]) counts(x float64) bool { return isOrdinary(x, &s.job) }

func (s *scan[T]) add(values []T) {
	least, greatest := missing.Extremes(values)
	low, high := float64(least), float64(greatest)
	if s.isFenced(low) && s.isFenced(high) && s.counts(low) && s.counts(high) {
		s.least, s.greatest = min(s.least, least), max(s.greatest, greatest)
		return
	}
	const closeLook = 64 // values that plain code takes wherever vectors stop
	for len(values) > 0 {
		values = values[simd.SkipInside(values, s.least, s.greatest, s.latest):]
		count := min(len(values), closeLook)
		for _, x := range values[:count] {
			if x < s.least || x > s.greatest {
				s.addOne(x)
			}
		}
		values = values[count:]
	}
}

func (s *scan[T]) addOne(value T) {
	slot := &s.known[raw.Bits(value)*spreader>>56]
	if *slot == value {
		return
	}
	x := float64(value)
	if s.counts(x) {
		if s.isFenced(x) {
			s.least, s.greatest = min(s.least, value), max(s.greatest, value)
			return
		}
		lowKnown, highKnown := s.ends[0].add(x, 1), s.ends[1].add(-x, 1)
		s.setFences()
		if !lowKnown || !highKnown {
			return
		}
	}
	*slot = value
	s.latest = append(s.latest[max(len(s.latest)+1-simd.MaxSkipped, 0):], value)
}

func (s *scan[T]) mergeInto(t *Tally) {
	if s.least <= s.greatest {
		s.ends[0].add(float64(s.least), 1)
		s.ends[1].add(-float64(s.greatest), 1)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for side := range s.ends {
		for i, count := range s.ends[side].counts {
			if count > 0 {
				t.ends[side].add(s.ends[side].values[i], count)
			}
		}
	}
}
