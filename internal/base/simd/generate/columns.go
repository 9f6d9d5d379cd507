package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of simd.QuadRow.
const (
	rowQuads     = 0
	rowContexts  = rowQuads + 2*block
	rowSums      = rowContexts + 2*block
	rowEvens     = rowSums + 2*block
	rowAt        = rowEvens + block
	rowColumns   = rowAt + block
	rowNear      = rowColumns + 2*block
	rowLanes     = rowNear + 8*block
	rowClass     = rowLanes + 8
	rowNearCount = rowClass + 8
	rowHasBig    = rowNearCount + 8
)

// columns defines the routines that code in package multilevel.
func columns() {
	quadContexts()
	listQuads()
	expandQuads()
	joinQuads()
	pushColumns()
	dealColumns()
	nextPlaces()
	findSizes()
	listSizes()
	findWidths()
	settleSizes()
}

// weighPairs returns the sum of each two unsigned bytes times their weights, in 16 bits.
func weighPairs(x Op, weights uint32) VecVirtual { return of(VPMADDUBSW, words(weights), x) }

// weighBytes returns the sum of each word's bytes times their weights.
func weighBytes(x Op, weights uint32) VecVirtual {
	return of(VPMADDWD, words(0x00010001), weighPairs(x, weights))
}

func pairSums(codes Op) VecVirtual { return weighPairs(of(VPABSB, codes), 0x01010101) }
func digitsOf(codes Op) VecVirtual { return of(VPMINUB, words(0x02020202), of(VPABSB, codes)) }

// halvesOf returns the low words of eight columns, and their high ones.
func halvesOf(a, b Op) [2]VecVirtual {
	return [2]VecVirtual{
		of(VPERMQ, U8(0xd8), of(VSHUFPS, U8(0x88), b, a)), of(VPERMQ, U8(0xd8), of(VSHUFPS, U8(0xdd), b, a)),
	}
}

// isAmongFirst returns all ones in the lanes, of the vector at an offset, whose number is under a count.
func isAmongFirst(count VecVirtual, offset int) VecVirtual {
	n := uint32(offset / 4)
	return of(VPCMPGTD, words(n, n+1, n+2, n+3, n+4, n+5, n+6, n+7), count)
}

// storeHalves stores words that have 16 bits each.
func storeHalves(x VecVirtual, to Mem) { VMOVDQU(of(VPERMQ, U8(0x08), of(VPACKUSDW, x, x)).AsX(), to) }

// byClass runs body for a row of class 0, which has one quad, or for one that has two.
func byClass(row Register, body func(quads int)) {
	other, end := newLabel(), newLabel()
	CMPQ(at(row, rowClass), U8(0))
	JNE(LabelRef(other))
	body(1)
	JMP(LabelRef(end))
	Label(other)
	body(2)
	Label(end)
}

// quadContexts is QuadRow.FindContexts.
func quadContexts() {
	function("quadContexts", "(row *byte, idle int)", func(a ...Register) {
		row, idle, lanes := a[0], broadcast(a[1]), of(VPBROADCASTD, at(a[0], rowLanes))
		bitLengths := of(move, words(0x02020100, 0x03030303, 0x04040404, 0x04040404))
		eachQuarter(func(offset int) {
			near, done := [2]VecVirtual{zero(), zero()}, newLabel()
			for k := range 4 {
				if k%2 == 0 {
					CMPQ(at(row, rowNearCount), U8(k))
					JLE(LabelRef(done))
				}
				for half, sums := range near {
					VPADDW(pairSums(at(row, rowNear+2*k*block+2*offset+half*vector)), sums, sums)
				}
			}
			Label(done)
			both := halvesOf(near[0], near[1])
			VPADDW(pairSums(at(row, rowEvens+offset)), both[0], both[0])
			for quad, sums := range both {
				own := quad*block + offset
				VPADDW(weighPairs(digitsOf(at(row, rowQuads+own)), 0x01010101), sums, sums)
				lengths := of(VPSHUFB, of(VPMINUW, words(0x000f000f), sums), bitLengths)
				lengths = of(VPSUBW, of(VPCMPGTW, words(0x000f000f), sums), lengths)
				context := of(VPMADDWD, words(0x00010006), lengths)
				VMOVDQU(choose(isAmongFirst(lanes, offset), context, idle), at(row, rowContexts+own))
				VMOVDQU(of(VPMADDWD, words(0x00010001), sums), at(row, rowSums+own))
			}
		})
	}, "row", "idle")
}

// listQuads is QuadRow.List.
func listQuads() {
	function("listQuads", "(row, steps, table *byte, idle, idleStep int) (nonzeros int)", func(a ...Register) {
		row, idle, idleStep := a[0], broadcast(a[3]), broadcast(a[4])
		nonzeros, hasBig := newLaneMask().bits, newLaneMask()
		byClass(row, func(quads int) {
			eachQuarter(func(offset int) {
				first, second := of(move, at(row, rowColumns+2*offset)), of(move, at(row, rowColumns+2*offset+vector))
				var both [2]VecVirtual
				if quads == 2 {
					both = halvesOf(first, second)
				} else {
					both[0] = of(VPERMQ, U8(0xd8), of(VPACKUSWB, of(VPSRLW, U8(8), second), of(VPSRLW, U8(8), first)))
				}
				allDigits := zero()
				for quad, codes := range both[:quads] {
					own := quad*block + offset
					context := of(move, at(row, rowContexts+own))
					isIdle := of(VPCMPEQD, idle, context)
					VPANDN(codes, isIdle, codes)
					VMOVDQU(codes, at(row, rowQuads+own))
					digits, count := digitsOf(codes), GP64()
					VPOR(digits, allDigits, allDigits)
					VPMOVMSKB(of(VPCMPGTB, zero(), digits), count.As32())
					POPCNTQ(count, count)
					ADDQ(count, nonzeros)
					signs := weighBytes(of(and, words(0x01010101), of(VPSRLW, U8(7), codes)), 0x08040201)
					step := gather(a[2], of(or, signs, of(VPSLLD, U8(4), weighBytes(digits, 0x1b090301))), 2)
					step = of(VPADDD, of(VPMULLW, words(81), context), of(and, words(0xffff), step))
					storeHalves(choose(isIdle, idleStep, step), at(a[1], own/2))
				}
				hasBig.add(exceeds(of(and, words(0x02020202), allDigits), 0), offset)
			})
		})
		MOVL(hasBig.bits.As32(), at(row, rowHasBig))
		Store(nonzeros, ReturnIndex(0))
	}, "row", "steps", "table", "idle", "idleStep")
}

// expandQuads is QuadRow.Expand.
func expandQuads() {
	function("expandQuads", "(row, table *byte)", func(a ...Register) {
		byClass(a[0], func(quads int) {
			for offset := 0; offset < quads*block; offset += vector {
				VMOVDQU(gather(a[1], of(move, at(a[0], rowQuads+offset)), 4), at(a[0], rowQuads+offset))
			}
		})
	}, "row", "table")
}

// joinQuads is QuadRow.Join.
func joinQuads() {
	function("joinQuads", "(row *byte)", func(a ...Register) {
		byClass(a[0], func(quads int) {
			sources, unpack := [2]int{rowQuads, rowQuads + block}, [2]func(...Op){VPUNPCKLDQ, VPUNPCKHDQ}
			if quads == 1 {
				sources, unpack = [2]int{rowEvens, rowQuads}, [2]func(...Op){VPUNPCKLBW, VPUNPCKHBW}
			}
			eachQuarter(func(offset int) {
				first := of(VPERMQ, U8(0xd8), at(a[0], sources[0]+offset))
				second := of(VPERMQ, U8(0xd8), at(a[0], sources[1]+offset))
				for half := range unpack {
					VMOVDQU(of(unpack[half], second, first), at(a[0], rowColumns+2*offset+half*vector))
				}
			})
		})
	}, "row")
}
