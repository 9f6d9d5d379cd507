package causal

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// The groups that the pilot filter is fitted to, and those that a core takes at a time.
const pilotGroups, groupsAtOnce = 32, 16

var samplesPool reuse.Pool[sample]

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
	grams := make([]gram, 1, sets)
	if s.hasSets() {
		m.variations, grams = chooseSets(samples), grams[:sets]
	}

	whole, _ := s.tapsOf(inner)
	weigh(grams[:1], samples[:min(len(samples), pilotGroups*groupLen)], nil, func(s *sample) float64 {
		return float64(s.variation)/pairs + math.Abs(float64(s.distances[0]))
	})
	pilot := grams[0].solve(whole, 1e12)
	weigh(grams, samples, new(m.limits()), func(s *sample) float64 {
		var miss int64
		for k, distance := range &s.distances {
			miss += int64(pilot.weights[k]) * int64(distance)
		}
		return math.Abs(float64(miss)) / one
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

// weigh sets a Gram matrix for each set of the samples, or one for them all. Each sample weighs one over its miss.
func weigh(grams []gram, samples []sample, limits *limits, miss func(*sample) float64) {
	var mu sync.Mutex
	var totals [sets]gramSum
	parallel.Each(len(samples), groupsAtOnce*groupLen, func(first, end int) {
		var sums [sets]gramSum
		var rows [groupLen][maxTaps]float64
		for ; first < end; first += groupLen {
			for set := range grams {
				n := 0
				for i := first; i < first+groupLen; i++ {
					if s := &samples[i]; len(grams) == 1 || limits.setOf(s.variation) == set {
						// With a floor under one step, the fit would drift toward copying a neighbour.
						s.scale(&rows[n], 1/float32(math.Sqrt(float64(max(float32(miss(s)), 1)))))
						n++
					}
				}
				sums[set].addGroup(rows[:n])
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
