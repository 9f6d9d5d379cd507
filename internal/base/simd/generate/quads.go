package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A quadField is a field of simd.Quads, as its offset in lines, each a word for each of 32 lanes.
type quadField int

const (
	startsField quadField = iota
	endsField
	rowNumbersField
	innerField
	canBeFlatField
	neighboursField
	weightsField
	edgeWeightsField    = weightsField + 24
	sizeWeightsField    = edgeWeightsField + 6
	oldSizeWeightsField = sizeWeightsField + 4
	trailWeightsField   = oldSizeWeightsField + 4
	edgeScalesField     = trailWeightsField + 1
	lastsField          = edgeScalesField + 1
	guessesField        = lastsField + 1
	sidesField          = guessesField + 1
	contextsField       = sidesField + 1
	countsField         = contextsField + 1
	lowsField           = countsField + 4
	symbolsField        = lowsField + 4
	numbersField        = symbolsField + 4

	// Only the assembly knows these.
	chosenField  = numbersField + 4 // the weights of the quad's filter
	sumsField    = chosenField + 24
	behindField  = sumsField + 4 // from the place before the quad to its last
	trailField   = behindField + 5
	marksField   = trailField + 1
	isFirstField = marksField + 1
	isLastField  = isFirstField + 1
	leftField    = isLastField + 1 // the places that have values, from the quad's start
	endOfFields  = leftField + 1
)

// The other fields of simd.Quads, in bytes.
const (
	quadSetWeightsAt = int(endOfFields) * block
	quadOriginsAt    = quadSetWeightsAt + 24*vector
	quadAheadAt      = quadOriginsAt + 32*8
	quadPagesAt      = quadAheadAt + 8
)

const (
	quadRoundAt = quadPagesAt + 8*8 + 4*iota
	_
	quadLanesAt
	quadPitchAt
	quadRowQuadsAt
	quadCentreAt
	quadShiftAt
	quadMostContextAt
	quadEntryPitchAt
	quadLimitsAt
)

// The symbols of package causal.
const wideSymbol, exactSymbol, foreignSymbol = 22, 29, 30

func quads() {
	loadQuads("loadQuads", false)
	loadQuads("loadSpacedQuads", true)
	for i := range quadStencils {
		encodeQuads(fmt.Sprint("encodeQuads", i+1), &quadStencils[i])
		decodeQuads(fmt.Sprint("decodeQuads", i+1), &quadStencils[i])
	}
	for _, f := range []float{single, double} {
		f.restoreQuads()
		f.storeQuads()
	}
}

// A laneSet is eight lanes of a simd.Quads.
type laneSet struct {
	base   Register
	offset GPVirtual // of the first of them, in a line
}

func (l laneSet) at(f quadField) Mem { return l.in(l.base, int(f)*block) }

func (l laneSet) in(base Register, offset int) Mem {
	return Mem{Base: base, Index: l.offset, Scale: 1, Disp: offset}
}

func (l laneSet) get(f quadField) VecVirtual    { return of(move, l.at(f)) }
func (l laneSet) set(f quadField, x VecVirtual) { VMOVDQU(x, l.at(f)) }

// shared returns a field that is the same for all lanes.
func (l laneSet) shared(offset int) VecVirtual { return of(VPBROADCASTD, at(l.base, offset)) }

// each runs body on each set of so many lanes of which any is in use.
func (l laneSet) each(lanes int, body func()) {
	top, lane := newLabel(), GP32()
	XORL(l.offset.As32(), l.offset.As32())
	Label(top)
	body()
	ADDL(U8(4*lanes), l.offset.As32())
	MOVL(l.offset.As32(), lane)
	SHRL(U8(2), lane)
	CMPL(lane, at(l.base, quadLanesAt))
	JL(LabelRef(top))
}

// putSigns sets the lanes' bits in the mask of a place.
func (l laneSet) putSigns(x Op, masks Register, place int) {
	number := GP64()
	MOVL(l.offset.As32(), number.As32())
	SHRL(U8(5), number.As32())
	MOVB(signBits(x).As8(), Mem{Base: masks, Index: number, Scale: 1, Disp: 4 * place})
}

// placesLeft returns how many places have values, from the start of the round's quad.
func (l laneSet) placesLeft() VecVirtual {
	return of(VPSUBD, of(VPSLLD, U8(2), l.shared(quadRoundAt)), l.get(endsField))
}

// origin returns where in the array one of the lanes would be at step zero.
func (l laneSet) origin(lane int) Register {
	index := GP64()
	MOVQ(Mem{Base: l.base, Index: l.offset, Scale: 2, Disp: quadOriginsAt + 8*lane}, index)
	return index
}

// moveToRound moves the address of an array on by the rounds so far, whose places lie so many bytes apart.
func (l laneSet) moveToRound(array Register, size Op) {
	bytes := GP64()
	MOVLQSX(at(l.base, quadRoundAt), bytes)
	factor := GP64()
	MOVQ(size, factor)
	IMULQ(factor, bytes)
	LEAQ(Mem{Base: array, Index: bytes, Scale: 4}, array)
}

// aheadOf returns the address in an array that the lanes' prefetches go by.
func (l laneSet) aheadOf(array Register, size int) Register {
	address := GP64()
	MOVQ(at(l.base, quadAheadAt), address)
	LEAQ(Mem{Base: array, Index: address, Scale: uint8(size)}, address)
	return address
}

// transposeFours swaps word j of vector i with word i of vector j, within each half.
func transposeFours(v [4]VecVirtual) [4]VecVirtual {
	a, b := of(VPUNPCKLDQ, v[1], v[0]), of(VPUNPCKHDQ, v[1], v[0])
	c, d := of(VPUNPCKLDQ, v[3], v[2]), of(VPUNPCKHDQ, v[3], v[2])
	return [4]VecVirtual{of(VPUNPCKLQDQ, c, a), of(VPUNPCKHQDQ, c, a), of(VPUNPCKLQDQ, d, b), of(VPUNPCKHQDQ, d, b)}
}

// loadQuads is Quads.Load. Where places lie apart, it reads only those that have values.
func loadQuads(name string, isSpaced bool) {
	signature, parameters := "(q, codes, unusual *byte)", []string{"q", "codes", "unusual"}
	if isSpaced {
		signature, parameters = "(q, codes, unusual *byte, stride int)", append(parameters, "stride")
	}
	function(name, signature, func(a ...Register) {
		l, codes := laneSet{a[0], GP64()}, a[1]
		if isSpaced {
			SHLQ(U8(2), a[3])
			l.moveToRound(codes, a[3])
		} else {
			l.moveToRound(codes, U32(4))
		}
		ahead := l.aheadOf(codes, 4)
		l.each(8, func() {
			var places [4]VecVirtual
			left := l.placesLeft()
			if isSpaced {
				places = l.gatherQuads(codes, a[3], left)
			} else {
				for i := range places {
					low, high := l.origin(i), l.origin(4+i)
					places[i] = YMM()
					VMOVDQU(Mem{Base: codes, Index: low, Scale: 4}, places[i].AsX())
					VINSERTI128(U8(1), Mem{Base: codes, Index: high, Scale: 4}, places[i], places[i])
					PREFETCHT1(Mem{Base: ahead, Index: low, Scale: 4})
					PREFETCHT1(Mem{Base: ahead, Index: high, Scale: 4})
				}
				places = transposeFours(places)
			}
			centre, shift := l.shared(quadCentreAt), l.shared(quadShiftAt)
			mask := lowBits(shift)
			for x, code := range places {
				l.putSigns(of(and, exceeds(left, uint32(x)), of(VPCMPEQD, words(1<<31), code)), a[2], x)
				code = of(VPSUBD, centre, code)
				l.set(countsField+quadField(x), of(VPSRAVD, shift, code))
				l.set(lowsField+quadField(x), of(and, mask, code))
				l.set(symbolsField+quadField(x), zero())
			}
		})
	}, parameters...)
}

func (l laneSet) gatherQuads(codes, size Register, left VecVirtual) (places [4]VecVirtual) {
	place := copyOf(codes)
	for x := range places {
		has := exceeds(left, uint32(x))
		parts := [2]VecVirtual{zero(), zero()}
		for half, part := range parts {
			mask := XMM()
			VEXTRACTI128(U8(half), has, mask)
			origins := of(move, Mem{Base: l.base, Index: l.offset, Scale: 2, Disp: quadOriginsAt + half*vector})
			VPGATHERQD(mask, Mem{Base: place, Index: origins, Scale: 4}, part.AsX())
		}
		places[x] = of(halves, U8(0x20), parts[1], parts[0])
		ADDQ(size, place)
	}
	return places
}

// restoreQuads is QuadValues.Restore.
func (f float) restoreQuads() {
	function(f.name("restoreQuads"), "(q, v *byte, x int)", func(a ...Register) {
		foreignAt := 4 * 32 * f.size
		wholesAt := foreignAt + 32*f.size
		originAt := wholesAt + 32*8
		l, v, place, values := laneSet{a[0], GP64()}, a[1], GP64(), GP64()
		SHLQ(U8(7), a[2])
		LEAQ(Mem{Base: l.base, Index: a[2], Scale: 1}, place)
		LEAQ(Mem{Base: v, Index: a[2], Scale: uint8(f.size / 4)}, values)
		in := func(base Register, offset int) Mem {
			return Mem{Base: base, Index: l.offset, Scale: uint8(f.size / 4), Disp: offset}
		}
		step, shift := of(f.broadcast, at(v, originAt+8)), XMM()
		VMOVD(at(l.base, quadShiftAt), shift)
		l.each(f.lanes(), func() {
			var code, symbols VecVirtual
			lows := l.in(place, int(lowsField)*block)
			if f.size == 4 {
				code = of(VPADDD, lows, of(VPADDD, l.shared(quadCentreAt), of(VPSLLD, shift, l.get(lastsField))))
				code, symbols = of(VCVTDQ2PS, code), of(move, l.in(place, int(symbolsField)*block))
			} else {
				// Multiplying by one extends the sign of the change in the low half of the count.
				whole := of(move, in(v, wholesAt))
				whole = of(VPADDQ, whole, of(VPMULDQ, words(1), of(VPSUBD, whole, of(VPMOVZXDQ, l.at(lastsField)))))
				VMOVDQU(whole, in(v, wholesAt))
				code = of(VPADDQ, of(VPBROADCASTQ, at(v, originAt)), of(VPSLLQ, shift, whole))
				code = longsToDoubles(of(VPADDQ, of(VPMOVZXDQ, lows), code))
				symbols = of(VPSHUFD, U8(0xa0), of(VPMOVZXDQ, l.in(place, int(symbolsField)*block)))
			}
			value := choose(exceeds(symbols, exactSymbol<<4-1), in(values, 0), of(f.mul, step, code))
			VMOVDQU(choose(exceeds(symbols, foreignSymbol<<4-1), in(v, foreignAt), value), in(values, 0))
		})
	}, "q", "v", "x")
}

// longsToDoubles puts each half of an integer into the fraction of a float of its own. Only their sum is rounded.
func longsToDoubles(x VecVirtual) VecVirtual {
	low := of(op3(VPBLENDD), U8(0xaa), double.constant(0x1p52), x)
	high := of(xor, double.constant(0x1p84+0x1p63), of(VPSRLQ, U8(32), x))
	return of(VADDPD, low, of(VSUBPD, double.constant(0x1p84+0x1p63+0x1p52), high))
}

// storeQuads is QuadValues.Store.
func (f float) storeQuads() {
	function(f.name("storeQuads"), "(q, v, array *byte) (left int)", func(a ...Register) {
		l, array, parts := laneSet{a[0], GP64()}, a[2], GP64()
		l.moveToRound(array, U32(uint32(f.size)))
		wholes, ahead := GP64(), l.aheadOf(array, f.size)
		MOVQ(U32(0), parts)
		l.each(8, func() {
			left := l.placesLeft()
			isWhole := exceeds(left, 3)
			MOVQ(signBits(isWhole), wholes)
			MOVL(l.offset.As32(), ECX)
			SHRL(U8(2), ECX)
			some := signBits(of(andNot, exceeds(left, 0), isWhole))
			SHLQ(CL, some)
			ORQ(some, parts)
			put := func(lane int, store func(to Mem)) {
				TESTL(U32(1<<lane), wholes.As32())
				unlessZero(func() {
					origin := l.origin(lane)
					store(Mem{Base: array, Index: origin, Scale: uint8(f.size)})
					PREFETCHT1(Mem{Base: ahead, Index: origin, Scale: uint8(f.size)})
				})
			}
			for first := 0; first < 8; first += f.lanes() {
				var v [4]VecVirtual
				for x := range v {
					place := Mem{Base: a[1], Index: l.offset, Scale: uint8(f.size / 4), Disp: (32*x + first) * f.size}
					v[x] = of(move, place)
				}
				if f.size == 4 {
					for i, quad := range transposeFours(v) {
						put(i, func(to Mem) { VMOVDQU(quad.AsX(), to) })
						put(4+i, func(to Mem) { VEXTRACTI128(U8(1), quad, to) })
					}
					continue
				}
				for i, unpack := range []func(...Op){VPUNPCKLQDQ, VPUNPCKHQDQ} {
					front, back := of(unpack, v[1], v[0]), of(unpack, v[3], v[2])
					put(first+i, func(to Mem) { VMOVDQU(of(halves, U8(0x20), back, front), to) })
					put(first+i+2, func(to Mem) { VMOVDQU(of(halves, U8(0x31), back, front), to) })
				}
			}
		})
		Store(parts, ReturnIndex(0))
	}, "q", "v", "array")
}
