package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file is the twin of predict.go in package causal, and repeats its stencils and the numbers of its contexts.

type (
	quadRow  struct{ dy, left, right int }
	quadSpot struct{ row, x int } // row −1 is the quad's own

	quadStencil struct {
		own, lead int
		decay     float64
		wraps     bool // whether the rows before a slab's first are the last of the slab before
		rows      []quadRow
		witnesses [2]quadSpot
		pairs     [7][2]quadSpot
	}
)

var quadStencils = [3]quadStencil{
	{
		own: 24, decay: 0.8, witnesses: [2]quadSpot{{-1, -2}, {-1, -3}},
		pairs: [7][2]quadSpot{
			{{-1, -1}, {-1, -2}}, {{-1, -2}, {-1, -3}}, {{-1, -3}, {-1, -4}}, {{-1, -4}, {-1, -5}},
			{{-1, -5}, {-1, -6}}, {{-1, -6}, {-1, -7}}, {{-1, -7}, {-1, -8}},
		},
	},
	{
		own: 4, lead: 2, decay: 0.4, wraps: true, witnesses: [2]quadSpot{{0, 0}, {0, 1}},
		rows: []quadRow{{1, 3, 2}, {2, 2, 2}, {3, 2, 2}},
		pairs: [7][2]quadSpot{
			{{0, 0}, {0, 1}}, {{0, 1}, {0, 2}}, {{0, 2}, {0, 3}},
			{{0, 0}, {1, 0}}, {{0, 1}, {1, 1}}, {{0, 2}, {1, 2}}, {{0, 3}, {1, 3}},
		},
	},
	{
		own: 3, lead: 1, decay: 0.4, witnesses: [2]quadSpot{{0, 0}, {1, 0}},
		rows: []quadRow{{1, 2, 2}, {0, 2, 1}, {2, 1, 1}, {-1, 1, 1}, {1, 1, 1}, {0, 1, 1}},
		pairs: [7][2]quadSpot{
			{{0, 0}, {0, 1}}, {{0, 1}, {0, 2}}, {{0, 2}, {0, 3}},
			{{0, 1}, {2, 1}}, {{0, 2}, {2, 2}}, {{0, 1}, {4, 1}}, {{0, 2}, {4, 2}},
		},
	},
}

const (
	quadWeightBits            = 12
	quadNotesAt               = 7 // in lines from a page's first count
	idleContext, maskContexts = 55, 47
)

// A quadWave is the lanes of a simd.Quads, with their history.
type quadWave struct {
	laneSet
	*quadStencil
	now, previous Register
	pages         []Register // of the rows
	wrapped       []Register // the same, a track's lanes further on
}

func newQuadWave(s *quadStencil, q, history Register) *quadWave {
	page := func(k int) Register {
		address := GP64()
		MOVQ(at(q, quadPagesAt+8*k), address)
		LEAQ(Mem{Base: history, Index: address, Scale: 4}, address)
		return address
	}
	w := &quadWave{laneSet: laneSet{q, GP64()}, quadStencil: s, now: page(0), previous: page(1)}
	for j := range s.rows {
		w.pages = append(w.pages, page(2+j))
		if s.wraps {
			address := GP64()
			MOVLQSX(at(q, quadPitchAt), address)
			LEAQ(Mem{Base: w.pages[j], Index: address, Scale: 4}, address)
			w.wrapped = append(w.wrapped, address)
		}
	}
	return w
}

func (w *quadWave) line(page Register, x int) Mem { return w.in(page, x*block) }

// pick is choose for conditions and values that are whole words.
func pick(condition, then, otherwise Op) VecVirtual {
	return of(op3(VBLENDVPS), condition, then, otherwise)
}

// wrapping returns the lanes that find a row in the slab before.
func (w *quadWave) wrapping(row int) VecVirtual {
	if !w.wraps || row < 0 {
		return nil
	}
	return of(VPSUBD, words(uint32(w.rows[row].dy)), w.get(rowNumbersField))
}

func (w *quadWave) countIn(row, x int, wrapping VecVirtual) VecVirtual {
	if row < 0 {
		return of(move, w.line(w.now, x))
	}
	offset := x*block - 4*w.rows[row].dy
	count := of(move, w.in(w.pages[row], offset))
	if w.wraps {
		return pick(wrapping, w.in(w.wrapped[row], offset), count)
	}
	return count
}

func (w *quadWave) count(p quadSpot, x int) VecVirtual {
	return w.countIn(p.row, p.x+x, w.wrapping(p.row))
}

func (w *quadWave) note(row, x int) VecVirtual { return w.count(quadSpot{row, quadNotesAt}, x) }

func wrappedCount(x Op) VecVirtual { return of(VPSRAD, U8(12), of(VPSLLD, U8(12), x)) }

func addProduct(sum, a VecVirtual, b Op) { VPADDD(of(VPMULLD, b, a), sum, sum) }

func (w *quadWave) behind(x int) VecVirtual {
	early, late := oldSizeWeightsField, sizeWeightsField
	if x == 4 {
		early = late
	}
	order := []int{0, 1, 2, 3}[:min(len(w.rows), 4)]
	if x%4 < w.lead {
		order, late = append(order[1:], 0), early
	}
	var sum VecVirtual
	for _, j := range order {
		weight, size := w.at(late+quadField(j)), single.abs(w.note(j, x))
		if j == 0 {
			weight = w.at(early)
		}
		if sum == nil {
			sum = of(VMULPS, weight, size)
		} else {
			VFMADD231PS(weight, size, sum)
		}
	}
	return sum
}

func (w *quadWave) begin() {
	round, starts := w.shared(quadRoundAt), w.get(startsField)
	isFirst := of(VPCMPEQD, round, starts)
	w.set(isFirstField, isFirst)
	w.set(isLastField, of(VPCMPEQD, of(VPADDD, words(1), round), of(VPADDD, w.shared(quadRowQuadsAt), starts)))
	w.set(leftField, w.placesLeft())
	for k := 1; k <= w.own; k++ {
		VMOVDQU(of(move, w.line(w.previous, 4-k)), w.line(w.now, -k))
	}
	if len(w.rows) == 0 {
		w.set(trailField, of(andNot, w.at(trailField), isFirst))
	} else {
		first := w.behind(0)
		w.set(behindField, pick(isFirst, first, w.get(behindField+4)))
		w.set(behindField+1, first)
		w.set(trailField, pick(isFirst, of(VMULPS, w.at(edgeScalesField), first), w.get(trailField)))
		for x := 1; x < 4; x++ {
			w.set(behindField+1+quadField(x), w.behind(x))
		}
		for j := range quadField(min(len(w.rows), 4)) {
			w.set(oldSizeWeightsField+j, w.get(sizeWeightsField+j))
		}
	}
	w.sumEarlyTaps(w.chooseSet())
}

// chooseSet returns each lane's column of the sets' weights.
func (w *quadWave) chooseSet() VecVirtual {
	variation, set := zero(), of(move, words(4))
	for _, pair := range w.pairs {
		VPADDD(of(VPABSD, of(VPSUBD, w.count(pair[0], 0), w.count(pair[1], 0))), variation, variation)
	}
	for k := range 3 {
		VPADDD(of(VPSRAD, U8(31), of(VPSUBD, w.shared(quadLimitsAt+4*k), variation)), set, set)
	}
	return of(and, w.at(innerField), set)
}

// sumEarlyTaps sums, for all four places, the taps that earlier rounds have settled. It keeps the others' weights.
func (w *quadWave) sumEarlyTaps(set VecVirtual) {
	weight := func(tap int) VecVirtual {
		return of(VPADDD, w.at(weightsField+quadField(tap)), of(VPERMD, at(w.base, quadSetWeightsAt+tap*vector), set))
	}
	tap := 0
	for ; tap < w.own; tap++ {
		w.set(chosenField+quadField(tap), weight(tap))
	}
	sums, edge := [4]VecVirtual{zero(), zero(), zero(), zero()}, zero()
	for j, row := range w.rows {
		var weights []VecVirtual
		for dx := -row.left; dx <= row.right; dx, tap = dx+1, tap+1 {
			if weights = append(weights, weight(tap)); j == 0 && dx > 0 {
				w.set(chosenField+quadField(tap), weights[row.left+dx])
			}
		}
		wrapping, last := w.wrapping(j), 3+row.right
		if j == 0 {
			last = 3
		}
		for place := -row.left; place <= last; place++ {
			count := w.countIn(j, place, wrapping)
			for x, sum := range sums {
				if k := place - x + row.left; k >= 0 && k < len(weights) {
					addProduct(sum, count, weights[k])
				}
			}
			if place == 0 {
				addProduct(edge, count, w.at(edgeWeightsField+quadField(j)))
			}
		}
	}
	sums[0] = pick(w.get(isFirstField), edge, sums[0])
	for x, sum := range sums {
		w.set(sumsField+quadField(x), sum)
	}
}

func (w *quadWave) sum(x int) VecVirtual {
	sum := zero()
	for k := w.own - 1; k >= 0; k-- {
		addProduct(sum, w.count(quadSpot{-1, -1 - k}, x), w.at(chosenField+quadField(k)))
	}
	if x == 0 {
		sum = of(andNot, sum, w.get(isFirstField))
	}
	for place := 4; len(w.rows) > 0 && place <= x+w.rows[0].right; place++ {
		addProduct(sum, w.count(quadSpot{0, place}, 0), w.at(chosenField+quadField(w.own+w.rows[0].left+place-x)))
	}
	sum = of(VPADDD, w.at(sumsField+quadField(x)), sum)
	w.set(sumsField+quadField(x), sum)
	return sum
}

func (w *quadWave) meanSize(x int) VecVirtual {
	mean := of(move, single.constant(1))
	if len(w.rows) > 0 {
		own, next := w.at(behindField+quadField(x+1)), Op(w.at(behindField+quadField(x+2)))
		if x == 3 {
			next = pick(w.get(isLastField), own, w.behind(4))
		}
		mean = of(VADDPS, own, mean)
		VFMADD231PS(single.constant(0.5), of(VADDPS, next, w.get(behindField+quadField(x))), mean)
	}
	VFMADD231PS(w.at(trailWeightsField), w.get(trailField), mean)
	return mean
}

// ifMasked runs body in a masked array.
func (w *quadWave) ifMasked(body func()) {
	end := newLabel()
	CMPL(at(w.base, quadMostContextAt), U8(maskContexts))
	JNE(LabelRef(end))
	body()
	Label(end)
}

// heedMarks changes the predictions of the lanes that have a marked neighbour, and returns a bit for each of those.
func (w *quadWave) heedMarks(x int, prediction, before, a, b VecVirtual) VecVirtual {
	marked, neighbours := w.get(marksField), w.get(neighboursField)
	if len(w.rows) > 0 {
		marked = of(and, words(1), marked)
		for i, p := range w.witnesses {
			note := w.note(p.row, p.x+x)
			if p.x+x > 3 {
				note = pick(w.get(isLastField), w.note(p.row, 3), note)
			}
			marked = of(or, marked, of(VPSLLD, U8(1+i), of(VPSRLD, U8(31), note)))
		}
	}
	if x == 0 {
		neighbours = of(VPADDD, w.at(isFirstField), neighbours)
	}
	clean, nearest := of(andNot, neighbours, marked), before
	for bit, count := range []VecVirtual{b, a, before} {
		nearest = pick(of(VPSLLD, U8(29+bit), clean), count, nearest)
	}
	marked = of(and, neighbours, marked)
	VBLENDVPS(exceeds(marked, 0), nearest, prediction, prediction)
	return marked
}

// guess sets the lanes' guesses and contexts for a place.
func (w *quadWave) guess(x int) {
	sum, size := w.sum(x), w.meanSize(x)
	before, a, b := w.count(quadSpot{-1, -1}, x), w.count(w.witnesses[0], x), w.count(w.witnesses[1], x)
	isFlat := of(and, w.at(canBeFlatField), of(and, of(VPCMPEQD, a, before), of(VPCMPEQD, b, before)))
	if x == 0 {
		isFlat = of(andNot, isFlat, w.get(isFirstField))
	}
	prediction := pick(isFlat, before, of(VPSRAD, U8(quadWeightBits), of(VPADDD, words(1<<(quadWeightBits-1)), sum)))
	flatGrade := of(VPMINUD, words(3), of(VPSUBD, words(127), of(VPSRLD, U8(23), size)))
	grade := pick(isFlat, flatGrade, of(VPSUBD, words(2*127-4), of(VPSRLD, U8(22), size)))
	marked := zero()
	w.ifMasked(func() { VMOVDQU(w.heedMarks(x, prediction, before, a, b), marked) })

	last, hasValue := w.get(lastsField), exceeds(w.get(leftField), uint32(x))
	guess := of(VPADDD, last, of(and, hasValue, wrappedCount(of(VPSUBD, last, prediction))))
	fraction := of(VPSUBD, of(VPSLLD, U8(quadWeightBits), guess), sum)
	w.set(guessesField, guess)
	w.set(sidesField, of(VPSRAD, U8(31), fraction))

	thrice := func(x VecVirtual) VecVirtual { return of(VPADDD, x, of(VPADDD, x, x)) }
	lean := of(VPMINUD, words(2), of(VPSRLD, U8(quadWeightBits-1), thrice(of(VPABSD, fraction))))
	context := of(VPMINUD, w.shared(quadMostContextAt), of(VPADDD, words(26), grade))
	context = of(VPMINUD, context, of(VPADDD, lean, thrice(grade)))
	w.ifMasked(func() { VBLENDVPS(exceeds(marked, 0), of(VPADDD, words(maskContexts), marked), context, context) })
	w.set(contextsField, pick(hasValue, context, of(move, words(idleContext))))
}

// settle puts a place's counts into the history.
func (w *quadWave) settle(x int, count, isForeign VecVirtual) {
	last := pick(isForeign, w.at(lastsField), count)
	w.set(lastsField, last)
	count = of(move, last)
	w.ifMasked(func() {
		VBLENDVPS(isForeign, w.at(guessesField), count, count)
		w.set(marksField, of(VPSUBD, isForeign, of(VPSLLD, U8(1), w.get(marksField))))
	})
	high := of(VPSLLD, U8(quadWeightBits), count)
	miss := of(VCVTDQ2PS, of(or, words(1), of(VPSUBD, w.at(sumsField+quadField(x)), high)))
	size := of(or, of(and, words(0x7ff00000), miss), of(and, words(0xfffff), count))
	trail := w.get(trailField)
	VFMADD132PS(single.constant(w.decay), size, trail)
	w.set(trailField, trail)

	count = of(VPSRAD, U8(12), high)
	VMOVDQU(count, w.line(w.now, x))
	if x == 0 {
		isFirst := w.get(isFirstField)
		repeatFirst := func() {
			for k := 1; k < w.own; k++ {
				VMOVDQU(pick(isFirst, count, of(move, w.line(w.now, -k))), w.line(w.now, -k))
			}
		}
		if len(w.rows) == 0 {
			VPTEST(isFirst, isFirst)
			unlessZero(repeatFirst)
		} else {
			repeatFirst()
		}
	}
	if len(w.rows) == 0 {
		return
	}
	note := of(or, size, of(VPSLLD, U8(31), isForeign))
	VMOVDQU(note, w.line(w.now, quadNotesAt+x))
	if x == 0 {
		VMOVDQU(note, w.line(w.previous, quadNotesAt+4))
	}
	if x < 2 {
		VMOVDQU(pick(w.get(isFirstField), w.line(w.previous, 3), count), w.line(w.previous, 4+x))
	}
}

// sided negates the lanes whose predictions lie below their guesses.
func (w *quadWave) sided(x Op) VecVirtual {
	return of(VPSUBD, w.at(sidesField), of(xor, w.at(sidesField), x))
}

// narrowWidth returns 0, 1, 2 or 4 raw bits, by how many of three limits a number or a symbol exceeds.
func narrowWidth(x VecVirtual, first, second, third uint32) VecVirtual {
	return of(VPSUBD, exceeds(x, second), of(VPSUBD, exceeds(x, first), of(and, words(2), exceeds(x, third))))
}

// symbolsBefore returns what a width adds to a number's symbol.
func symbolsBefore(width VecVirtual) VecVirtual {
	return of(VPMINUD, words(14), of(VPSLLD, U8(2), width))
}

// encodeQuads is Quads.Encode. The last two places need the first two of the lane before, which may be in another
// vector.
func encodeQuads(name string, s *quadStencil) {
	function(name, "(q, history, steps, wide *byte)", func(a ...Register) {
		w, steps := newQuadWave(s, a[0], a[1]), a[2]
		idle := of(VPMULLW, words(idleContext<<16|idleContext), of(VPBROADCASTW, at(w.base, quadEntryPitchAt)))
		for offset := 0; offset < 2*block; offset += vector {
			VMOVDQU(idle, at(steps, offset))
		}
		w.each(8, func() {
			w.begin()
			w.encode(0, steps, a[3])
			w.encode(1, steps, a[3])
		})
		w.each(8, func() {
			w.encode(2, steps, a[3])
			w.encode(3, steps, a[3])
		})
	}, "q", "history", "steps", "wide")
}

func (w *quadWave) encode(x int, steps, wide Register) {
	w.guess(x)
	symbol := w.get(symbolsField + quadField(x))
	count := pick(exceeds(w.get(leftField), uint32(x)), w.at(countsField+quadField(x)), w.get(guessesField))
	change := w.sided(of(VPSUBD, count, w.get(guessesField)))
	number := of(xor, of(VPSRAD, U8(31), change), of(VPADDD, change, change))
	number = of(and, number, of(VPCMPEQD, zero(), symbol))
	w.set(numbersField+quadField(x), number)
	isWide := exceeds(number, 127)
	w.putSigns(isWide, wide, x)

	number = of(andNot, number, isWide)
	width := narrowWidth(number, 7, 15, 31)
	step := of(VPADDD, symbol, of(VPMULLW, w.at(contextsField), w.shared(quadEntryPitchAt)))
	step = of(VPADDD, step, of(VPADDD, symbolsBefore(width), of(VPSRLVD, width, number)))
	step = of(or, step, of(and, words(0xf000), of(VPSLLVD, of(VPSUBD, width, of(move, words(16))), number)))
	half := GP64()
	MOVL(w.offset.As32(), half.As32())
	SHRL(U8(1), half.As32())
	packed := of(VPERMQ, U8(0x08), of(VPACKUSDW, step, step))
	VMOVDQU(packed.AsX(), Mem{Base: steps, Index: half, Scale: 1, Disp: 64 * x})
	w.settle(x, count, exceeds(symbol, foreignSymbol-1))
}

// decodeQuads is Quads.Decode, and for the place −1 Quads.Begin.
func decodeQuads(name string, s *quadStencil) {
	function(name, "(q, history *byte, x int)", func(a ...Register) {
		w, end := newQuadWave(s, a[0], a[1]), newLabel()
		for x := -1; x < 4; x++ {
			next := newLabel()
			CMPQ(a[2], I8(x))
			JNE(LabelRef(next))
			w.each(8, func() {
				if x < 0 {
					w.begin()
				} else {
					w.decode(x)
				}
				if x < 3 {
					w.guess(x + 1)
				}
			})
			JMP(LabelRef(end))
			Label(next)
		}
		Label(end)
	}, "q", "history", "x")
}

func (w *quadWave) decode(x int) {
	taken := w.get(symbolsField + quadField(x))
	symbol := of(VPSRLD, U8(4), taken)
	width := narrowWidth(symbol, 7, 11, 15)
	number := of(VPADDD, of(and, words(15), taken), of(VPSLLVD, width, of(VPSUBD, symbolsBefore(width), symbol)))
	number = pick(exceeds(symbol, wideSymbol-1), w.at(numbersField+quadField(x)), number)
	change := of(xor, of(VPSRAD, U8(31), of(VPSLLD, U8(31), number)), of(VPSRLD, U8(1), number))
	w.settle(x, of(VPSUBD, w.sided(change), w.get(guessesField)), exceeds(symbol, foreignSymbol-1))
}
