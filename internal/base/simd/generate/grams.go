package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The columns of a Gram matrix, and the bytes of a row.
const gramColumns, gramRowSize = 24, 24 * 8

func grams() {
	addProducts()
	eliminate()
	scaleRow()
}

// addProducts takes the triangle in pieces of four rows by eight columns, whose sums stay in registers.
func addProducts() {
	function("addProducts", "(sums, rows *byte, n int, unit *byte)", func(a ...Register) {
		for i := 0; i < gramColumns; i += 4 {
			for j := 0; j <= i; j += 8 {
				var sums [8]VecVirtual
				for k := range sums {
					sums[k] = zero()
				}
				row := copyOf(a[1])
				repeat(a[2], func() {
					columns := [2]VecVirtual{of(move, at(row, 8*j)), of(move, at(row, 8*j+vector))}
					for k := 0; k < len(sums); k += 2 {
						x := of(double.broadcast, at(row, 8*(i+k/2)))
						VFMADD231PD(columns[0], x, sums[k])
						VFMADD231PD(columns[1], x, sums[k+1])
					}
					ADDQ(U32(gramRowSize), row)
				})
				unit := of(double.broadcast, at(a[3], 0))
				for k, sum := range sums {
					place := at(a[0], (i+k/2)*gramRowSize+8*j+k%2*vector)
					VFMADD213PD(double.rounder(), unit, sum)
					VMOVDQU(of(VPADDQ, place, of(VPSUBQ, double.rounder(), sum)), place)
				}
			}
		}
	}, "sums", "rows", "n", "unit")
}

// eliminate works on whole rows, since the lower triangle may change.
func eliminate() {
	function("eliminate", "(m *byte, n int)", func(a ...Register) {
		pivotRow, pivot, below := a[0], copyOf(a[0]), copyOf(a[1])
		repeat(a[1], func() {
			var own [gramColumns / 4]VecVirtual
			for k := range own {
				own[k] = of(move, at(pivotRow, k*vector))
			}
			divisor := of(xor, words(0, 1<<31), of(double.broadcast, at(pivot, 0)))
			row, entry := copyOf(pivotRow), copyOf(pivot)
			repeat(below, func() {
				ADDQ(U32(gramRowSize), row)
				ADDQ(U8(8), entry)
				factor := of(VDIVPD, divisor, of(double.broadcast, at(entry, 0)))
				for k := range own {
					x := of(move, at(row, k*vector))
					VFMADD231PD(own[k], factor, x)
					VMOVDQU(x, at(row, k*vector))
				}
			})
			ADDQ(U32(gramRowSize), pivotRow)
			ADDQ(U32(gramRowSize+8), pivot)
			DECQ(below)
		})
	}, "m", "n")
}

func scaleRow() {
	function("scaleRow", "(row, integers, factor *byte)", func(a ...Register) {
		factor := of(single.broadcast, at(a[2], 0))
		for k := range gramColumns / 8 {
			x, high := of(VMULPS, factor, of(VCVTDQ2PS, at(a[1], k*vector))), XMM()
			VEXTRACTF128(U8(1), x, high)
			VMOVDQU(of(VCVTPS2PD, x.AsX()), at(a[0], 2*k*vector))
			VMOVDQU(of(VCVTPS2PD, high), at(a[0], (2*k+1)*vector))
		}
	}, "row", "integers", "factor")
}
