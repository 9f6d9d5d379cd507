package cdm_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

func TestASpoolReadsEachChunkOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	v := cdm.Variable{Dimensions: []cdm.Dimension{{Len: 2}, {Len: 50}, {Len: 13}, {Len: 21}}}
	v.Type = cdm.Uint8
	shape, values := v.Shape(), make([]byte, v.Shape().Len())
	for i := range values {
		values[i] = byte(r.Uint32())
	}
	elementsRead := 0
	read := func(box codec.Region, data []byte) error {
		elementsRead += len(data)
		for index, n := range box.Runs(shape) {
			data = data[copy(data, values[index:][:n]):]
		}
		return nil
	}
	assert.Nil(t, cdm.NewSpool(shape, codec.Shape{1, 2, 4, 4}, 1, 1000, read), "a cache holds what a slab meets")

	folder := t.TempDir()
	for _, scratch := range []string{folder, filepath.Join(folder, "absent")} {
		t.Setenv("TMPDIR", scratch)
		spool := cdm.NewSpool(shape, codec.Shape{1, 40, 3, 4}, 1, 2000, read)
		elementsRead = 0
		for range 2 {
			got := make([]byte, len(values))
			for index := 0; index < len(got); {
				run := got[index:min(index+1+r.IntN(900), len(got))]
				for box, part := range v.Boxes(run, index) {
					require.NoError(t, spool.Read(box, part))
				}
				index += len(run)
			}
			assert.Equal(t, values, got)
		}
		if scratch == folder {
			assert.Len(t, values, elementsRead)
		}
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Empty(t, left)
		require.NoError(t, spool.Close())
	}
}
