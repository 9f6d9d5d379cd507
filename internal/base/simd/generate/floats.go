package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A float is an element type, with its instructions.
type float struct {
	size                                                          int
	add, sub, mul, fma, least, most, compare, broadcast, fromInts func(...Op)
	signs                                                         func(v, r Op)
}

var (
	single = float{4, VADDPS, VSUBPS, VMULPS, VFMADD213PS, VMINPS, VMAXPS, VCMPPS, VBROADCASTSS, VCVTDQ2PS, VMOVMSKPS}
	double = float{8, VADDPD, VSUBPD, VMULPD, VFMADD213PD, VMINPD, VMAXPD, VCMPPD, VBROADCASTSD, VCVTDQ2PD, VMOVMSKPD}
)

// The predicates of a comparison. Only differs and unordered hold for NaN.
const (
	equal, unordered, differs, ordered = U8(0), U8(3), U8(4), U8(7)
	below, atMost, above               = U8(0x11), U8(0x12), U8(0x1e)
)

func (f float) name(stem string) string { return fmt.Sprint(stem, 8*f.size) }
func (f float) lanes() int              { return vector / f.size }

func (f float) constant(x float64) Mem {
	if f.size == 4 {
		return words(math.Float32bits(float32(x)))
	}
	return words(uint32(math.Float64bits(x)), uint32(math.Float64bits(x)>>32))
}

func (f float) is(a Op, predicate U8, b Op) VecVirtual { return of(f.compare, predicate, b, a) }

func (f float) abs(x Op) VecVirtual {
	if f.size == 4 {
		return of(and, words(math.MaxInt32), x)
	}
	return of(and, words(math.MaxUint32, math.MaxInt32), x)
}

// rounder leaves a sum with no fraction.
func (f float) rounder() Mem { return f.constant(map[int]float64{4: 3 << 22, 8: 3 << 51}[f.size]) }

// spread puts each of so many values in a vector of its own.
func (f float) spread(values Register, count int) (v []VecVirtual) {
	for i := range count {
		v = append(v, of(f.broadcast, at(values, i*f.size)))
	}
	return v
}

// narrow returns the part of a vector that has a 32-bit word for each lane.
func (f float) narrow(v VecVirtual) Op {
	if f.size == 4 {
		return v
	}
	return v.AsX()
}

// eachVector runs body on n values, a multiple of the lanes that is not zero. It gives body the place of a slice's next
// elements.
func (f float) eachVector(n Register, body func(next func(slice Register, size int) Mem)) {
	i, top := GP64(), newLabel()
	XORQ(i, i)
	Label(top)
	body(func(slice Register, size int) Mem { return Mem{Base: slice, Index: i, Scale: uint8(size)} })
	ADDQ(U8(f.lanes()), i)
	CMPQ(i, n)
	JB(LabelRef(top))
}

// ifStrange runs body where a lane lies outside the first two levels. It gives it those that also equal none of the
// others.
func (f float) ifStrange(x Op, levels []VecVirtual, body func(strange VecVirtual)) {
	strange := of(or, f.is(x, below, levels[0]), f.is(x, above, levels[1]))
	VPTEST(strange, strange)
	unlessZero(func() {
		for _, known := range levels[2:] {
			VPAND(f.is(x, differs, known), strange, strange)
		}
		body(strange)
	})
}

// eachStrange is ifStrange on each of n values, a multiple of four vectors. It passes quickly over four that have none.
func (f float) eachStrange(
	values, n Register, levels []VecVirtual, body func(x, strange VecVirtual, place Mem),
) Register {
	i, top := GP64(), newLabel()
	XORQ(i, i)
	Label(top)
	first := Mem{Base: values, Index: i, Scale: uint8(f.size)}
	PREFETCHT1(first.Offset(4096))
	var xs [4]VecVirtual
	low, high := levels[0], levels[1]
	for k := range xs {
		// With a NaN, these give their first operand.
		xs[k] = of(move, first.Offset(k*vector))
		low, high = of(f.least, low, xs[k]), of(f.most, high, xs[k])
	}
	outside := of(or, f.is(low, below, levels[0]), f.is(high, above, levels[1]))
	VPTEST(outside, outside)
	unlessZero(func() {
		for k, x := range xs {
			f.ifStrange(x, levels, func(strange VecVirtual) { body(x, strange, first.Offset(k*vector)) })
		}
	})
	ADDQ(U8(len(xs)*f.lanes()), i)
	CMPQ(i, n)
	JB(LabelRef(top))
	return i
}

func (f float) skipInside() {
	function(f.name("skipInside"), "(values *byte, n int, levels *byte) int", func(a ...Register) {
		end := newLabel()
		skipped := f.eachStrange(a[0], a[1], f.spread(a[2], 6), func(_, strange VecVirtual, _ Mem) {
			VPTEST(strange, strange)
			JNZ(LabelRef(end))
		})
		Label(end)
		Store(skipped, ReturnIndex(0))
	}, "values", "n", "levels")
}

// extremes leaves each lane's least and greatest of n values, a multiple of four vectors.
func (f float) extremes() {
	function(f.name("extremes"), "(values *byte, n int, lows, highs *byte)", func(a ...Register) {
		// Four of each, so that no step waits for the one before.
		var lows, highs [4]VecVirtual
		for k := range lows {
			lows[k], highs[k] = of(move, f.constant(math.Inf(1))), of(move, f.constant(math.Inf(-1)))
		}
		i, top := GP64(), newLabel()
		XORQ(i, i)
		Label(top)
		for k := range lows {
			// With a NaN, these give their first operand.
			x := of(move, Mem{Base: a[0], Index: i, Scale: uint8(f.size), Disp: k * vector})
			f.least(lows[k], x, lows[k])
			f.most(highs[k], x, highs[k])
		}
		ADDQ(U8(len(lows)*f.lanes()), i)
		CMPQ(i, a[1])
		JB(LabelRef(top))
		VMOVDQU(of(f.least, of(f.least, lows[0], lows[1]), of(f.least, lows[2], lows[3])), at(a[2], 0))
		VMOVDQU(of(f.most, of(f.most, highs[0], highs[1]), of(f.most, highs[2], highs[3])), at(a[3], 0))
	}, "values", "n", "lows", "highs")
}

func (f float) contains() {
	function(f.name("contains"), "(values *byte, n int, x *byte) int", func(a ...Register) {
		x, found := f.spread(a[2], 1)[0], zero()
		f.eachVector(a[1], func(next func(Register, int) Mem) {
			VPOR(f.is(x, equal, next(a[0], f.size)), found, found)
		})
		f.returnAny(found)
	}, "values", "n", "x")
}

func (f float) clamp() {
	function(f.name("clamp"), "(values *byte, n int, levels *byte)", func(a ...Register) {
		levels := f.spread(a[2], 6)
		f.eachStrange(a[0], a[1], levels, func(x, strange VecVirtual, place Mem) {
			moves := of(and, f.is(f.abs(x), below, f.constant(math.Inf(1))), strange)
			VPAND(f.is(of(f.broadcast, at(a[2], 6*f.size)), atMost, x), moves, moves)
			VPAND(f.is(x, atMost, of(f.broadcast, at(a[2], 7*f.size))), moves, moves)
			VMOVDQU(of(blendBytes, moves, of(f.least, levels[1], of(f.most, levels[0], x)), x), place)
		})
	}, "values", "n", "levels")
}

// blockMarks returns a bit for each value of a block, from a test that gives the lanes that pass from value i on.
func (f float) blockMarks(test func(i int) VecVirtual) Register {
	marks := GP32()
	VPMOVMSKB(bytesOf(func(offset int) Op {
		if f.size == 4 {
			return test(offset / 4)
		}
		return of(VPERMQ, U8(0xd8), of(VPACKSSDW, test(offset/4+4), test(offset/4)))
	}), marks)
	return marks
}

func (f float) within() {
	function(f.name("within"), "(marks, values, levels *byte)", func(a ...Register) {
		marks, values, levels := a[0], a[1], f.spread(a[2], 2)
		repeat(U32(stripBlocks), func() {
			MOVL(f.blockMarks(func(i int) VecVirtual {
				x := of(move, at(values, i*f.size))
				return of(and, f.is(levels[0], atMost, x), f.is(x, atMost, levels[1]))
			}), at(marks, 0))
			ADDQ(U8(4), marks)
			ADDQ(U32(32*f.size), values)
		})
	}, "marks", "values", "levels")
}

func (f float) quantize() {
	function(f.name("quantize"), "(codes, missed, values, settings *byte)", func(a ...Register) {
		codes, missed, values, s := a[0], a[1], a[2], f.spread(a[3], 4)
		inverse, step, limit, centre := s[0], s[1], s[2], s[3]
		rounder := of(move, f.rounder())
		// part sets the codes of a vector, and returns its lanes that have one.
		part := func(i int) VecVirtual {
			x := of(move, at(values, i*f.size))
			sum := of(move, x)
			f.fma(rounder, inverse, sum)
			count := of(f.sub, rounder, sum)
			value := of(f.mul, step, count)
			ok := f.is(f.abs(of(f.sub, value, x)), atMost, limit)
			if f.size == 4 {
				VPAND(f.is(f.abs(count), below, f.constant(1<<22)), ok, ok)
				VMOVDQU(of(VPSUBD, rounder, sum), at(codes, 4*i))
			} else {
				VPAND(f.is(f.abs(count), below, f.constant(1<<51)), ok, ok)
				VPAND(f.is(f.abs(of(f.sub, centre, count)), below, f.constant(1<<31)), ok, ok)
				VMOVDQU(of(VPERMQ, U8(0x08), of(VPSHUFD, U8(0x08), sum)).AsX(), at(codes, 4*i))
			}
			return ok
		}
		repeat(U32(stripBlocks), func() {
			good := f.blockMarks(part)
			NOTL(good)
			MOVL(good, at(missed, 0))
			ADDQ(U32(block), codes)
			ADDQ(U8(4), missed)
			ADDQ(U32(32*f.size), values)
		})
	}, "codes", "missed", "values", "settings")
}

func (f float) restore() {
	function(f.name("restore"), "(values, codes *byte, low int, settings *byte)", func(a ...Register) {
		s, word := f.spread(a[3], 2), XMM()
		VMOVQ(a[2], word)
		low := of(VPBROADCASTD, word)
		repeat(U32(stripBlocks), func() {
			for i := 0; i < 32; i += f.lanes() {
				counts := YMM()
				if f.size == 4 {
					f.fromInts(at(a[1], 4*i), counts)
				} else {
					VMOVDQU(at(a[1], 4*i), counts.AsX())
					counts = of(f.add, s[1], of(f.fromInts, of(VPSUBD, low, counts).AsX()))
				}
				VMOVDQU(of(f.mul, s[0], counts), at(a[0], i*f.size))
			}
			ADDQ(U32(32*f.size), a[0])
			ADDQ(U32(block), a[1])
		})
	}, "values", "codes", "low", "settings")
}

func (f float) combine() {
	function(f.name("combine"), "(dst, a, b, c, d *byte, n int, factors *byte)", func(a ...Register) {
		factors := f.spread(a[6], 4)
		f.eachVector(a[5], func(next func(Register, int) Mem) {
			term := func(i int) Op { return of(f.mul, next(a[1+i], f.size), factors[i]) }
			VMOVDQU(of(f.add, of(f.add, term(0), term(3)), of(f.add, term(1), term(2))), next(a[0], f.size))
		})
	}, "dst", "a", "b", "c", "d", "n", "factors")
}

const exact = -1 << 15

// returnAny returns whether any lane is set.
func (f float) returnAny(lanes Op) {
	bits := GP64()
	f.signs(lanes, bits.As32())
	Store(bits, ReturnIndex(0))
}

func (f float) quantizeLoop() {
	function(f.name("quantizeLoop"), "(codes, values, predicted *byte, n int, settings *byte) int",
		func(a ...Register) {
			s, unpredicted := f.spread(a[4], 5), zero()
			inverse, step, limit := s[0], s[1], s[2]
			f.eachVector(a[3], func(next func(Register, int) Mem) {
				x, predicted := of(move, next(a[1], f.size)), of(move, next(a[2], f.size))
				VPOR(of(and, f.is(x, ordered, x), f.is(predicted, unordered, predicted)), unpredicted, unpredicted)
				count := of(f.sub, f.rounder(), of(f.add, f.rounder(), of(f.mul, inverse, of(f.sub, predicted, x))))
				value := of(f.add, predicted, of(f.mul, step, count))
				ok := of(and, f.is(f.abs(count), below, f.constant(-exact)),
					f.is(f.abs(of(f.sub, value, x)), below, limit))
				for _, fill := range s[3:] {
					VPAND(f.is(value, differs, fill), ok, ok)
				}
				VMOVDQU(of(blendBytes, ok, value, x), next(a[1], f.size))
				codes, high := of(blendBytes, ok, count, of(move, f.constant(exact))), XMM()
				if f.size == 4 {
					VCVTPS2DQ(codes, codes)
					VEXTRACTI128(U8(1), codes, high)
					VPACKSSDW(high, codes.AsX(), high)
					VMOVDQU(high, next(a[0], 2))
				} else {
					VCVTPD2DQY(codes, high)
					VPACKSSDW(high, high, high)
					VMOVQ(high, next(a[0], 2))
				}
			})
			f.returnAny(unpredicted)
		}, "codes", "values", "predicted", "n", "settings")
}

func (f float) restoreLoop() {
	function(f.name("restoreLoop"), "(values, codes, predicted *byte, n int, step *byte) int", func(a ...Register) {
		step, special := f.spread(a[4], 1)[0], zero()
		f.eachVector(a[3], func(next func(Register, int) Mem) {
			codes, predicted := YMM(), of(move, next(a[2], f.size))
			VPMOVSXWD(next(a[1], 2), f.narrow(codes))
			count := of(f.fromInts, f.narrow(codes))
			VPOR(of(or, f.is(count, atMost, f.constant(exact)), f.is(predicted, unordered, predicted)), special,
				special)
			VMOVDQU(of(f.add, predicted, of(f.mul, step, count)), next(a[0], f.size))
		})
		f.returnAny(special)
	}, "values", "codes", "predicted", "n", "step")
}
