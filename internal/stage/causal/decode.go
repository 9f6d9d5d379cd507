package causal

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/dual"
)

// exactCount lets a value that is stored as it is serve as a neighbour all the same.
func exactCount[T codec.Float](s *settings, q *dual.Quantizer[T], x T) int64 {
	if code, inRange, _, _ := q.Round(x); inRange {
		return s.countOf(code)
	}
	return 0
}

// A decoder restores the values of one stream.
type decoder[T codec.Float] struct {
	*wave
	array     []T
	in        *ans.Decoder
	quantizer *dual.Quantizer[T]
	widths    [symbols]uint8

	simd.QuadValues[T]
}

func (d *decoder[T]) run() {
	d.widths, d.Origin, d.Step = widthsFor(raw.Size[T]()), d.centre, d.quantizer.Step()
	for range d.rounds {
		d.advance()
		if !d.Begin(d.history) {
			d.begin()
			d.guess(0)
		}
		for x := range quadLen {
			if wide := d.in.Steps(d.Symbols[x][:], d.Contexts[:]); wide|d.shift != 0 {
				d.takeRaw(x, wide)
			}
			if !d.Decode(x, d.history) {
				d.decodePlace(x)
			}
			d.restore(x)
		}
		d.store()
	}
}

// takeRaw takes the raw bits that did not fit a step, and sets the numbers of the lanes that have wide symbols.
func (d *decoder[T]) takeRaw(x int, wide uint32) {
	var rest [maxLanes]uint64
	var widths [maxLanes]uint8
	for lanes := wide; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % maxLanes
		widths[lane] = d.widths[d.symbol(lane, x)] - stepBits
	}
	all := widths
	for lane := 0; d.shift > 0 && lane < d.lanes; lane++ {
		if d.symbol(lane, x) < exactSymbol && d.hasValue(lane, x) {
			all[lane] += uint8(d.shift)
		}
	}
	d.in.Raw(&rest, &all)
	for lane := 0; d.shift > 0 && lane < d.lanes; lane++ {
		d.Lows[x][lane] = uint32(rest[lane] >> widths[lane])
	}
	for ; wide != 0; wide &= wide - 1 {
		lane := bits.TrailingZeros32(wide) % maxLanes
		value := rest[lane]&(1<<widths[lane]-1)<<stepBits | uint64(d.Symbols[x][lane]%(1<<stepBits))
		switch symbol := d.symbol(lane, x); symbol {
		case foreignSymbol:
			d.Foreign[lane] = raw.FromBits[T](value)
		case exactSymbol:
			d.Values[x][lane] = raw.FromBits[T](value)
			d.Wholes[lane] = exactCount(&d.settings, d.quantizer, d.Values[x][lane])
			d.Numbers[x][lane] = d.numberOf(lane, int32(d.Wholes[lane]))
		default:
			d.Numbers[x][lane] = firsts[symbol] + uint32(value)
		}
	}
}

func (d *decoder[T]) symbol(lane, x int) uint32 { return d.Symbols[x][lane] >> stepBits % symbols }

// decodePlace settles a place, and guesses the next one of the quad.
func (d *decoder[T]) decodePlace(x int) {
	for lane := range d.lanes {
		symbol, number := d.symbol(lane, x), d.Numbers[x][lane]
		if symbol < wideSymbol {
			number = firsts[symbol] + d.Symbols[x][lane]%(1<<stepBits)
		}
		d.settle(lane, x, d.countFor(lane, number), symbol >= foreignSymbol)
	}
	if x+1 < quadLen {
		d.guess(x + 1)
	}
}

// restore sets the values of a place that has just been settled.
func (d *decoder[T]) restore(x int) {
	if d.Restore(d.Quads, x) {
		return
	}
	for lane := range min(d.lanes, maxLanes) {
		if symbol := d.symbol(lane, x); symbol >= foreignSymbol {
			d.Values[x][lane] = d.Foreign[lane]
		} else if symbol != exactSymbol {
			d.Wholes[lane] += int64(d.Lasts[lane] - int32(d.Wholes[lane]))
			code := d.centre + d.Wholes[lane]<<(d.shift&31) + int64(d.Lows[x][lane])
			if raw.Size[T]() == 4 {
				code = int64(int32(code))
			}
			d.Values[x][lane] = T(code) * d.Step
		}
	}
}

// store moves the round's values into the array.
func (d *decoder[T]) store() {
	stride, first := d.Strides[0], d.step(0)
	for lanes := d.Store(d.array, d.Quads, stride); lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % maxLanes
		at, left := d.index(lane, 0), d.Ends[lane]-first
		if array, values := d.array, &d.Values; left >= quadLen {
			array[at], array[at+stride] = values[0][lane], values[1][lane]
			array[at+2*stride], array[at+3*stride] = values[2][lane], values[3][lane]
			continue
		}
		for x := range int(left) {
			d.array[at+x*stride] = d.Values[x][lane]
		}
	}
}
