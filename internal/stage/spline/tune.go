package spline

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/stage/quantize"
)

// The two finest levels are tuned apart, and the others together.
const groups = 3

func groupOf(level int) int { return min(level, groups-1) }

// A decay divides the bound of each level by alpha once more than that of the next finer level, up to beta.
// Coarse points feed many predictions, so that pays when the bound, and not the data's noise, sets the error.
var decays = [...]struct{ alpha, beta float64 }{{1, 1}, {1.125, 2}, {1.25, 2}, {1.5, 4}}

// A Tuning is the choices for one array. Its bytes are its stored form, and any bytes are valid.
type Tuning struct {
	Splines [groups][3]uint8 // by group of levels and by axis
	Weights [groups][3]uint8 // of each axis in a blend
	Decay   uint16
}

// tuningSize is the bytes in a [Tuning].
const tuningSize = 20

func (t *Tuning) bytes() []byte { return slices.Clone(raw.BytesOf(t)) }

func readTuning(settings []byte) *Tuning {
	t := new(Tuning)
	copy(raw.BytesOf(t), settings)
	return t
}

func (t *Tuning) divisor(level int) float64 {
	decay, divisor := decays[int(t.Decay)%len(decays)], 1.0
	for range level {
		divisor *= decay.alpha
	}
	return min(divisor, decay.beta)
}

// maxSamples is the most tiles that tuning looks at.
const maxSamples = 96

// A miss is priced in sixteenths of a step, up to maxCost.
const costUnit, maxCost = 16, 1023

type costs struct {
	sums   [groups][3][splines]uint32
	points [groups][3]uint32
}

// tune tries each spline along each axis on a sample of the tiles of a grid with compactBits.
func tune[T codec.Float](array []T, g *grid, bound float64, fills []float64) *Tuning {
	var mu sync.Mutex
	var total costs
	inverse := quantize.NewLoop[T](bound, 1, nil).Inverse()
	parallel.Each(min(g.Whole.Tiles(), maxSamples), 8, func(first, end int) {
		b := newBox(g, &g.Whole, missing.NewFills[T](fills))
		defer b.release()
		for k := first; k < end; k++ {
			b.locate(roles.Sample(k, maxSamples, g.Whole.Tiles()))
			found := b.price(array, inverse)
			mu.Lock()
			for i := range groups * 3 {
				total.points[i/3][i%3] += found.points[i/3][i%3]
				for s, sum := range found.sums[i/3][i%3] {
					total.sums[i/3][i%3][s] += sum
				}
			}
			mu.Unlock()
		}
	})
	return total.choose()
}

func (b *box[T]) price(array []T, inverse T) (found costs) {
	for turn := range 3 * b.layer.Levels {
		axis, parity, group := turn%3, 1<<(turn%3), groupOf(turn/3)
		if axis == 0 {
			b.setLevel(turn / 3)
			b.fills.Hide(b.gather(array, 0), 0)
		}
		if b.odds[axis] == 0 {
			continue
		}
		b.fills.Hide(b.gather(array, parity), 0)
		for s := range b.filters {
			line := b.interpolate(0, parity, axis, &b.filters[s])
			var sum, points uint32
			b.rows(b.counts(parity), func(k [3]int, at, n int) {
				for i, x := range b.parts[parity][at:][:n] {
					value := line[at+i]
					k[b.rowAxis] = i
					if value != value || k[axis] == b.cells[axis]-1 {
						first, before, after, last := b.neighbours(parity, axis, k[axis], at+i)
						if before != before || after != after {
							continue
						}
						value = b.filters[s].interpolate(first, before, after, last)
					}
					if x == x {
						sum, points = sum+costOf(T((x-value)*inverse)), points+1
					}
				}
			})
			found.sums[group][axis][s] += sum
			if s == 0 {
				found.points[group][axis] += points
			}
		}
	}
	return found
}

func costOf[T codec.Float](steps T) uint32 {
	if cost := T(math.Abs(float64(steps))) * costUnit; cost < maxCost {
		return uint32(cost)
	}
	return maxCost
}

// noise stands for the error of decoded neighbours, which the costs leave out. It is a quarter of a step.
const noise = costUnit / 4 << 8

// choose gives each axis its cheapest spline, and a weight that falls steeply with that spline's mean cost.
func (c *costs) choose() *Tuning {
	var t Tuning
	for group := range groups {
		var means [3]uint64 // with eight bits of fraction
		for axis, sums := range c.sums[group] {
			best := slices.Index(sums[:], slices.Min(sums[:]))
			t.Splines[group][axis], means[axis] = uint8(best), maxCost<<8
			if points := c.points[group][axis]; points > 0 {
				means[axis] = uint64(sums[best]) << 8 / uint64(points)
			}
		}
		least := slices.Min(means[:])
		for axis, mean := range means {
			weight := uint64(255)
			for range 4 {
				weight = weight * (least + noise) / (mean + noise)
			}
			t.Weights[group][axis] = uint8(max(weight, 1))
		}
		// The decay grows as the finest level's best miss falls below one step, a half and a quarter.
		for halvings := 0; group == 0 && halvings < 3 && least < costUnit<<8>>halvings; halvings++ {
			t.Decay++
		}
	}
	return &t
}
