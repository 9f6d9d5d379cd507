package gosz

import (
	"io"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/chunks"
)

// Compress appends an archive of values to dst and returns the extended slice.
// Every finite value decodes to within bound; NaN, infinities and fill values decode bit for bit.
// A lossless codec also takes the zero Bound, and so does any codec for integers, which are then exact.
// [Inspect] reports the resolved bound and the fill values that were found. On error it returns dst at its old length.
func Compress[T Element](dst []byte, values []T, shape Shape, bound Bound, opts ...Option) ([]byte, error) {
	return CompressArray(dst, codec.ArrayOf(values, shape), bound, opts...)
}

// CompressArray is [Compress] for an array of any type.
func CompressArray(dst []byte, a Array, bound Bound, opts ...Option) ([]byte, error) {
	s := newSettings(opts)
	job, err := s.job(a.Type, a.Shape, bound)
	if err != nil {
		return dst, err
	}
	return chunks.Compress(dst, a, job, &s.Config)
}

// CompressAt writes to w the archive that [Compress] would make of the little-endian values that start src.
// It reads them twice, a chunk at a time and from several goroutines, so the array may be larger than memory.
func CompressAt(w io.Writer, src io.ReaderAt, t codec.Type, shape Shape, bound Bound, opts ...Option) (Info, error) {
	s := newSettings(opts)
	job, err := s.job(t, shape, bound)
	if err != nil {
		return Info{}, err
	}
	info, err := chunks.CompressAt(w, src, job, &s.Config)
	return Info(info), err
}
