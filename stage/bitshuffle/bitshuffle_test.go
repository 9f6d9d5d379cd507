package bitshuffle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/tile"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(bitshuffle.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(bitshuffle.Coder{})) }

func TestPlanesHoldOneBitOfEachValue(t *testing.T) {
	var values tile.Strip
	copy(tile.Flatten(&values)[:], stagetest.Residuals(len(values)*tile.BlockLen, 1e12))
	var planes bitshuffle.Planes
	bitshuffle.ToPlanes(&planes, &values, len(planes))
	for p, row := range planes {
		for i, x := range values[11] {
			assert.Equal(t, x>>p&1, row[11]>>(8*(i%4)+i/4)&1)
		}
	}
}

func TestSignMagnitude(t *testing.T) {
	minus := func(x uint32) uint32 { return -x }
	var planes, want bitshuffle.Planes
	bitshuffle.ToPlanes(&planes, &tile.Strip{{5, minus(5), minus(1), 0, minus(8)}}, 4)
	before := planes
	bitshuffle.ToSignMagnitude(planes[:4])
	bitshuffle.ToPlanes(&want, &tile.Strip{{5 << 1, 5<<1 | 1, 1<<1 | 1, 0, 1}}, 4)
	assert.Equal(t, want[:4], planes[:4])
	bitshuffle.FromSignMagnitude(planes[:4])
	assert.Equal(t, before, planes)
}
