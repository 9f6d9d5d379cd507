package simd

// A Step is the numbers that 32 lanes of a stream of format 2 take at once. The assembly knows its layout.
type Step struct {
	Contexts [32]uint32
	Shifts   [32]uint32 // how many low bits of the number go raw in any case
	Tokens   [32]uint32
	Numbers  [32]uint32
	RawBits  [32]uint32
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

// LevelContexts sets the contexts and the shifts of lpi in format 2, from the mean sizes of the nearest residuals.
func LevelContexts(s *Step, meanSizes *[32]float32, first uint32) bool {
	if Enabled {
		levelContexts(at(s), at(meanSizes), int(first))
	}
	return Enabled
}
