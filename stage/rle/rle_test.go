package rle_test

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/rle"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(rle.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(rle.Coder{})) }
