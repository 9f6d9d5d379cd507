package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// levels defines the routines that predict in package multilevel.
func levels() {
	lowerGram()
	scaleSample()
	for _, f := range []float{single, double} {
		f.blend()
		f.quantizeLevel()
		f.restoreLevel()
	}
}

// lowerGram is LowerGram. It keeps the sums of two rows of the matrix in registers.
func lowerGram() {
	const columns, rowSize = 20, 8 * 20
	function("lowerGram", "(gram, rows *byte, count, columns int)", func(a ...Register) {
		end := newLabel()
		for i := 0; i < columns-2; i += 2 {
			CMPQ(a[3], U8(i))
			JLE(LabelRef(end))
			sums, row := make([][2]VecVirtual, i/4+1), copyOf(a[1])
			for j := range sums {
				sums[j] = [2]VecVirtual{zero(), zero()}
			}
			repeat(a[2], func() {
				own := double.spread(offsetBy(row, 8*i), 2)
				for j := range sums {
					others := of(move, at(row, j*vector))
					VFMADD231PD(others, own[0], sums[j][0])
					VFMADD231PD(others, own[1], sums[j][1])
				}
				ADDQ(U32(rowSize), row)
			})
			for j := range sums {
				VMOVDQU(sums[j][0], at(a[0], i*rowSize+j*vector))
				VMOVDQU(sums[j][1], at(a[0], (i+1)*rowSize+j*vector))
			}
		}
		Label(end)
	}, "gram", "rows", "count", "columns")
}

// scaleSample is ScaleSample. Its last four values overlap those before.
func scaleSample() {
	function("scaleSample", "(row, sample, factor *byte)", func(a ...Register) {
		factor := of(single.broadcast, at(a[2], 0))
		for _, first := range []int{0, 4, 8, 12, 15} {
			x := XMM()
			VMULPS(at(a[1], 4*first), factor.AsX(), x)
			VMOVDQU(of(VCVTPS2PD, x), at(a[0], 8*first))
		}
	}, "row", "sample", "factor")
}

func offsetBy(base Register, offset int) Register {
	sum := GP64()
	LEAQ(at(base, offset), sum)
	return sum
}

// fused returns a·b + c.
func (f float) fused(a VecVirtual, b, c Op) VecVirtual {
	result := of(move, b)
	f.fma(c, a, result)
	return result
}

// blend is Blend. It takes all terms for eight vectors at a time.
func (f float) blend() {
	const countAt, weightAt, termSize = 32, 40, 48
	accumulate := map[int]func(...Op){4: VFMADD231PS, 8: VFMADD231PD}[f.size]
	function(f.name("blend"), "(dst, src *byte, offset, n int, terms *byte, count int)", func(a ...Register) {
		dst, src, left, top := a[0], a[1], a[3], newLabel()
		LEAQ(Mem{Base: src, Index: a[2], Scale: uint8(f.size)}, src)
		Label(top)
		var sums [8]VecVirtual
		for k := range sums {
			sums[k] = of(move, f.constant(math.Copysign(0, -1)))
		}
		term := copyOf(a[4])
		repeat(a[5], func() {
			weight, end := of(f.broadcast, at(term, weightAt)), newLabel()
			for _, count := range []int{2, 4, 1} {
				other, runs := newLabel(), make([]Register, count)
				CMPQ(at(term, countAt), U8(count))
				JNE(LabelRef(other))
				for r := range runs {
					runs[r] = GP64()
					MOVQ(at(term, 8*r), runs[r])
					LEAQ(Mem{Base: src, Index: runs[r], Scale: uint8(f.size)}, runs[r])
				}
				for k := range sums {
					pair := func(r int) Op {
						return of(f.add, at(runs[r+1], k*vector), of(move, at(runs[r], k*vector)))
					}
					switch count {
					case 1:
						accumulate(at(runs[0], k*vector), weight, sums[k])
					case 2:
						accumulate(pair(0), weight, sums[k])
					default:
						accumulate(of(f.add, pair(2), pair(0)), weight, sums[k])
					}
				}
				JMP(LabelRef(end))
				Label(other)
			}
			Label(end)
			ADDQ(U8(termSize), term)
		})
		storeEight(sums, at(dst, 0), vector)
		ADDQ(U32(len(sums)*vector), dst)
		ADDQ(U32(len(sums)*vector), src)
		SUBQ(U8(len(sums)*f.lanes()), left)
		JG(LabelRef(top))
	}, "dst", "src", "offset", "n", "terms", "count")
}

// A levelRow has the arguments that quantizeLevel and restoreLevel share. The shift is that of a place's code within
// the two bytes of a pair of places.
type levelRow struct {
	float
	values, codes, wide, n, predicted Register
	shift                             Op
}

func (f float) levelRow(a []Register) levelRow {
	shift := XMM()
	VMOVQ(a[4], shift)
	return levelRow{f, a[1], a[2], a[3], a[5], a[6], shift}
}

// each calls body with the index of each vector's first place, its codes and its part of the wide plane.
func (r levelRow) each(body func(next func(slice Register) Mem, codes, wide Mem, i Register)) {
	i, top := GP64(), newLabel()
	XORQ(i, i)
	Label(top)
	wideAt := copyOf(i)
	ANDQ(I8(-8), wideAt)
	ADDQ(i, wideAt)
	next := func(slice Register) Mem { return Mem{Base: slice, Index: i, Scale: uint8(r.size)} }
	body(next, Mem{Base: r.codes, Index: i, Scale: 2}, Mem{Base: r.wide, Index: wideAt, Scale: uint8(r.size)}, i)
	ADDQ(U8(r.lanes()), i)
	CMPQ(i, r.n)
	JB(LabelRef(top))
}

// laneNumbers returns each lane's number, as an integer of the lane's size.
func (f float) laneNumbers() Mem {
	if f.size == 4 {
		return words(0, 1, 2, 3, 4, 5, 6, 7)
	}
	return words(0, 0, 1, 1, 2, 2, 3, 3)
}

// quantizeLevel is Quantizer.Quantize.
func (f float) quantizeLevel() {
	signature := "(settings, values, codes, wide *byte, shift, n int, predicted, inputs *byte) (special int)"
	function(f.name("quantizeLevel"), signature, func(a ...Register) {
		r, s, special := f.levelRow(a), f.spread(a[0], 5), zero()
		step, inverse, limit, rounder, reach := s[0], s[1], s[2], s[3], s[4]
		own := XMM()
		VMOVDQU(words(0x00ff00ff), own)
		VPSLLW(r.shift, own, own)
		r.each(func(next func(Register) Mem, codes, wide Mem, i Register) {
			x, predicted := of(move, next(a[7])), of(move, next(r.predicted))
			residual := of(f.sub, rounder, f.fused(inverse, of(f.sub, predicted, x), rounder))
			value := f.fused(step, residual, predicted)
			isClose := f.is(f.abs(of(f.sub, value, x)), below, limit)
			isPlain := of(and, isClose, f.is(f.abs(residual), below, f.constant(127)))
			VPTEST(words(1<<32-1), isPlain)
			done := newLabel()
			JC(LabelRef(done))
			{
				nothing := of(f.sub, x, x)
				isSpecial := f.is(nothing, unordered, nothing)
				left := copyOf(r.n)
				SUBQ(i, left)
				VPOR(of(and, isSpecial, of(VPCMPGTD, f.laneNumbers(), broadcast(left))), special, special)
				VPANDN(residual, isSpecial, residual)
				VMOVDQU(f.fused(step, residual, predicted), value)
				isClose := of(and, f.is(f.abs(of(f.sub, value, x)), below, limit), f.is(f.abs(residual), below, reach))
				VPOR(isSpecial, isClose, isClose)
				VMOVDQU(choose(isClose, value, x), value)
				VMOVDQU(choose(isClose, residual, x), wide)
				code := of(f.least, f.constant(127), of(f.most, f.constant(-127), residual))
				VMOVDQU(choose(isClose, code, of(move, f.constant(-128))), residual)
			}
			Label(done)
			VMOVDQU(value, next(r.values))
			pairs, others := XMM(), XMM()
			if f.size == 4 {
				whole := of(VCVTPS2DQ, residual)
				VEXTRACTI128(U8(1), whole, pairs)
				VPACKSSDW(pairs, whole.AsX(), pairs)
				VPANDN(codes, own, others)
			} else {
				VCVTPD2DQY(residual, pairs)
				VPACKSSDW(pairs, pairs, pairs)
				VMOVQ(codes, others)
				VPANDN(others, own, others)
			}
			VPSLLW(r.shift, pairs, pairs)
			VPAND(own, pairs, pairs)
			VPOR(others, pairs, pairs)
			if f.size == 4 {
				VMOVDQU(pairs, codes)
			} else {
				VMOVQ(pairs, codes)
			}
		})
		Store(signBits(special), ReturnIndex(0))
	}, "settings", "values", "codes", "wide", "shift", "n", "predicted", "inputs")
}

// restoreLevel is Quantizer.Restore.
func (f float) restoreLevel() {
	signature := "(settings, values, codes, wide *byte, shift, n int, predicted *byte)"
	function(f.name("restoreLevel"), signature, func(a ...Register) {
		r, step := f.levelRow(a), f.spread(a[0], 1)[0]
		r.each(func(next func(Register) Mem, codes, wide Mem, _ Register) {
			whole := of(VPSRAD, U8(24), of(VPSLLD, U8(24), of(VPSRLD, r.shift, of(VPMOVZXWD, codes))))
			code := of(f.fromInts, f.narrow(whole))
			value := f.fused(step, code, next(r.predicted))
			isWide := f.is(f.abs(code), above, f.constant(126))
			VPTEST(isWide, isWide)
			unlessZero(func() {
				stored := of(move, wide)
				own := choose(f.is(code, equal, f.constant(-128)), stored, f.fused(step, stored, next(r.predicted)))
				VMOVDQU(choose(isWide, own, value), value)
			})
			VMOVDQU(value, next(r.values))
		})
	}, "settings", "values", "codes", "wide", "shift", "n", "predicted")
}
