package rle

import (
	"math"

	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// before puts run-length coding in front of any coder.
//
// The coder gets a shorter strip of small numbers. A run of zeros becomes its length in bijective base 2, lowest digit
// first, with the digits written as 0 and 1; each positive residual is raised by one to make room. So no strip grows.
// A word ahead of the coder's own holds how many numbers there are, or zero if the strip is as it was.
func before(next strips.Fitter) strips.Fitter { return fitterBefore{next} }

type fitterBefore struct{ strips.Fitter }

func (f fitterBefore) Count(counts []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) {
	var short tile.Strip
	if count, ok := shorten(&short, strip, valid); !ok {
		f.Fitter.Count(counts, strip, valid, contexts)
	} else if count > 0 {
		f.Fitter.Count(counts, &short, new(transfer.FirstPlaces(count)), strips.Contexts{})
	}
}

func (f fitterBefore) Load(table []uint32) (strips.ContextCoder, bool) {
	next, ok := f.Fitter.Load(table)
	return coderBefore{next}, ok
}

type coderBefore struct{ next strips.ContextCoder }

func (c coderBefore) Encode(
	dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts,
) ([]uint32, uint32) {
	var short tile.Strip
	count, ok := shorten(&short, strip, valid)
	if !ok {
		return c.next.Encode(append(dst, 0), strip, valid, contexts)
	} else if count == 0 {
		return dst, 0
	}
	return c.next.Encode(append(dst, uint32(count)), &short, new(transfer.FirstPlaces(count)), strips.Contexts{})
}

func (c coderBefore) Decode(
	strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask, contexts strips.Contexts,
) bool {
	if len(src) > 0 && src[0] == 0 {
		return c.next.Decode(strip, src[1:], tag, valid, contexts)
	}
	*strip = tile.Strip{}
	if len(src) == 0 {
		return tag == 0
	}
	var short tile.Strip
	count := int(src[0])
	if count > strips.Len || !c.next.Decode(&short, src[1:], tag, new(transfer.FirstPlaces(count)), strips.Contexts{}) {
		return false
	}
	return lengthen(strip, tile.Flatten(&short)[:count], valid)
}

// shorten sets the start of dst to a strip's numbers, and returns how many there are. The last run needs none.
// It reports false if a residual is too large to be raised.
func shorten(dst, strip *tile.Strip, valid *tile.Mask) (count int, ok bool) {
	numbers, run := tile.Flatten(dst), uint32(0)
	for b, i := range tile.Members(valid) {
		r := strip[b][i]
		if r == 0 {
			run++
			continue
		} else if r == math.MaxInt32 {
			return 0, false
		}
		for ; run > 0; run = (run - 1) / 2 {
			numbers[count] = (run - 1) % 2
			count++
		}
		if int32(r) > 0 {
			r++
		}
		numbers[count] = r
		count++
	}
	return count, true
}

// lengthen is the inverse of shorten, into a strip of zeros. It reports whether the numbers fit the valid places.
func lengthen(strip *tile.Strip, numbers []uint32, valid *tile.Mask) bool {
	run := 0
	for b, i := range tile.Members(valid) {
		for weight := 1; len(numbers) > 0 && numbers[0] <= 1; weight *= 2 {
			run += weight * int(numbers[0]+1)
			numbers = numbers[1:]
			if run >= strips.Len {
				return false
			}
		}
		if len(numbers) == 0 {
			break
		} else if run > 0 {
			run--
			continue
		}
		strip[b][i] = numbers[0]
		if int32(numbers[0]) > 0 {
			strip[b][i]--
		}
		numbers = numbers[1:]
	}
	return len(numbers) == 0
}
