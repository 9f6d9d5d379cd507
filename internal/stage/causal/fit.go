package causal

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// groupsAtOnce is how many a core takes at a time.
const groupsAtOnce = 16

// pilotSpacing returns one in how many groups the pilot filter is fitted to. It needs only be about right.
func (g *grid) pilotSpacing() int { return min(parallel.Count(g.groups(), 8), 8) }

// On a small array, to allocate these would take a tenth of a fit.
var (
	samplesPool  reuse.Pool[sample]
	gramsPool    reuse.Pool[gram]
	gramSumsPool reuse.Pool[gramSum]
	rowsPool     reuse.Pool[[maxTaps]float64]
)

func newGramSums(count int) []gramSum {
	sums := gramSumsPool.Get(sets)[:count]
	clear(sums)
	return sums
}

// fit finds the model by reweighted least squares. A pilot filter gives each sample a weight of one over its miss,
// which moves the final filters toward least absolute error. That is nearer to what a coder pays.
func (s *sampler) fit() *model {
	s.probe()
	samples := samplesPool.Get(s.groups() * groupLen)
	defer samplesPool.Put(samples)
	var isMasked atomic.Bool
	parallel.Each(len(samples), groupsAtOnce*groupLen, func(first, end int) {
		for number := first; number < end; number++ {
			if s.take(&samples[number], number) && !isMasked.Load() {
				isMasked.Store(true)
			}
		}
	})
	m := &model{settings: s.settings}
	m.isMasked = isMasked.Load()
	grams := gramsPool.Get(sets)[:1]
	defer gramsPool.Put(grams)
	if s.hasSets() {
		m.variations, grams = chooseSets(samples), grams[:sets]
	}

	whole, _ := s.tapsOf(inner)
	weigh(grams[:1], samples, s.pilotSpacing(), nil, func(s *sample) float64 {
		return float64(s.variation)/pairs + math.Abs(float64(s.distances[0]))
	})
	pilot := grams[0].solve(whole, 1e12)
	weigh(grams, samples, 1, new(m.limits()), func(s *sample) float64 {
		return math.Abs(float64(s.miss(&pilot))) / one
	})
	s.solveAll(m, grams)
	return m
}

// chooseSets returns the least class of variation in each set but the first.
// The sets of more variation are narrower, since their residuals cost more bits.
func chooseSets(samples []sample) (least [sets - 1]uint32) {
	var counts [variationClasses]int
	total := 0
	for i := range samples {
		if variation := samples[i].variation; variation != 0 {
			counts[variationClass(variation)]++
			total++
		}
	}
	for set, percent := range [...]int{45, 70, 88} {
		class := 0
		for seen := counts[0]; 100*seen < percent*total; seen += counts[class] {
			class++
		}
		least[set] = uint32(class + 1)
	}
	return least
}

// weigh sets a Gram matrix for each set of the samples, or one for them all. It takes one in so many groups.
// Each sample weighs one over its miss.
func weigh(grams []gram, samples []sample, spacing int, limits *limits, miss func(*sample) float64) {
	var mu sync.Mutex
	totals := newGramSums(len(grams))
	defer gramSumsPool.Put(totals)
	parallel.Each(len(samples), groupsAtOnce*groupLen*spacing, func(first, end int) {
		sums := newGramSums(len(grams))
		defer gramSumsPool.Put(sums)
		rows := rowsPool.Get(groupLen)
		defer rowsPool.Put(rows)
		for ; first < end; first += groupLen * spacing {
			group := samples[first:][:groupLen]
			var factors [groupLen]float32
			var members [sets][groupLen]uint8
			var counts [sets]int
			for i := range group {
				// With a floor under one step, the fit would drift toward copying a neighbour.
				factors[i] = 1 / float32(math.Sqrt(float64(max(float32(miss(&group[i])), 1))))
				set := 0
				if len(grams) > 1 {
					set = limits.setOf(group[i].variation)
				}
				members[set][counts[set]] = uint8(i)
				counts[set]++
			}
			for set := range grams {
				for n, i := range members[set][:counts[set]] {
					group[i].scale(&rows[n], factors[i])
				}
				sums[set].addGroup(rows[:counts[set]])
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for set := range grams {
			totals[set].add(&sums[set])
		}
	})
	for set := range grams {
		grams[set].set(&totals[set])
	}
}

// miss returns how far a filter's prediction lies from the place's count, in 4,096ths.
func (s *sample) miss(f *filter) int64 {
	miss, ok := simd.DotProduct(&f.weights, &s.distances)
	for k := 0; !ok && k < maxTaps; k++ {
		miss += int64(f.weights[k]) * int64(s.distances[k])
	}
	return miss
}

func (s *sample) scale(row *[maxTaps]float64, factor float32) {
	if simd.ScaleRow(row, &s.distances, factor) {
		return
	}
	for k, distance := range &s.distances {
		row[k] = float64(float32(distance) * factor)
	}
}

// solveAll sets the filters. A set's own samples count most, but the others keep a small set from going astray.
func (g *grid) solveAll(m *model, grams []gram) {
	all := &grams[0]
	if len(grams) > 1 {
		all = new(gram)
		for set := range grams {
			all.add(&grams[set], 1)
		}
		for set := range grams {
			grams[set].add(all, 1.0/512)
		}
	}
	g.setFilters(m, func(number int, taps uint32, isEdge bool) filter {
		if isEdge || number < inner {
			return all.solve(taps, g.placesOf(number, isEdge))
		}
		return grams[number-inner].solve(taps, g.placesOf(number, false))
	})
}

// placesOf returns about how many places a filter serves, or its edge filter.
func (g *grid) placesOf(number int, isEdge bool) float32 {
	population := float32(g.populations[min(number, inner)])
	if isEdge {
		return population / float32(quadLen*g.quads)
	} else if number >= inner && g.hasSets() {
		return population / sets
	}
	return population
}
