package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
)

func TestCusz(t *testing.T) {
	a := setUp(t)
	require.NoError(t, os.Rename(field, "f"))
	for flags, name := range map[string]string{
		"-l 50x40": "cusz:", "--zyx 40,50 -p spline": "cuszi", "--dim3 50-40 --pred lrz-zz --codec fzgcodec --report time,cr": "fzgpu",
	} {
		report := succeed(t, "cusz -t f32 -m r2r -e 1e-3 -i f -z "+flags)
		assert.Contains(t, report, "40x50 f32")
		assert.Contains(t, report, "codec   "+name)
	}
	assert.Contains(t, succeed(t, "cusz -i f.cusza -x --compare f --skip write2disk"), "violations     0")
	assert.NoFileExists(t, "f.cuszx")
	succeed(t, "cusz -i f.cusza -x")
	assert.NoError(t, codectest.CheckValues(a, codec.Array{Type: a.Type, Data: read(t, "f.cuszx")}, 0.002, nil))

	require.NoError(t, os.WriteFile("old.cusza", make([]byte, 500), 0o600))
	fail(t, "cusz -x -i old.cusza", "a copy of a C struct")
	fail(t, "decompress old.cusza", "a copy of a C struct")
	fail(t, "cusz -z -i f -t f32 -l 2000", "give -e E")
	assert.Contains(t, succeed(t, "cusz --help"), "is a gosz archive")
}

func TestCuszp(t *testing.T) {
	a := setUp(t)
	assert.Equal(t, []string{"cuszp", "-i"}, arguments([]string{"/usr/bin/cuSZp", "-i"}))
	assert.Contains(t, succeed(t, "cuszp -i "+field+" -t f32 -m outlier -eb rel 1E-3"), "Pass error check!")
	succeed(t, "cuszp -i "+field+" -t f32 -m plain -d 2 1 40 50 -eb abs 0.01 -x stream -o decoded")
	assert.Contains(t, succeed(t, "info stream"), "1x40x50 f32\n  codec   cuszp:mode=plain")
	assert.NoError(t, codectest.CheckValues(a, codec.Array{Type: a.Type, Data: read(t, "decoded")}, 0.01, nil))
	for flags, cause := range map[string]string{
		"-eb abs": "-eb takes 2", "-eb abs 1 -d 3 40 50": "-d 3 Z Y X", "-eb abs 1 -o " + field: "is also the input", "-e 1": "unknown flag",
	} {
		fail(t, "cuszp -i "+field+" -t f32 -m plain "+flags, cause)
	}
	assert.Contains(t, succeed(t, "cuszp --help"), "is a gosz archive")
}

func TestCuszpDecode(t *testing.T) {
	setUp(t)
	stream := append(append([]byte{0xa2}, make([]byte, 1023)...), 0x2c, 1, 0x20, 0, 0, 0, 0x40, 0, 0, 0, 0x20, 0, 0, 0)
	require.NoError(t, os.WriteFile("s", stream, 0o600))
	succeed(t, "cuszp-decode s --type f32 --shape 4 --mode Outlier --abs 0.5")
	assert.Equal(t, codec.ArrayOf([]float32{300, 301, 299, 299}, nil).Data, read(t, "s.raw"))
	fail(t, "cuszp-decode s --type f32 --shape 4 --mode plain --abs 0.5 -o x", "not a cuSZp stream with these parameters")
}
