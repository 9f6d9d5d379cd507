package multilevel

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/base/visit"
	"github.com/gosz/gosz/internal/stage/ans"
)

const fill = -999

// field returns waves with noise. With masks, it also has patches of four special values and a few lone ones.
func field(t codec.Type, shape codec.Shape, hasMasks bool) codec.Array {
	a, r := codec.NewArray(t, shape), rand.New(rand.NewPCG(1, 2))
	specials := []float64{math.NaN(), fill, math.Inf(1), math.Inf(-1)}
	for i := range shape.Len() {
		x := r.NormFloat64() / 20
		for axis, rest := len(shape)-1, i; axis >= 0; axis, rest = axis-1, rest/shape[axis] {
			x += 3 * math.Sin(float64(rest%shape[axis])/float64(4+axis))
		}
		switch {
		case hasMasks && x > 2:
			x = specials[i/500%len(specials)]
		case hasMasks && r.IntN(300) == 0:
			x = append(specials, 3e38, 1e6)[r.IntN(len(specials)+2)]
		}
		a.Set(i, x)
	}
	return a
}

func compress(g *grid, a codec.Array, p codec.Params) []byte {
	listing := g.Encode(a, p)
	defer listing.Close()
	return g.layout.Encode(nil, listing)
}

// read opens so many sections for f, which must take just those.
func read(t *testing.T, g *grid, data []byte, sections int, f func(in *ans.Streams)) {
	t.Helper()
	in, err := g.layout.Open(data, sections)
	require.NoError(t, err)
	defer in.Close()
	f(in)
	require.NoError(t, in.Check())
}

func decompress(t *testing.T, g *grid, kind codec.Type, data []byte, p codec.Params) codec.Array {
	t.Helper()
	back := codec.NewArray(kind, g.shape)
	read(t, g, data, g.layout.Sections, func(in *ans.Streams) { require.NoError(t, g.Decode(back, in, p)) })
	return back
}

func withoutAssembly(f func()) {
	defer func(was bool) { simd.Enabled = was }(simd.Enabled)
	simd.Enabled = false
	f()
}

// shapes have levels of every kind, layers, and rows that end at every place of a column.
var shapes = []codec.Shape{
	{1}, {5, 3}, {9001}, {3, 2500}, {2500, 3}, {5, 2101}, {700, 33}, {6, 5, 36}, {17, 22, 45}, {40, 5, 34},
	{2, 9, 3, 7, 37}, {5, 6, 7, 35}, {4096}, {61, 108}, {19, 13, 40}, {150, 5, 32},
}

func TestTwinsAgreeAndKeepTheBound(t *testing.T) {
	for i, shape := range shapes {
		for k, bound := range []float64{0.2, 1e-3, 1e-5, 1e-9} {
			kind, planes, hasMasks := codec.Float32, (i+k)%3 == 0, (i+k)%2 == 0
			if bound < 1e-6 || i%4 == k {
				kind = codec.Float64
			}
			t.Run(fmt.Sprint(shape, kind, bound, planes, hasMasks), func(t *testing.T) {
				g, a := newGrid(kind, shape, planes), field(kind, shape, hasMasks)
				p := codec.Params{Bound: bound, Fills: []float64{fill}}
				p.Echo = visit.NewEcho(a.Data)
				defer p.Echo.Drop()
				data := compress(g, a, p)
				back, echoed := decompress(t, g, kind, data, p), make([]byte, len(a.Data))
				require.True(t, p.Echo.Write(echoed))
				require.True(t, bytes.Equal(back.Data, echoed), "the encoder's values are not the decoder's")
				for i := range shape.Len() {
					x, y := a.At(i), back.At(i)
					if x != y && (x == x || y == y) && !(math.Abs(x-y) <= bound && x != fill) {
						t.Fatalf("value %d is %v, and decodes to %v", i, x, y)
					}
				}
				withoutAssembly(func() {
					assert.Equal(t, data, compress(g, a, p))
					assert.Equal(t, back.Data, decompress(t, g, kind, data, p).Data)
				})
			})
		}
	}
}

func TestAPreviewNeedsOnlyItsSections(t *testing.T) {
	large := []codec.Shape{{70001}, {301, 1, 250}, {33, 40, 70}, {150, 160, 3}, {5, 9, 30, 50}, {200, 9, 40}}
	for _, shape := range large {
		for _, planes := range []bool{false, true} {
			g, p := newGrid(codec.Float32, shape, planes), codec.Params{Bound: 0.01, Fills: []float64{fill}}
			data := compress(g, field(codec.Float32, shape, true), p)
			whole := decompress(t, g, codec.Float32, data, p)
			ends, err := g.layout.SectionEnds(data)
			require.NoError(t, err)
			for _, step := range []int{2, 4, 8} {
				region, sections := codec.Whole(shape), g.SectionsFor(step)
				for axis, spacing := range g.Spacing(step) {
					region[axis].Step = spacing
				}
				var want []byte
				for first, n := range region.Runs(shape) {
					want = append(want, whole.Data[4*first:][:4*n]...)
				}
				got := codec.NewArray(codec.Float32, region.Shape())
				read(t, g, data[:ends[sections-1]], sections, func(in *ans.Streams) { g.Preview(got, step, in, p) })
				assert.Equal(t, want, got.Data, shape, planes, step)
				assert.Less(t, ends[sections-1], len(data)*2/3)
			}
		}
	}
}

func TestAMaskCostsItsNeighboursLittle(t *testing.T) {
	shape, p := codec.Shape{200, 300}, codec.Params{Bound: 0.01, Fills: []float64{0}}
	g, a := newGrid(codec.Float32, shape, false), field(codec.Float32, shape, false)
	plain := len(compress(g, a, p))
	for i := range shape.Len() {
		if y, x := i/300, i%300; math.Hypot(float64(y-90), float64(x-100)) < 80 {
			a.Set(i, math.NaN())
		} else if x+y > 350 {
			a.Set(i, 0)
		}
	}
	assert.Less(t, len(compress(g, a, p)), plain*6/10, "half of the values are masked")
}

func TestFusedProductsRoundOnce(t *testing.T) {
	// The exact sum lies just above halfway between two float32s, and float64 rounds it to halfway.
	assert.Equal(t, float32(1+0x1p-11+0x1p-23), fma[float32](1+0x1p-12, 1+0x1p-12, 0x1p-80))
	r := rand.New(rand.NewPCG(3, 4))
	exact := func(x float32) *big.Float { return big.NewFloat(float64(x)).SetPrec(1000) }
	for range 20000 {
		// Few bits make ties common.
		random := func(scale int) float32 { return float32(math.Ldexp(float64(r.IntN(1<<14)-1<<13|1), scale)) }
		scale := -r.IntN(85)
		a, b, c := random(scale), random(scale), random(max(2*scale-r.IntN(70), -149))
		product := exact(a).Mul(exact(a), exact(b))
		want, _ := product.Add(product, exact(c)).Float32()
		require.Equal(t, want, fma(a, b, c), "%x × %x + %x", a, b, c)
	}
}

func TestTokensCoverEverySize(t *testing.T) {
	for token := range exactToken {
		assert.Equal(t, token, tokenOf(tokenFirsts[token]))
		assert.Equal(t, token, tokenOf(tokenFirsts[token+1]-1))
	}
	assert.Greater(t, float64(tokenFirsts[exactToken]), newQuantizer[float64](1, 1).Reach)
	assert.EqualValues(t, simd.MaxQuickSize+1, tokenFirsts[24])
}
