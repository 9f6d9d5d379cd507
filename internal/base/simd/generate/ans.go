package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of simd.Step, each a word for each of 32 lanes.
const (
	contextsAt = iota * block
	shiftsAt
	tokensAt
	numbersAt
	rawBitsAt
)

// eachQuarter calls body with the offset of each of a block's four vectors.
func eachQuarter(body func(offset int)) {
	for offset := 0; offset < block; offset += vector {
		body(offset)
	}
}

// spread returns all ones in the lanes that a mask of 32 has, of the vector at an offset.
func spread(mask Register, offset int) VecVirtual {
	var own [8]uint32
	for i := range own {
		own[i] = 1 << (offset/4 + i)
	}
	return of(VPCMPEQD, words(own[:]...), of(and, words(own[:]...), broadcast(mask)))
}

func broadcast(r Register) VecVirtual {
	x := XMM()
	VMOVQ(r, x)
	return of(VPBROADCASTD, x)
}

// A laneMask collects a bit for each of 32 lanes.
type laneMask struct{ bits GPVirtual }

func newLaneMask() laneMask {
	m := laneMask{GP64()}
	XORL(m.bits.As32(), m.bits.As32())
	return m
}

// add takes the signs of the vector at an offset.
func (m laneMask) add(signs Op, offset int) {
	own := signBits(signs)
	SHLQ(U8(offset/4), own)
	ORQ(own, m.bits)
}

func signBits(x Op) GPVirtual {
	own := GP64()
	VMOVMSKPS(x, own.As32())
	return own
}

func gather(table Register, indices VecVirtual, scale uint8) VecVirtual {
	result, all := zero(), of(move, words(1<<32-1))
	VPGATHERDD(all, Mem{Base: table, Index: indices, Scale: scale}, result)
	return result
}

// choose returns `then` in the lanes where the condition is all ones.
func choose(condition, then, otherwise Op) VecVirtual {
	return of(blendBytes, condition, then, otherwise)
}

// exceeds returns all ones where x is above a constant, as signed numbers.
func exceeds(x Op, limit uint32) VecVirtual { return of(VPCMPGTD, words(limit), x) }

func lowBits(count Op) VecVirtual {
	return of(VPSUBD, words(1), of(VPSLLVD, count, of(move, words(1))))
}

// A shuffle is a table of permutations of eight lanes, a byte for each, by the mask of the lanes that move a half.
type shuffle struct{ table Mem }

// newShuffle calls set with each moving lane, its rank among those, and their count.
func newShuffle(name string, set func(order *[8]byte, lane, rank, count int)) shuffle {
	s := shuffle{GLOBL(name, RODATA|NOPTR)}
	for mask := range 256 {
		var order [8]byte
		for lane := range 8 {
			if mask>>lane&1 != 0 {
				set(&order, lane, bits.OnesCount(uint(mask%(1<<lane))), bits.OnesCount(uint(mask)))
			}
		}
		var packed uint64
		for i, from := range order {
			packed |= uint64(from) << (8 * i)
		}
		DATA(8*mask, U64(packed))
	}
	return s
}

// apply permutes x for the lanes that move, and returns their count too.
func (s shuffle) apply(x, moves Op) (VecVirtual, Register) {
	table, mask := GP64(), signBits(moves)
	LEAQ(s.table, table)
	order := of(VPMOVZXBD, Mem{Base: table, Index: mask, Scale: 8})
	POPCNTQ(mask, mask)
	return of(VPERMD, x, order), mask
}

// decodeStep is DecodeStep. The tokens from 28 on, but for 30, have all of a value's bits.
func decodeStep() {
	signature := "(step, states, halves, slots, shares *byte, present int) (taken, escapes, unfinished int)"
	function("decodeStep", signature, func(a ...Register) {
		step, states, halves, slots, shares, present := a[0], a[1], a[2], a[3], a[4], a[5]
		taken, escapes, long, some := newLaneMask().bits, newLaneMask(), zero(), zero()
		refill := func(x, may Op, offset int) {
			moves := of(and, may, of(VPCMPEQD, zero(), of(VPSRLD, U8(16), x)))
			dealt, count := dealing().apply(of(VPMOVZXWD, Mem{Base: halves, Index: taken, Scale: 2}), moves)
			ADDQ(count, taken)
			VMOVDQU(choose(moves, of(or, dealt, of(VPSLLD, U8(16), x)), x), at(states, offset))
		}
		eachQuarter(func(offset int) {
			isPresent, x := spread(present, offset), of(move, at(states, offset))
			context, slot := of(and, at(step, contextsAt+offset), isPresent), of(and, words(1<<12-1), x)
			token := of(and, of(and, words(31), isPresent), gather(slots, of(or, slot, of(VPSLLD, U8(12), context)), 1))
			share := gather(shares, of(or, token, of(VPSLLD, U8(5), context)), 4)
			frequency := of(VPADDD, words(1), of(and, words(1<<12-1), of(VPSRLD, U8(12), share)))
			next := of(VPADDD, of(VPMULLD, frequency, of(VPSRLD, U8(12), x)), slot)
			refill(choose(isPresent, of(VPSUBD, of(and, words(1<<12-1), share), next), x), isPresent, offset)

			isEscape := exceeds(token, 27)
			width := of(VPADDD, at(step, shiftsAt+offset), of(and, words(15), of(VPSRLD, U8(24), share)))
			width = of(andNot, of(and, isPresent, width), isEscape)
			VMOVDQU(token, at(step, tokensAt+offset))
			VMOVDQU(width, at(step, rawBitsAt+offset))
			VMOVDQU(of(VPSLLVD, width, of(VPSRLD, U8(28), share)), at(step, numbersAt+offset))
			escapes.add(isEscape, offset)
			VPOR(of(or, exceeds(width, 16), of(andNot, isEscape, of(VPCMPEQD, words(30), token))), long, long)
			VPOR(width, some, some)
		})
		unfinished, end := signBits(long), newLabel()
		TESTQ(unfinished, unfinished)
		JNZ(LabelRef(end))
		VPTEST(some, some)
		JZ(LabelRef(end))
		eachQuarter(func(offset int) {
			x, width, number := of(move, at(states, offset)), of(move, at(step, rawBitsAt+offset)), numbersAt+offset
			VMOVDQU(of(or, at(step, number), of(and, lowBits(width), x)), at(step, number))
			refill(of(VPSRLVD, width, x), exceeds(width, 0), offset)
		})
		Label(end)
		for i, result := range []Register{taken, escapes.bits, unfinished} {
			Store(result, ReturnIndex(i))
		}
	}, "step", "states", "halves", "slots", "shares", "present")
}

// encodeStep is PutRawBits and PutTokens. Both write halves backwards from `end`, and may change the eight before those.
func encodeStep() {
	// flush returns the states without the halves that move.
	flush := func(end Register, x VecVirtual, moves Op) VecVirtual {
		packed, count := packing().apply(of(and, words(0xffff), x), moves)
		VMOVDQU(of(VPERMQ, U8(0x08), of(VPACKUSDW, packed, packed)).AsX(), at(end, -16))
		SUBQ(count, end)
		SUBQ(count, end)
		return of(VPSRLVD, of(and, words(16), moves), x)
	}
	finish := func(start, end Register) {
		SUBQ(end, start)
		SHRQ(U8(1), start)
		Store(start, ReturnIndex(0))
	}
	widthOf := func(symbol Op) VecVirtual {
		return of(andNot, of(and, words(127), of(VPSRLD, U8(10), symbol)), of(VPCMPEQD, words(1<<32-1), symbol))
	}
	function("putRawBits", "(end, states, symbols *byte) (written int, isWide bool)", func(a ...Register) {
		end, states, symbols := copyOf(a[0]), a[1], a[2]
		widest, done := zero(), newLabel()
		eachQuarter(func(offset int) { VPMAXSD(widthOf(of(move, at(symbols, offset))), widest, widest) })
		isWide, wide := GP8(), exceeds(widest, 10)
		VPTEST(wide, wide)
		SETNE(isWide)
		JNZ(LabelRef(done))
		VPTEST(widest, widest)
		JZ(LabelRef(done))
		for offset := block - vector; offset >= 0; offset -= vector {
			symbol, x := of(move, at(symbols, offset)), of(move, at(states, offset))
			width := widthOf(symbol)
			x = flush(end, x, exceeds(of(VPSRLVD, of(VPSUBD, width, of(move, words(32))), x), 0))
			VMOVDQU(of(or, of(and, lowBits(width), symbol), of(VPSLLVD, width, x)), at(states, offset))
		}
		Label(done)
		finish(a[0], end)
		Store(isWide, ReturnIndex(1))
	}, "end", "states", "symbols")

	function("putTokens", "(end, states, symbols, shares *byte) (written int)", func(a ...Register) {
		end, states, symbols, shares := copyOf(a[0]), a[1], a[2], a[3]
		for offset := block - vector; offset >= 0; offset -= vector {
			symbol, x := of(move, at(symbols, offset)), of(move, at(states, offset))
			// An absent symbol has every slot, which leaves the state as it is.
			isAbsent := of(VPCMPEQD, words(1<<32-1), symbol)
			share := gather(shares, of(andNot, of(VPSRLD, U8(17), symbol), isAbsent), 4)
			share = choose(isAbsent, words((1<<12-1)<<12), share)
			most := of(and, words(1<<12-1), of(VPSRLD, U8(12), share))
			frequency := of(VPADDD, words(1), most)
			x = flush(end, x, of(VPCMPGTD, most, of(VPSRLD, U8(20), x)))
			// The quotient has 20 bits, so that of floats is off by one at most.
			half := of(VCVTDQ2PS, of(VPSRLD, U8(1), x))
			quotient := of(VCVTTPS2DQ, of(VDIVPS, of(VCVTDQ2PS, frequency), of(VADDPS, half, half)))
			left := of(VPSUBD, of(VPMULLD, quotient, frequency), x)
			quotient = of(VPSUBD, of(VPCMPGTD, most, left), of(VPADDD, of(VPSRAD, U8(31), left), quotient))
			x = of(VPADDD, of(VPMULLD, quotient, of(VPSUBD, frequency, of(move, words(1<<12)))), x)
			VMOVDQU(of(VPADDD, of(and, words(1<<12-1), share), x), at(states, offset))
		}
		finish(a[0], end)
	}, "end", "states", "symbols", "shares")
}

// setSymbols is SetSymbols.
func setSymbols() {
	function("setSymbols", "(symbols, step *byte, present int) (left int)", func(a ...Register) {
		symbols, step, present, left := a[0], a[1], a[2], newLaneMask()
		eachQuarter(func(offset int) {
			number, shift := of(move, at(step, numbersAt+offset)), of(move, at(step, shiftsAt+offset))
			// A number that is cut short here has too many raw bits in any case.
			high := of(VPMINUD, words(1<<12), of(VPSRLVD, shift, number))
			octave := of(VPSUBD, words(127), of(VPSRLD, U8(23), of(VCVTDQ2PS, high)))
			isRange, isHalfOctave, isOctave := exceeds(high, 11), exceeds(high, 15), exceeds(high, 63)
			width := of(and, isRange, of(VPSUBD, isOctave, of(VPSUBD, isHalfOctave, of(VPSUBD, words(2), octave))))
			first := choose(isHalfOctave, of(VPADDD, words(4), of(VPADDD, octave, octave)), of(and, words(6), isRange))
			first = choose(isOctave, of(VPADDD, words(11), octave), first)
			token := of(VPADDD, first, of(VPSRLVD, width, high))
			width = of(VPADDD, shift, width)
			entry := of(or, token, of(VPSLLD, U8(5), of(move, at(step, contextsAt+offset))))
			symbol := of(or, of(VPSLLD, U8(10), of(or, width, of(VPSLLD, U8(7), entry))), of(and, lowBits(width), number))
			VMOVDQU(of(or, of(VPCMPEQD, zero(), spread(present, offset)), symbol), at(symbols, offset))
			left.add(exceeds(width, 10), offset)
		})
		ANDQ(present, left.bits)
		Store(left.bits, ReturnIndex(0))
	}, "symbols", "step", "present")
}
