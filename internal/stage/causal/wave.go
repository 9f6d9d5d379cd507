package causal

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

// The contexts: small residuals by how far the prediction lies from a whole code, then larger ones by their size
// alone, flat places, and places next to a mask.
const leaningClasses, flatContexts, maskContexts = 9, 49, 56

// rowLen is the length of a step's row in a history. Its second half has the lanes. Its first has them as they were a
// little earlier, which puts each tap at a fixed distance even where the way to it passes the first lane.
const rowLen = 2 * ans.Lanes

// A lane is where one of a stream's lanes has got to.
type lane struct {
	row
	number int // of the row
	start  int // the step at which the row starts
	class  int
}

// A wave takes one stream through its steps.
type wave struct {
	*grid
	*model
	stream  int
	lanes   [ans.Lanes]lane
	origins [ans.Lanes]int // where in the array each lane would be at step zero
	turns   []uint32       // by the step in a period, the lanes whose class may change there

	// The histories. A size is that of a residual, in 32nds of a step; its lowest bit marks a special value.
	codes, sizes []int32
	now          int // where the step's lanes are in them
	codeTaps     simd.Taps
	sizeTaps     simd.Taps

	ans.Step
	simd.Wave
	far      uint32           // the lanes whose last code is too large for vector code
	farLasts [ans.Lanes]int64 // those codes
}

var historyPool reuse.Pool[int32]

func (g *grid) newWave(m *model, stream int) *wave {
	w := &wave{grid: g, model: m, stream: stream, now: g.margin()*rowLen + ans.Lanes}
	size := (g.margin() + g.steps + g.period) * rowLen
	w.codes, w.sizes = historyPool.Get(size), historyPool.Get(size)
	back := func(k int) int32 {
		if k >= len(g.candidates) {
			return 0
		}
		return int32(g.stepsBack(g.candidates[k])*rowLen + g.rowsBack(g.candidates[k])%ans.Lanes)
	}
	w.codeTaps.Len, w.sizeTaps.Len = maxTaps, sizeTaps
	for tap, k := range m.taps {
		w.codeTaps.Back[tap] = back(k)
		for set := range innerSets {
			w.codeTaps.SetWeights[tap][1+set] = m.weights[classes+set][tap]
		}
	}
	for k := range sizeTaps {
		w.sizeTaps.Back[k] = back(k)
	}
	w.Thresholds, w.turns = m.thresholds, make([]uint32, g.period+1)
	for i := range w.lanes {
		w.lanes[i], w.BaseTaps[i] = lane{number: i - ans.Lanes, start: i*g.skew - g.period, class: -1}, -1
		w.turns[i*g.skew] |= 1 << i
	}
	return w
}

func (w *wave) close() {
	historyPool.Put(w.codes)
	historyPool.Put(w.sizes)
}

// turn moves a lane on to its next class or row.
func (w *wave) turn(i, step int) {
	l := &w.lanes[i]
	if step-l.start == w.period {
		l.number, l.start = l.number+ans.Lanes, step
		l.row = w.row(w.stream, l.number)
		w.origins[i] = l.row.start - step*w.Strides[0]
	}
	x, next := step-l.start, w.period
	for _, border := range [...]int{1, w.back[0], w.box[0] - w.forward[0], l.length} {
		if border > x {
			next = min(next, border)
		}
	}
	w.turns[(l.start+next)%len(w.turns)] |= 1 << i
	w.Present &^= 1 << i
	if x < l.length {
		w.Present |= 1 << i
	}
	number := l.row.class + w.digit(0, x)
	if number == l.class {
		return
	}
	c, weights := &w.model.classes[number], &w.weights[number]
	l.class, w.BaseTaps[i], w.Nearest[i], w.Inner[i] = number, c.base, int32(c.available&7), 0
	if number == w.inner {
		weights, w.Inner[i] = new([maxTaps]int32), -1 // Its sets have them.
	}
	for tap, weight := range weights {
		w.codeTaps.LaneWeights[tap][i] = weight
	}
	for k, weight := range &w.classWeights[number] {
		w.sizeTaps.LaneWeights[k][i] = weight
	}
}

// predict sets each lane's guess, context and shift for a step.
func (w *wave) predict(step int) {
	turning := &w.turns[step%len(w.turns)]
	for set := *turning; set != 0; set &= set - 1 {
		w.turn(bits.TrailingZeros32(set)%ans.Lanes, step)
	}
	*turning = 0
	w.sizeTaps.Apply(&w.MeanSizes, w.sizes, w.now, &w.Sets)
	if !w.ChooseSets(&w.Step.Step) {
		for i := range w.lanes {
			w.Contexts[i] = ans.SizeClass(w.meanSize(i))
			w.Sets[i] = w.Inner[i] & int32(1+w.setOf(w.Contexts[i]))
		}
	}
	w.codeTaps.Apply(&w.Sums, w.codes, w.now, &w.Sets)
	if !w.Guess(&w.Step.Step, w.codes, w.sizes, w.now, &w.sizeTaps, w.shift) {
		w.guess()
	}
}

func (w *wave) meanSize(i int) uint32 { return uint32(w.MeanSizes[i]) >> 6 & math.MaxUint16 }

// guess finds each lane's class of size in its context.
func (w *wave) guess() {
	var codes, sizes [fixedTaps]*[ans.Lanes]int32
	for k := range codes {
		codes[k] = (*[ans.Lanes]int32)(w.codes[w.now-int(w.sizeTaps.Back[k]):])
		sizes[k] = (*[ans.Lanes]int32)(w.sizes[w.now-int(w.sizeTaps.Back[k]):])
	}
	for i, tap := range &w.BaseTaps {
		base, change := w.Lasts[i], int32(0)
		if tap >= 0 {
			base = codes[tap%fixedTaps][i]
			change = w.Sums[i] - base<<fit.WeightBits
		}
		whole := (change + 1<<(fit.WeightBits-1)) >> fit.WeightBits
		fraction := change - whole<<fit.WeightBits
		w.Bases[i], w.Rounded[i], w.Fractions[i] = base, base+whole, fraction
		w.Predicted[i], w.Signs[i] = base+whole, -fraction>>31

		sizeClass := w.Contexts[i]
		context, noise := 2*leaningClasses+sizeClass, max(sizeClass/2, 6)-6
		if sizeClass < leaningClasses {
			context = 3*sizeClass + uint32(min(max(fraction, -fraction)*6>>fit.WeightBits, 2))
		}
		masked := (sizes[0][i]&1 | sizes[1][i]&1<<1 | sizes[2][i]&1<<2) & w.Nearest[i]
		if masked != 0 {
			context = maskContexts + uint32(masked)
		} else if codes[1][i] == base && codes[2][i] == base && w.Nearest[i] == 7 {
			w.Predicted[i], w.Signs[i] = base, -change>>31
			context, noise = flatContexts+2*min(sizeClass/3, 3), 0
			if max(change, -change) > 1<<(fit.WeightBits-2) {
				context++
			}
		}
		w.Contexts[i], w.Shifts[i] = context, noise+w.shift
	}
}

func (w *wave) guessOf(i int) ans.Guess {
	return ans.Guess{Code: w.Predicted[i], Direction: w.Signs[i] | 1}
}

// last returns a lane's last code, without its raw bits. It tells the high bits of the next.
func (w *wave) last(i int) int64 {
	if w.far>>i&1 != 0 {
		return w.farLasts[i]
	}
	return int64(w.Lasts[i])
}

// latest returns the step's lanes in the histories.
func (w *wave) latest() (codes, sizes *[ans.Lanes]int32) {
	return (*[ans.Lanes]int32)(w.codes[w.now:]), (*[ans.Lanes]int32)(w.sizes[w.now:])
}

// keep puts a lane's code, without its raw bits, into the history.
func (w *wave) keep(i int, code int64) {
	miss := min(max(int32(code)-w.Rounded[i], -2047), 2047)<<fit.WeightBits - w.Fractions[i]
	w.codes[w.now+i], w.sizes[w.now+i] = int32(code), max(miss, -miss)>>(fit.WeightBits-5)&^1
	w.Lasts[i], w.farLasts[i] = int32(code), code
	w.far &^= 1 << i
	if max(code, -code) >= 1<<30 {
		w.far |= 1 << i
	}
}

// skip stands in for keep where a value has no code. The history then goes on as its neighbours were.
func (w *wave) skip(i int, mark int32) {
	w.codes[w.now+i], w.sizes[w.now+i] = w.Bases[i], int32(w.meanSize(i))&^1|mark
}

// endStep skips the lanes that had no value, and copies the step to where the first lanes look for it.
func (w *wave) endStep() {
	// Vector code has skipped them already.
	for set := ^w.Present; set != 0 && !simd.Enabled; set &= set - 1 {
		w.skip(bits.TrailingZeros32(set), 0)
	}
	later := w.now + (w.period-ans.Lanes*w.skew)*rowLen - ans.Lanes
	codes, sizes := w.latest()
	*(*[ans.Lanes]int32)(w.codes[later:]), *(*[ans.Lanes]int32)(w.sizes[later:]) = *codes, *sizes
	w.now += rowLen
}

// index returns where in the array a lane is.
func (w *wave) index(i, step int) int { return w.origins[i] + step*w.Strides[0] }
