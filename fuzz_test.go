package gosz_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
)

// resign mends the checksums of what an archive's own lengths say are its parts, so that damage gets past them.
func resign(data []byte) []byte {
	const fixed = 56
	data, le := bytes.Clone(data), binary.LittleEndian
	sign := func(start, end int, addend uint32) uint32 {
		sum := crc32.Checksum(data[start:end], crc32.MakeTable(crc32.Castagnoli)) + addend
		le.PutUint32(data[end:], sum)
		return sum
	}
	if len(data) < fixed {
		return data
	}
	if isShort := data[5] >= 128; isShort {
		le.PutUint16(data[6:], uint16(len(data)))
		sign(0, len(data)-4, 0)
		return data
	}
	validRange := int(data[9] & 2)
	at := fixed + 8*(int(data[6])+int(data[7])+validRange) + int(le.Uint32(data[20:]))
	if at+4 > len(data) {
		return data
	}
	headerSum, chunks := sign(0, at, 0), 0
	for at += 4; len(data)-at >= 8*chunks+24; chunks++ {
		end := at + 8 + int(le.Uint32(data[at:]))
		if end+4 > len(data) {
			return data
		}
		sign(at, end, headerSum+uint32(chunks+1))
		at = end + 4
	}
	if at+4 <= len(data) {
		sign(at, len(data)-4, headerSum)
	}
	return data
}

// FuzzArchive reads archives and bare frames in every way. Whatever is whole in memory must be the same as a stream.
func FuzzArchive(f *testing.F) {
	const limit = 1 << 20
	a := codec.ArrayOf(wave[float32](1200), gosz.Shape{3, 400})
	for i, options := range [][]gosz.Option{
		{gosz.WithChunkSize(4096), gosz.WithFill(1)}, {gosz.WithZstd(), gosz.WithMetadata(map[string]string{"a": "b"})},
		{gosz.WithCodec("cuszi")}, {gosz.WithCodec("lorenzo+rle+s2")},
		{gosz.WithKeptMean(), gosz.WithKeptSigns()}, {gosz.WithCodec("cuszi"), gosz.WithKeptSigns()},
	} {
		bound := []gosz.Bound{gosz.Abs(0.1), gosz.PwRel(0.1), gosz.Abs(0.4)}[i/2]
		data, errArchive := gosz.CompressArray(nil, a, bound, options...)
		job, errJob := gosz.NewJob(a.Type, a.Shape, bound, options...)
		require.NoError(f, errArchive)
		require.NoError(f, errJob)
		encoded, err := frame.Encode(nil, job, a, frame.Extras{})
		require.NoError(f, err)
		require.Equal(f, data, resign(data))
		f.Add(data)
		f.Add(encoded)
	}
	// Between them, these have every form of archive, type and kind of payload.
	for _, pattern := range []string{"cuszp-*", "lp?_*", "*+ans_*", "causal*", "multilevel*"} {
		paths, err := filepath.Glob(filepath.Join(goldenFolders[len(goldenFolders)-1], pattern))
		require.NoError(f, err)
		require.NotEmpty(f, paths, pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			require.Equal(f, data, resign(data), path)
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !frame.IsFrame(data) {
			data = resign(data)
		}
		_, errInspect := gosz.Inspect(data)
		whole, errWhole := gosz.DecompressArray(data, gosz.WithDecodedLimit(limit), gosz.WithDevice(gosz.CPU()))
		if errWhole == nil {
			require.NoError(t, errInspect)
		}
		r, err := gosz.NewReader(bytes.NewReader(data), gosz.WithDevice(gosz.CPU()))
		if err != nil || r.ArraySize() > limit {
			return
		}
		streamed, err := io.ReadAll(r)
		require.NoError(t, r.Close())
		if require.Equal(t, errWhole == nil, err == nil, "%v, against %v", err, errWhole); err == nil {
			require.True(t, bytes.Equal(whole.Data, streamed))
		}
	})
}
