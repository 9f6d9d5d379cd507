package simd

// FirstFine is the slot from which a [Table] has a place for each. Before it, eight share one.
const FirstFine = 3520

// TableEntries is room for the largest alphabet.
const TableEntries = 82

// A Table is what a decoder of package ans has for a context. The assembly knows its layout.
type Table struct {
	Symbols [FirstFine/8 + 4096 - FirstFine]uint8
	Entries [TableEntries]uint32
}

// Overrun is how many halves of words past a stream's limit may be read: one more than eight steps take, and a vector.
const Overrun = 8*32 + 16

// A Reader is where a decoder of package ans has got to. The assembly knows its layout.
type Reader struct {
	States    [32]uint32 // lane l has number l mod Count
	Tables    []Table    // the last leaves a lane idle
	Halves    []uint16   // at least Overrun − 1 past Limit
	At, Limit int        // in Halves. A reader moves At back to Limit at least every eight steps.
	Lanes     int        // so many of the first are in use
	stateMask int        // of the offset of a lane's state
}

// Shape sets how many states there are, which must be a power of two, and how many lanes are in use.
func (s *Reader) Shape(states, lanes int) { s.stateMask, s.Lanes = 4*states-1, lanes }

// Count returns how many states there are.
func (s *Reader) Count() int { return (s.stateMask + 1) / 4 }

// TakeSteps is Decoder.Steps of package ans.
func (s *Reader) TakeSteps(out, contexts []uint32) (marked uint32, ok bool) {
	if !Enabled || len(contexts) < 32 {
		return 0, false
	}
	_ = out[len(contexts)-1]
	return uint32(takeSteps(at(s), at(&out[0]), at(&contexts[0]), len(contexts)/32)), true
}

// TakeRound is Decoder.Round of package ans. It needs a state for each lane of a vector.
func (s *Reader) TakeRound(out, widths *[32]uint32) bool {
	if !Enabled || s.Count() < 8 {
		return false
	}
	takeRound(at(s), at(out), at(widths))
	return true
}

// PutSteps codes whole steps, of which so many lanes are in use, from the last. It writes halves backwards from `end`,
// returns where they start, and may change eight more.
func PutSteps(halves []uint16, end int, states []uint32, steps []uint16, entries *[4096]uint32, lanes int) (int, bool) {
	if !Enabled || len(states) < 8 || len(steps) < 32 {
		return end, false
	}
	_ = halves[end-len(steps)-8]
	written := putSteps(at(&halves[end-1]), at(&states[0]), at(&steps[len(steps)-32]), at(entries), len(steps)/32,
		4*len(states)-1, (lanes-1)/8*32)
	return end - written, true
}
