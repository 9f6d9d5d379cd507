package rle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/stagetest"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/rle"
	"github.com/gosz/gosz/stage/tile"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(rle.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(rle.Coder{})) }

func TestTokens(t *testing.T) {
	var tokens []uint32
	for _, token := range rle.Tokens(&tile.Block{3: 1, 4: 9999, 6: 2}) {
		tokens = append(tokens, token)
	}
	assert.Equal(t, []uint32{rle.FirstRun + 2, radius.Zero + 1, radius.Outlier, rle.FirstRun, radius.Zero + 2, rle.Rest}, tokens)
}
