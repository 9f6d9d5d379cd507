package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tally is Tally, for so many whole rows. Its counts are of 32-bit words.
func (f float) tally() {
	const rowLen = 256
	signature := "(sums, xs, ys *byte, rows int, ends, scale *byte) (changed, settled int32)"
	function(f.name("tally"), signature, func(a ...Register) {
		xs, ys, ends, scale := a[1], a[2], f.spread(a[4], 2), double.spread(a[5], 1)[0]
		counts, n := []VecVirtual{zero(), zero()}, GP64()
		MOVQ(U32(rowLen), n)
		repeat(a[3], func() {
			f.eachVector(n, func(next func(Register, int) Mem) {
				x := of(move, next(xs, f.size))
				miss := of(f.sub, next(ys, f.size), x)
				isChanged := f.is(f.abs(miss), above, zero())
				isInside := of(and, f.is(ends[0], atMost, x), f.is(x, atMost, ends[1]))
				VPSUBD(isChanged, counts[0], counts[0])
				VPSUBD(of(andNot, of(and, isInside, f.is(x, differs, zero())), isChanged), counts[1], counts[1])
				for k, term := range []VecVirtual{of(and, isChanged, miss), of(and, isChanged, f.abs(x))} {
					for half, wide := range f.widened(term) {
						sum := next(a[0], 8).Offset(8*rowLen*k + vector*half)
						VMOVDQU(of(VADDPD, sum, of(VMULPD, scale, wide)), sum)
					}
				}
			})
			ADDQ(U32(rowLen*f.size), xs)
			ADDQ(U32(rowLen*f.size), ys)
		})
		for i, count := range counts {
			word := GP32()
			VMOVD(total(VPADDD, count, 4).AsX(), word)
			Store(word, ReturnIndex(i))
		}
	}, "sums", "xs", "ys", "rows", "ends", "scale")
}

// widened returns a vector's lanes as doubles, in order.
func (f float) widened(x VecVirtual) []VecVirtual {
	if f.size == 8 {
		return []VecVirtual{x}
	}
	high := XMM()
	VEXTRACTF128(U8(1), x, high)
	return []VecVirtual{of(VCVTPS2PD, x.AsX()), of(VCVTPS2PD, high)}
}

// shift takes one fill value or more.
func (f float) shift() {
	function(f.name("shift"), "(values *byte, n int, settings, fills *byte, count int)", func(a ...Register) {
		s, none := f.spread(a[2], 3), zero()
		distance, low, high := s[0], s[1], s[2]
		f.eachVector(a[1], func(next func(Register, int) Mem) {
			y, fills := of(move, next(a[0], f.size)), GP64()
			moved := of(f.least, of(f.most, of(f.add, distance, y), low), high)
			moves := of(and, f.is(y, differs, none), of(and, f.is(low, atMost, y), f.is(y, atMost, high)))
			MOVQ(a[3], fills)
			repeat(a[4], func() {
				fill := of(f.broadcast, at(fills, 0))
				VPAND(of(and, f.is(y, differs, fill), f.is(moved, differs, fill)), moves, moves)
				ADDQ(U8(f.size), fills)
			})
			VMOVDQU(of(blendBytes, moves, moved, y), next(a[0], f.size))
		})
	}, "values", "n", "settings", "fills", "count")
}
