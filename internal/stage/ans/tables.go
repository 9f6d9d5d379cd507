package ans

import "github.com/gosz/gosz/internal/base/simd"

// The frequencies of a table add up to its slots.
const scaleBits, slots = 12, 1 << 12

// A state lies from leastState up to 2^32, and moves half a word at a time.
const leastState, halfBits = 1 << 16, 16

// Below the fine slots, a symbol's slots start at a multiple of grain. So a kilobyte finds the symbol of any slot.
const grain = 8

// firstFine returns the first fine slot. All symbols that have less than a grain fit from there on.
func (a *Alphabet) firstFine() uint32 { return uint32(slots-(grain-1)*len(a.widths)) / grain * grain }

// shares are in proportion to the symbols' chances, and at most 2^16.
type shares [maxSymbols]uint32

// A part is one symbol's slots.
type part struct{ start, frequency uint32 }

// deal gives each symbol that has a share at least one slot. The likeliest comes first, and the rare ones last.
func (a *Alphabet) deal(all *shares) (parts [maxSymbols]part) {
	own, likeliest := all[:len(a.widths)], 0
	var total, rare, coarse, fine uint32
	for s, share := range own {
		if total += share; share > own[likeliest] {
			likeliest = s
		}
	}
	for _, share := range own {
		if share > 0 && share*slots < total {
			rare++
		}
	}
	for s, share := range own {
		if share == 0 || s == likeliest {
			continue
		}
		frequency := max((2*share*(slots-rare)+total)/(2*total), 1)
		if parts[s].frequency = frequency; frequency >= grain {
			parts[s].start, coarse = coarse, coarse+frequency
		} else {
			parts[s].start, fine = fine, fine+frequency
		}
	}
	firstFine := a.firstFine()
	border := func(slot uint32) uint32 {
		if slot < firstFine {
			return (slot + grain/2) / grain * grain
		}
		return slot
	}
	for s, p := range parts[:len(own)] {
		if p.frequency >= grain {
			start := slots - fine - coarse + p.start
			parts[s] = part{border(start), border(start+p.frequency) - border(start)}
		} else if p.frequency > 0 {
			parts[s].start += slots - fine
		}
	}
	parts[likeliest] = part{0, border(slots - fine - coarse)}
	return parts
}

// An encoder's entry has the slots of all other symbols, the start, and the count of raw bits.
const othersAt, startAt, widthMask = 20, 8, 31

func codingEntry(p part, width uint8) uint32 {
	return (slots-p.frequency)%slots<<othersAt | p.start<<startAt | uint32(width)
}

func (a *Alphabet) setCoding(entries []uint32, parts *[maxSymbols]part) {
	for s := range a.widths {
		entries[s] = codingEntry(parts[s], a.traits[s]&widthMask)
	}
}

// rawCoding has the entries of the rounds. Each has every slot, so its start adds the bits that the step lacks.
var rawCoding = func() (entries [rawEntries]uint32) {
	for width := range uint8(RoundBits + 1) {
		for low := range uint32(1) << (max(width, StepBits) - StepBits) {
			entries[RawStep(0, low, width)&entryMask] = codingEntry(part{low, slots}, width)
		}
	}
	return entries
}()

// A table is what a decoder has for a context.
type table = simd.Table

// A decoder's entry has the frequency, the start, this flag for a marked symbol, and the count of raw bits.
const frequencyAt, decodingStartAt, markFlag = 19, 7, 32

// placeOf returns where a table has a slot's symbol.
func placeOf(slot uint32) uint32 {
	// This takes no branch, which max would.
	further := int32(slot-slot/grain) - (simd.FirstFine - simd.FirstFine/grain)
	return slot/grain + uint32(further&^(further>>31))
}

func (a *Alphabet) setTable(t *table, parts *[maxSymbols]part) {
	for s, p := range parts[:len(a.widths)] {
		t.Entries[s] = p.frequency<<frequencyAt | p.start<<decodingStartAt | uint32(a.traits[s])
		places := t.Symbols[placeOf(p.start):placeOf(p.start+p.frequency)]
		for i := range places {
			places[i] = uint8(s)
		}
	}
}

// idleTable leaves a state as it is.
var idleTable = table{Entries: [simd.TableEntries]uint32{slots << frequencyAt}}

// A tableSet remembers which of its tables are built in, since the next small array will need many of the same.
type tableSet struct {
	all     []table
	sources []*table
}

// sized returns the set, with so many tables.
func (s *tableSet) sized(count int) *tableSet {
	if cap(s.all) < count {
		s.all, s.sources = make([]table, count), make([]*table, count)
	}
	s.all = s.all[:count]
	return s
}

func (s *tableSet) copy(i int, source *table) {
	if s.sources[i] != source {
		s.all[i], s.sources[i] = *source, source
	}
}

func (s *tableSet) load(i int, c context, own *choice) {
	if own.isOwn {
		c.setTable(&s.all[i], new(c.partsOf(own)))
		s.sources[i] = nil
	} else {
		s.copy(i, &c.builtins[own.builtin].table)
	}
}
