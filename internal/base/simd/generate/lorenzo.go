package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A brick is four vectors, each of two rows.
type brick [4]VecVirtual

func lorenzo() {
	// Each step gets a vector and the state that the last one left, which starts as zeros. It returns the new vector.
	chain("differenceX", func(x VecVirtual, i int, left brick) Op {
		defer VMOVDQU(x, left[i])
		return of(VPSUBD, of(VPALIGNR, U8(12), left[i], x), x)
	})
	chain("differenceY", func(x VecVirtual, _ int, last brick) Op {
		defer VMOVDQU(x, last[0])
		return of(VPSUBD, of(halves, U8(0x21), x, last[0]), x)
	})
	chain("differenceZ", func(x VecVirtual, i int, behind brick) Op {
		defer VMOVDQU(x, behind[i])
		return of(VPSUBD, behind[i], x)
	})
	chain("differenceLine", func(x VecVirtual, _ int, last brick) Op {
		defer VMOVDQU(x, last[0])
		return of(VPSUBD, of(VPALIGNR, U8(12), of(halves, U8(0x21), x, last[0]), x), x)
	})
	chain("sumX", func(x VecVirtual, i int, left brick) Op {
		VPADDD(of(VPSHUFD, U8(0xff), left[i]), sumRows(x), left[i])
		return left[i]
	})
	chain("sumY", func(x VecVirtual, _ int, carry brick) Op { return carryOn(x, x, carry[0]) })
	chain("sumZ", func(x VecVirtual, i int, behind brick) Op {
		VPADDD(x, behind[i], behind[i])
		return behind[i]
	})
	chain("sumLine", func(x VecVirtual, _ int, carry brick) Op {
		rows := sumRows(x)
		return carryOn(rows, of(VPSHUFD, U8(0xff), rows), carry[0])
	})
	addToAll()
	priceBricks()
	priceLine()
	flipSigns("skewBricks", brickNeighbours, false)
	flipSigns("unskewBricks", brickNeighbours, true)
	flipSigns("skewLine", lineNeighbours, false)
	flipSigns("unskewLine", lineNeighbours, true)
}

func chain(name string, step func(x VecVirtual, i int, state brick) Op) {
	function(name, "(blocks *byte, count, stride int)", func(a ...Register) {
		state := brick{zero(), zero(), zero(), zero()}
		repeat(a[1], func() {
			for i := range state {
				VMOVDQU(step(of(move, at(a[0], i*vector)), i, state), at(a[0], i*vector))
			}
			ADDQ(a[2], a[0])
		})
	}, "blocks", "count", "stride")
}

// sumRows takes the prefix sum within each half.
func sumRows(x VecVirtual) VecVirtual {
	x = of(VPADDD, of(op2(VPSLLDQ), U8(4), x), x)
	return of(VPADDD, of(op2(VPSLLDQ), U8(8), x), x)
}

// carryOn adds the carry to x, and the low half of totals to its high half. Both halves of totals then join the carry.
func carryOn(x, totals, carry VecVirtual) Op {
	sum := of(VPADDD, carry, of(VPADDD, of(halves, U8(0x08), totals, totals), x))
	VPADDD(of(VPADDD, of(halves, U8(0x01), totals, totals), totals), carry, carry)
	return sum
}

func addToAll() {
	function("addToAll", "(blocks *byte, count int, x *byte)", func(a ...Register) {
		x := of(VPBROADCASTD, at(a[2], 0))
		repeat(a[1], func() {
			for i := 0; i < block; i += vector {
				VMOVDQU(of(VPADDD, at(a[0], i), x), at(a[0], i))
			}
			ADDQ(U32(block), a[0])
		})
	}, "blocks", "count", "x")
}

// lanesOf spreads the bits of the word at valid that `bits` names over the lanes.
func lanesOf(valid Register, bits Mem) VecVirtual {
	return of(VPCMPEQD, bits, of(and, bits, of(VPBROADCASTD, at(valid, 0))))
}

func distance(a, b, inside Op) Op {
	return of(and, inside, of(VPSUBD, of(VPMINSD, a, b), of(VPMAXSD, a, b)))
}

// sumFours adds up each half of four vectors, into that half of one.
func sumFours(a, b, c, d Op) VecVirtual {
	return of(op2(VPHADDD), of(op2(VPHADDD), d, c), of(op2(VPHADDD), b, a))
}

func priceBricks() {
	function("priceBricks", "(tally, valid, row, above, behind, aboveBehind *byte, count int)", func(a ...Register) {
		costs, lastFlat, lastDeep := zero(), zero(), zero()
		repeat(a[6], func() {
			// The low half has a brick's first row, and the high half its difference along y.
			both := func(brick, above Register) VecVirtual {
				up := of(op1(VBROADCASTI128), at(above, block-16))
				return of(VPSUBD, of(halves, U8(0x08), up, up), of(op1(VBROADCASTI128), at(brick, 0)))
			}
			flat, inside := both(a[2], a[3]), lanesOf(a[1], words(1, 2, 4, 8))
			deep := of(VPSUBD, both(a[4], a[5]), flat)
			size := func(x Op) Op { return of(and, inside, of(VPABSD, x)) }
			alongX := func(x, last Op) Op { return distance(x, of(VPALIGNR, U8(12), last, x), inside) }
			VPADDD(bitLengths(sumFours(size(flat), alongX(flat, lastFlat), size(deep), alongX(deep, lastDeep))), costs,
				costs)
			VMOVDQU(flat, lastFlat)
			VMOVDQU(deep, lastDeep)
			ADDQ(U8(4), a[1])
			for _, bricks := range a[2:6] {
				ADDQ(U32(block), bricks)
			}
		})
		VMOVDQU(of(VPADDD, at(a[0], 0), of(VPERMQ, U8(0xd8), costs)), at(a[0], 0))
	}, "tally", "valid", "row", "above", "behind", "aboveBehind", "count")
}

func priceLine() {
	function("priceLine", "(tally, valid, blocks *byte, count int)", func(a ...Register) {
		costs, none := zero(), zero()
		repeat(a[3], func() {
			code, previous, inside := of(move, at(a[2], 0)), of(move, at(a[2], -4)),
				lanesOf(a[1], words(1, 2, 4, 8, 16, 32, 64, 128))
			second := distance(of(VPSUBD, previous, code), of(VPSUBD, at(a[2], -8), previous), inside)
			sums := sumFours(distance(code, none, inside), distance(code, previous, inside), second, none)
			VPADDD(bitLengths(of(VPADDD, of(halves, U8(0x01), sums, sums), sums)), costs, costs)
			ADDQ(U8(4), a[1])
			ADDQ(U32(block), a[2])
		})
		VMOVDQU(of(VPADDD, at(a[0], 0), costs).AsX(), at(a[0], 0))
	}, "tally", "valid", "blocks", "count")
}

// These return the places in a block that count twice towards the sign of value i, and those that count once.
func brickNeighbours(i int) (twice, once []int) {
	switch {
	case i < 4:
		return []int{i - 1}, nil
	case i%4 == 0:
		return []int{i - 4}, nil
	}
	return []int{i - 1, i - 4}, []int{i - 5}
}

func lineNeighbours(i int) (twice, once []int) { return []int{i - 1}, []int{i - 2}[:min(i-1, 1)] }

// flipSigns gives each of eight blocks a lane, since undoing the flips goes value by value.
func flipSigns(name string, neighbours func(i int) (twice, once []int), undo bool) {
	function(name, "(blocks *byte, eights int)", func(a ...Register) {
		values := at(alignedLocal(32*vector), 0)
		repeat(a[1], func() {
			for part := range 4 {
				v := loadEight(at(a[0], part*vector), block)
				transposeWords(&v)
				storeEight(v, values.Offset(8*part*vector), vector)
			}
			for k := 1; k < 32; k++ {
				i := 32 - k
				if undo {
					i = k
				}
				twice, once := neighbours(i)
				sum := of(move, values.Offset(twice[0]*vector))
				for _, j := range twice[1:] {
					VPADDD(values.Offset(j*vector), sum, sum)
				}
				VPADDD(sum, sum, sum)
				for _, j := range once {
					VPADDD(values.Offset(j*vector), sum, sum)
				}
				sign := of(VPSRAD, U8(31), sum)
				VMOVDQU(of(VPSUBD, sign, of(xor, values.Offset(i*vector), sign)), values.Offset(i*vector))
			}
			for part := range 4 {
				v := loadEight(values.Offset(8*part*vector), vector)
				transposeWords(&v)
				storeEight(v, at(a[0], part*vector), block)
			}
			ADDQ(U32(8*block), a[0])
		})
	}, "blocks", "eights")
}
