package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

func TestFortranOrderIsReorderedInAnyMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, extents := range [][3]int{{30, 40, 50}, {3, 2, 9000}, {9000, 2, 3}, {4, 5, 6}, {4, 0, 6}} {
		// Each value is its own index in C order.
		var values, want []float32
		for k := range extents[2] {
			for j := range extents[1] {
				for i := range extents[0] {
					values = append(values, float32((i*extents[1]+j)*extents[2]+k))
					want = append(want, float32(len(want)))
				}
			}
		}
		data, err := gosz.Compress(nil, values, gosz.Shape{extents[2], extents[1], extents[0]}, gosz.Bound{},
			gosz.WithCodec("s2"), gosz.WithFortranOrder(), gosz.WithChunkSize(6<<10))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile("f.gosz", data, 0o600))
		raw, row := string(codec.ArrayOf(want, nil).Data), 4*extents[1]*extents[2]
		for _, memory := range []string{"--memory 64K", "--memory 1G"} {
			succeed(t, "decompress f.gosz -f -o c.f32 "+memory)
			assert.Equal(t, raw, string(read(t, "c.f32")), extents)
			assert.Equal(t, raw, string(pipe(t, "decompress - "+memory, data)), extents)
			assert.Equal(t, raw[row:3*row], string(pipe(t, "decompress f.gosz -o - --region 1:3,:,: "+memory, nil)))
		}
	}
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"c.f32", "f.gosz"}, files)
}
