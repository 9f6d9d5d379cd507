package simd

// A Step is the numbers that 32 lanes of an rANS stream code at once. The assembly knows its layout.
type Step struct {
	Contexts [32]uint32
	Shifts   [32]uint32 // how many low bits of the number go raw in any case
	Tokens   [32]uint32
	Numbers  [32]uint32
	RawBits  [32]uint32
}

// SetSymbols makes the symbols of a step's numbers, and marks the other lanes as absent. It returns the lanes that it
// has left out: those with more raw bits than a symbol holds.
func SetSymbols(symbols *[32]uint32, s *Step, present uint32) (left uint32) {
	if !Enabled {
		for lane := range symbols {
			symbols[lane] = 1<<32 - 1
		}
		return present
	}
	return uint32(setSymbols(at(symbols), at(s), int(present)))
}

// PutRawBits encodes the raw bits of some symbols, unless one has more than it holds itself. It returns how many halves
// it has written, backwards from halves[end]. It may change eight more.
func PutRawBits(halves []uint16, end int, states, symbols *[32]uint32) (written int, isDone bool) {
	if !Enabled {
		return 0, false
	}
	_ = halves[end-40]
	written, isWide := putRawBits(at(&halves[end]), at(states), at(symbols))
	return written, !isWide
}

// PutTokens does the same for their tokens.
func PutTokens(halves []uint16, end int, states, symbols *[32]uint32, shares []uint32) (written int, isDone bool) {
	if !Enabled {
		return 0, false
	}
	_ = halves[end-40]
	return putTokens(at(&halves[end]), at(states), at(symbols), at(&shares[0])), true
}

// DecodeStep needs [Enabled]. It sets the tokens of a step, and returns how many of the halves it has taken, and the
// lanes whose tokens are not ranges. Unless a lane has over 16 raw bits, it reads those too, and sets the numbers.
// It reads up to three bytes past the last slot.
func DecodeStep(
	s *Step, present uint32, states *[32]uint32, halves *[64]uint16, slots []uint8, shares []uint32,
) (taken int, escapes uint32, isFinished bool) {
	taken, lanes, unfinished := decodeStep(at(s), at(states), at(halves), at(&slots[0]), at(&shares[0]), int(present))
	return taken, uint32(lanes), unfinished == 0
}

// LevelContexts sets the contexts and the shifts of package multilevel, from the mean sizes of the nearest residuals.
func LevelContexts(s *Step, meanSizes *[32]float32, first uint32) bool {
	if Enabled {
		levelContexts(at(s), at(meanSizes), int(first))
	}
	return Enabled
}
