package radius_test

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/radius"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(radius.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(radius.Coder{})) }
