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

// moveBricks goes through the array row by row, and asks for the memory that lies `ahead` bytes further on.
func (f float) moveBricks(name string, toArray bool) {
	function(f.name(name), "(values, array *byte, across, down, pitch, ahead int)", func(a ...Register) {
		repeat(a[3], func() {
			var brick Register
			repeat(U32(8), func() {
				brick = copyOf(a[0])
				place, row := copyOf(a[1]), map[int]VecVirtual{4: XMM(), 8: YMM()}[f.size]
				repeat(a[2], func() {
					from, to := at(place, 0), at(brick, 0)
					if toArray {
						from, to = to, from
					}
					PREFETCHT1(Mem{Base: place, Index: a[5], Scale: 1})
					VMOVDQU(from, row)
					VMOVDQU(row, to)
					ADDQ(U32(4*f.size), place)
					ADDQ(U32(32*f.size), brick)
				})
				ADDQ(U32(4*f.size), a[0])
				ADDQ(a[4], a[1])
			})
			LEAQ(at(brick, -28*f.size), a[0])
		})
	}, "values", "array", "across", "down", "pitch", "ahead")
}

func prefetch() {
	function("prefetch", "(start *byte, lines, rows, pitch int)", func(a ...Register) {
		repeat(a[2], func() {
			line := copyOf(a[0])
			repeat(a[1], func() {
				PREFETCHT1(at(line, 0))
				ADDQ(U8(64), line)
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
			x := of(VPERMQ, U8(0xd8), of(VSHUFPS, U8(map[int]int{4: 0xd8, 8: 0xe4}[f.size]), src.Offset(vector-f.size), of(move, src)))
			VMOVDQU(of(f.sub, of(f.sub, x, x), x), dst)
		})
	}, "dst", "src", "n")
}

func (f float) interleave() {
	function(f.name("interleave"), "(dst, even, odd *byte, n int)", func(a ...Register) {
		f.toTheEnd(a[3], func(i Register) {
			src, dst := f.places(i, a[1], a[0])
			even := of(VPERMQ, U8(0xd8), src)
			src.Base = a[2]
			odd := of(VPERMQ, U8(0xd8), src)
			for half, unpack := range map[int][2]func(...Op){4: {VPUNPCKLDQ, VPUNPCKHDQ}, 8: {VPUNPCKLQDQ, VPUNPCKHQDQ}}[f.size] {
				x := of(unpack, odd, even)
				VMOVDQU(of(blendBytes, f.is(x, unordered, x), dst.Offset(half*vector), x), dst.Offset(half*vector))
			}
		})
	}, "dst", "even", "odd", "n")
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
