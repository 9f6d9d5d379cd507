package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func copyOf(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

const cacheLine = 64

// eachLine goes through a strip's rows in the array, a cache line's length at a time.
// It gives body that place, and the same row of the first brick that has a part of it.
func (f float) eachLine(values, array, lines, down, pitch Register, body func(place Register, brick Mem)) {
	repeat(down, func() {
		var brick Register
		repeat(U32(8), func() {
			brick = copyOf(values)
			place := copyOf(array)
			repeat(lines, func() {
				body(place, at(brick, 0))
				ADDQ(U8(cacheLine), place)
				ADDQ(U32(8*cacheLine), brick)
			})
			ADDQ(U32(4*f.size), values)
			ADDQ(pitch, array)
		})
		LEAQ(at(brick, -28*f.size), values)
	})
}

// moveBricks asks for the memory that lies `ahead` bytes further on, if it stores through the caches.
func (f float) moveBricks(name string, toArray, pastCaches bool) {
	function(f.name(name), "(values, array *byte, lines, down, pitch, ahead int)", func(a ...Register) {
		f.eachLine(a[0], a[1], a[2], a[3], a[4], func(place Register, brick Mem) {
			if toArray && !pastCaches {
				PREFETCHT1(Mem{Base: place, Index: a[5], Scale: 1})
			}
			for i := 0; i < cacheLine; i += vector {
				inArray, own, next := at(place, i), brick.Offset(8*i), brick.Offset(8*i+block)
				switch x := YMM(); {
				case !toArray && f.size == 4:
					VMOVDQU(inArray, x)
					VMOVDQU(x.AsX(), own)
					VEXTRACTI128(U8(1), x, next)
				case !toArray:
					VMOVDQU(of(move, inArray), own)
				default:
					if VMOVDQU(own, f.row(x)); f.size == 4 {
						VINSERTI128(U8(1), next, x, x)
					}
					if pastCaches {
						VMOVNTDQ(x, inArray)
					} else {
						VMOVDQU(x, inArray)
					}
				}
			}
		})
	}, "values", "array", "lines", "down", "pitch", "ahead")
}

// row returns the part of a vector that holds a row of a brick.
func (f float) row(v VecVirtual) Op {
	if f.size == 4 {
		return v.AsX()
	}
	return v
}

func stream() {
	function("stream", "(dst, src *byte, lines int)", func(a ...Register) {
		repeat(a[2], func() {
			for i := 0; i < cacheLine; i += vector {
				VMOVNTDQ(of(move, at(a[1], i)), at(a[0], i))
			}
			ADDQ(U8(cacheLine), a[0])
			ADDQ(U8(cacheLine), a[1])
		})
	}, "dst", "src", "lines")
	function("fence", "()", func(...Register) { SFENCE() })
}

func prefetch() {
	function("prefetch", "(start *byte, lines, rows, pitch int)", func(a ...Register) {
		repeat(a[2], func() {
			line := copyOf(a[0])
			repeat(a[1], func() {
				PREFETCHT1(at(line, 0))
				ADDQ(U8(cacheLine), line)
			})
			ADDQ(a[3], a[0])
		})
	}, "start", "lines", "rows", "pitch")
}

// toTheEnd is eachVector for any n of a vector or more. Its last vector may overlap the one before.
func (f float) toTheEnd(n Register, body func(i Register)) {
	i, top, end := GP64(), newLabel(), newLabel()
	XORQ(i, i)
	SUBQ(U8(f.lanes()), n)
	Label(top)
	body(i)
	CMPQ(i, n)
	JE(LabelRef(end))
	ADDQ(U8(f.lanes()), i)
	CMPQ(i, n)
	CMOVQHI(n, i)
	JMP(LabelRef(top))
	Label(end)
}

// places returns where element i of a slice lies, and element 2i of another.
func (f float) places(i, slice, doubled Register) (Mem, Mem) {
	twice := copyOf(i)
	ADDQ(i, twice)
	return Mem{Base: slice, Index: i, Scale: uint8(f.size)}, Mem{Base: doubled, Index: twice, Scale: uint8(f.size)}
}

// evens reads no further than its last even element, by taking the odd ones of a vector that starts one element early.
func (f float) evens() {
	function(f.name("evens"), "(dst, src *byte, n int)", func(a ...Register) {
		f.toTheEnd(a[2], func(i Register) {
			dst, src := f.places(i, a[0], a[1])
			x := of(VPERMQ, U8(0xd8),
				of(VSHUFPS, U8(map[int]int{4: 0xd8, 8: 0xe4}[f.size]), src.Offset(vector-f.size), of(move, src)))
			VMOVDQU(of(f.sub, of(f.sub, x, x), x), dst)
		})
	}, "dst", "src", "n")
}

// interleave reads dst only to keep what lies under a NaN, so that its stores seldom wait for memory.
func (f float) interleave() {
	function(f.name("interleave"), "(dst, even, odd *byte, n, kept int)", func(a ...Register) {
		f.toTheEnd(a[3], func(i Register) {
			src, dst := f.places(i, a[1], a[0])
			even := of(VPERMQ, U8(0xd8), src)
			src.Base = a[2]
			odd := of(VPERMQ, U8(0xd8), src)
			for half, unpack := range map[int][2]func(...Op){
				4: {VPUNPCKLDQ, VPUNPCKHDQ}, 8: {VPUNPCKLQDQ, VPUNPCKHQDQ},
			}[f.size] {
				x, lanes := of(unpack, odd, even), GP64()
				isNaN := f.is(x, unordered, x)
				f.signs(isNaN, lanes.As32())
				TESTQ(lanes, a[4])
				unlessZero(func() { VPBLENDVB(isNaN, dst.Offset(half*vector), x, x) })
				VMOVDQU(x, dst.Offset(half*vector))
			}
		})
	}, "dst", "even", "odd", "n", "kept")
}

func widen() {
	function("widen", "(strip, exact, codes *byte)", func(a ...Register) {
		repeat(U32(stripBlocks), func() {
			bits := GP32()
			VPMOVMSKB(bytesOf(func(offset int) Op {
				x := of(VPMOVSXWD, at(a[2], offset/2))
				isExact := of(VPCMPEQD, words(1<<32+exact), x)
				VMOVDQU(of(andNot, x, isExact), at(a[0], offset))
				return isExact
			}), bits)
			MOVL(bits, at(a[1], 0))
			ADDQ(U32(block), a[0])
			ADDQ(U8(4), a[1])
			ADDQ(U8(block/2), a[2])
		})
	}, "strip", "exact", "codes")
}

func shorten() {
	function("shorten", "(codes, strip *byte)", func(a ...Register) {
		repeat(U32(stripBlocks*block/vector/2), func() {
			low := func(offset int) Op { return of(and, words(0xffff), of(move, at(a[1], offset))) }
			VMOVDQU(of(VPERMQ, U8(0xd8), of(VPACKUSDW, low(vector), low(0))), at(a[0], 0))
			ADDQ(U8(vector), a[0])
			ADDQ(U8(2*vector), a[1])
		})
	}, "codes", "strip")
}
