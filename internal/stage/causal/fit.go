package causal

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/records"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

// An inner set needs so many samples for a filter of its own, and a class so many values.
const leastSetSamples, leastPopulation = 256, 32

// A fitter finds the model for one array. A pilot filter gives the sample's residuals. Those give the weights of the
// context, the inner sets, and the scales for the final filters.
type fitter[T codec.Float] struct {
	*grid
	settings
	*source[T]
	offsets []int // of the candidates, in the array

	places  []int // of the samples; −1 for one that meets a special value
	rows    []fit.Row
	sizes   []fit.Row // of the pilot's residuals: the neighbours', less the sample's own
	classes [classes]class
}

// gather sets some columns of the row for a place, and reports whether they are all numbers.
func (f *fitter[T]) gather(row *fit.Row, index int, columns uint32) bool {
	own := f.codeAt(index)
	row[zeroColumn] = float32(-own)
	sum := own
	for columns &= 1<<len(f.offsets) - 1; columns != 0; columns &= columns - 1 {
		k := bits.TrailingZeros32(columns)
		var difference float64
		if at := index - f.offsets[k]; uint(at) < uint(len(f.codes)) && f.codes[at] != unusual {
			difference = float64(f.codes[at]) - own
		} else {
			difference = f.codeAt(at) - own
		}
		row[k] = float32(difference)
		sum += difference
	}
	return sum == sum
}

// eachSample uses all cores, since a sample's neighbours are seldom in a cache.
func (f *fitter[T]) eachSample(do func(s int)) {
	parallel.Each(len(f.rows), 512, func(first, end int) {
		for s := first; s < end; s++ {
			do(s)
		}
	})
}

// sample sets the rows, and the shift that keeps the lanes' sums within 32 bits.
func (f *fitter[T]) sample() {
	f.places, f.rows = make([]int, f.samples()), make([]fit.Row, f.samples())
	f.eachSample(func(s int) {
		place, index := fit.Scatter(s), 0
		for axis, extent := range f.Extents {
			var at int
			at, place = fit.Pick(place, extent-f.back[axis]-f.forward[axis])
			index += (f.back[axis] + at) * f.Strides[axis]
		}
		f.places[s] = index
		if !f.gather(&f.rows[s], index, math.MaxUint32) {
			f.places[s], f.rows[s] = -1, fit.Row{}
		}
	})
	valid, lengths := 0, 0
	for s, index := range f.places {
		if index >= 0 {
			valid++
			lengths += bits.Len64(uint64(math.Abs(float64(f.rows[s][0]))))
		}
	}
	f.shift = uint32(min(max(lengths/max(valid, 1)-13, 0), maxShift))
}

// whole is the problem for a value that has every candidate.
func (f *fitter[T]) whole() fit.Problem {
	all := uint32(1<<len(f.offsets)-1) | 1<<zeroColumn
	return fit.Problem{Allowed: all, Most: maxTaps - 1, Population: float64(len(f.array))}
}

func (f *fitter[T]) fitPilot() fit.Filter {
	var gram fit.Gram
	gram.Add(f.rows, func(s int) float32 {
		var sum float64
		for _, x := range f.rows[s][:6] {
			sum += math.Abs(float64(x))
		}
		return fit.ScaleFor(sum / 6)
	})
	return gram.Solve(f.whole())
}

// fitSizeWeights finds how the sizes of the nearest residuals foretell that of the next.
func (f *fitter[T]) fitSizeWeights(pilot *fit.Filter) {
	f.sizes = make([]fit.Row, len(f.rows))
	columns := pilot.Columns() | 1
	f.eachSample(func(s int) {
		index, own := f.places[s], pilot.Miss(&f.rows[s], 0)
		f.sizes[s][zeroColumn] = float32(-own)
		for k := 0; k < min(sizeTaps, len(f.offsets)) && index >= 0; k++ {
			var row fit.Row
			if f.gather(&row, index-f.offsets[k], columns) {
				f.sizes[s][k] = float32(pilot.Miss(&row, 0) - own)
			}
		}
	})
	var gram fit.Gram
	gram.Add(f.sizes, func(s int) float32 {
		return float32(1 / (f.meanSize(s, &[sizeTaps]uint32{1, 1, 1, 1, 1, 1, 1, 1}) + f.ownSize(s)/8 + 0.2))
	})
	nearest := f.whole().Allowed & (1<<sizeTaps - 1)
	weights := gram.Solve(fit.Problem{Base: zeroColumn, Allowed: nearest, Most: sizeTaps, Population: 1e9}).Weights
	for k := range f.sizeWeights {
		f.sizeWeights[k] = uint32(min(max(weights[k]>>(fit.WeightBits-6), 1), 64))
	}
}

func (f *fitter[T]) ownSize(s int) float64 { return -float64(f.sizes[s][zeroColumn]) }

func (f *fitter[T]) meanSize(s int, weights *[sizeTaps]uint32) float64 {
	var sum, total float64
	for k, weight := range weights {
		sum, total = sum+float64(weight)*float64(f.sizes[s][k]), total+float64(weight)
	}
	return max(sum/total+f.ownSize(s), 0)
}

// splitSets returns each sample's class of size. The sets of larger residuals are narrower, since those cost more bits.
func (f *fitter[T]) splitSets() (sizeClasses []uint32) {
	var counts [32]int
	valid := 0
	for s, index := range f.places {
		size := min(f.meanSize(s, &f.sizeWeights)*32/float64(int(1)<<f.shift), math.MaxUint16)
		sizeClasses = append(sizeClasses, ans.SizeClass(uint32(size)))
		if index >= 0 {
			counts[sizeClasses[s]]++
			valid++
		}
	}
	for i, percent := range [...]int{38, 62, 82} {
		for seen := counts[0]; 100*seen < percent*valid; seen += counts[f.thresholds[i]] {
			f.thresholds[i]++
		}
	}
	return sizeClasses
}

func fitModel[T codec.Float](g *grid, src *source[T]) [][]uint32 {
	f := &fitter[T]{grid: g, source: src, classes: g.classes()}
	for _, o := range g.candidates {
		f.offsets = append(f.offsets, g.indexBack(o))
	}
	f.sample()
	f.fitSizeWeights(new(f.fitPilot()))
	sizeClasses := f.splitSets()

	var grams [innerSets]fit.Gram
	var all fit.Gram
	var members [innerSets]int
	for set := range grams {
		grams[set].Add(f.rows, func(s int) float32 {
			if f.places[s] < 0 || f.setOf(sizeClasses[s]) != uint32(set) {
				return 0
			}
			members[set]++
			return fit.ScaleFor(f.ownSize(s))
		})
		for i := range fit.Width * fit.Width {
			all[i/fit.Width][i%fit.Width] += grams[set][i/fit.Width][i%fit.Width]
		}
	}
	f.columns = tapsAmong(new(all.Solve(f.whole())).Columns())

	stored := [][]uint32{f.record()}
	var w records.Writer
	for number := range filters {
		c, gram := f.classes[g.classOf(number)], &all
		p := fit.Problem{Base: int(c.base), Allowed: f.allowed(c), Most: maxTaps, Population: c.population}
		if set := number - classes; set >= 0 {
			gram, p.Population = &grams[set], c.population*float64(members[set])/float64(len(f.rows))
			if members[set] < leastSetSamples {
				p.Population = 0
			}
		}
		var filter fit.Filter
		if p.Population >= leastPopulation {
			filter = gram.Solve(p)
		}
		filter.Write(&w, p.Allowed)
		if (number+1)%filtersInRecord == 0 || number == filters-1 {
			stored, w = append(stored, w.Record()), records.Writer{}
		}
	}
	return stored
}
