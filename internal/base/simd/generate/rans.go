package main

import (
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of simd.Reader, after its states.
const (
	streamTables    = block
	streamTableLen  = streamTables + 8
	streamHalves    = streamTables + 24
	streamAt        = streamHalves + 24
	streamLimit     = streamAt + 8
	streamLanes     = streamAt + 16
	streamStateMask = streamAt + 24
)

// The layout of simd.Table.
const (
	fineShift    = 3520 - 3520/8
	tableEntries = 4096 - fineShift
	tableSize    = tableEntries + 4*82
)

var (
	// dealing gives each lane that moves the next half, and packing puts those of the lanes that move at the end.
	dealing = sync.OnceValue(func() shuffle {
		return newShuffle("dealing", func(order *[8]byte, lane, rank, _ int) { order[lane] = byte(rank) })
	})
	packing = sync.OnceValue(func() shuffle {
		return newShuffle("packing", func(order *[8]byte, lane, rank, count int) { order[8-count+rank] = byte(lane) })
	})
)

// A ransReader takes steps from a simd.Reader, a vector of lanes at a time and in the lanes' order.
type ransReader struct{ stream, tables, halves, at Register }

// newRansReader starts on at most eight steps. Then close must follow.
func newRansReader(stream Register) ransReader {
	r := ransReader{stream, GP64(), GP64(), GP64()}
	MOVQ(at(stream, streamTables), r.tables)
	MOVQ(at(stream, streamHalves), r.halves)
	MOVQ(at(stream, streamAt), r.at)
	r.limit()
	return r
}

// limit keeps a damaged stream within its memory for eight more steps.
func (r ransReader) limit() {
	CMPQ(r.at, at(r.stream, streamLimit))
	CMOVQGT(at(r.stream, streamLimit), r.at)
}

func (r ransReader) close() { MOVQ(r.at, at(r.stream, streamAt)) }

// states returns those of the lanes at an offset in a block. Vectors share them if the stream has under 32.
func (r ransReader) states(offset Op) Mem {
	own := GP64()
	MOVQ(offset, own)
	ANDQ(at(r.stream, streamStateMask), own)
	return Mem{Base: r.stream, Index: own, Scale: 1}
}

// take returns the symbols in some contexts, their raw bits, and their entries, whose bit 5 is the mark.
func (r ransReader) take(states Mem, contexts Op) (symbols, bits, entries VecVirtual) {
	table, place := r.locate(states, contexts)
	symbols = of(and, words(255), gather(r.tables, place, 1))
	entries = gather(r.tables, of(VPADDD, of(VPADDD, words(tableEntries), table), of(VPSLLD, U8(2), symbols)), 1)
	return symbols, r.advance(states, entries), entries
}

// locate returns where among the tables each lane's starts, and where that has the lane's symbol.
func (r ransReader) locate(states Mem, contexts Op) (table, place VecVirtual) {
	idle := of(VPSUBD, words(1), of(VPBROADCASTD, at(r.stream, streamTableLen)))
	table = of(VPMULLD, words(tableSize), of(VPMINUD, contexts, idle))
	slot := of(and, words(1<<12-1), of(move, states))
	return table, of(VPADDD, table, of(VPMAXSD, of(VPSUBD, words(fineShift), slot), of(VPSRLD, U8(3), slot)))
}

// advance takes the symbols that have some entries out of the states, and returns their raw bits.
func (r ransReader) advance(states Mem, entries VecVirtual) VecVirtual {
	x := of(move, states)
	within := of(and, words(1<<12-1), of(VPSUBD, of(VPSRLD, U8(7), entries), x))
	x = of(VPADDD, within, of(VPMULLD, of(VPSRLD, U8(19), entries), of(VPSRLD, U8(12), x)))
	return r.shiftOut(states, x, of(and, words(31), entries))
}

// lookUp sets a block of symbols and then one of entries, for a step in which each lane has its own state.
// The lanes' plain loads overlap, and gathers that wait for one another do not.
func (r ransReader) lookUp(found, contexts Register) {
	eachQuarter(func(offset int) {
		table, place := r.locate(at(r.stream, offset), at(contexts, offset))
		VMOVDQU(place, at(found, offset))
		VMOVDQU(of(VPSRLD, U8(2), table), at(found, block+offset))
	})
	for offset := 0; offset < block; offset += 4 {
		x := GP64() // the place, the symbol, the entry's word among the tables, and then the entry
		MOVL(at(found, offset), x.As32())
		MOVBLZX(Mem{Base: r.tables, Index: x, Scale: 1}, x.As32())
		MOVL(x.As32(), at(found, offset))
		ADDL(at(found, block+offset), x.As32())
		MOVL(Mem{Base: r.tables, Index: x, Scale: 4, Disp: tableEntries}, x.As32())
		MOVL(x.As32(), at(found, block+offset))
	}
}

// takeSingly takes a step lane by lane, and skips the idle ones. With few states, that is sooner than vectors that
// wait for one another's gathers. It sets a block each of symbols, of entries, and of states that have their raw bits.
func (r ransReader) takeSingly(found, contexts Register) {
	idle, busy := of(VPSUBD, words(1), of(VPBROADCASTD, at(r.stream, streamTableLen))), newLaneMask()
	eachQuarter(func(offset int) {
		context := of(VPMINUD, at(contexts, offset), idle)
		busy.add(of(VPSUBD, idle, context), offset)
		VMOVDQU(zero(), at(found, offset))
		VMOVDQU(zero(), at(found, block+offset))
		VMOVDQU(of(VPMULLD, words(tableSize), context), at(found, 2*block+offset))
	})
	next := newLabel()
	TESTQ(busy.bits, busy.bits)
	unlessZero(func() {
		Label(next)
		lane := GP64()
		TZCNTQ(busy.bits, lane)
		r.takeOne(found, lane)
		BLSRQ(busy.bits, busy.bits)
		JNZ(LabelRef(next))
	})
}

// takeOne is a lane's part of takeSingly. The third block has where its table starts.
func (r ransReader) takeOne(found Register, lane GPVirtual) {
	own := func(k int) Mem { return Mem{Base: found, Index: lane, Scale: 4, Disp: k * block} }
	offset, x := GP64(), GP32()
	RORXL(U8(32-2), lane.As32(), offset.As32())
	ANDQ(at(r.stream, streamStateMask), offset)
	state := Mem{Base: r.stream, Index: offset, Scale: 1}
	MOVL(state, x)

	place, fine, table, entry := GP64(), GP32(), GP64(), GP32()
	MOVL(x, place.As32())
	ANDL(U32(1<<12-1), place.As32())
	LEAL(at(place, -fineShift), fine)
	SHRL(U8(3), place.As32())
	CMPL(fine, place.As32())
	CMOVLGT(fine, place.As32())
	MOVL(own(2), table.As32())
	ADDQ(r.tables, table)
	// The entry's line is known long before its symbol.
	PREFETCHT0(at(table, tableEntries))
	PREFETCHT0(at(table, tableEntries+32))
	MOVBLZX(Mem{Base: table, Index: place, Scale: 1}, place.As32())
	MOVL(place.As32(), own(0))
	MOVL(Mem{Base: table, Index: place, Scale: 4, Disp: tableEntries}, entry)
	MOVL(entry, own(1))

	product := GP32()
	MOVL(x, product)
	SHRL(U8(12), product)
	SHRL(U8(7), entry)
	SUBL(entry, x)
	ANDL(U32(1<<12-1), x)
	SHRL(U8(19-7), entry)
	IMULL(entry, product)
	ADDL(product, x)
	MOVL(x, own(2))

	width, refilled := GP32(), GP32()
	MOVL(own(1), width)
	SHRXL(width, x, x)
	MOVL(x, refilled)
	SHLL(U8(16), refilled)
	MOVW(Mem{Base: r.halves, Index: r.at, Scale: 2}, refilled.As16())
	CMPL(x, U32(1<<16))
	CMOVLCS(refilled, x)
	ADCQ(U8(0), r.at)
	MOVL(x, state)
}

// takeRound returns so many raw bits in each lane.
func (r ransReader) takeRound(states Mem, widths VecVirtual) VecVirtual {
	return r.shiftOut(states, of(move, states), widths)
}

// shiftOut returns the low bits of x, and stores the rest as the states, refilled.
func (r ransReader) shiftOut(states Mem, x, widths VecVirtual) VecVirtual {
	rest := of(VPSRLVD, widths, x)
	moves := of(VPCMPEQD, zero(), of(VPSRLD, U8(16), rest))
	dealt, count := dealing().apply(of(VPMOVZXWD, Mem{Base: r.halves, Index: r.at, Scale: 2}), moves)
	ADDQ(count, r.at)
	VMOVDQU(choose(moves, of(or, dealt, of(VPSLLD, U8(16), rest)), rest), states)
	return of(VPSUBD, of(VPSLLVD, widths, rest), x)
}

// eachInUse calls body with the offset of each vector that has a lane in use. The others of `out` become zero.
func (r ransReader) eachInUse(out Register, body func(offset int)) {
	end := newLabel()
	for offset := vector; offset < block; offset += vector {
		VMOVDQU(zero(), at(out, offset))
	}
	eachQuarter(func(offset int) {
		if offset > 0 {
			CMPQ(at(r.stream, streamLanes), U8(offset/4))
			JLE(LabelRef(end))
		}
		body(offset)
	})
	Label(end)
}

// takeSteps is Reader.TakeSteps and Reader.TakeRound.
func takeSteps() {
	function("takeSteps", "(stream, out, contexts *byte, steps int) (marked int)", func(a ...Register) {
		r, out, contexts, marked := newRansReader(a[0]), a[1], a[2], newLaneMask()
		found := alignedLocal(3 * block)
		put := func(offset int, symbols, bits, entries VecVirtual) {
			VMOVDQU(of(or, bits, of(VPSLLD, U8(4), symbols)), at(out, offset))
			marked.add(of(VPSLLD, U8(31-5), entries), offset)
		}
		repeat(a[3], func() {
			r.limit()
			notFew, inTurn, done := newLabel(), newLabel(), newLabel()
			CMPQ(at(r.stream, streamStateMask), U8(vector))
			JGT(LabelRef(notFew))
			r.takeSingly(found, contexts)
			eachQuarter(func(offset int) {
				entries := of(move, at(found, block+offset))
				bits := of(and, at(found, 2*block+offset), lowBits(of(and, words(31), entries)))
				put(offset, of(move, at(found, offset)), bits, entries)
			})
			JMP(LabelRef(done))
			Label(notFew)
			CMPQ(at(r.stream, streamStateMask), U8(block-1))
			JNE(LabelRef(inTurn))
			CMPQ(at(r.stream, streamLanes), U8(24))
			JLE(LabelRef(inTurn))
			r.lookUp(found, contexts)
			eachQuarter(func(offset int) {
				entries := of(move, at(found, block+offset))
				put(offset, of(move, at(found, offset)), r.advance(at(r.stream, offset), entries), entries)
			})
			JMP(LabelRef(done))
			Label(inTurn)
			// The output may take the contexts' place.
			var own [block / vector]VecVirtual
			eachQuarter(func(offset int) { own[offset/vector] = of(move, at(contexts, offset)) })
			r.eachInUse(out, func(offset int) {
				symbols, bits, entries := r.take(r.states(U32(offset)), own[offset/vector])
				put(offset, symbols, bits, entries)
			})
			Label(done)
			ADDQ(U32(block), out)
			ADDQ(U32(block), contexts)
		})
		r.close()
		Store(marked.bits, ReturnIndex(0))
	}, "stream", "out", "contexts", "steps")

	function("takeRound", "(stream, out, widths *byte)", func(a ...Register) {
		r, out := newRansReader(a[0]), a[1]
		var own [block / vector]VecVirtual
		eachQuarter(func(offset int) { own[offset/vector] = of(move, at(a[2], offset)) })
		r.eachInUse(out, func(offset int) {
			VMOVDQU(r.takeRound(r.states(U32(offset)), own[offset/vector]), at(out, offset))
		})
		r.close()
	}, "stream", "out", "widths")
}

// putSteps is PutSteps. It takes the last half that it may write, the last step, and the offset of its last vector.
func putSteps() {
	signature := "(last, states, steps, entries *byte, count, stateMask, lastOffset int) (written int)"
	function("putSteps", signature, func(a ...Register) {
		last, states, steps, entries := copyOf(a[0]), a[1], a[2], a[3]
		repeat(a[4], func() {
			for offset := block - vector; offset >= 0; offset -= vector {
				unused, place := newLabel(), GP64()
				CMPQ(a[6], U8(offset))
				JLT(LabelRef(unused))
				MOVQ(U32(offset), place)
				ANDQ(a[5], place)
				own, step := Mem{Base: states, Index: place, Scale: 1}, of(VPMOVZXWD, at(steps, offset/2))
				entry := gather(entries, of(and, words(1<<12-1), step), 4)
				VMOVDQU(putStep(last, of(move, own), step, entry), own)
				Label(unused)
			}
			SUBQ(U8(block/2), steps)
		})
		SUBQ(last, a[0])
		SHRQ(U8(1), a[0])
		Store(a[0], ReturnIndex(0))
	}, "last", "states", "steps", "entries", "count", "stateMask", "lastOffset")
}

// putStep returns the states with a step in them.
func putStep(last Register, x, step, entry VecVirtual) VecVirtual {
	width, others := of(and, words(31), entry), of(VPSRLD, U8(20), entry)
	frequency := of(VPSUBD, others, of(move, words(1<<12)))
	most := of(VPSUBD, words(1), frequency)
	moves := of(VPCMPGTD, most, of(VPSRLVD, of(VPSUBD, width, of(move, words(20))), x))
	packed, count := packing().apply(of(and, words(0xffff), x), moves)
	VMOVDQU(of(VPERMQ, U8(0x08), of(VPACKUSDW, packed, packed)).AsX(), at(last, -14))
	SUBQ(count, last)
	SUBQ(count, last)
	bits := of(VPSRLD, U8(16), of(VPSLLVD, width, of(and, words(0xf000), step)))
	x = of(or, bits, of(VPSLLVD, width, of(VPSRLVD, of(and, words(16), moves), x)))
	// The quotient has 20 bits, so that of floats is off by one at most. The division need not wait for the state.
	twice := of(VDIVPS, of(VCVTDQ2PS, frequency), of(move, words(0x40000000)))
	quotient := of(VCVTTPS2DQ, of(VMULPS, twice, of(VCVTDQ2PS, of(VPSRLD, U8(1), x))))
	left := of(VPSUBD, of(VPMULLD, quotient, frequency), x)
	quotient = of(VPSUBD, of(VPCMPGTD, most, left), of(VPADDD, of(VPSRAD, U8(31), left), quotient))
	start := of(and, words(1<<12-1), of(VPSRLD, U8(8), entry))
	return of(VPADDD, of(VPMULLD, quotient, others), of(VPADDD, start, x))
}
