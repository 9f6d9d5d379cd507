package symbols_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/tile"
)

func TestSymbols(t *testing.T) {
	for residual, symbol := range map[int32]uint32{
		0: 512, -512: 0, 511: 1023, 512: symbols.Outlier, -513: symbols.Outlier, -1 << 31: symbols.Outlier,
	} {
		assert.Equal(t, symbol, symbols.Of(uint32(residual)))
	}
}

func TestOutliersTakeTheBytesThatTheyNeed(t *testing.T) {
	for widest, want := range map[uint32][]uint32{127: {0x7f0201}, 128: {0x20001, 128}, 1 << 15: {1, 2, 1 << 15}} {
		words, _ := symbols.AppendOutliers(nil, &tile.Strip{{1, 9, 2}, {widest}}, &tile.Mask{0b101, 1})
		assert.Equal(t, want, words)
	}
}

func TestTokens(t *testing.T) {
	strip := tile.Strip{0: {3: 1, 4: 9999, 6: 7}, 2: {16: 2}}
	marks := symbols.Beyond(&strip, 0)
	tokens := symbols.AppendTokens(nil, strip[:], marks[:], true)
	run := func(zeros, value uint32) uint32 { return symbols.FirstRun + 32*(value+symbols.Small) + zeros }
	assert.Equal(t, []uint32{
		run(3, 1), symbols.Outlier, run(0, 0), symbols.Zero + 7, symbols.FirstSkip + 1, run(9, 2), symbols.End,
	}, tokens)
}
