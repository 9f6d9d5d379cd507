package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of simd.LogTransform.
const (
	stepField = iota
	reciprocalField
	shiftField
	oneField
	negativeField
	scaleField
	plusField
	minusField
	escapedZeroField
)

// The bits of the least normal float32, and of infinity.
const unitBits, infinityBits = 1 << 23, 255 << 23

func field(transform Register, number int) VecVirtual {
	return of(single.broadcast, at(transform, 4*number))
}

// bySign takes `ones` in the lanes where mask has its top bit.
func bySign(mask, ones, zeros Op) VecVirtual { return of(op3(VBLENDVPS), mask, ones, zeros) }

// isGreater compares signed words.
func isGreater(a, b Op) VecVirtual { return of(VPCMPGTD, b, a) }

func toLog() {
	function("toLog", "(numbers, values *byte, n int, transform *byte)", func(a ...Register) {
		half, reciprocal := of(VPSRLD, U8(1), field(a[3], stepField)), field(a[3], reciprocalField)
		shift, scale, escapedZero := field(a[3], shiftField), field(a[3], scaleField), field(a[3], escapedZeroField)
		plus, minus, unit := field(a[3], plusField), field(a[3], minusField), of(move, words(unitBits))
		single.eachVector(a[2], func(next func(Register, int) Mem) {
			x := of(move, next(a[1], 4))
			magnitude := single.abs(x)
			sum := of(VPADDD, half, magnitude)
			even := of(VPSRLQ, U8(32), of(VPMULUDQ, reciprocal, sum))
			odd := of(VPMULUDQ, reciprocal, of(VPSRLQ, U8(32), sum))
			q := of(VPSRLVD, shift, of(op3(VPBLENDD), U8(0xaa), odd, even))
			n := of(VCVTDQ2PS, of(VPADDD, bySign(x, minus, plus), of(VPMULLD, scale, q)))
			escaped := of(VPADDD, escapedZero, of(or, of(VPADDD, x, x), of(VPSRLD, U8(31), x)))
			n = bySign(isGreater(unit, magnitude), escaped, n)
			VMOVDQU(bySign(isGreater(magnitude, words(infinityBits-1)), x, n), next(a[0], 4))
		})
	}, "numbers", "values", "n", "transform")
}

func fromLog() {
	function("fromLog", "(numbers *byte, n int, transform *byte) int", func(a ...Register) {
		step, one, negative := field(a[2], stepField), field(a[2], oneField), field(a[2], negativeField)
		escapedZero, signIsLowest := field(a[2], escapedZeroField), of(VPCMPEQD, zero(), negative)
		done, end := GP64(), newLabel()
		XORQ(done, done)
		single.eachVector(a[1], func(next func(Register, int) Mem) {
			x := of(move, next(a[0], 4))
			magnitude, escaped := single.abs(x), of(VPSUBD, escapedZero, x)
			isEscaped := of(VPCMPEQD, escaped, of(and, words(2*unitBits-1), escaped))
			isKept := isGreater(magnitude, words(infinityBits-1))
			isLarge := isGreater(magnitude, words(math.Float32bits(unitBits/2)-1))
			VPTEST(isLarge, of(or, isEscaped, isKept))
			JCC(LabelRef(end))

			n := of(VCVTPS2DQ, x)
			q := of(VPADDD, one, bySign(signIsLowest, of(VPSRAD, U8(1), n), n))
			isPlus := of(or, signIsLowest, isGreater(negative, q))
			q = of(VPSUBD, of(andNot, negative, isPlus), q)
			sign := bySign(signIsLowest, of(VPSLLD, U8(31), n), of(andNot, words(1<<31), isPlus))
			normal := of(VPMINUD, words(infinityBits-1), of(VPMAXUD, words(unitBits), of(VPMULLD, step, q)))
			small := of(or, of(VPSRLD, U8(1), escaped), of(VPSLLD, U8(31), escaped))
			VMOVDQU(bySign(isKept, x, bySign(isEscaped, small, of(or, sign, normal))), next(a[0], 4))
			ADDQ(U8(single.lanes()), done)
		})
		Label(end)
		Store(done, ReturnIndex(0))
	}, "numbers", "n", "transform")
}
