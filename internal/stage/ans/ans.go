// Package ans is interleaved rANS coding, with a table for each context that is fitted to the array. The headers
// beside it are its twin, and docs/spec/rans.md describes what it writes.
//
// A predictor lists its work as steps of 32 lanes. A lane's step is a symbol in a context, with up to four raw bits.
// Counting the steps gives the tables, and coding them then leaves nothing to decide.
package ans

import (
	"encoding/binary"
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
)

// Lanes is how many symbols a stream takes in one step.
const Lanes = 32

// A symbol's own step has its lowest few raw bits. The others follow in rounds, a step for each.
const (
	StepBits  = 4
	RoundBits = 10
)

// A step has the number of an entry in its low bits, and its raw bits at the top. The entries after the contexts' stand
// for a round: one for each width up to StepBits, and then one for each value of a wider round's other bits.
const (
	entryBits  = 12
	entryMask  = 1<<entryBits - 1
	rawEntries = StepBits - 1 + 2<<(RoundBits-StepBits)
)

// The most kinds of context and sections that a layout may have.
const (
	MaxKinds    = 4
	MaxSections = 4
)

// A Kind is some contexts that have one alphabet.
type Kind struct {
	Alphabet *Alphabet
	Pitch    int     // the entries from one context to the next
	Defaults []uint8 // for each context, the built-in table that suits it best as a rule
}

// A Layout describes a predictor's streams. It depends only on the array's type and shape.
type Layout struct {
	Kinds        []Kind // the contexts are numbered through them in order
	Groups       int    // each has a table for every context
	Sections     int    // a reader may stop after any
	Streams      int    // the most
	ModelRecords int
	Values       int
	Lanes        int // so many of the first lanes are ever used; zero for all
}

// Contexts returns how many there are in a group.
func (l *Layout) Contexts() (count int) {
	for _, k := range l.Kinds {
		count += len(k.Defaults)
	}
	return count
}

// Entry returns the entry of a context's first symbol. Past the last context, that is [Layout.FirstRaw].
func (l *Layout) Entry(context int) (entry uint16) {
	for _, k := range l.Kinds {
		passed := min(context, len(k.Defaults))
		entry, context = entry+uint16(passed*k.Pitch), context-passed
	}
	return entry
}

// FirstRaw returns the entry after those of the contexts. It is also the step of a lane that has nothing to code.
func (l *Layout) FirstRaw() uint16 { return l.Entry(l.Contexts()) }

// entries returns how many there are in a group.
func (l *Layout) entries() int { return int(l.FirstRaw()) + rawEntries }

// A context is what the coder needs to know of one.
type context struct {
	*Alphabet
	entry int // of its first symbol
	usual int // its default among the built-in tables
}

func (l *Layout) contexts() []context {
	all, entry := make([]context, 0, l.Contexts()), 0
	for _, k := range l.Kinds {
		k.Alphabet.prepare()
		for _, usual := range k.Defaults {
			all, entry = append(all, context{k.Alphabet, entry, int(usual)}), entry+k.Pitch
		}
	}
	return all
}

// Up to smallLen values, every byte counts and no GPU is filled. From largeLen on, a GPU's speed counts most.
const smallLen, largeLen = 1 << 17, 1 << 21

// spanLen returns how many tables a reader must take in order. The head says where each such span starts.
func (l *Layout) spanLen() int {
	switch {
	case l.Values <= smallLen:
		return l.Groups * l.Contexts()
	case l.Values <= 1<<25:
		return 4
	}
	return 1 // which saves a GPU 30 µs for under a kilobyte
}

// stateRange returns the fewest and the most states that an encoder gives a stream. Lanes that share one take turns.
func (l *Layout) stateRange() (fewest, most int) {
	most = 1 << bits.Len(uint(l.lanes()-1))
	switch {
	case l.Values <= smallLen:
		return 1, most
	case l.Values < largeLen:
		return min(8, most), most
	}
	return most, most
}

// SharesStates reports whether a stream may have fewer states than a step has lanes.
func (l *Layout) SharesStates() bool {
	fewest, _ := l.stateRange()
	return fewest < l.lanes()
}

func (l *Layout) lanes() int {
	if l.Lanes == 0 {
		return Lanes
	}
	return l.Lanes
}

// Step returns the step of an entry whose symbol has so many raw bits in all.
func Step(entry uint16, bits uint32, width uint8) uint16 {
	return entry | uint16(bits<<(16-min(width, StepBits)))
}

// RawStep returns the step of a round, which has the low `width` bits.
func RawStep(firstRaw uint16, bits uint32, width uint8) uint16 {
	if width <= StepBits {
		return Step(firstRaw+uint16(width), bits, width)
	}
	low := width - StepBits
	return Step(firstRaw+StepBits-1+uint16(1<<low|bits&(1<<low-1)), bits>>low, StepBits)
}

// AppendRaw appends the rounds that give each lane so many bits.
func AppendRaw(steps []uint16, firstRaw uint16, values *[Lanes]uint64, widths *[Lanes]uint8) []uint16 {
	for from, lanes := uint8(0), lanesOver(widths, 0); lanes != 0; lanes = lanesOver(widths, from) {
		var fours [Lanes / 4]uint64
		for i := range fours {
			fours[i] = uint64(firstRaw) * 0x0001000100010001
		}
		round := raw.View[uint16](fours[:])
		for ; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros32(lanes) % Lanes
			round[lane] = RawStep(firstRaw, uint32(values[lane]>>from), roundWidth(widths[lane], from))
		}
		steps, from = append(steps, round...), from+RoundBits
	}
	return steps
}

// lanesOver returns those that have more than so many bits. As a rule they are few, so it looks at eight at once.
func lanesOver(widths *[Lanes]uint8, from uint8) (lanes uint32) {
	const ones = 0x0101010101010101
	for first := 0; first < Lanes; first += 8 {
		over := (binary.LittleEndian.Uint64(widths[first:]) + uint64(127-from)*ones) >> 7 & ones
		lanes |= uint32(over*0x0102040810204080>>56) << first
	}
	return lanes
}

// roundWidth returns how many of a lane's bits are in the round that starts at bit number `from`.
func roundWidth(width, from uint8) uint8 { return min(max(width, from)-from, RoundBits) }

// A Run is some steps that have one group of tables, and lie in one section. Along a stream, the section never falls.
type Run struct {
	Steps          []uint16 // Lanes for each step
	Group, Section int
}

// A Listing is all that a predictor makes of an array. Its runs are dealt to the streams in turn.
type Listing struct {
	Model   [][]uint32 // records
	Streams int
	Runs    []Run
	GivesUp bool   // has the array stored as it is, since its steps would not fit a GPU's workspace
	Fault   error  // says how a user's predictor has broken its rules
	Release func() // takes the steps back; without it, those of each run go to [StepsPool]
}

// StepsPool has memory for steps.
var StepsPool reuse.Pool[uint16]

// Close gives the memory of the steps back.
func (l Listing) Close() {
	if l.Release != nil {
		l.Release()
		return
	}
	for _, run := range l.Runs {
		StepsPool.Put(run.Steps)
	}
}
