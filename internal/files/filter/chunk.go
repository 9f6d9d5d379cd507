package filter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/store/container"
)

// ParseStored is [Parse] for the list that a dataset holds.
func ParseStored(list []uint32) (Parameters, error) {
	p, err := Parse(list)
	switch {
	case err != nil:
		return p, err
	case p.elements == 0:
		return p, errors.New("the dataset's parameters lack those that the filter adds")
	case p.elementType().Check() != nil:
		return p, fmt.Errorf("%w: the dataset's type has the code %d", codec.ErrNewerFormat, p.elements)
	}
	return p, nil
}

// options returns how a chunk is compressed.
func (p Parameters) options() (codec.Bound, []gosz.Option) {
	s := p.Settings()
	options := []gosz.Option{gosz.WithCodec(s.Codec), gosz.WithExactExtremes()}
	if p.hasFill != 0 {
		options = append(options, gosz.WithFill(raw.View[float64](p.fill[:])...))
		if p.elementType().IsComplex() {
			options = append(options, gosz.WithExactZeros())
		}
	}
	if s.Valid != nil {
		options = append(options, gosz.WithFill(s.Fills...), gosz.WithValidRange(s.Valid.Min, s.Valid.Max))
	}
	if s.Bound == 0 {
		return codec.Bound{}, options
	}
	return codec.Abs(s.Bound), options
}

// Encode returns the archive of a chunk, which it leaves as it is. The options say where the work runs.
func Encode(list []uint32, chunk []byte, where ...gosz.Option) ([]byte, error) {
	p, err := ParseStored(list)
	if err != nil {
		return nil, err
	}
	a := codec.Array{Type: p.elementType(), Shape: p.chunkShape(), Data: chunk}
	if p.bigEndian != 0 {
		a.Data = slices.Clone(chunk)
		swap(a)
	}
	bound, options := p.options()
	return gosz.CompressArray(nil, a, bound, append(options, where...)...)
}

// Decode undoes [Encode]. It asks allocate for the chunk's memory, or takes its own if that is nil.
func Decode(list []uint32, stored []byte, allocate func(size int) []byte, where ...gosz.Option) ([]byte, error) {
	p, err := ParseStored(list)
	if err != nil {
		return nil, err
	}
	f, err := container.OpenBytes(stored)
	if err != nil {
		return nil, err
	}
	if f.Type != p.elementType() || !slices.Equal(f.Shape, p.chunkShape()) {
		return nil, errors.New("a chunk is not of the dataset's type and shape")
	}
	a := codec.Array{Type: f.Type}
	if allocate == nil {
		a, err = gosz.DecompressArray(stored, where...)
	} else {
		a.Data = allocate(f.ArraySize())
		err = gosz.DecompressInto(a.Data, stored, where...)
	}
	if p.bigEndian != 0 {
		swap(a)
	}
	return a.Data, err
}

// swap turns an array from one byte order to the other.
func swap(a codec.Array) {
	if a.Type.IsComplex() {
		a = a.Widened()
	}
	raw.Swap(a.Data, a.Type.Size())
}
