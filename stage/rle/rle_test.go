package rle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/stage/tile"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/rle"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(rle.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(rle.Coder{})) }

func TestTokens(t *testing.T) {
	strip := tile.Strip{0: {3: 1, 4: 9999, 6: 7}, 2: {16: 2}}
	marks := radius.Beyond(&strip, 0)
	tokens := rle.AppendTokens(nil, strip[:], marks[:], true)
	run := func(zeros, value uint32) uint32 { return rle.FirstRun + 32*(value+rle.Small) + zeros }
	assert.Equal(t, []uint32{
		run(3, 1), radius.Outlier, run(0, 0), radius.Zero + 7, rle.FirstSkip + 1, run(9, 2), rle.End,
	}, tokens)
}
