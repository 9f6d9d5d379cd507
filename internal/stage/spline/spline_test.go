package spline

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/tile"
)

func randomShape(r *rand.Rand, bits int) codec.Shape {
	shape := make(codec.Shape, 1+r.IntN(3))
	for axis := range shape {
		size := r.IntN(bits + 1)
		shape[axis], bits = max(1<<size+r.IntN(3)-1, 1), bits-size
	}
	r.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	return shape
}

func TestEachValueHasOneCode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		shape := randomShape(r, 16)
		g, seen, start := Predictor{TileBits: 12}.Layout(codec.Float32, shape), make([]bool, shape.Len()), 0
		for _, length := range g.Lengths {
			for position := start; position < start+length; position++ {
				if index := g.Index(position); seen[index] {
					t.Fatalf("%v: value %d has two codes", shape, index)
				} else {
					seen[index] = true
				}
			}
			start += tile.Flat(length).Tiles() * tile.Len
		}
		require.NotContains(t, seen, false, shape)
	}
}

// The limits are those of Box and Grid in the kernels, and of the table of segments.
func TestCompactGridsFitTheKernels(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		// The most cells, and the most that are odd along z, for one, two and three axes.
		for elements, limits := range map[codec.Type][3][2]int{
			codec.Float32: {{4097, 4096}, {65 * 33, 65 * 32}, {17 * 9 * 9, 17 * 9 * 8}},
			codec.Float64: {{2049, 2048}, {33 * 33, 33 * 32}, {9 * 9 * 9, 9 * 9 * 8}},
		} {
			shape := randomShape(r, 8+r.IntN(30))
			g := newGrid(shape, compactBits(elements))
			for _, l := range g.Layers {
				b := newBox[float32](g, &l, nil)
				b.locate(0)
				b.setLevel(0)
				limit := limits[min(g.Extents[0]-1, 1)+min(g.Extents[1]-1, 1)]
				require.LessOrEqual(t, b.len(), limit[0], shape)
				require.LessOrEqual(t, b.pitches[2]*b.counts(4)[2], limit[1], shape)
				require.LessOrEqual(t, l.Levels, 13, shape)
				require.LessOrEqual(t, len(l.Passes), maxPasses, shape)
			}
			require.LessOrEqual(t, codec.Shape(g.Passes[0].Counts[:]).Len(), 32*g.Layers[0].Tiles(), shape)
			require.LessOrEqual(t, len(g.Segments), 16, shape)
		}
	}
}

func TestTuningFindsTheSmoothAxisAndItsSpline(t *testing.T) {
	const side = 129
	r, array := rand.New(rand.NewPCG(5, 6)), make([]float64, side*side)
	for y := range side {
		phase := 100 * r.Float64()
		for x := range side {
			array[y*side+x] = math.Sin(phase + float64(x)/8)
		}
	}
	tuning := tune(array, newGrid(codec.Shape{side, side}, compactBits(codec.Float64)), 1e-5, nil)
	assert.Equal(t, 1.0/16, tensions[tuning.Splines[0][0]])
	assert.Equal(t, [2]uint8{255, 1}, [2]uint8{tuning.Weights[0][0], tuning.Weights[0][2]})
}

func TestAQuadraticLeavesNothingAtTheFinestLevel(t *testing.T) {
	array, codes := make([]float64, 4097), make([]int16, tile.Len)
	for i := range array {
		array[i] = float64(i * i)
	}
	g := newGrid(codec.Shape{len(array)}, 12)
	encode(codes, array, g, &Tuning{Splines: [groups][3]uint8{{2, 2, 2}, {2, 2, 2}, {2, 2, 2}}, Decay: 3}, 0.5, nil)
	assert.Equal(t, []int16{quantize.Exact, quantize.Exact}, codes[:2], "the anchors")
	finest := g.Passes[len(g.Passes)-1]
	assert.Equal(t, make([]int16, finest.len()), codes[finest.Start:][:finest.len()])
}

func TestLayoutsAgreeWithTheKernels(t *testing.T) {
	gputest.SameLayouts(t, "internal/stage/spline/spline.cu", map[string]any{
		"spline::Pass": devicePass{}, "spline::Layer": deviceLayer{}, "spline::Grid": deviceGrid{},
		"spline::State": deviceState{},
	})
}
