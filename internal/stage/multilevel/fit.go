package multilevel

import (
	"math"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// Each filter is fitted to samples of the original values, so that no level waits for another. Both devices must find
// the same weights. So each product in a Gram matrix is of two float32 values, which float64 holds exactly, and each
// sum has a fixed order.

// Two columns of a sample are not taps. Their sums of squares are the weight of all samples, and that of the samples
// at which the field varies enough for quantization to leave noise.
const onesColumn, noiseColumn, fitColumns = maxTaps, maxTaps + 1, maxTaps + 2

const (
	groupLen  = 256 // the samples whose Gram matrix is summed on its own
	fitRounds = 2   // each weighs the samples by what the one before has missed them by

	fewestPlaces = 64 // on fewer, no weight pays for itself
)

// A sample is how far the mean of each tap lies from a value, in steps. One that has met a special value is all zeros.
type sample [fitColumns]float32

// A gram is the sums of the products of each pair of columns.
type gram [fitColumns][fitColumns]float64

// placesOf returns how many places of a level a filter predicts.
func (g *grid) placesOf(l *level, filter int) int {
	parity := filter + 1
	return g.layers * l.planesOf(parity>>2) * l.rowsOf(parity>>1&1) * (l.nx / 2)
}

// samplesOf returns how many samples a filter is fitted to: none, or a multiple of 32.
func (g *grid) samplesOf(l *level, filter int) int {
	places, most := g.placesOf(l, filter), 4096
	if l.number >= 2 {
		most = 1024
	}
	if places < fewestPlaces {
		return 0
	}
	// The gain from more samples goes with the root of the places, and their time must stay a small share.
	return min(32*parallel.Count(3*int(math.Sqrt(float64(places))), 32), most)
}

func scatter(k uint32) uint32 {
	k = (k ^ k>>16) * 0x7feb352d
	k = (k ^ k>>15) * 0x846ca68b
	return k ^ k>>16
}

// pick returns a number under n for a seed.
func pick(seed, n int) int { return int(uint64(scatter(uint32(seed))) * uint64(n) >> 32) }

// A window has the offsets in the array of the places around a sample, along one axis.
type window [2*reach + 1]int

// aim takes the sample's place in a level that has some extent, how far apart its places lie, and the greatest offset.
func (w *window) aim(place, extent, stride, last int) {
	if first := (place - reach) * stride; first >= 0 && first+2*reach*stride < last {
		for i := range w {
			w[i] = first + i*stride
		}
		return
	}
	for i := range w {
		w[i] = min(mirrorOnce(place+i-reach, extent)*stride, last)
	}
}

// gather sets a filter's samples.
func (e *encoding[T]) gather(samples []sample, l *level, filter int) {
	s, parity, inverse := l.stencil(filter), filter+1, e.quantizer(l).Inverse
	var zs, ys, xs window
	for number := range samples {
		if l.nz > 1 {
			z := 2*pick(4*number+1, l.planesOf(parity>>2)) + parity>>2
			zs.aim(z, l.nz, e.strideZ<<l.number, (e.nz-1)*e.strideZ)
		}
		y, x := 2*pick(4*number+2, l.rowsOf(parity>>1&1))+parity>>1&1, 2*pick(4*number+3, l.nx/2)+parity&1
		ys.aim(y, l.ny, e.strideY<<l.number, (e.ny-1)*e.strideY)
		xs.aim(x, l.nx, e.strideX<<l.number, (e.nx-1)*e.strideX)
		layer, own := e.array[e.layerStart(pick(4*number+4, e.layers)):], &samples[number]
		// The means come first, since their loads miss the cache side by side.
		if !setMeans(own, layer, s, &zs, &ys, &xs, inverse) || e.hasFills && e.meetsFill(layer, s, &zs, &ys, &xs) {
			*own = sample{}
		}
	}
}

// setMeans sets a sample, and reports whether it is finite and of a size that a Gram matrix can take.
func setMeans[T codec.Float](row *sample, layer []T, s stencil, zs, ys, xs *window, inverse T) bool {
	own, size := layer[zs[reach]+ys[reach]+xs[reach]], float32(0)
	for k, t := range s {
		var sum T
		after, before := xs[reach+t.dx], xs[reach-t.dx]
		addRow := func(start int) {
			if sum += layer[start+after] - own; t.dx > 0 {
				sum += layer[start+before] - own
			}
		}
		if addRow(zs[reach+t.dz] + ys[reach+t.dy]); t.dy > 0 {
			addRow(zs[reach+t.dz] + ys[reach-t.dy])
		}
		if t.dz > 0 {
			if addRow(zs[reach-t.dz] + ys[reach+t.dy]); t.dy > 0 {
				addRow(zs[reach-t.dz] + ys[reach-t.dy])
			}
		}
		row[k] = float32(sum * inverse / T(t.places()))
		size += abs(row[k])
	}
	row[onesColumn], row[noiseColumn] = 1, min(2*row.variation(), 1)
	return size < 1e15
}

// meetsFill reports whether a sample or one of its taps lies on a fill value.
func (e *encoding[T]) meetsFill(layer []T, s stencil, zs, ys, xs *window) bool {
	fills := e.fills
	if fills.IsSpecial(layer[zs[reach]+ys[reach]+xs[reach]]) {
		return true
	}
	for _, t := range s {
		for z := reach + t.dz; z >= reach-t.dz; z -= max(2*t.dz, 1) {
			for y := reach + t.dy; y >= reach-t.dy; y -= max(2*t.dy, 1) {
				row := layer[zs[z]+ys[y]:]
				if fills.IsSpecial(row[xs[reach+t.dx]]) || fills.IsSpecial(row[xs[reach-t.dx]]) {
					return true
				}
			}
		}
	}
	return false
}

// variation returns how much the field varies at a sample, which is the first guess of what a filter will miss it by.
func (s *sample) variation() float32 {
	return (abs(s[0]) + abs(s[1]-s[0]) + abs(s[2]-s[0])) / 3
}

// miss returns how far a filter's prediction lies from a sample's value.
func (s *sample) miss(shares []float32) float32 {
	var sum float64
	for k, share := range shares {
		sum += float64(share) * float64(s[k])
	}
	return abs(float32(sum))
}

func (s *sample) scale(row *[simd.GramColumns]float64, factor float32) {
	if !simd.ScaleSample(row, (*[fitColumns]float32)(s), factor) {
		for k, x := range s {
			row[k] = float64(x * factor)
		}
	}
}

// A fitter has room for the fit of one filter.
type fitter struct {
	samples []sample
	scaled  [groupLen][simd.GramColumns]float64
}

var fitters sync.Pool

// fit returns the weights of a filter.
func (e *encoding[T]) fit(l *level, filter int) weights {
	s, count := l.stencil(filter), e.samplesOf(l, filter)
	if s == nil || count == 0 {
		return weights{}
	}
	f := reuse.From[fitter](&fitters)
	defer fitters.Put(f)
	f.samples = append(f.samples[:0], make([]sample, count)...)
	e.gather(f.samples, l, filter)
	var best solution
	var valid float64
	for i := range f.samples {
		valid += float64(f.samples[i][onesColumn])
	}
	for round := range fitRounds {
		var total gram
		for first := 0; first < count; first += groupLen {
			group := f.samples[first:min(first+groupLen, count)]
			for i := range group {
				miss := group[i].variation()
				if round > 0 {
					miss = group[i].miss(best.shares[:len(s)])
				}
				// A weight of one over the miss moves the fit from least squares toward least absolute error, which is
				// nearer to what a coder pays.
				group[i].scale(&f.scaled[i], 1/float32(math.Sqrt(float64(max(miss, 0.5)))))
			}
			total.add(f.scaled[:len(group)], len(s))
		}
		best = total.solve(s, float64(e.placesOf(l, filter))*valid/float64(count), valid)
	}
	return best.rounded(s)
}

// add sums the lower triangle for a group of samples, in their order, and adds that. Of the last two columns, it sums
// only the squares.
func (g *gram) add(rows [][simd.GramColumns]float64, taps int) {
	var group [simd.GramColumns][simd.GramColumns]float64
	if !simd.LowerGram(&group, rows, taps) {
		for r := range rows {
			for i, x := range rows[r][:taps] {
				for j, y := range rows[r][:i+1] {
					group[i][j] += x * y
				}
			}
		}
	}
	var ones, noise float64
	for r := range rows {
		ones += rows[r][onesColumn] * rows[r][onesColumn]
		noise += rows[r][noiseColumn] * rows[r][noiseColumn]
	}
	for i := range taps {
		for j := range i + 1 {
			g[i][j] += group[i][j]
			g[j][i] = g[i][j]
		}
	}
	g[onesColumn][onesColumn] += ones
	g[noiseColumn][noiseColumn] += noise
}

// A solution is a filter before it is rounded.
type solution struct {
	shares [maxTaps]float32 // the weights of the taps' means, which add up to one
	drop   int              // how many low bits of a weight are not worth storing
}

const (
	quantizerNoise = 1.0 / 12 // the variance of a quantizer's error, in steps

	// What a tap must take off the sum of squares, in squares of one place or one sample: to pay for the bits of its
	// weight, and to be twice what a useless tap gains by chance.
	weightCost, chanceGain = 40, 2
)

// solve starts from the first tap alone. It adds the tap that gains most, for as long as the gain pays for a weight and
// is more than chance would give.
func (g *gram) solve(s stencil, places, samples float64) (best solution) {
	// A decoder's neighbours have the quantizer's noise, which the originals lack.
	noise := float64(g[noiseColumn][noiseColumn]*quantizerNoise) + 1e-3
	for k, t := range s {
		g[k][k] += noise / float64(t.places())
	}
	// Taking the first tap from each other makes this plain regression, whose target has the first's place.
	var a [maxTaps][maxTaps]float64
	var start [maxTaps]float64
	a[0][0] = g[0][0]
	for i := 1; i < len(s); i++ {
		a[i][0], a[0][i] = g[0][0]-g[i][0], g[0][0]-g[i][0]
		for j := 1; j < len(s); j++ {
			a[i][j] = g[i][j] - g[i][0] - g[0][j] + g[0][0]
		}
		start[i] = a[i][i]
	}
	floor := float64(g[onesColumn][onesColumn] * quantizerNoise) // what quantization leaves in any case
	var isTaken [maxTaps]bool
	var taken, spread float64 // the latter is what an error of one in each weight would add to the sum of squares
	for range len(s) - 1 {
		pivot, gain := 0, 0.0
		for i := 1; i < len(s); i++ {
			// A column that the others nearly make up would get a weight from rounding alone.
			if own := a[i][0] * a[i][0] / a[i][i]; !isTaken[i] && a[i][i] > 1e-12*math.Abs(start[i]) && own > gain {
				pivot, gain = i, own
			}
		}
		isSure := samples >= 4*(taken+1) && gain*samples >= chanceGain*a[0][0]
		if pivot == 0 || !isSure || gain*places < weightCost*(a[0][0]+floor) {
			break
		}
		eliminate(&a, len(s), pivot)
		isTaken[pivot], taken = true, taken+1
		spread += float64(start[pivot] * float64(s[pivot].places()*s[pivot].places()))
	}
	rest := 1.0
	for k := 1; k < len(s); k++ {
		if isTaken[k] {
			best.shares[k] = float32(min(max(a[k][0], -3.5), 3.5))
			rest -= float64(best.shares[k])
		}
	}
	best.shares[0] = float32(rest)
	// A bit of each weight is dropped while that saves more than the coarser weights lose.
	loss, allowed := spread*places/(12*weightOne*weightOne), 0.5*taken*(a[0][0]+floor)
	for ; best.drop < maxDrop && loss < allowed; loss *= 4 {
		best.drop++
	}
	return best
}

// eliminate is a step of Gauss and Jordan's method.
func eliminate(a *[maxTaps][maxTaps]float64, n, pivot int) {
	row := a[pivot]
	for j := range row[:n] {
		row[j] /= a[pivot][pivot]
	}
	for i := range a[:n] {
		to, factor := &a[i], a[i][pivot]
		for j, x := range row[:n] {
			to[j] -= float64(factor * x)
		}
	}
	a[pivot] = row
}

// rounded returns the weights to store.
func (best *solution) rounded(s stencil) (w weights) {
	for k := 1; k < len(s); k++ {
		units := float64(best.shares[k]) * float64(weightOne>>best.drop/s[k].places())
		w[k] = int32(math.RoundToEven(units)) << best.drop
	}
	return w
}
