package causal

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/internal/fit"
	"github.com/gosz/gosz/internal/reuse"
	"github.com/gosz/gosz/internal/simd"
	"github.com/gosz/gosz/stage/ans"
)

// The contexts: small residuals by how far the prediction lies from a whole count, then larger ones by their size
// alone, flat places, and places next to a mask.
const leaningClasses, flatContexts, maskContexts = 9, 49, 56

// rowLen is the length of a step's row in a history. Its second half has the lanes. Its first has them as they were a
// little earlier, which puts each tap at a fixed distance even where the way to it passes the first lane.
const rowLen = 2 * ans.Lanes

// A lane is where one of a stream's lanes has got to.
type lane struct {
	row
	number   int // of the row
	start    int // the step at which the row starts
	next     int // the step at which the class may change
	class    int
	base     int   // the tap, or −1
	nearest  int32 // a bit for each of the three nearest neighbours that is inside the box
	lastSeen int64 // the last count, without its raw bits; it tells the high bits of the next
}

// A wave takes one stream through its steps.
type wave struct {
	*Grid
	*model
	stream int
	lanes  [ans.Lanes]lane

	// The histories. A size is that of a residual, in 32nds of a step; its lowest bit marks a special value.
	counts, sizes []int32
	now           int // where the step's lanes are in them
	countTaps     simd.Taps
	sizeTaps      simd.Taps

	ans.Step
	sets, meanSizes, sums [ans.Lanes]int32
	guesses               [ans.Lanes]guess
}

// A guess is what a lane knows of a value before it is coded.
type guess struct {
	base, predicted int32
	rounded         int32 // the filter's prediction, which a flat place does not use
	fraction        int32 // what rounding took from it, in units of a weight
	sign            int32 // −1 if the residual is negated, so that its likelier side has the lower numbers
}

var historyPool reuse.Pool[int32]

func (g *Grid) newWave(m *model, stream int) *wave {
	w := &wave{Grid: g, model: m, stream: stream, now: g.margin()*rowLen + ans.Lanes}
	size := (g.margin() + g.steps + g.period) * rowLen
	w.counts, w.sizes = historyPool.Get(size), historyPool.Get(size)
	back := func(k int) int32 {
		if k >= len(g.candidates) {
			return 0
		}
		return int32(g.stepsBack(g.candidates[k])*rowLen + g.rowsBack(g.candidates[k])%ans.Lanes)
	}
	w.countTaps.Len, w.sizeTaps.Len = maxTaps, sizeTaps
	for tap, k := range m.taps {
		w.countTaps.Back[tap] = back(k)
		for set := range innerSets {
			w.countTaps.SetWeights[tap][1+set] = m.weights[classes+set][tap]
		}
	}
	for k := range sizeTaps {
		w.sizeTaps.Back[k] = back(k)
	}
	for i := range w.lanes {
		w.lanes[i] = lane{number: i - ans.Lanes, start: i*g.skew - g.period, next: i * g.skew, base: -1, class: -1}
	}
	return w
}

func (w *wave) close() {
	historyPool.Put(w.counts)
	historyPool.Put(w.sizes)
}

// turn moves a lane on to its next class or row.
func (w *wave) turn(i, step int) {
	l := &w.lanes[i]
	if step-l.start == w.period {
		l.number, l.start = l.number+ans.Lanes, step
		l.row = w.row(w.stream, l.number)
	}
	x := step - l.start
	l.next = l.start + w.period
	for _, border := range [...]int{1, w.back[0], w.box[0] - w.forward[0], l.length} {
		if border > x {
			l.next = min(l.next, l.start+border)
		}
	}
	w.Present &^= 1 << i
	if x < l.length {
		w.Present |= 1 << i
	}
	number := l.row.class + w.digit(0, x)
	if number == l.class {
		return
	}
	l.class, l.base, l.nearest = number, int(w.model.classes[number].base), int32(w.model.classes[number].available&7)
	weights := &w.weights[number]
	if number == w.inner {
		weights = new([maxTaps]int32) // Its sets have them.
	}
	for tap, weight := range weights {
		w.countTaps.LaneWeights[tap][i] = weight
	}
	for k, weight := range &w.classWeights[number] {
		w.sizeTaps.LaneWeights[k][i] = weight
	}
}

// predict sets each lane's guess, context and shift for a step.
func (w *wave) predict(step int) {
	for i := range w.lanes {
		if w.lanes[i].next == step {
			w.turn(i, step)
		}
	}
	w.sizeTaps.Apply(&w.meanSizes, w.sizes, w.now, &w.sets)
	for i, sum := range &w.meanSizes {
		w.Contexts[i] = ans.SizeClass(uint32(sum) >> 6 & math.MaxUint16)
		w.sets[i] = 0
		if w.lanes[i].class == w.inner {
			w.sets[i] = w.setsBySize[w.Contexts[i]%32]
		}
	}
	w.countTaps.Apply(&w.sums, w.counts, w.now, &w.sets)

	var counts, sizes [fixedTaps]*[ans.Lanes]int32
	for k := range counts {
		counts[k] = (*[ans.Lanes]int32)(w.counts[w.now-int(w.sizeTaps.Back[k]):])
		sizes[k] = (*[ans.Lanes]int32)(w.sizes[w.now-int(w.sizeTaps.Back[k]):])
	}
	for i := range w.lanes {
		l, g := &w.lanes[i], &w.guesses[i]
		base, change := int32(l.lastSeen), int32(0)
		if l.base >= 0 {
			base = counts[l.base%fixedTaps][i]
			change = w.sums[i] - base<<fit.WeightBits
		}
		whole := (change + 1<<(fit.WeightBits-1)) >> fit.WeightBits
		fraction := change - whole<<fit.WeightBits
		*g = guess{base, base + whole, base + whole, fraction, -fraction >> 31}

		sizeClass := w.Contexts[i] % 32
		lean := uint32(min(max(fraction, -fraction)*6>>fit.WeightBits, 2))
		context, noise := uint32(plainContexts[sizeClass][lean%4]), max(sizeClass/2, 6)-6
		masked := (sizes[0][i]&1 | sizes[1][i]&1<<1 | sizes[2][i]&1<<2) & l.nearest
		if masked != 0 {
			context = maskContexts + uint32(masked)
		} else if (counts[1][i]^base)|(counts[2][i]^base)|(l.nearest^7) == 0 {
			g.predicted, g.sign = base, -change>>31
			context, noise = flatContexts+2*min(sizeClass/3, 3), 0
			if max(change, -change) > 1<<(fit.WeightBits-2) {
				context++
			}
		}
		w.Contexts[i], w.Shifts[i] = context, uint8(noise+w.shift)
	}
}

var plainContexts = func() (table [32][4]uint8) {
	for sizeClass := range uint8(32) {
		for lean := range uint8(3) {
			table[sizeClass][lean] = 2*leaningClasses + sizeClass
			if sizeClass < leaningClasses {
				table[sizeClass][lean] = 3*sizeClass + lean
			}
		}
	}
	return table
}()

// keep puts a lane's count, without its raw bits, into the history.
func (w *wave) keep(i int, count int64) {
	g := &w.guesses[i]
	miss := min(max(int32(count)-g.rounded, -2047), 2047)<<fit.WeightBits - g.fraction
	w.lanes[i].lastSeen = count
	w.counts[w.now+i], w.sizes[w.now+i] = int32(count), max(miss, -miss)>>(fit.WeightBits-5)&^1
}

// skip stands in for keep where a value has no count. The history then goes on as its neighbours were.
func (w *wave) skip(i int, mark int32) {
	w.counts[w.now+i], w.sizes[w.now+i] = w.guesses[i].base, w.meanSizes[i]>>6&math.MaxUint16&^1|mark
}

// endStep skips the lanes that had no value, and copies the step to where the first lanes look for it.
func (w *wave) endStep() {
	for set := ^w.Present; set != 0; set &= set - 1 {
		w.skip(bits.TrailingZeros32(set), 0)
	}
	later := w.now + (w.period-ans.Lanes*w.skew)*rowLen - ans.Lanes
	*(*[ans.Lanes]int32)(w.counts[later:]) = [ans.Lanes]int32(w.counts[w.now:])
	*(*[ans.Lanes]int32)(w.sizes[later:]) = [ans.Lanes]int32(w.sizes[w.now:])
	w.now += rowLen
}

// index returns where in the array a lane is.
func (w *wave) index(i, step int) int {
	return w.lanes[i].row.start + (step-w.lanes[i].start)*w.Strides[0]
}
