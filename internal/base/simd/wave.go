package simd

// A Wave is what the 32 lanes of lpc in format 2 know in a step. The assembly knows its layout.
type Wave struct {
	BaseTaps [32]int32 // the nearest neighbour inside the box, or −1
	Nearest  [32]int32 // a bit for each of the three nearest neighbours that is inside the box
	Inner    [32]int32 // −1 deep inside the box, and otherwise 0
	Lasts    [32]int32 // the last code, without its raw bits

	MeanSizes, Sets, Sums [32]int32

	Bases, Predicted [32]int32
	Rounded          [32]int32 // the filter's prediction, which a flat place does not use
	Fractions        [32]int32 // what rounding took from it, in units of a weight
	Signs            [32]int32 // −1 if the residual is negated, so that its likelier side has the lower numbers

	Codes      [32]int32
	Thresholds [3]uint32 // the last class of size in each inner set
}

// ChooseSets sets each lane's set of weights. It leaves its class of size in the step's contexts.
func (w *Wave) ChooseSets(s *Step) bool {
	if Enabled {
		chooseSets(at(w), at(s))
	}
	return Enabled
}

// Guess sets the predictions, and the step's contexts and shifts. The lanes start at `now` in the histories, and
// the taps begin with the four nearest neighbours.
func (w *Wave) Guess(s *Step, codes, sizes []int32, now int, near *Taps, shift uint32) bool {
	if Enabled {
		guess(at(w), at(s), at(&codes[now]), at(&sizes[now]), at(&near.Back), int(shift))
	}
	return Enabled
}

// Decode turns the numbers of some lanes into codes, and puts them into the histories. It returns those that it has
// done, which are the ones under 2^30. It skips all others.
func (w *Wave) Decode(s *Step, codes, sizes *[32]int32, shift, lanes uint32) (done uint32) {
	if !Enabled {
		return 0
	}
	return uint32(decodeWave(at(w), at(s), at(codes), at(sizes), int(shift), int(lanes)))
}
