package radius_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/tile"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(radius.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(radius.Coder{})) }

func TestSymbols(t *testing.T) {
	for residual, symbol := range map[int32]uint32{
		0: 512, -512: 0, 511: 1023, 512: radius.Outlier, -513: radius.Outlier, -1 << 31: radius.Outlier,
	} {
		assert.Equal(t, symbol, radius.Symbol(uint32(residual)))
	}
}

func TestOutliersTakeTheBytesThatTheyNeed(t *testing.T) {
	for widest, want := range map[uint32][]uint32{127: {0x7f0201}, 128: {0x20001, 128}, 1 << 15: {1, 2, 1 << 15}} {
		words, _ := radius.AppendOutliers(nil, &tile.Strip{{1, 9, 2}, {widest}}, &tile.Mask{0b101, 1})
		assert.Equal(t, want, words)
	}
}
