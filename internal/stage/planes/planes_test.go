package planes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/internal/stage/planes"
	"github.com/gosz/gosz/stage/tile"
)

func TestPlanesHoldOneBitOfEachValue(t *testing.T) {
	var values tile.Strip
	copy(tile.Flatten(&values)[:], stagetest.Residuals(len(values)*tile.BlockLen, 1e12))
	var all planes.Set
	planes.Split(&all, &values, len(all))
	for p, row := range all {
		for i, x := range values[11] {
			assert.Equal(t, x>>p&1, row[11]>>(8*(i%4)+i/4)&1)
		}
	}
}

func TestSignMagnitude(t *testing.T) {
	minus := func(x uint32) uint32 { return -x }
	var all, want planes.Set
	planes.Split(&all, &tile.Strip{{5, minus(5), minus(1), 0, minus(8)}}, 4)
	before := all
	planes.ToSignMagnitude(all[:4])
	planes.Split(&want, &tile.Strip{{5 << 1, 5<<1 | 1, 1<<1 | 1, 0, 1}}, 4)
	assert.Equal(t, want[:4], all[:4])
	planes.FromSignMagnitude(all[:4])
	assert.Equal(t, before, all)
}
