package bench

import (
	"math"
	"math/rand/v2"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
)

// Synthetic returns made-up fields of each rank and type. Large ones have 256 MiB each, which is enough to time a GPU;
// the others have 4 MiB. They show speed, and say little about the ratio on real data.
func Synthetic(large bool) []Field {
	k := 1
	if large {
		k = 4
	}
	return []Field{
		synthetic[float32]("eddies", codec.Shape{64 * k, 128 * k, 128 * k}, 0.8, func(x float64, _ [3]float64, _ *rand.Rand) float64 { return x }),
		synthetic[float64]("front", codec.Shape{32 * k, 128 * k, 128 * k}, 1.5, func(x float64, at [3]float64, _ *rand.Rand) float64 {
			return math.Tanh(8*(at[1]-0.5) + x)
		}),
		synthetic[float32]("ocean", codec.Shape{512 * k * k, 2048 * k}, 1, func(x float64, at [3]float64, _ *rand.Rand) float64 {
			if x > 0.7 {
				return math.NaN()
			}
			return 25*math.Sin(math.Pi*at[1]) + 3*x
		}),
		synthetic[float32]("track", codec.Shape{k * k * k << 20}, 0.5, func(x float64, _ [3]float64, r *rand.Rand) float64 {
			return x + 0.02*r.NormFloat64()
		}),
	}
}

// synthetic sums plane waves whose amplitude falls with frequency to the power `slope`, and passes the sum to finish,
// with the place as fractions of z, y and x.
func synthetic[T codec.Float](name string, shape codec.Shape, slope float64, finish func(sum float64, at [3]float64, r *rand.Rand) float64) Field {
	extents := append(codec.Shape{1, 1, 1}[len(shape):], shape...)
	return Field{Name: name, Load: func() (codec.Array, error) {
		const waves, run = 16, 128
		r := rand.New(rand.NewPCG(1, uint64(len(name))))
		var frequencies [waves][3]float64 // in radians an element
		var amplitudes [waves]float64
		for w := range waves {
			size := 0.015 * math.Pow(1.25, float64(w))
			frequencies[w] = [3]float64{size * r.NormFloat64(), size * r.NormFloat64(), size * r.NormFloat64()}
			amplitudes[w] = math.Pow(0.015/size, slope)
		}
		values := make([]T, shape.Len())
		parallel.Each(len(values), run, func(start, end int) {
			z, y, x := float64(start/extents[2]/extents[1]), float64(start/extents[2]%extents[1]), float64(start%extents[2])
			var sums [run]float64
			for w, f := range frequencies {
				// Each sine follows from the two before it.
				phase, twiceCos := f[0]*z+f[1]*y+f[2]*x+float64(w*w), 2*math.Cos(f[2])
				now, before := amplitudes[w]*math.Sin(phase), amplitudes[w]*math.Sin(phase-f[2])
				for i := range sums {
					sums[i] += now
					now, before = twiceCos*now-before, now
				}
			}
			noise := rand.New(rand.NewPCG(2, uint64(start)))
			for i := range values[start:end] {
				at := [3]float64{z / float64(extents[0]), y / float64(extents[1]), (x + float64(i)) / float64(extents[2])}
				values[start+i] = T(finish(sums[i], at, noise))
			}
		})
		return codec.ArrayOf(values, shape), nil
	}}
}
