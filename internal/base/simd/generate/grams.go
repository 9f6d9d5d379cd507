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
	dotProduct()
	distances()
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

// total returns the result of an operation on all of a vector's elements, which have so many bytes, in its first.
func total(instruction func(...Op), x VecVirtual, size int) VecVirtual {
	x = of(instruction, of(halves, U8(1), x, x), x)
	x = of(instruction, of(VPSHUFD, U8(0x4e), x), x)
	if size == 4 {
		x = of(instruction, of(VPSHUFD, U8(0xb1), x), x)
	}
	return x
}

func dotProduct() {
	function("dotProduct", "(a, b *byte) (sum int)", func(a ...Register) {
		sums, sum := zero(), GP64()
		for offset := 0; offset < 4*gramColumns; offset += vector {
			x, y := of(move, at(a[0], offset)), of(move, at(a[1], offset))
			odd := of(VPMULDQ, of(VPSRLQ, U8(32), x), of(VPSRLQ, U8(32), y))
			VPADDQ(of(VPADDQ, odd, of(VPMULDQ, x, y)), sums, sums)
		}
		VMOVQ(total(VPADDQ, sums, 8).AsX(), sum)
		Store(sum, ReturnIndex(0))
	}, "a", "b")
}

// distances is Distances. Its offsets are a simd.Offsets.
func distances() {
	function("distances", "(out, site, quad, offsets *byte) (variation, all int32)", func(a ...Register) {
		own, all := of(VPBROADCASTD, at(a[1], 0)), zero()
		codes := func(from Register, offset int) VecVirtual { return gather(from, of(move, at(a[3], offset)), 4) }
		for offset := 0; offset < 4*gramColumns; offset += vector {
			distance := of(VPSUBD, own, codes(a[1], offset))
			VMOVDQU(distance, at(a[0], offset))
			VPOR(of(VPABSD, distance), all, all)
		}
		firsts, seconds := codes(a[2], 4*gramColumns), codes(a[2], 4*gramColumns+vector)
		apart := of(VPABSD, of(VPSUBD, seconds, firsts))
		all = of(or, all, of(or, apart, of(VPABSD, of(VPSUBD, own, firsts))))
		for i, result := range []VecVirtual{total(VPADDD, apart, 4), total(or, all, 4)} {
			word := GP32()
			VMOVD(result.AsX(), word)
			Store(word, ReturnIndex(i))
		}
	}, "out", "site", "quad", "offsets")
}
