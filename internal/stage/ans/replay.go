package ans

import "math/bits"

// Any other coder gets a number for each step of a lane that is not idle. That of a round is its bits. Those of an
// alphabet go through its symbols in order, with one for each value of a step's raw bits.

// Numbers returns those of each stream.
func (l *Layout) Numbers(listing Listing) [][]uint32 {
	var firsts, widths group
	for _, c := range l.contexts() {
		for s, first := 0, uint32(0); s < len(c.widths); s++ {
			firsts[c.entry+s], widths[c.entry+s] = first, uint32(c.traits[s]&widthMask)
			first += 1 << widths[c.entry+s]
		}
	}
	idle := l.FirstRaw()
	for i, entry := range rawCoding {
		firsts[int(idle)+i], widths[int(idle)+i] = entry>>startAt%slots, entry&widthMask
	}
	streams := make([][]uint32, listing.Streams)
	for i, run := range listing.Runs {
		numbers := &streams[i%len(streams)]
		for _, step := range run.Steps {
			if entry := step & entryMask; entry != idle {
				*numbers = append(*numbers, firsts[entry]+uint32(step&^entryMask)<<widths[entry]>>16)
			}
		}
	}
	return streams
}

// Replay is the inverse of [Layout.Numbers]. The numbers may be damaged.
func (l *Layout) Replay(model, numbers [][]uint32) *Streams {
	var outputs [][]uint32
	for _, k := range l.Kinds {
		k.Alphabet.prepare()
		var own []uint32
		for s, traits := range k.Alphabet.traits[:len(k.Alphabet.widths)] {
			for raw := range uint32(1) << (traits & widthMask) {
				own = append(own, uint32(s)<<StepBits|raw|uint32(traits/markFlag)<<31)
			}
		}
		for range k.Defaults {
			outputs = append(outputs, own)
		}
	}
	s := &Streams{Model: model, Decoders: make([]Decoder, len(numbers))}
	for i, own := range numbers {
		s.Decoders[i].replay = &replay{outputs: outputs, numbers: own}
	}
	return s
}

// A replay gives a predictor the steps of one stream back.
type replay struct {
	outputs [][]uint32 // by context and number, with the mark in the top bit
	numbers []uint32
	isBad   bool
}

// next returns a number under the limit.
func (r *replay) next(limit int) uint32 {
	if r.isBad = r.isBad || len(r.numbers) == 0 || int(r.numbers[0]) >= limit; r.isBad {
		return 0
	}
	number := r.numbers[0]
	r.numbers = r.numbers[1:]
	return number
}

func (r *replay) take(out, contexts []uint32) (marked uint32) {
	for lane, context := range contexts {
		if out[lane] = 0; int(context) < len(r.outputs) {
			own := r.outputs[context][r.next(len(r.outputs[context]))]
			out[lane], marked = own&^(1<<31), marked|bits.RotateLeft32(own&(1<<31), lane+1)
		}
	}
	return marked
}

func (r *replay) takeRound(out, widths []uint32) {
	for lane, width := range widths {
		if out[lane] = 0; width > 0 {
			out[lane] = r.next(1 << width)
		}
	}
}

func (r *replay) isDone() bool { return !r.isBad && len(r.numbers) == 0 }
