package codectest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame"
)

type input struct {
	name  string
	array codec.Array
	bound float64
	fills []float64
}

func (in input) params() codec.Params { return codec.Params{Bound: in.bound, Fills: in.fills} }

var types = []codec.Type{codec.Float32, codec.Float64}

// A source gives element i of an array of type t.
type source func(t codec.Type, i int, r *rand.Rand) float64

func generate(t codec.Type, shape codec.Shape, seed uint64, value source) codec.Array {
	a, r := codec.NewArray(t, shape), rand.New(rand.NewPCG(seed, 1))
	for i := range shape.Len() {
		x := value(t, i, r)
		switch {
		case t == codec.Float64:
			raw.View[float64](a.Data)[i] = x
		case math.IsNaN(x):
			// A conversion would quieten a signalling NaN.
			raw.View[uint32](a.Data)[i] = uint32(math.Float64bits(x)) | 0x7f800001
		default:
			raw.View[float32](a.Data)[i] = float32(x)
		}
	}
	return a
}

func largest(t codec.Type) float64 {
	if t == codec.Float32 {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}

func smallest(t codec.Type) float64 {
	if t == codec.Float32 {
		return math.SmallestNonzeroFloat32
	}
	return math.SmallestNonzeroFloat64
}

// smooth is waves along each axis of the shape, with a little noise.
func smooth(shape codec.Shape, noise float64) source {
	return func(_ codec.Type, i int, r *rand.Rand) float64 {
		x, phase := noise*r.NormFloat64(), 0.0
		for axis := len(shape) - 1; axis >= 0; axis-- {
			at := float64(i % shape[axis])
			i /= shape[axis]
			phase += at / float64(9+axis)
			x += math.Sin(at/float64(13+5*axis)) + math.Cos(phase)/2
		}
		return x
	}
}

func scaled(s source, factor, offset float64) source {
	return func(t codec.Type, i int, r *rand.Rand) float64 { return offset + factor*s(t, i, r) }
}

func constant(x float64) source { return func(codec.Type, int, *rand.Rand) float64 { return x } }

func noise(_ codec.Type, _ int, r *rand.Rand) float64 { return 2*r.Float64() - 1 }

func anyBits(t codec.Type, _ int, r *rand.Rand) float64 {
	if t == codec.Float32 {
		return float64(math.Float32frombits(r.Uint32()))
	}
	return math.Float64frombits(r.Uint64())
}

func anyNaN(_ codec.Type, _ int, r *rand.Rand) float64 {
	return math.Float64frombits(r.Uint64() | 0x7ff<<52 | 1)
}

func oneOf(values ...float64) source {
	return func(_ codec.Type, _ int, r *rand.Rand) float64 { return values[r.IntN(len(values))] }
}

// sprinkled takes a share of the values, at random, from another source.
func sprinkled(s source, share float64, other source) source {
	return func(t codec.Type, i int, r *rand.Rand) float64 {
		if r.Float64() < share {
			return other(t, i, r)
		}
		return s(t, i, r)
	}
}

// masked takes about a third of the values, in patches like continents, from another source.
func masked(s source, width int, other source) source {
	return func(t codec.Type, i int, r *rand.Rand) float64 {
		x, y, ordinary := float64(i%width), float64(i/width), s(t, i, r)
		if math.Sin(x/17+math.Sin(y/11))+math.Cos(y/23+x/41)+math.Sin(x/3+y/2)/5 > 0.45 {
			return other(t, i, r)
		}
		return ordinary
	}
}

// A recipe makes an input for any type and shape.
type recipe struct {
	name  string
	value source
	bound float64
	fills []float64
}

func (c recipe) input(t codec.Type, shape codec.Shape, seed uint64) input {
	fills, err := frame.DeclareFills(t, c.fills)
	if err != nil {
		panic(err)
	}
	return input{fmt.Sprintf("%s %v %v", c.name, shape, t), generate(t, shape, seed, c.value), c.bound, fills}
}

// layouts has a shape of each rank, each a little larger than a tile.
var layouts = []codec.Shape{{9001}, {72, 132}, {9, 19, 61}}

// inEachType runs each recipe in both types, and takes the ranks in turn.
func inEachType(recipes func(t codec.Type, shape codec.Shape) []recipe) (inputs []input) {
	for k, t := range types {
		for i := range recipes(t, layouts[0]) {
			shape := layouts[(i+k)%len(layouts)]
			inputs = append(inputs, recipes(t, shape)[i].input(t, shape, uint64(i)))
		}
	}
	return inputs
}

func hardValues() []input { return inEachType(hardRecipes) }

func hardRecipes(t codec.Type, shape codec.Shape) []recipe {
	field := smooth(shape, 0.01)
	halfSteps := func(_ codec.Type, i int, _ *rand.Rand) float64 { return float64(i%2001-1000) * 0.1 }
	// Counts that fall off like this give a Huffman tree its greatest depth.
	skewed := func(_ codec.Type, _ int, r *rand.Rand) float64 { return math.Floor(r.ExpFloat64() * 1.5) }
	return []recipe{
		{name: "smooth", value: field, bound: 1e-3},
		{name: "loose bound", value: field, bound: 0.4},
		{name: "bound above the range", value: field, bound: 1e6},
		{name: "largest bound", value: scaled(noise, largest(t), 0), bound: math.MaxFloat64},
		{name: "exact", value: sprinkled(field, 0.3, oneOf(0, math.Copysign(0, -1))), bound: 0},
		{name: "bound under one ulp", value: scaled(field, 1, 100), bound: 1e-17},
		{name: "bound near a float32 ulp", value: scaled(field, 1, 100), bound: 5e-6},
		{name: "bound near a float64 ulp", value: scaled(field, 1e-9, 100), bound: 1e-14},
		{name: "quotients past 2^31", value: scaled(field, 1e4, 1e12), bound: 1},
		{name: "quotients of every size", value: scaled(noise, 1e10, 0), bound: 1},
		{name: "subnormals", value: scaled(field, 1000*smallest(t), 0), bound: 3 * smallest(t)},
		{name: "smallest bound", value: scaled(field, 50*smallest(t), 0), bound: math.SmallestNonzeroFloat64},
		{
			name:  "near the largest",
			value: sprinkled(scaled(noise, largest(t), 0), 0.2, oneOf(largest(t), -largest(t))),
			bound: largest(t) / 1000,
		},
		{name: "ties", value: halfSteps, bound: 0.1},
		{name: "zeros", value: constant(0), bound: 1e-3},
		{name: "constant", value: constant(273.15), bound: 1e-3},
		{name: "exact constant", value: constant(273.15), bound: 0},
		{name: "spikes", value: sprinkled(constant(1), 0.002, scaled(noise, 5000, 0)), bound: 1e-3},
		{name: "skewed", value: skewed, bound: 0.5},
		{name: "white noise", value: noise, bound: 1e-4},
		{name: "fine white noise", value: noise, bound: 1e-6},
		{name: "any bits", value: anyBits, bound: 1e-3},
	}
}

func specialValues() []input { return inEachType(specialRecipes) }

func specialRecipes(_ codec.Type, shape codec.Shape) []recipe {
	field, width, inf := smooth(shape, 0.01), shape[len(shape)-1], math.Inf(1)
	return []recipe{
		{name: "NaN mask", value: masked(field, width, constant(math.NaN())), bound: 1e-3},
		{name: "NaN payloads", value: sprinkled(field, 0.05, anyNaN), bound: 1e-3},
		{name: "infinities", value: sprinkled(field, 0.01, oneOf(inf, -inf)), bound: 1e-3},
		{name: "all NaN", value: constant(math.NaN()), bound: 1e-3},
		{name: "all different NaN", value: anyNaN, bound: 1e-3},
		{name: "fill mask", value: masked(field, width, constant(9.97e36)), bound: 1e-3, fills: []float64{9.97e36}},
		{name: "all fill", value: constant(-999), bound: 0.3, fills: []float64{-999}},
		{
			name: "fill and NaN", value: masked(field, width, oneOf(-999, math.NaN())), bound: 1e-3,
			fills: []float64{-999},
		},
		{name: "fill among the values", value: sprinkled(field, 0.1, constant(1)), bound: 0.125, fills: []float64{1}},
		{
			name: "fill of zero", value: sprinkled(field, 0.1, oneOf(0, math.Copysign(0, -1))), bound: 0.05,
			fills: []float64{0},
		},
		{name: "undeclared mask", value: masked(field, width, oneOf(-999, -99.99, 9.96921e36)), bound: 0.7},
		{
			name: "values around the codes", value: sprinkled(scaled(field, 1500, 0), 0.02, oneOf(-999, 999.9, -99)),
			bound: 0.5,
		},
		{
			name: "a code just outside the range", value: sprinkled(scaled(noise, 0.1, -998), 0.1, constant(-999)),
			bound: 3,
		},
		{
			name: "many fills", value: sprinkled(field, 0.2, oneOf(-1, 0.1, 2, 3e4, 1e30, -1e34)), bound: 1e-2,
			fills: []float64{-1, 0.1, 2, 3e4, 1e30, -1e34},
		},
	}
}

func shapes() (inputs []input) {
	for i, shape := range []codec.Shape{
		{}, {0}, {0, 5}, {3, 0, 2}, {1}, {1, 1, 1}, {2}, {31}, {33}, {1024}, {8191}, {8192}, {8193}, {16384 + 1024},
		{1, 9973}, {9973, 1}, {2, 5003}, {5003, 2}, {3001, 3}, {64, 128}, {97, 101}, {130, 68}, {700, 12},
		{8, 16, 64}, {17, 33, 36}, {13, 29, 31}, {2, 67, 71}, {67, 2, 71}, {67, 71, 2}, {600, 5, 3}, {9, 130, 8},
		{3, 5, 20, 32}, {2, 3, 1, 11, 13, 12}, {3, 2, 3, 2, 3, 4, 5, 6},
	} {
		for _, t := range types {
			inputs = append(inputs, recipe{
				name: "smooth", value: smooth(shape, 0.003), bound: 1e-3,
			}.input(t, shape, uint64(i)))
		}
	}
	return inputs
}

// randomInputs draws a shape, a type and a mixture of two recipes for each input.
func randomInputs(count int) (inputs []input) {
	r := rand.New(rand.NewPCG(2, 3))
	for i := range count {
		shape := make(codec.Shape, 1+r.IntN(4))
		for axis := range shape {
			shape[axis] = 1 + r.IntN(int(1.7*math.Pow(20000, 1/float64(len(shape)))))
		}
		t := types[r.IntN(2)]
		all := append(hardRecipes(t, shape), specialRecipes(t, shape)...)
		mixed, other := all[r.IntN(len(all))], all[r.IntN(len(all))]
		mixed.name += " with " + other.name
		if r.IntN(2) == 0 {
			mixed.value = masked(mixed.value, shape[len(shape)-1], other.value)
		} else {
			mixed.value = sprinkled(mixed.value, math.Pow(r.Float64(), 4), other.value)
		}
		inputs = append(inputs, mixed.input(t, shape, uint64(i)))
	}
	return inputs
}
