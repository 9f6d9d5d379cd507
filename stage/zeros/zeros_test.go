package zeros_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/stage/zeros"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(zeros.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(zeros.Coder{})) }

func TestOnlyGroupsWithDataRemain(t *testing.T) {
	rows := tile.Strip{1: {6: 9}, 4: {0: 7}}
	assert.Equal(t, []uint32{1 << 5, 1, 0, 0, 9, 0, 7, 0, 0, 0}, zeros.Append(nil, rows[:5]))
}
