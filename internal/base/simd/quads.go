package simd

// Quads is what the lanes of package causal know in a round, in which each settles a quad of four places.
// That package has the meaning of the fields and of the history. The assembly knows the layout.
type Quads struct {
	// Each lane's row, and its class.
	Starts, Ends                [32]int32 // the row's first round, and the step at which its values end
	RowNumbers                  [32]int32 // in a slab
	Inner, CanBeFlat            [32]int32 // −1 or 0
	Neighbours                  [32]int32
	Weights                     [24][32]int32 // zero for the inner class, whose sets have them
	EdgeWeights                 [6][32]int32
	SizeWeights, OldSizeWeights [4][32]float32 // of this quad, and of the one before
	TrailWeights, EdgeScales    [32]float32

	// Each lane's place.
	Lasts, Guesses, Sides [32]int32 // a side is 0 if the prediction is above the guess, and otherwise −1
	Contexts              [32]uint32

	// The round's places. An encoder's symbols are 0 for a number, and a decoder's have their raw bits.
	Counts                 [4][32]int32
	Lows, Symbols, Numbers [4][32]uint32

	_ [38][32]uint32 // what the assembly keeps between its routines

	SetWeights [24][8]int32 // from 1 on, those of the inner sets
	Origins    [32]int      // where in the array each lane would be at step zero
	Ahead      int          // how far on in the array the lanes will soon be
	Pages      [8]int       // where in the history the round's page is, and the last round's, and each row's

	Round, Rank, Lanes, Pitch, RowQuads, Centre int32
	Shift, MostContext, EntryPitch              uint32
	Limits                                      [3]int32
}

// Load sets the counts and the low bits from an array's codes, which must reach to the end of each lane's row.
// It clears the symbols, and sets in `unusual` the lanes of each place that have a value whose code is −2^31.
func (q *Quads) Load(unusual *[4]uint32, codes []int32, stride int) bool {
	if Enabled && stride == 1 {
		loadQuads(at(q), at(&codes[0]), at(unusual))
	} else if Enabled {
		loadSpacedQuads(at(q), at(&codes[0]), at(unusual), stride)
	}
	return Enabled
}

// Encode takes the lanes through a round. It sets their numbers and steps, and in `wide` the lanes whose numbers are
// too wide for a step.
func (q *Quads) Encode(steps *[4][32]uint16, wide *[4]uint32, history []int32) bool {
	if Enabled {
		switch q.Rank {
		case 1:
			encodeQuads1(at(q), at(&history[0]), at(steps), at(wide))
		case 2:
			encodeQuads2(at(q), at(&history[0]), at(steps), at(wide))
		default:
			encodeQuads3(at(q), at(&history[0]), at(steps), at(wide))
		}
	}
	return Enabled
}

// Begin begins a decoder's round, and guesses its first place.
func (q *Quads) Begin(history []int32) bool { return q.Decode(-1, history) }

// Decode settles a place from its symbols, or its numbers where those are wide. It then guesses the quad's next place.
func (q *Quads) Decode(x int, history []int32) bool {
	if Enabled {
		switch q.Rank {
		case 1:
			decodeQuads1(at(q), at(&history[0]), x)
		case 2:
			decodeQuads2(at(q), at(&history[0]), x)
		default:
			decodeQuads3(at(q), at(&history[0]), x)
		}
	}
	return Enabled
}

// A QuadValues is how a decoder's counts become values. The assembly knows the layout.
type QuadValues[T float] struct {
	Values  [4][32]T
	Foreign [32]T     // each lane's last value that has no code
	Wholes  [32]int64 // the last counts in full, which float32 does not need
	Origin  int64     // the centre in full
	Step    T
}

// Restore sets the values of the place that has just been settled, but for those that have an exact value's symbol.
func (v *QuadValues[T]) Restore(q *Quads, x int) bool {
	if Enabled && isSingle[T]() {
		restoreQuads32(at(q), at(v), x)
	} else if Enabled {
		restoreQuads64(at(q), at(v), x)
	}
	return Enabled
}

// Store moves whole quads of values into an array, and returns the lanes that may have others.
func (v *QuadValues[T]) Store(array []T, q *Quads, stride int) (left uint32) {
	switch start := at(&array[0]); {
	case !Enabled || stride != 1:
		return uint32(uint64(1)<<q.Lanes - 1)
	case isSingle[T]():
		return uint32(storeQuads32(at(q), at(v), start))
	default:
		return uint32(storeQuads64(at(q), at(v), start))
	}
}
