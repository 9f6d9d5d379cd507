package ans

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// A group has a word for each entry that a step can name: first its count, and then what an encoder needs.
type group [1 << entryBits]uint32

var (
	groupsPool reuse.Pool[group]
	halvesPool reuse.Pool[uint16]
)

// bitsForState returns what a stream must have for each of its states. A state wastes about 24. A store's small chunks
// are so short that they would get only a few, and each step would wait for the last: 3% more bytes read 10% sooner.
func (l *Layout) bitsForState() uint64 {
	if l.Values <= 1<<13 {
		return 256
	}
	return 2048
}

// Encode appends the coded form of a listing, which is whole words.
func (l *Layout) Encode(dst []byte, listing Listing) []byte {
	groups := l.count(listing.Runs)
	defer groupsPool.Put(groups)
	var tables, w records.Writer
	spans, cost := l.fit(&tables, groups)
	h := head{
		streams: listing.Streams, pieces: make([]uint32, l.Sections*listing.Streams),
		spans: spans, model: listing.Model,
	}
	fewest, most := l.stateRange()
	for h.states = fewest; h.states < most && cost>>costBits >= uint64(2*h.states*h.streams)*l.bitsForState(); {
		h.states *= 2
	}
	pieces := make([][]uint16, len(h.pieces))
	parallel.Each(h.streams, 1, func(stream, _ int) {
		for section, piece := range l.encodeStream(listing, stream, groups, h.states) {
			if i := section*h.streams + stream; section < l.Sections {
				pieces[i], h.pieces[i] = piece, uint32(len(piece))
			}
		}
	})
	l.write(&w, &h)
	w.PutAll(tables.Record(), tables.Len())
	start, headSize := len(dst), 2*parallel.Count(w.Len(), halfBits)
	dst = append(slices.Grow(dst, headSize+2*sum(h.pieces)+2), w.Bytes(headSize)...)
	for _, piece := range pieces {
		dst = append(dst, raw.View[byte](piece)...)
	}
	return append(dst, make([]byte, (len(dst)-start)%4)...)
}

// count stops at the largest count, since a symbol that occurs must keep a share.
func (l *Layout) count(runs []Run) []group {
	const taskLen = 1 << 21 // values, against which a task's own counts cost nothing
	totals, tasks := l.newCounts(), parallel.Count(l.Values, taskLen)
	if tasks <= 1 {
		l.addCounts(totals, runs)
		return totals
	}
	var mu sync.Mutex
	parallel.Each(len(runs), parallel.Count(len(runs), tasks), func(first, end int) {
		own := l.newCounts()
		defer groupsPool.Put(own)
		l.addCounts(own, runs[first:end])
		mu.Lock()
		defer mu.Unlock()
		for g := range totals {
			for entry, n := range &own[g] {
				totals[g][entry] = uint32(min(uint64(totals[g][entry])+uint64(n), math.MaxUint32))
			}
		}
	})
	return totals
}

func (l *Layout) newCounts() []group {
	groups := groupsPool.Get(l.Groups)
	clear(groups)
	return groups
}

func (l *Layout) addCounts(groups []group, runs []Run) {
	lanes := parallel.Count(l.lanes(), 4) * 4
	for _, run := range runs {
		counts := &groups[run.Group]
		for steps := run.Steps; len(steps) >= Lanes; steps = steps[Lanes:] {
			for _, four := range raw.View[uint64](steps[:lanes]) {
				// A mask or a flat place fills whole steps with one entry, whose count would be a chain of waits.
				if four == four>>16|four<<48 {
					counts[four&entryMask] += 4
					continue
				}
				counts[four&entryMask]++
				counts[four>>16&entryMask]++
				counts[four>>32&entryMask]++
				counts[four>>48&entryMask]++
			}
		}
	}
}

// fit writes the tables for the groups' counts, and puts an encoder's entries in their place. It returns the bits of
// each span, and about what all symbols cost.
func (l *Layout) fit(w *records.Writer, groups []group) (spans []uint32, cost uint64) {
	contexts, spanLen := l.contexts(), l.spanLen()
	spans = make([]uint32, parallel.Count(l.Groups*len(contexts), spanLen))
	for g := range groups {
		entries := groups[g][:]
		for i, c := range contexts {
			before := w.Len()
			own, ownCost := c.choose(entries[c.entry:])
			c.write(w, &own)
			if ownCost > 0 {
				c.loadCoding(entries, &own)
			}
			spans[(g*len(contexts)+i)/spanLen] += uint32(w.Len() - before)
			cost += ownCost
		}
		copy(entries[l.FirstRaw():l.entries()], rawCoding[:])
	}
	return spans, cost
}

// encodeStream returns a stream's halves in each section. The first has its states, unless it needs no halves at all.
func (l *Layout) encodeStream(listing Listing, stream int, groups []group, states int) (pieces [MaxSections][]uint16) {
	var runs []*Run
	room, isSilent := 2*Lanes+simd.Overrun, true
	for i := stream; i < len(listing.Runs); i += listing.Streams {
		run := &listing.Runs[i]
		runs, room = append(runs, run), room+len(run.Steps)
		isSilent = isSilent && groups[run.Group].areSilent(run.Steps)
	}
	if isSilent {
		return pieces
	}
	e := newEncoder(halvesPool.Get(room), states)
	defer halvesPool.Put(e.halves)
	for section := l.Sections - 1; section >= 0; section-- {
		end := e.at
		for ; len(runs) > 0 && runs[len(runs)-1].Section >= section; runs = runs[:len(runs)-1] {
			run := runs[len(runs)-1]
			e.put(run.Steps, &groups[run.Group], l.lanes())
		}
		if section == 0 {
			e.putStates()
		}
		pieces[section] = slices.Clone(e.halves[e.at:end])
	}
	return pieces
}

// areSilent reports whether some steps are what a state of zero gives for ever: the first slot, and raw bits of zero.
func (g *group) areSilent(steps []uint16) bool {
	for _, step := range steps {
		if step > entryMask || g[step&entryMask]>>startAt%slots != 0 {
			return false
		}
	}
	return true
}

// An encoder takes the last step first, since a decoder undoes its work in reverse. So it writes halves backwards.
type encoder struct {
	states [Lanes]uint32
	count  int // of the states
	halves []uint16
	at     int
}

func newEncoder(halves []uint16, states int) encoder {
	e := encoder{count: states, halves: halves, at: len(halves)}
	for i := range states {
		e.states[i] = leastState
	}
	return e
}

// put takes whole steps, of which only so many lanes are in use.
func (e *encoder) put(steps []uint16, entries *group, lanes int) {
	words := (*[1 << entryBits]uint32)(entries)
	if at, ok := simd.PutSteps(e.halves, e.at, e.states[:e.count], steps, words, lanes); ok {
		e.at = at
		return
	}
	for first := len(steps) - Lanes; first >= 0; first -= Lanes {
		e.putLanes(steps[first:][:lanes], entries)
	}
}

// putLanes gives the steps to the states in turn.
func (e *encoder) putLanes(steps []uint16, entries *group) {
	at, halves, last := e.at, e.halves, e.count-1
	for i := len(steps) - 1; i >= 0; i-- {
		entry, x := entries[steps[i]&entryMask], e.states[i&last%Lanes]
		others, width := entry>>othersAt, entry&widthMask
		// Whether a half moves is close to a coin toss, so it is written in any case and no branch decides.
		halves[at-1] = uint16(x)
		if x > (^entry|(1<<othersAt-1))>>width {
			x, at = x>>halfBits, at-1
		}
		x = x<<width | uint32(steps[i]&^entryMask)<<width>>16
		e.states[i&last%Lanes] = x + x/(slots-others)*others + entry>>startAt%slots
	}
	e.at = at
}

func (e *encoder) putStates() {
	e.at -= 2 * e.count
	copy(e.halves[e.at:], raw.View[uint16](e.states[:e.count]))
}
