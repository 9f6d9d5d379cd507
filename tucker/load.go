package tucker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/tucker/internal/tns"
)

// The sets of entries.
const (
	training = iota
	heldOut
	setCount
)

// A dataset is a tensor in sorted batches.
type dataset struct {
	plan
	store
	batches []*batch
	entries [setCount]int
	norms   [setCount]float64
	counts  [][]float64 // of the training entries, by mode and row
}

// A record is an entry as it was read: the coordinates, and then the value and the line in two words each.
type record []uint32

func recordWords(order int) int { return order + 4 }

func (r record) coordinates() []uint32 { return r[:len(r)-4] }
func (r record) value() float64        { return math.Float64frombits(r.pair(len(r) - 4)) }
func (r record) line() int             { return int(r.pair(len(r) - 2)) }
func (r record) pair(at int) uint64    { return uint64(r[at]) | uint64(r[at+1])<<32 }

// A run is the records that will make one batch.
type run struct {
	blob
	set int
}

// A loader takes entries in the order of the input. No batch can be sorted until all are in, and the shape is known.
type loader struct {
	plan
	store
	tensor   Tensor
	runs     []run
	open     [setCount][]uint32 // the records of the runs that are not yet full
	runWords int
	entries  [setCount]int
	previous []uint32 // the last entry's coordinates
	isSorted bool     // whether the coordinates have only risen, which rules out duplicates
}

func load(ctx context.Context, tensor Tensor, o *Options) (_ *dataset, err error) {
	if tensor.read == nil {
		return nil, errors.New("the tensor is from neither Text nor Entries")
	}
	l := &loader{plan: plan{Options: o}, tensor: tensor, isSorted: true}
	l.folder, l.room = o.SpillFolder, l.keptBytes()
	defer func() { err = cmp.Or(err, l.close()) }()

	err = tensor.read(l.sumsBytes(), func(e *tns.Entries) error { return cmp.Or(context.Cause(ctx), l.add(e)) })
	if err != nil {
		return nil, err
	}
	switch {
	case l.shape == nil:
		return nil, errors.New("the tensor has no entries")
	case l.entries[training] == 0:
		return nil, fmt.Errorf("all %d entries are held out: lower the share", l.entries[heldOut])
	}
	if err := cmp.Or(l.endRun(training), l.endRun(heldOut)); err != nil {
		return nil, err
	}
	l.open = [setCount][]uint32{}
	if !l.isSorted {
		if err := l.checkDuplicates(ctx); err != nil {
			return nil, err
		}
	}
	d := &dataset{plan: l.plan, entries: l.entries}
	d.folder, d.room = o.SpillFolder, d.keptBytes()-d.modelBytes()
	if err := l.sortInto(ctx, d); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// start is called once the order is known.
func (l *loader) start(order int) error {
	if len(l.Ranks) != 1 && len(l.Ranks) != order {
		return fmt.Errorf("%d ranks are given for a tensor of order %d: give one, or one a mode", len(l.Ranks), order)
	}
	if l.Shape != nil && len(l.Shape) != order {
		return fmt.Errorf("the shape has %d modes, but the tensor has %d", len(l.Shape), order)
	}
	l.shape, l.ranks = slices.Repeat([]int{1}, order), slices.Repeat([]int{1}, order)
	l.runWords = l.batchLength() * recordWords(order)
	for mode, size := range l.Shape {
		if err := l.grow(mode, size); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) add(e *tns.Entries) error {
	if l.shape == nil {
		if err := l.start(e.Order); err != nil {
			return err
		}
	}
	// The choice rests on the coordinates, so the order of the lines does not change it.
	threshold := uint64(math.Ldexp(l.HoldOut, 64))
	for i, line := range e.Lines {
		coordinates := e.Coordinates[i*e.Order:][:e.Order]
		for mode, index := range coordinates {
			if int(index) < l.shape[mode] {
				continue
			}
			if err := l.admit(mode, int(index)); err != nil {
				given := int(index) + l.tensor.firstIndex
				return fmt.Errorf("%s %d: with the index %d, %w", l.tensor.unit, line, given, err)
			}
		}
		l.isSorted = l.isSorted && slices.Compare(l.previous, coordinates) < 0
		l.previous = coordinates
		set := training
		if threshold > 0 && hash(coordinates, l.Seed) < threshold {
			set = heldOut
		}
		if err := l.addRecord(set, coordinates, math.Float64bits(e.Values[i]), uint64(line)); err != nil {
			return err
		}
	}
	l.previous = slices.Clone(l.previous)
	return nil
}

// admit takes an index beyond the shape so far.
func (l *loader) admit(mode, index int) error {
	if l.Shape != nil {
		return fmt.Errorf("it lies outside the shape %v", l.Shape)
	}
	return l.grow(mode, index+1)
}

func (l *loader) addRecord(set int, coordinates []uint32, value, line uint64) error {
	words := l.open[set]
	at, order := len(words), len(coordinates)
	if at == cap(words) {
		// A small tensor stays small, and a large one skips the many steps by which append would grow.
		size := min(l.runWords, max(1024, 16*l.entries[set])*recordWords(order))
		words = append(touched(size)[:0], words...)
	}
	words = words[:at+order]
	for mode, index := range coordinates {
		words[at+mode] = index
	}
	l.open[set] = append(words, uint32(value), uint32(value>>32), uint32(line), uint32(line>>32))
	l.entries[set]++
	if len(l.open[set]) == l.runWords {
		return l.endRun(set)
	}
	return nil
}

// touched returns new memory whose pages all cores have brought in. The loader runs on one, and page faults would take
// half of its time.
func touched(size int) []uint32 {
	words := make([]uint32, size)
	parallel.Each(size, 1<<19, func(start, end int) { clear(words[start:end]) })
	return words
}

func (l *loader) endRun(set int) error {
	if len(l.open[set]) == 0 {
		return nil
	}
	b, err := l.put(raw.View[byte](l.open[set]))
	l.runs = append(l.runs, run{b, set})
	l.open[set] = l.open[set][:0]
	if b.kept != nil {
		l.open[set] = nil
	}
	return err
}

// sortInto turns each run into a batch, on as many cores as memory allows.
func (l *loader) sortInto(ctx context.Context, d *dataset) error {
	d.batches = make([]*batch, len(l.runs))
	for _, rows := range d.shape {
		d.counts = append(d.counts, make([]float64, rows))
	}
	sorterBytes := l.batchLength() * maxBatchBytes(l.order())
	if l.file != nil {
		sorterBytes *= 2 // A spilled run needs a buffer too.
	}
	count := max(1, min(runtime.GOMAXPROCS(0), l.workBytes()/sorterBytes))
	sorters := make(chan *sorter, count)
	for range count {
		sorters <- &sorter{plan: &d.plan}
	}
	var counting sync.Mutex
	err := parallel.Ranges(len(l.runs), 1, func(i, _ int) error {
		s := <-sorters
		defer func() { sorters <- s }()
		records, err := l.get(l.runs[i].blob, &s.input)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		b, data := s.sort(raw.View[uint32](records), l.runs[i].set)
		l.runs[i].kept = nil
		if b.set == training {
			counting.Lock()
			b.countRows(data, d.counts)
			counting.Unlock()
		}
		b.blob, err = d.put(data)
		if b.kept != nil {
			s.output = nil
		}
		d.batches[i] = b
		return err
	})
	if err != nil {
		return err
	}
	for _, b := range d.batches {
		d.norms[b.set] = math.Hypot(d.norms[b.set], b.norm)
	}
	if math.IsInf(d.norms[training]+d.norms[heldOut], 0) {
		return errTooLarge
	}
	return nil
}

var errTooLarge = errors.New("the values are too large for float64 arithmetic: scale them down")

// hash mixes coordinates with the steps of SplitMix64.
func hash(coordinates []uint32, seed uint64) uint64 {
	h := seed * 0xd1342543de82ef95
	for _, index := range coordinates {
		h += uint64(index) + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}
