package causal

import "math"

// plainState is what a wave keeps between the plain twins of its vector routines.
type plainState struct {
	filters [maxLanes]*[maxTaps]int32
	rows    [maxLanes][1 + maxRows]int32 // where in the history each lane's own quad starts, and then each row's
	sums    [maxLanes][quadLen]int32     // of the taps that are known when a round begins
	behind  [maxLanes][quadLen + 2]float32
	trails  [maxLanes]float32
	marks   [maxLanes]int32 // of the lane's last places, the nearest lowest
}

const markBit = math.MinInt32

// fma rounds a·b + c once. The product is exact in a float64, so rounding the sum twice matters only where the first
// rounding lands half way between two float32 values.
func fma(a, b, c float32) float32 {
	product := float64(float64(a) * float64(b))
	sum := product + float64(c)
	if math.Float64bits(sum)<<35 != 1<<63 {
		return float32(sum)
	}
	fromC := sum - product
	if lost := (product - (sum - fromC)) + (float64(c) - fromC); lost != 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return float32(sum)
}

func wrapped(count int32) int32 { return count << (32 - countBits) >> (32 - countBits) }

func sizeOf(note int32) float32 { return math.Float32frombits(uint32(note &^ markBit)) }

// count returns the count at a spot, moved on by x places.
func (w *wave) count(lane int, p spot, x int) int32 {
	return w.history[int(w.plain.rows[lane][1+p.row])+(p.x+x)*maxLanes]
}

func (w *wave) note(lane, row, x int) int32 { return w.count(lane, spot{row, notesAt}, x) }

func (w *wave) isFirst(lane int) bool { return w.Starts[lane] == w.Round }
func (w *wave) isLast(lane int) bool  { return w.Starts[lane]+w.RowQuads-1 == w.Round }

// isLate reports whether a tap may be settled within the round: it lies in the own row, or ahead in the row above.
func (p spot) isLate() bool { return p.row == ownRow || p.row == 0 && p.x > 0 }

// behind returns the weighted sum of the sizes straight behind a place. Its order is the one in which they reach a
// GPU's lane, which also has some of them before it has the weights of the place's own quad.
func (w *wave) behind(lane, x int) (sum float32) {
	early, rows := &w.OldSizeWeights, min(len(w.rows), sizeRows)
	if x == quadLen {
		early = &w.SizeWeights
	}
	if rows == 0 {
		return 0
	} else if x%quadLen < w.lead {
		for j := 1; j < rows; j++ {
			sum = fma(early[j][lane], sizeOf(w.note(lane, j, x)), sum)
		}
		return fma(early[0][lane], sizeOf(w.note(lane, 0, x)), sum)
	}
	sum = early[0][lane] * sizeOf(w.note(lane, 0, x))
	for j := 1; j < rows; j++ {
		sum = fma(w.SizeWeights[j][lane], sizeOf(w.note(lane, j, x)), sum)
	}
	return sum
}

// begin does for each lane all that does not wait for a place of this round.
func (w *wave) begin() {
	p := &w.plain
	for k := 1; k <= w.own; k++ {
		copy(w.history[w.Pages[0]-k*maxLanes:][:maxLanes], w.history[w.Pages[1]+(quadLen-k)*maxLanes:])
	}
	for lane := range w.lanes {
		p.rows[lane][0] = int32(w.Pages[0] + lane)
		for j := range w.rows {
			// In a plane, the rows before a slab's first are the last of the slab before.
			other := lane - w.rows[j].dy
			if w.rank == 2 && int(w.RowNumbers[lane]) < w.rows[j].dy {
				other += w.pitch
			}
			p.rows[lane][1+j] = int32(w.Pages[2+j] + other)
		}
		behind := &p.behind[lane]
		behind[0] = behind[quadLen]
		for x := range quadLen {
			behind[1+x] = w.behind(lane, x)
		}
		if w.isFirst(lane) {
			behind[0], p.trails[lane] = behind[1], behind[1]*w.EdgeScales[lane]
		}
		p.filters[lane] = &w.filters[w.chooseFilter(lane)].weights
		var s0, s1, s2, s3 int32
		for k, tap := range w.taps {
			if weight := p.filters[lane][k]; weight != 0 && !tap.isLate() {
				c := (*[3*maxLanes + 1]int32)(w.history[int(p.rows[lane][1+tap.row])+tap.x*maxLanes:])
				s0, s1, s2, s3 = s0+weight*c[0], s1+weight*c[maxLanes], s2+weight*c[2*maxLanes], s3+weight*c[3*maxLanes]
			}
		}
		p.sums[lane] = [quadLen]int32{s0, s1, s2, s3}
	}
	w.OldSizeWeights = w.SizeWeights
}

func (w *wave) chooseFilter(lane int) int {
	if w.rowClasses[lane] != inner {
		return w.rowClasses[lane]
	}
	var variation int32
	for k := range w.pairs {
		d := w.count(lane, w.pairs[k][0], 0) - w.count(lane, w.pairs[k][1], 0)
		variation += max(d, -d)
	}
	return inner + w.limits.setOf(variation)
}

// sum returns a place's prediction, in 4,096ths.
func (w *wave) sum(lane, x int) (sum int32) {
	if x == 0 && w.isFirst(lane) {
		for j := range w.rows {
			sum += w.EdgeWeights[j][lane] * w.count(lane, spot{j, 0}, 0)
		}
		return sum
	}
	for _, k := range w.lateTaps {
		sum += w.plain.filters[lane][k] * w.count(lane, w.taps[k], x)
	}
	return sum + w.plain.sums[lane][x]
}

// meanSize returns the bits of the mean size of the residuals around a place, plus a 16th of a step.
func (w *wave) meanSize(lane, x int) uint32 {
	behind := &w.plain.behind[lane]
	if x == quadLen-1 {
		if behind[x+2] = behind[x+1]; !w.isLast(lane) {
			behind[x+2] = w.behind(lane, quadLen)
		}
	}
	around := float32((behind[x]+behind[x+2])/2) + (behind[x+1] + 1)
	return math.Float32bits(fma(w.TrailWeights[lane], w.plain.trails[lane], around))
}

// marksAround returns a bit for each of a place's three neighbours that has a mark, and for each that has none.
func (w *wave) marksAround(lane, x int) (marked, clean int32) {
	marked, neighbours := w.plain.marks[lane], w.Neighbours[lane]
	for i, p := range w.witnesses {
		if p.row != ownRow {
			if p.x += x; w.isLast(lane) {
				p.x = min(p.x, quadLen-1)
			}
			marked = marked&^(2<<i) | w.note(lane, p.row, p.x)>>31&(2<<i)
		}
	}
	if x == 0 && w.isFirst(lane) {
		neighbours &^= 1
	}
	return marked & neighbours, ^marked & neighbours
}

// guess sets each lane's guess and context for a place.
func (w *wave) guess(x int) {
	for lane := range w.lanes {
		sum, size := w.sum(lane, x), w.meanSize(lane, x)
		prediction, grade := (sum+one/2)>>weightBits, size>>22-2*127+flatGrades
		before := w.count(lane, spot{ownRow, -1}, x)
		a, b := w.count(lane, w.witnesses[0], x), w.count(lane, w.witnesses[1], x)
		if a == before && b == before && w.CanBeFlat[lane] != 0 && (x > 0 || !w.isFirst(lane)) {
			prediction, grade = before, min(size>>23-127, flatGrades-1)
		}
		var marked, clean int32
		if w.isMasked {
			marked, clean = w.marksAround(lane, x)
		}
		// Beside a mask, a filter would take in counts that only stand in for values.
		if marked != 0 {
			prediction = [...]int32{before, before, a, before, b, before, a, before}[clean]
		}
		guess := w.Lasts[lane] + wrapped(prediction-w.Lasts[lane])
		fraction := sum - guess<<weightBits
		lean := min(3*uint32(max(fraction, -fraction))>>(weightBits-1), 2)
		context := min(3*grade+lean, grade+2*leaningGrades, w.MostContext)
		if !w.hasValue(lane, x) {
			guess, context = w.Lasts[lane], contexts
		} else if marked != 0 {
			context = maskContexts + uint32(marked)
		}
		w.plain.sums[lane][x], w.Guesses[lane], w.Sides[lane], w.Contexts[lane] = sum, guess, fraction>>31, context
	}
}

// settle puts a place's count into the history. That of a foreign value is ignored.
func (w *wave) settle(lane, x int, count int32, isForeign bool) {
	p, mark := &w.plain, int32(0)
	if !isForeign {
		w.Lasts[lane] = count
	} else if count, mark = w.Lasts[lane], markBit; w.isMasked {
		count = w.Guesses[lane]
	}
	// A miss of zero would make the note a subnormal number, which many CPUs are slow with.
	miss := float32((count<<weightBits - p.sums[lane][x]) | 1)
	note := int32(math.Float32bits(miss))&^(markBit|(1<<countBits-1)) | count&(1<<countBits-1) | mark
	p.trails[lane], p.marks[lane] = fma(p.trails[lane], w.decay, sizeOf(note)), p.marks[lane]<<1-mark>>31

	count = wrapped(count)
	now, previous := w.Pages[0]+lane, w.Pages[1]+lane
	w.history[now+x*maxLanes], w.history[now+(notesAt+x)*maxLanes] = count, note
	if x == 0 {
		w.history[previous+(notesAt+quadLen)*maxLanes] = note
		for k := 1; k < w.own && w.isFirst(lane); k++ {
			w.history[now-k*maxLanes] = count
		}
	}
	if quadLen+x < countsAhead {
		if w.isFirst(lane) {
			count = w.history[previous+(quadLen-1)*maxLanes]
		}
		w.history[previous+(quadLen+x)*maxLanes] = count
	}
}
