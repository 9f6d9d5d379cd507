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
	// HDF5 does not let a filter complete the list of a dataset of strings, nor of one made without the plug-in.
	if len(list) < storedWords || list[0] == maskForm {
		return losingNothing(layout{}), nil
	}
	p, err := Parse(list)
	if err == nil && p.HoldsValues() {
		err = p.elementType().Check()
	}
	if err != nil {
		return p, fmt.Errorf("%w: the filter's parameters: %w", codec.ErrNewerFormat, err)
	}
	return p, nil
}

// options returns how a chunk is compressed.
func (p Parameters) options(where []gosz.Option) []gosz.Option {
	s := p.Settings()
	options := []gosz.Option{gosz.WithCodec(s.Codec), gosz.WithExactExtremes(), gosz.WithFill(p.ownFill()...)}
	if p.hasFill != 0 && p.elementType().IsComplex() {
		options = append(options, gosz.WithExactZeros())
	}
	if s.KeepMean {
		options = append(options, gosz.WithKeptMean())
	}
	if s.KeepSigns {
		options = append(options, gosz.WithKeptSigns())
	}
	if s.Valid != nil {
		options = append(options, gosz.WithFill(s.Fills...), gosz.WithValidRange(s.Valid.Min, s.Valid.Max))
	}
	return append(options, where...)
}

// Encode returns the archive of a chunk, which it leaves as it is. The options say where the work runs.
func Encode(list []uint32, chunk []byte, where ...gosz.Option) ([]byte, error) {
	p, err := ParseStored(list)
	if err != nil {
		return nil, err
	}
	if !p.HoldsValues() {
		return shuffled(asWords(chunk), where)
	}
	a := codec.Array{Type: p.elementType(), Shape: p.chunkShape(), Data: chunk}
	if p.bigEndian != 0 {
		a.Data = slices.Clone(chunk)
		swap(a)
	}
	if p.form == exactForm {
		fills := len(p.ownFill()) + len(p.Settings().Fills)
		return Source{Bound: p.asBound(), Options: p.options(nil), Fills: fills}.EncodeExactly(a, where...)
	}
	return gosz.CompressArray(nil, a, p.asBound(), p.options(where)...)
}

// Decode undoes [Encode]. It asks allocate for the chunk's memory, or takes its own if that is nil.
func Decode(list []uint32, stored []byte, allocate func(size int) []byte, where ...gosz.Option) ([]byte, error) {
	p, err := ParseStored(list)
	if err != nil {
		return nil, err
	}
	h, err := container.Describe(stored)
	if err != nil {
		return nil, err
	}
	if p.HoldsValues() && (h.Type != p.elementType() || !slices.Equal(h.Shape, p.chunkShape())) {
		return nil, errors.New("a chunk is not of the dataset's type and shape")
	}
	a := codec.Array{Type: h.Type}
	if allocate == nil {
		a, err = gosz.DecompressArray(stored, where...)
	} else {
		a.Data = allocate(h.ArraySize())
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
