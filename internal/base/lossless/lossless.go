// Package lossless gives the general-purpose compressors one form. A decoder is told the exact size, and allocates no
// more.
package lossless

import (
	"bytes"
	"cmp"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/gosz/gosz/internal/base/damage"
)

// A Method is a compressor of bytes. It is safe for concurrent use.
type Method struct {
	encode func(dst, src []byte) ([]byte, error)
	decode func(dst, src []byte) (size int, err error)
}

// Append appends the compressed form of src to dst.
func (m Method) Append(dst, src []byte) ([]byte, error) { return m.encode(dst, src) }

// Fill sets all of dst from src. If src does not hold exactly that much, the error wraps [damage.Err].
func (m Method) Fill(dst, src []byte) error {
	size, err := m.decode(dst[:len(dst):len(dst)], src)
	if err != nil {
		return damage.Errorf("%w", err)
	}
	if size != len(dst) {
		return damage.Errorf("a compressed block does not hold %d bytes", len(dst))
	}
	return nil
}

var (
	// Each core keeps a window, so a large one would take much memory on a large machine.
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20),
			zstd.WithLowerEncoderMem(true))
	})
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
	})
)

// Zstd is Zstandard at its default level.
var Zstd = Method{
	encode: func(dst, src []byte) ([]byte, error) {
		encoder, err := zstdEncoder()
		if err != nil {
			return dst, err
		}
		return encoder.EncodeAll(src, dst), nil
	},
	decode: func(dst, src []byte) (int, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		out, err := decoder.DecodeAll(src, dst[:0])
		copy(dst, out)
		return len(out), err
	},
}

// S2 is the block format of S2.
var S2 = Method{
	encode: func(dst, src []byte) ([]byte, error) { return append(dst, s2.Encode(nil, src)...), nil },
	decode: func(dst, src []byte) (int, error) {
		if size, err := s2.DecodedLen(src); err != nil || size != len(dst) {
			return size, err
		}
		_, err := s2.Decode(dst, src)
		return len(dst), err
	},
}

// Deflate is raw DEFLATE at its default level.
var Deflate = Method{
	encode: func(dst, src []byte) ([]byte, error) {
		out := bytes.NewBuffer(dst)
		w, err := flate.NewWriter(out, flate.DefaultCompression)
		if err != nil {
			return dst, err
		}
		_, err = w.Write(src)
		err = cmp.Or(err, w.Close())
		return out.Bytes(), err
	},
	decode: func(dst, src []byte) (int, error) {
		r := flate.NewReader(bytes.NewReader(src))
		size, err := io.ReadFull(r, dst)
		extra, errEnd := io.Copy(io.Discard, io.LimitReader(r, 1))
		return size + int(extra), cmp.Or(err, errEnd)
	},
}
