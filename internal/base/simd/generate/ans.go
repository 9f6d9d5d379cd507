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
