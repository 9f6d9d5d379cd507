package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// applyTaps is Taps.Apply, and knows that struct's layout.
func applyTaps() {
	const setWeightsAt, backAt = 16 * block, 16*block + 16*vector
	function("applyTaps", "(sums, now, taps, sets *byte, n int)", func(a ...Register) {
		var sums, sets [4]VecVirtual
		for k := range sums {
			sums[k], sets[k] = zero(), of(move, at(a[3], k*vector))
		}
		laneWeights, setWeights, back := a[2], GP64(), GP64()
		LEAQ(at(a[2], setWeightsAt), setWeights)
		LEAQ(at(a[2], backAt), back)
		repeat(a[4], func() {
			distance := GP64()
			MOVLQSX(at(back, 0), distance)
			NEGQ(distance)
			for k := range sums {
				weights := of(VPADDD, at(laneWeights, k*vector), of(VPERMD, at(setWeights, 0), sets[k]))
				values := Mem{Base: a[1], Index: distance, Scale: 4, Disp: k * vector}
				VPADDD(of(VPMULLD, values, weights), sums[k], sums[k])
			}
			ADDQ(U32(block), laneWeights)
			ADDQ(U8(vector), setWeights)
			ADDQ(U8(4), back)
		})
		for k, sum := range sums {
			VMOVDQU(sum, at(a[0], k*vector))
		}
	}, "sums", "now", "taps", "sets", "n")
}

// applyPairs is Pairs.Apply, four vectors at a time.
func (f float) applyPairs() {
	signature := "(dst, src *byte, n int, distances, weights *byte, pairs int)"
	function(f.name("applyPairs"), signature, func(a ...Register) {
		dst, src, n, distances, weights, pairs := a[0], a[1], a[2], a[3], a[4], a[5]
		sumsOf := func(pair Register) (sums [4]VecVirtual) {
			before, after := GP64(), GP64()
			MOVQ(at(pair, 0), before)
			MOVQ(at(pair, 8), after)
			for k := range sums {
				from := func(d Register) Mem { return Mem{Base: src, Index: d, Scale: uint8(f.size), Disp: k * vector} }
				sums[k] = of(f.add, from(after), of(move, from(before)))
			}
			return sums
		}
		top := newLabel()
		DECQ(pairs)
		Label(top)
		bases, changes := sumsOf(distances), [4]VecVirtual{zero(), zero(), zero(), zero()}
		TESTQ(pairs, pairs)
		unlessZero(func() {
			pair, weight := GP64(), GP64()
			MOVQ(distances, pair)
			MOVQ(weights, weight)
			repeat(pairs, func() {
				ADDQ(U8(16), pair)
				ADDQ(U8(f.size), weight)
				factor := of(f.broadcast, at(weight, 0))
				for k, sum := range sumsOf(pair) {
					f.add(of(f.mul, factor, of(f.sub, bases[k], sum)), changes[k], changes[k])
				}
			})
		})
		for k := range bases {
			mean := of(f.mul, f.constant(0.5), of(f.add, changes[k], bases[k]))
			nothing := of(f.sub, mean, mean)
			VMOVDQU(of(andNot, mean, f.is(nothing, unordered, nothing)), at(dst, k*vector))
		}
		ADDQ(U32(4*vector), dst)
		ADDQ(U32(4*vector), src)
		SUBQ(U8(4*f.lanes()), n)
		JG(LabelRef(top))
	}, "dst", "src", "n", "distances", "weights", "pairs")
}
