package bitshuffle_test

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/bitshuffle"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(bitshuffle.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(bitshuffle.Coder{})) }
