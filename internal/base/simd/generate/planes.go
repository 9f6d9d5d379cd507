package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func planes() {
	widths()
	beyond()
	toPlanes()
	fromPlanes("fromTopPlanes", true)
	fromPlanes("fromPlanes", false)
	packPlanes()
	unpackPlanes()
}

func widths() {
	function("widths", "(dst, strip *byte)", func(a ...Register) {
		repeat(U32(stripBlocks/8), func() {
			var v [8]VecVirtual
			for b := range v {
				v[b] = zero()
				for i := 0; i < block; i += vector {
					x := of(move, at(a[1], b*block+i))
					VPOR(of(xor, of(VPADDD, x, x), x), v[b], v[b])
				}
			}
			transposeWords(&v)
			for _, changes := range v[1:] {
				VPOR(changes, v[0], v[0])
			}
			VMOVDQU(bitLengths(v[0]), at(a[0], 0))
			ADDQ(U8(vector), a[0])
			ADDQ(U32(8*block), a[1])
		})
	}, "dst", "strip")
}

// bytesOf packs a block's four vectors, whose words each fit a signed byte, in order.
func bytesOf(part func(offset int) Op) VecVirtual {
	packed := of(VPACKSSWB, of(VPACKSSDW, part(3*vector), part(2*vector)), of(VPACKSSDW, part(vector), part(0)))
	return of(VPERMD, packed, of(move, words(0, 4, 1, 5, 2, 6, 3, 7)))
}

func beyond() {
	function("beyond", "(mask, strip, size *byte)", func(a ...Register) {
		size := of(VPBROADCASTD, at(a[2], 0))
		repeat(U32(stripBlocks), func() {
			bits := GP32()
			VPMOVMSKB(bytesOf(func(offset int) Op {
				return of(VPCMPEQD, size, of(VPMAXUD, size, of(VPABSD, at(a[1], offset))))
			}), bits)
			NOTL(bits)
			MOVL(bits, at(a[0], 0))
			ADDQ(U8(4), a[0])
			ADDQ(U32(block), a[1])
		})
	}, "mask", "strip", "size")
}

// transposeBits swaps bit j of vector i with bit i of vector j, in each byte.
func transposeBits(v *[8]VecVirtual) {
	for round, mask := range []uint32{0x0f0f0f0f, 0x33333333, 0x55555555} {
		for i, distance := 0, 4>>round; i < 8; i++ {
			if i&distance == 0 {
				t := of(and, words(mask), of(xor, of(VPSRLD, U8(distance), v[i]), v[i+distance]))
				v[i], v[i+distance] = of(xor, of(VPSLLD, U8(distance), t), v[i]), of(xor, t, v[i+distance])
			}
		}
	}
}

func toPlanes() {
	function("toPlanes", "(rows, strip *byte, lift int)", func(a ...Register) {
		lift := XMM()
		VMOVQ(a[2], lift)
		repeat(U32(stripBlocks/8), func() {
			var v [8]VecVirtual
			for b := range v {
				v[b] = bytesOf(func(offset int) Op {
					return of(VPSRAD, U8(24), of(VPSLLD, lift, of(move, at(a[1], b*block+offset))))
				})
			}
			transposeWords(&v)
			transposeBits(&v)
			storeEight(v, at(a[0], 0), block)
			ADDQ(U8(vector), a[0])
			ADDQ(U32(8*block), a[1])
		})
	}, "rows", "strip", "lift")
}

// fromPlanes makes all the bytes before it widens any, since a load that closely follows a wider store must wait.
func fromPlanes(name string, top bool) {
	function(name, "(strip, rows *byte)", func(a ...Register) {
		bytes := alignedLocal(stripBlocks * vector)
		next := copyOf(bytes)
		repeat(U32(stripBlocks/8), func() {
			v := loadEight(at(a[1], 0), block)
			transposeBits(&v)
			transposeWords(&v)
			storeEight(v, at(next, 0), vector)
			ADDQ(U32(8*vector), next)
			ADDQ(U8(vector), a[1])
		})
		repeat(U32(stripBlocks/2), func() {
			for i := 0; i < 2*block; i += vector {
				if top {
					VMOVDQU(of(VPMOVSXBD, at(bytes, i/4)), at(a[0], i))
				} else {
					VMOVDQU(of(or, of(VPMOVZXBD, at(bytes, i/4)), of(VPSLLD, U8(8), of(move, at(a[0], i)))),
						at(a[0], i))
				}
			}
			ADDQ(U32(2*block), a[0])
			ADDQ(U8(2*vector), bytes)
		})
	}, "strip", "rows")
}

// eachEight visits the rows eight blocks at a time. It gives body the lanes whose blocks have the plane, and the order
// that the table has for them, and then moves packed past their words.
func eachEight(packed, rows, widths, count, orders Register, body func(part int, has, order Op)) {
	plane := zero()
	repeat(count, func() {
		for part := range 4 {
			has, bits := of(VPCMPGTD, plane, of(move, at(widths, part*vector))), GP64()
			VMOVMSKPS(has, bits.As32())
			body(part, has, of(VPMOVZXBD, Mem{Base: orders, Index: bits, Scale: 8}))
			POPCNTQ(bits, bits)
			LEAQ(Mem{Base: packed, Index: bits, Scale: 4}, packed)
		}
		VPADDD(words(1), plane, plane)
		ADDQ(U32(block), rows)
	})
}

func packPlanes() {
	function("packPlanes", "(dst, rows, widths *byte, count int, orders *byte)", func(a ...Register) {
		eachEight(a[0], a[1], a[2], a[3], a[4], func(part int, _, order Op) {
			VMOVDQU(of(VPERMD, at(a[1], part*vector), order), at(a[0], 0))
		})
	}, "dst", "rows", "widths", "count", "orders")
}

func unpackPlanes() {
	function("unpackPlanes", "(src, rows, widths *byte, count int, orders *byte)", func(a ...Register) {
		last := brick{zero(), zero(), zero(), zero()}
		eachEight(a[0], a[1], a[2], a[3], a[4], func(part int, has, order Op) {
			VPBLENDVB(has, of(VPERMD, at(a[0], 0), order), last[part], last[part])
			VMOVDQU(last[part], at(a[1], part*vector))
		})
	}, "src", "rows", "widths", "count", "orders")
}
