package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of simd.Wave.
const (
	baseTapsAt = iota * block
	nearestAt
	innerAt
	lastsAt
	meanSizesAt
	setsAt
	sumsAt
	basesAt
	predictedAt
	roundedAt
	fractionsAt
	signsAt
	codesAt
	thresholdsAt
)

// weightBits is that of package format2.
const weightBits = 12

// sizeClass is that of package format2: a float's exponent and first bit are its half octave.
func sizeClass(size Op) VecVirtual {
	n := of(VPADDD, words(1), of(VPSRLD, U8(1), size))
	return of(VPSUBD, words(2*127), of(VPSRLD, U8(22), of(VCVTDQ2PS, n)))
}

// noiseBits returns how many low bits go raw in a class of size, when none do up to some octave.
func noiseBits(class Op, octave uint32) VecVirtual {
	return of(VPSUBD, words(octave), of(VPMAXSD, words(octave), of(VPSRLD, U8(1), class)))
}

func meanSize(wave Register, offset int) VecVirtual {
	return of(and, words(0xffff), of(VPSRLD, U8(6), of(move, at(wave, meanSizesAt+offset))))
}

func negated(x, signs Op) VecVirtual { return of(VPSUBD, signs, of(xor, signs, x)) }

// levelContexts is LevelContexts.
func levelContexts() {
	function("levelContexts", "(step, sizes *byte, first int)", func(a ...Register) {
		eachQuarter(func(offset int) {
			class := sizeClass(of(and, words(0xffff), of(VCVTTPS2DQ, at(a[1], offset))))
			VMOVDQU(of(VPADDD, broadcast(a[2]), class), at(a[0], contextsAt+offset))
			VMOVDQU(noiseBits(class, 7), at(a[0], shiftsAt+offset))
		})
	}, "step", "sizes", "first")
}

// chooseSets is Wave.ChooseSets.
func chooseSets() {
	function("chooseSets", "(wave, step *byte)", func(a ...Register) {
		eachQuarter(func(offset int) {
			class, set := sizeClass(meanSize(a[0], offset)), of(move, words(1))
			for k := range 3 {
				set = of(VPSUBD, of(VPCMPGTD, of(VPBROADCASTD, at(a[0], thresholdsAt+4*k)), class), set)
			}
			VMOVDQU(class, at(a[1], contextsAt+offset))
			VMOVDQU(of(and, at(a[0], innerAt+offset), set), at(a[0], setsAt+offset))
		})
	}, "wave", "step")
}

// guess is Wave.Guess, and has the numbers of the contexts of lpc in format 2.
func guess() {
	function("guess", "(wave, step, codes, sizes, back *byte, shift int)", func(a ...Register) {
		wave, step, codes, sizes, back, shift := a[0], a[1], a[2], a[3], a[4], a[5]
		var distances [4]Register
		for k := range distances {
			distances[k] = GP64()
			MOVLQSX(at(back, 4*k), distances[k])
			NEGQ(distances[k])
		}
		eachQuarter(func(offset int) {
			near := func(history Register, k int) Mem {
				return Mem{Base: history, Index: distances[k], Scale: 4, Disp: offset}
			}
			tap, base := of(move, at(wave, baseTapsAt+offset)), of(move, at(wave, lastsAt+offset))
			for k := range distances {
				base = choose(of(VPCMPEQD, words(uint32(k)), tap), near(codes, k), base)
			}
			change := of(VPSUBD, of(VPSLLD, U8(weightBits), base), of(move, at(wave, sumsAt+offset)))
			change = of(andNot, change, of(VPSRAD, U8(31), tap))
			whole := of(VPSRAD, U8(weightBits), of(VPADDD, words(1<<(weightBits-1)), change))
			fraction, rounded := of(VPSUBD, of(VPSLLD, U8(weightBits), whole), change), of(VPADDD, whole, base)
			VMOVDQU(base, at(wave, basesAt+offset))
			VMOVDQU(rounded, at(wave, roundedAt+offset))
			VMOVDQU(fraction, at(wave, fractionsAt+offset))

			nearest, masked := of(move, at(wave, nearestAt+offset)), zero()
			for k := range 3 {
				masked = of(or, masked, of(VPSLLD, U8(k), of(and, words(1), of(move, near(sizes, k)))))
			}
			masked = of(and, nearest, masked)
			unlike := of(or, of(xor, near(codes, 1), base), of(xor, near(codes, 2), base))
			isFlat := of(VPCMPEQD, zero(), of(or, of(or, masked, unlike), of(xor, words(7), nearest)))
			VMOVDQU(choose(isFlat, base, rounded), at(wave, predictedAt+offset))
			leaning := of(VPSUBD, choose(isFlat, change, fraction), zero())
			VMOVDQU(of(VPSRAD, U8(31), leaning), at(wave, signsAt+offset))

			class := of(move, at(step, contextsAt+offset))
			lean := of(VPMINSD, words(2), of(VPSRLD, U8(weightBits), of(VPMULLW, words(6), of(VPABSD, fraction))))
			context := of(VPADDD, lean, of(VPMULLW, words(3), class))
			context = choose(exceeds(class, 8), of(VPADDD, words(18), class), context)
			third := of(VPMINSD, words(3), of(VPMULHUW, words(1<<16/3+1), class))
			flat := of(VPADDD, words(49), of(VPADDD, third, third))
			context = choose(isFlat, of(VPSUBD, exceeds(of(VPABSD, change), 1<<(weightBits-2)), flat), context)
			VMOVDQU(choose(exceeds(masked, 0), of(VPADDD, words(56), masked), context), at(step, contextsAt+offset))
			VMOVDQU(of(VPADDD, broadcast(shift), of(andNot, noiseBits(class, 6), isFlat)), at(step, shiftsAt+offset))
		})
	}, "wave", "step", "codes", "sizes", "back", "shift")
}

// decodeWave is Wave.Decode. The excess is not zero in the lanes that 32 bits do not suffice for.
func decodeWave() {
	function("decodeWave", "(wave, step, codes, sizes *byte, shift, lanes int) (done int)", func(a ...Register) {
		wave, step, codes, sizes, lanes, done := a[0], a[1], a[2], a[3], a[5], newLaneMask()
		shift := broadcast(a[4])
		eachQuarter(func(offset int) {
			code := codeOfNumber(wave, step, shift, offset)
			excess := of(VPSRLVD, of(VPSUBD, shift, of(move, words(30))), of(VPABSD, code))
			isDone := of(and, spread(lanes, offset), of(VPCMPEQD, zero(), excess))
			done.add(isDone, offset)
			miss := of(VPSUBD, at(wave, roundedAt+offset), code)
			miss = of(VPMINSD, words(2047), of(VPMAXSD, words(1<<32-2047), miss))
			miss = of(VPABSD, of(VPSUBD, at(wave, fractionsAt+offset), of(VPSLLD, U8(weightBits), miss)))
			size := choose(isDone, of(VPSRLD, U8(weightBits-5), miss), meanSize(wave, offset))
			VMOVDQU(of(and, words(1<<32-2), size), at(sizes, offset))
			VMOVDQU(choose(isDone, code, of(move, at(wave, basesAt+offset))), at(codes, offset))
			VMOVDQU(choose(isDone, code, of(move, at(wave, lastsAt+offset))), at(wave, lastsAt+offset))
		})
		Store(done.bits, ReturnIndex(0))
	}, "wave", "step", "codes", "sizes", "shift", "lanes")
}

// codeOfNumber stores the codes, and returns them without their raw bits.
func codeOfNumber(wave, step Register, shift VecVirtual, offset int) (code VecVirtual) {
	number := of(move, at(step, numbersAt+offset))
	high := of(VPSRLVD, shift, number)
	residual := of(xor, of(VPSRAD, U8(31), of(VPSLLD, U8(31), high)), of(VPSRLD, U8(1), high))
	code = of(VPADDD, at(wave, predictedAt+offset), negated(residual, of(move, at(wave, signsAt+offset))))
	VMOVDQU(of(or, of(and, lowBits(shift), number), of(VPSLLVD, shift, code)), at(wave, codesAt+offset))
	return code
}
