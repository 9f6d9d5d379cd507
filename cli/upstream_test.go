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
		"-l 50x40":              "cusz:",
		"--zyx 40,50 -p spline": "cuszi",
		"--dim3 50-40 --pred lrz-zz --codec fzgcodec --report time,cr": "fzgpu",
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
		"-eb abs":               "-eb takes 2",
		"-eb abs 1 -d 3 40 50":  "-d 3 Z Y X",
		"-eb abs 1 -o " + field: "is also the input",
		"-e 1":                  "unknown flag",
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
	fail(t, "cuszp-decode s --type f32 --shape 4 --mode plain --abs 0.5 -o x", "not a cuSZp stream")
}

func TestCuszSpellings(t *testing.T) {
	setUp(t)
	require.NoError(t, os.Rename(field, "f"))
	const base = "cusz -z -i f -t f32 -m rel -e 1e-3 -l 50x40 "
	succeed(t, base)
	want := read(t, "f.cusza")
	for _, flags := range []string{
		"--math-order 40x50", "--slowest-to-fastest 40-50", "-l 50m40", "-l 50*40", "-t f4", "-e 1.0e-3.0", "-c1 hf",
		"-c1 hf-rev2", "-s cr", "-p lrz-proto", "-p lorenzo-zigzag", "--verbose", "-R time=off,cr",
		"-m abs -e 5 --config eb=1e-3,mode=r2r,", "-c errorbound=5 -e 1e-3", "-t f64 -l 9 -c dtype=f4,zyx=40x50",
		"-p spline -s tp -c Pred=lrz,codec1=hf,len=50-40",
	} {
		require.NoError(t, os.Remove("f.cusza"))
		assert.Empty(t, notes(t, base+flags), flags)
		assert.Equal(t, want, read(t, "f.cusza"), flags)
	}
	for _, flags := range []string{
		"--hist sparse", "--histogram generic", "-a cr-first", "-c alpha=1.5,md_0=1", "--hi-config auto_tuning=3",
		"--dump quant,hist", "-X huffman", "-d 1024", "-c2 lc", "-x", "-c radius=512,gpuverify=on,hist=sparse",
	} {
		assert.Contains(t, notes(t, base+flags), "no effect", flags)
		assert.Equal(t, want, read(t, "f.cusza"), flags)
	}
	assert.Contains(t, succeed(t, "cusz decompress -i f.cusza --report time=on"), "time ")
	assert.FileExists(t, "f.cuszx")

	require.NoError(t, os.Remove("f.cusza"))
	assert.Contains(t, succeed(t, base+"-s tp -X write2disk --compare f"), "codec   fzgpu")
	assert.NoFileExists(t, "f.cusza")
	assert.Contains(t, succeed(t, "cusz -v"), "gosz version")
	assert.Contains(t, succeed(t, "cusz --query-env"), "cores")
	succeed(t, "cusz -z -i f --config type=f32,len=50x40,eb=1e-3,mode=r2r")
	assert.Equal(t, want, read(t, "f.cusza"))
	fail(t, base+"--config bound=1e-5", `unknown key "bound"`)
	fail(t, base+"--config len=50,40", "not a key and a value")
	fail(t, base+"-p cubic", "unknown predictor")
	fail(t, base+"--opath x", "unknown flag")
}
