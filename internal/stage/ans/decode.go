package ans

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// Streams are the coded form of an array, opened for its predictor.
type Streams struct {
	Model    [][]uint32 // records, which may be damaged
	Decoders []Decoder  // each may run in a goroutine of its own

	layout   *Layout
	sections int       // that are there to read
	tables   *tableSet // of each group's contexts, and then an idle one
	halves   []uint16  // of all pieces, and then some that only a damaged stream takes
	starts   []int     // of each piece among those, and of the end
}

var tablesPool sync.Pool

// SectionEnds returns how many of the coded form's bytes a reader needs for each count of sections, from one up.
func (l *Layout) SectionEnds(data []byte) ([]int, error) {
	h, end, err := l.read(&records.Reader{Record: raw.View[uint32](data)})
	if err != nil {
		return nil, err
	}
	var ends []int
	for section := range slices.Chunk(h.pieces, h.streams) {
		end += sum(section)
		ends = append(ends, 4*parallel.Count(end, 2))
	}
	return ends, nil
}

// Open reads the head of what [Layout.Encode] made, which may be damaged. With fewer than all sections, the data may
// end after those. The caller must close the streams.
func (l *Layout) Open(data []byte, sections int) (*Streams, error) {
	r := records.Reader{Record: raw.View[uint32](data)}
	h, headEnd, err := l.read(&r)
	if err != nil {
		return nil, err
	}
	s := &Streams{Model: h.model, layout: l, sections: sections, starts: make([]int, 1, sections*h.streams+1)}
	for i, n := range h.pieces[:sections*h.streams] {
		s.starts = append(s.starts, s.starts[i]+int(n))
	}
	length := s.starts[len(s.starts)-1]
	if size := 4 * parallel.Count(headEnd+length, 2); size > len(data) || size < len(data) && sections == l.Sections {
		return nil, damage.Errorf("the streams take %d bytes, but the payload has %d", size, len(data))
	}
	s.halves = halvesPool.Get(length + simd.Overrun)
	copy(s.halves, raw.View[uint16](data)[headEnd:][:length])
	s.loadTables(&r, h.spans)
	s.Decoders = make([]Decoder, h.streams)
	for i := range s.Decoders {
		s.Decoders[i].start(s, i, h.states)
	}
	return s, nil
}

func (s *Streams) loadTables(r *records.Reader, spans []uint32) {
	contexts, spanLen, next := s.layout.contexts(), s.layout.spanLen(), r.At
	s.tables = reuse.From[tableSet](&tablesPool).sized(s.layout.Groups * (len(contexts) + 1))
	for g := range s.layout.Groups {
		first := g * (len(contexts) + 1)
		for i, c := range contexts {
			if number := g*len(contexts) + i; number%spanLen == 0 {
				r.At, next = next, next+int(spans[number/spanLen])
			}
			s.tables.load(first+i, c, new(c.read(r)))
		}
		s.tables.copy(first+len(contexts), &idleTable)
	}
}

// Check returns an error unless each stream has ended just as a sound one does.
func (s *Streams) Check() error {
	for i := range s.Decoders {
		if !s.Decoders[i].isDone() {
			return damage.Errorf("stream %d of %d is malformed", i, len(s.Decoders))
		}
	}
	return nil
}

// Close gives the memory back.
func (s *Streams) Close() {
	if s.tables != nil { // Streams that are replayed have none.
		tablesPool.Put(s.tables)
	}
	halvesPool.Put(s.halves)
}

// A Decoder reads one stream, which may be damaged. It starts in the first group and the first section.
type Decoder struct {
	in              simd.Reader
	streams         *Streams
	number, section int
	isSilent, isBad bool
	replay          *replay // in place of all that, behind another coder
	lane            int     // of the next call that takes a single symbol
}

// silence is what a stream without halves reads.
var silence [simd.Overrun]uint16

func (d *Decoder) start(s *Streams, number, states int) {
	d.streams, d.number = s, number
	d.in.Shape(states, s.layout.lanes())
	d.Enter(0, 0)
	first, end := d.piece()
	if d.isSilent = first == end; d.isSilent || end-first < 2*states {
		d.in.Halves, d.isBad = silence[:], !d.isSilent
		return
	}
	copy(raw.View[uint16](d.in.States[:states]), s.halves[first:])
	d.in.Halves, d.in.At, d.in.Limit = s.halves, first+2*states, end+1
	d.isBad = slices.Min(d.in.States[:states]) < leastState
}

// piece returns where the stream's halves in its section start and end.
func (d *Decoder) piece() (first, end int) {
	i := d.section*len(d.streams.Decoders) + d.number
	return d.streams.starts[i], d.streams.starts[i+1]
}

// endPiece notes whether just the piece's halves have been taken.
func (d *Decoder) endPiece() {
	first, end := d.piece()
	d.isBad = d.isBad || d.isSilent && first != end || !d.isSilent && d.in.At != end
}

// Enter goes on with a run of some group and section. The section must be among those that were opened.
func (d *Decoder) Enter(group, section int) {
	if d.replay != nil {
		return
	}
	tables := len(d.streams.tables.all) / d.streams.layout.Groups
	d.in.Tables = d.streams.tables.all[group*tables:][:tables]
	for d.section < section {
		d.endPiece()
		if d.section++; !d.isSilent && !d.isBad {
			first, end := d.piece()
			d.in.At, d.in.Limit = first, end+1
		}
	}
}

func (d *Decoder) isDone() bool {
	if d.replay != nil {
		return d.replay.isDone()
	}
	d.Enter(0, d.streams.sections-1)
	d.endPiece()
	isAtStart := !slices.ContainsFunc(d.in.States[:d.in.Count()], func(x uint32) bool { return x != leastState })
	return !d.isBad && (isAtStart || d.isSilent || d.streams.sections < d.streams.layout.Sections)
}

// Steps takes whole steps. It sets each lane's output to its symbol times 16, plus its step's raw bits. A context past
// the last leaves a lane idle, with zero. It returns the lanes that have had a marked symbol.
func (d *Decoder) Steps(out, contexts []uint32) (marked uint32) {
	if d.replay == nil {
		if marked, ok := d.in.TakeSteps(out, contexts); ok {
			return marked
		}
	}
	for ; len(contexts) >= Lanes; out, contexts = out[Lanes:], contexts[Lanes:] {
		if d.replay != nil {
			marked |= d.replay.take(out[:Lanes], contexts[:Lanes])
			continue
		}
		marked |= d.take(out, contexts[:d.in.Lanes], 0)
		clear(out[d.in.Lanes:Lanes])
	}
	return marked
}

// take gives the contexts to the states in turn, from that of a lane. They must be no more than a step has.
func (d *Decoder) take(out, contexts []uint32, lane int) (marked uint32) {
	in := &d.in
	at, last, idle := min(in.At, in.Limit), in.Count()-1, uint32(len(in.Tables)-1)
	halves, taken := (*[2 * Lanes]uint16)(in.Halves[at:]), uint32(0)
	for i, context := range contexts {
		// A small array has many idle lanes, and each would make the next that shares its state wait.
		if context >= idle {
			out[i] = 0
			continue
		}
		t, x := &in.Tables[context], in.States[(lane+i)&last%Lanes]
		symbol := uint32(t.Symbols[placeOf(x%slots)])
		entry := t.Entries[symbol]
		x = entry>>frequencyAt*(x>>scaleBits) + (x-entry>>decodingStartAt)%slots
		out[i] = symbol<<StepBits | x&(1<<(entry&widthMask)-1)
		marked |= entry / markFlag & 1 << (i % Lanes)
		x >>= entry & widthMask
		// Whether a half moves is close to a coin toss, and Go would branch on it, since a later load depends on it.
		moves := uint32((uint64(x) - leastState) >> 63)
		in.States[(lane+i)&last%Lanes] = x ^ (x^(x<<halfBits|uint32(halves[taken%(2*Lanes)])))&-moves
		taken += moves
	}
	in.At = at + int(taken)
	return marked
}

// Round takes a step of raw bits, of which each lane has up to [RoundBits].
func (d *Decoder) Round(out, widths *[Lanes]uint32) {
	if d.replay != nil {
		d.replay.takeRound(out[:], widths[:])
	} else if !d.in.TakeRound(out, widths) {
		d.takeRound(out[:], widths[:d.in.Lanes], 0)
		clear(out[d.in.Lanes:])
	}
}

// takeRound is take for raw bits.
func (d *Decoder) takeRound(out, widths []uint32, lane int) {
	in := &d.in
	at, last := min(in.At, in.Limit), in.Count()-1
	for i, width := range widths {
		x := in.States[(lane+i)&last%Lanes]
		out[i], x = x&(1<<(width&widthMask)-1), x>>(width&widthMask)
		if x < leastState {
			x, at = x<<halfBits|uint32(in.Halves[at]), at+1
		}
		in.States[(lane+i)&last%Lanes] = x
	}
	in.At = at
}

// Raw is the inverse of [AppendRaw].
func (d *Decoder) Raw(values *[Lanes]uint64, widths *[Lanes]uint8) {
	*values = [Lanes]uint64{}
	for from, lanes := uint8(0), lanesOver(widths, 0); lanes != 0; lanes = lanesOver(widths, from) {
		var out, own [Lanes]uint32
		for left := lanes; left != 0; left &= left - 1 {
			lane := bits.TrailingZeros32(left) % Lanes
			own[lane] = uint32(roundWidth(widths[lane], from))
		}
		d.Round(&out, &own)
		for ; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros32(lanes) % Lanes
			values[lane] |= uint64(out[lane]) << (from & 63)
		}
		from += RoundBits
	}
}
