package multilevel

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
)

// Any bytes must give an error or some values, for the whole array and for each preview.
func FuzzPreview(f *testing.F) {
	p := codec.Params{Bound: 0.5, Fills: []float64{fill}}
	var grids []*grid
	for i, shape := range []codec.Shape{{66000}, {260, 255}, {33, 40, 50}, {150, 150, 3}} {
		g := newGrid([]codec.Type{codec.Float32, codec.Float64}[i%2], shape, false)
		grids = append(grids, g)
		data := compress(g, field(g.kind, shape, i > 0), p)
		ends, err := g.layout.SectionEnds(data)
		require.NoError(f, err)
		for level := range uint8(previewLevels + 1) {
			f.Add(uint8(i), level, data[:ends[g.SectionsFor(1<<level)-1]])
		}
	}
	f.Fuzz(func(t *testing.T, number, level uint8, data []byte) {
		g, step := grids[int(number)%len(grids)], 1<<(level%(previewLevels+1))
		in, err := g.layout.Open(data[:len(data)&^3], g.SectionsFor(step))
		if err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
			return
		}
		defer in.Close()
		region := codec.Whole(g.shape)
		for axis, spacing := range g.Spacing(step) {
			region[axis].Step = spacing
		}
		g.Preview(codec.NewArray(g.kind, region.Shape()), step, in, p)
		if err := in.Check(); err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
		}
	})
}
