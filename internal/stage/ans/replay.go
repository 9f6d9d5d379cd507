package ans

import "math/bits"

// Any other coder gets a number for each step of a lane that is not idle. That of a round is its bits. Those of an
// alphabet go through its symbols in order, with one for each value of a step's raw bits.

// A repeat is the last number of a context's alphabet if the context has just given that, and otherwise zero. The two
// then trade places. In lpc that number fills a mask, and other coders are made for runs of zeros.
type repeat uint32

// trade takes a number to what the coder gets, or back.
func (r repeat) trade(number uint32) uint32 {
	if number == 0 || number == uint32(r) {
		return number ^ uint32(r)
	}
	return number
}

func (r *repeat) follow(number, last uint32) {
	if *r = 0; number == last {
		*r = repeat(last)
	}
}

// Numbers returns those of each stream.
func (l *Layout) Numbers(listing Listing) [][]uint32 {
	var firsts, widths, owners group
	var lasts []uint32
	for i, c := range l.contexts() {
		first := uint32(0)
		for s := range c.widths {
			firsts[c.entry+s], widths[c.entry+s], owners[c.entry+s] = first, uint32(c.traits[s]&widthMask), uint32(i)
			first += 1 << widths[c.entry+s]
		}
		lasts = append(lasts, first-1)
	}
	idle := l.FirstRaw()
	for i, entry := range rawCoding {
		firsts[int(idle)+i], widths[int(idle)+i] = entry>>startAt%slots, entry&widthMask
	}
	streams := make([][]uint32, listing.Streams)
	repeats := make([]repeat, len(streams)*len(lasts))
	for i, run := range listing.Runs {
		stream := i % len(streams)
		for _, step := range run.Steps {
			entry := step & entryMask
			number := firsts[entry] + uint32(step&^entryMask)<<widths[entry]>>16
			if entry < idle {
				r := &repeats[stream*len(lasts)+int(owners[entry])]
				streams[stream] = append(streams[stream], r.trade(number))
				r.follow(number, lasts[owners[entry]])
			} else if entry > idle {
				streams[stream] = append(streams[stream], number)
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
		s.Decoders[i].replay = &replay{outputs: outputs, numbers: own, repeats: make([]repeat, len(outputs))}
	}
	return s
}

// A replay gives a predictor the steps of one stream back.
type replay struct {
	outputs [][]uint32 // by context and number, with the mark in the top bit
	numbers []uint32
	repeats []repeat // by context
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
			outputs := r.outputs[context]
			number := r.repeats[context].trade(r.next(len(outputs)))
			r.repeats[context].follow(number, uint32(len(outputs)-1))
			own := outputs[number]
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
