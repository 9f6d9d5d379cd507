package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of simd.Queue.
const (
	queueRoom         = 4 * 72
	queueQuads        = 0
	queueAt           = queueQuads + 2*queueRoom
	queueSums         = queueAt + queueRoom
	queueLeft         = queueSums + queueRoom
	queueQuadContexts = queueLeft + block
	queuePlaces       = queueQuadContexts + 2*block
	queueContexts     = queuePlaces + block
	queueSymbols      = queueContexts + block
	queueSizes        = queueSymbols + block
	queueWidths       = queueSizes + block
	queueExtra        = queueWidths + block
	queueLen          = queueExtra + block
)

// pushColumns is Queue.Push.
func pushColumns() {
	joining := newShuffle("joining", func(order *[8]byte, lane, rank, _ int) { order[rank] = byte(lane) })
	function("pushColumns", "(queue, row *byte, distance int)", func(a ...Register) {
		queue, row, distance, length, table := a[0], a[1], broadcast(a[2]), GP64(), GP64()
		MOVQ(at(queue, queueLen), length)
		LEAQ(joining.table, table)
		eachQuarter(func(offset int) {
			lanes := GP64()
			MOVBQZX(at(row, rowHasBig+offset/vector), lanes)
			order := of(VPMOVZXBD, Mem{Base: table, Index: lanes, Scale: 8})
			put := func(field int, x Op) {
				VMOVDQU(of(VPERMD, x, order), Mem{Base: queue, Index: length, Scale: 4, Disp: field})
			}
			put(queueQuads, at(row, rowQuads+offset))
			put(queueQuads+queueRoom, at(row, rowQuads+block+offset))
			put(queueAt, of(VPADDD, at(row, rowAt+offset), distance))
			put(queueSums, of(or, at(row, rowSums+offset), of(VPSLLD, U8(16), of(move, at(row, rowSums+block+offset)))))
			POPCNTQ(lanes, lanes)
			ADDQ(lanes, length)
		})
		MOVQ(length, at(queue, queueLen))
	}, "queue", "row", "distance")
}

// dealColumns is Queue.Deal.
func dealColumns() {
	function("dealColumns", "(queue *byte, firstContext int)", func(a ...Register) {
		queue, first, count := a[0], broadcast(a[1]), of(VPBROADCASTD, at(a[0], queueLen))
		eachQuarter(func(offset int) {
			isBig := func(quad int) VecVirtual {
				return of(and, words(0x02020202), digitsOf(at(queue, queueQuads+quad*queueRoom+offset)))
			}
			left := weighBytes(of(or, of(VPSRLD, U8(1), isBig(0)), of(VPSLLD, U8(3), isBig(1))), 0x08040201)
			VMOVDQU(of(and, isAmongFirst(count, offset), left), at(queue, queueLeft+offset))
			sums := of(move, at(queue, queueSums+offset))
			for quad, sum := range []VecVirtual{of(and, words(0xffff), sums), of(VPSRLD, U8(16), sums)} {
				// A float's exponent and the next bit count half octaves.
				halfOctaves := of(VPSRLD, U8(22), of(VCVTDQ2PS, of(VPADDD, words(4), sum)))
				context := of(VPADDD, first, of(VPMINUD, words(15), of(VPSUBD, words(258), halfOctaves)))
				VMOVDQU(context, at(queue, queueQuadContexts+quad*block+offset))
			}
		})
	}, "queue", "firstContext")
}

// topBit returns the place of the highest bit of words under 2^24, or a negative number for zero.
func topBit(x Op) VecVirtual { return of(VPSUBD, words(127), of(VPSRLD, U8(23), of(VCVTDQ2PS, x))) }

func powerOfTwo(exponent Op) VecVirtual { return of(VPSLLVD, exponent, of(move, words(1))) }

// nextPlaces is Queue.Next.
func nextPlaces() {
	function("nextPlaces", "(queue *byte, idle int) (busy int)", func(a ...Register) {
		queue, idle, busy := a[0], broadcast(a[1]), newLaneMask()
		eachQuarter(func(offset int) {
			left := of(move, at(queue, queueLeft+offset))
			place, isBusy := topBit(left), exceeds(left, 0)
			VMOVDQU(of(xor, powerOfTwo(place), left), at(queue, queueLeft+offset))
			VMOVDQU(place, at(queue, queuePlaces+offset))
			contexts := at(queue, queueQuadContexts+offset)
			context := choose(exceeds(place, 3), contexts.Offset(block), of(move, contexts))
			VMOVDQU(choose(isBusy, context, idle), at(queue, queueContexts+offset))
			busy.add(isBusy, offset)
		})
		Store(busy.bits, ReturnIndex(0))
	}, "queue", "idle")
}

// placeShifts returns how far each lane's place lies in each of its quads, in bits. For a quad that does not have the
// place, that is out of range, so that a shift gives zero.
func placeShifts(queue Register, offset int) [2]VecVirtual {
	shift := of(VPSLLD, U8(3), of(move, at(queue, queuePlaces+offset)))
	return [2]VecVirtual{shift, of(VPSUBD, words(32), shift)}
}

// findSizes is Queue.FindSizes. An idle lane gets zero.
func findSizes() {
	function("findSizes", "(queue *byte) (wide int)", func(a ...Register) {
		queue, wide := a[0], newLaneMask()
		eachQuarter(func(offset int) {
			size := zero()
			for quad, shift := range placeShifts(queue, offset) {
				VPOR(of(VPSRLVD, shift, of(VPABSB, at(queue, queueQuads+quad*queueRoom+offset))), size, size)
			}
			VPAND(words(255), size, size)
			VMOVDQU(size, at(queue, queueSizes+offset))
			wide.add(exceeds(size, 126), offset)
		})
		Store(wide.bits, ReturnIndex(0))
	}, "queue")
}

// listSizes is Queue.List.
func listSizes() {
	// atTop returns the low bits of a word, up to four, at the top of a step.
	atTop := func(x, width Op) VecVirtual {
		shift := of(VPSUBD, of(VPMINUD, words(4), width), of(move, words(16)))
		return of(and, words(0xffff), of(VPSLLVD, shift, x))
	}
	function("listSizes", "(queue, steps *byte, firstEntry, idleStep int) (isLong int)", func(a ...Register) {
		queue, first, idle, isLong := a[0], broadcast(a[2]), broadcast(a[3]), GP64()
		var widths, numbers [block / vector]VecVirtual
		eachQuarter(func(offset int) {
			size := of(move, at(queue, queueSizes+offset))
			n := of(VPSUBUSW, words(2), size)
			top, isRange, isOctave := topBit(n), exceeds(n, 7), exceeds(n, 127)
			width := of(and, isRange, of(VPSUBD, isOctave, of(VPSUBD, words(1), top)))
			base := choose(isOctave, of(VPADDD, words(8), top), of(and, isRange, of(VPADDD, top, top)))
			token := of(VPADDD, base, of(VPSRLVD, width, n))
			entry := of(VPADDD, first, of(VPSLLD, U8(5), of(move, at(queue, queueContexts+offset))))
			step := of(or, atTop(n, width), of(VPADDD, token, entry))
			storeHalves(choose(exceeds(size, 0), step, idle), at(a[1], offset/2))
			widths[offset/vector], numbers[offset/vector] = of(VPSUBUSW, words(4), width), of(VPSRLD, U8(4), n)
		})
		MOVQ(signBits(exceeds(of(or, of(or, widths[0], widths[1]), of(or, widths[2], widths[3])), 0)), isLong)
		TESTQ(isLong, isLong)
		unlessZero(func() {
			eachQuarter(func(offset int) {
				// As in ans.RawStep, the entry has the low bits that the step has no room for.
				width, n := widths[offset/vector], numbers[offset/vector]
				low := of(VPSUBUSW, words(4), width)
				entry := of(and, exceeds(width, 3), of(or, powerOfTwo(low), of(and, lowBits(low), n)))
				entry = of(VPADDD, idle, of(VPADDD, of(VPMINUD, words(3), width), entry))
				storeHalves(of(or, atTop(of(VPSRLVD, low, n), width), entry), at(a[1], (block+offset)/2))
			})
		})
		Store(isLong, ReturnIndex(0))
	}, "queue", "steps", "firstEntry", "idleStep")
}

// tokenWidth returns the raw bits of the first 24 tokens.
func tokenWidth(token VecVirtual) VecVirtual {
	return choose(exceeds(token, 15), of(VPSUBD, words(9), token),
		of(and, exceeds(token, 7), of(VPSUBD, words(2), of(VPSRLD, U8(1), token))))
}

// findWidths is Queue.FindWidths.
func findWidths() {
	function("findWidths", "(queue *byte) (slow int)", func(a ...Register) {
		greatest := zero()
		eachQuarter(func(offset int) {
			token := of(VPSRLD, U8(4), of(move, at(a[0], queueSymbols+offset)))
			VMOVDQU(of(VPSUBUSW, words(4), tokenWidth(token)), at(a[0], queueWidths+offset))
			VPMAXSD(token, greatest, greatest)
		})
		Store(signBits(exceeds(greatest, 23)), ReturnIndex(0))
	}, "queue")
}

// settleSizes is Queue.Settle.
func settleSizes() {
	function("settleSizes", "(queue *byte) (wide int)", func(a ...Register) {
		queue, wide := a[0], newLaneMask()
		eachQuarter(func(offset int) {
			symbol := of(move, at(queue, queueSymbols+offset))
			token := of(VPSRLD, U8(4), symbol)
			high := choose(exceeds(token, 7), of(or, words(2), of(and, words(1), token)), token)
			n := of(VPSLLVD, tokenWidth(token), choose(exceeds(token, 15), words(1), high))
			n = of(or, n, of(or, of(and, words(15), symbol), of(VPSLLD, U8(4), of(move, at(queue, queueExtra+offset)))))
			VMOVDQU(zero(), at(queue, queueExtra+offset))
			VMOVDQU(of(VPADDD, words(2), n), at(queue, queueSizes+offset))
			wide.add(exceeds(n, 124), offset)
			// The codes have the size 2 and their signs.
			change := of(VPMINUD, words(125), n)
			for quad, shift := range placeShifts(queue, offset) {
				own := at(queue, queueQuads+quad*queueRoom+offset)
				VMOVDQU(of(VPADDB, own, of(op2(VPSIGNB), own, of(VPSLLVD, shift, change))), own)
			}
		})
		Store(wide.bits, ReturnIndex(0))
	}, "queue")
}
