package multilevel

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/records"
)

// Two columns of a row are not candidates. Their sums of squares are the weight of all rows, and that of the rows in
// which the field varies enough for quantization to leave noise.
const onesColumn, noiseColumn = fit.Width - 2, fit.Width - 1

// The variance of a quantizer's error, in steps, and that of the mean of two.
const valueNoise, pairNoise = 1.0 / 12, 1.0 / 24

// maxPopulation keeps out taps that would pay for their room in a large pass, but not for their time.
const maxPopulation = 1 << 14

// gather returns the row of a point in steps, and how much the field varies there; or false if a value is special.
func gather[T codec.Float](
	c *coding[T], p *pass, point int, inverse float64,
) (row fit.Row, variation float64, ok bool) {
	l, places := &c.levels[p.level], c.places(p, point)
	index, isInside := 0, true
	for axis, place := range places {
		index += place * l.strides[axis]
		isInside = isInside && place >= 2*l.margins[axis] && place+2*l.margins[axis] < l.extents[axis]
	}
	var pairs [maxCandidates][2]T
	for k, o := range p.candidates {
		before, after := index-p.indexSteps[k], index+p.indexSteps[k]
		if !isInside {
			before, after = 0, 0
			for axis, step := range o {
				before += mirror(places[axis]-step, l.extents[axis]) * l.strides[axis]
				after += mirror(places[axis]+step, l.extents[axis]) * l.strides[axis]
			}
		}
		pairs[k] = [2]T{c.array[before], c.array[after]}
		if !c.isPlain && (c.fills.IsSpecial(pairs[k][0]) || c.fills.IsSpecial(pairs[k][1])) {
			return row, 0, false
		}
	}
	if c.fills.IsSpecial(c.array[index]) {
		return row, 0, false
	}
	own := float64(c.array[index])
	for k, pair := range pairs[:len(p.candidates)] {
		difference := (float64(pair[0]) - own + (float64(pair[1]) - own)) / 2 * inverse
		if !(math.Abs(difference) < 1e15) {
			return fit.Row{}, 0, false
		}
		row[k] = float32(difference)
	}
	variation = math.Abs(float64(row[0]))
	for _, x := range row[1:min(len(p.candidates), 4)] {
		variation += math.Abs(float64(x - row[0]))
	}
	variation /= 4
	row[onesColumn], row[noiseColumn] = 1, float32(min(2*variation, 1))
	return row, variation, true
}

// fitPass fits to the original values, so that no pass waits for another. A pilot filter gives the scales for the
// final.
func fitPass[T codec.Float](c *coding[T], number int) (filter fit.Filter) {
	p := &c.passes[number]
	if p.samples() == 0 {
		return filter
	}
	inverse := float64(c.loop(p).Inverse())
	rows, misses, valid := make([]fit.Row, p.samples()), make([]float64, p.samples()), 0
	for s := range rows {
		point, ok := s, false
		if len(rows) < p.points {
			point, _ = fit.Pick(fit.Scatter(s), p.points)
		}
		if rows[s], misses[s], ok = gather(c, p, point, inverse); ok {
			valid++
		}
	}
	solve := func() fit.Filter {
		var gram fit.Gram
		gram.Add(rows, func(s int) float32 { return fit.ScaleFor(misses[s]) })
		// A decoder's neighbours have the quantizer's noise, which the originals lack.
		for k := range p.candidates {
			gram[k][k] += float64(gram[noiseColumn][noiseColumn] * pairNoise)
		}
		return gram.Solve(fit.Problem{
			Allowed: p.allowed(), Most: min(maxTaps, valid/8), Population: float64(min(p.points, maxPopulation)),
			Floor: gram[onesColumn][onesColumn] * valueNoise,
		})
	}
	pilot := solve()
	for s := range rows {
		misses[s] = pilot.Miss(&rows[s], 0)
	}
	return solve()
}

func fitModel[T codec.Float](c *coding[T]) (stored [][]uint32) {
	filters := make([]fit.Filter, len(c.passes))
	parallel.Each(len(filters), 1, func(number, _ int) { filters[number] = fitPass(c, number) })
	for first := 0; first < len(filters); first += filtersInRecord {
		var w records.Writer
		for number := first; number < min(first+filtersInRecord, len(filters)); number++ {
			filters[number].Write(&w, c.passes[number].allowed())
		}
		stored = append(stored, w.Record())
	}
	return stored
}
