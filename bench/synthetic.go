package bench

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
)

// Synthetic returns made-up fields of each rank and type. Large ones have 256 MiB each, which is enough to time a GPU;
// the others have 4 MiB. They show speed, and say little about the ratio on real data.
func Synthetic(large bool) []Field {
	k := 1
	if large {
		k = 4
	}
	return []Field{
		synthetic[float32]("eddies", codec.Shape{64 * k, 128 * k, 128 * k}, 0.8, eddies),
		synthetic[float64]("front", codec.Shape{32 * k, 128 * k, 128 * k}, 1.5, front),
		synthetic[float32]("ocean", codec.Shape{512 * k * k, 2048 * k}, 1, ocean),
		synthetic[float32]("track", codec.Shape{k * k * k << 20}, 0.5, track),
	}
}

// A terrain makes a field's value from a sum of waves, at a place along the y axis that goes from 0 to 1.
type terrain func(waves, y float64, noise *rand.Rand) float64

func eddies(waves, _ float64, _ *rand.Rand) float64    { return waves }
func front(waves, y float64, _ *rand.Rand) float64     { return math.Tanh(8*(y-0.5) + waves) }
func track(waves, _ float64, noise *rand.Rand) float64 { return waves + 0.02*noise.NormFloat64() }

func ocean(waves, y float64, _ *rand.Rand) float64 {
	if waves > 0.7 {
		return math.NaN() // land
	}
	return 25*math.Sin(math.Pi*y) + 3*waves
}

// synthetic sums plane waves whose amplitude falls with frequency to the power of slope.
func synthetic[T codec.Float](name string, shape codec.Shape, slope float64, finish terrain) Field {
	extents := folding.XYZ(shape)
	nx, ny := extents[0], extents[1]
	load := func() (codec.Array, error) {
		waves := randomWaves(uint64(len(name)), slope)
		values := make([]T, shape.Len())
		parallel.Each(len(values), runLength, func(start, end int) {
			x, y, z := float64(start%nx), float64(start/nx%ny), float64(start/nx/ny)
			sums := sumWaves(waves, x, y, z)
			noise := rand.New(rand.NewPCG(2, uint64(start)))
			for i := range values[start:end] {
				values[start+i] = T(finish(sums[i], y/float64(ny), noise))
			}
		})
		return codec.ArrayOf(values, shape), nil
	}
	return Field{Name: name, Load: load, Size: shape.Len() * int(unsafe.Sizeof(T(0)))}
}

// A wave has its frequency along each axis in radians an element.
type wave struct{ z, y, x, amplitude float64 }

func randomWaves(seed uint64, slope float64) []wave {
	const count, lowest = 16, 0.015
	r := rand.New(rand.NewPCG(1, seed))
	waves := make([]wave, count)
	for i := range waves {
		frequency := lowest * math.Pow(1.25, float64(i))
		waves[i] = wave{
			z: frequency * r.NormFloat64(), y: frequency * r.NormFloat64(), x: frequency * r.NormFloat64(),
			amplitude: math.Pow(lowest/frequency, slope),
		}
	}
	return waves
}

// runLength is how many values are made at once. It divides every field's rows.
const runLength = 128

// sumWaves returns the sums along x, from a place on.
func sumWaves(waves []wave, x, y, z float64) (sums [runLength]float64) {
	for k, w := range waves {
		// Each sine follows from the two before it, which is far quicker than math.Sin.
		phase, twiceCos := w.z*z+w.y*y+w.x*x+float64(k*k), 2*math.Cos(w.x)
		now, before := w.amplitude*math.Sin(phase), w.amplitude*math.Sin(phase-w.x)
		for i := range sums {
			sums[i] += now
			now, before = twiceCos*now-before, now
		}
	}
	return sums
}
