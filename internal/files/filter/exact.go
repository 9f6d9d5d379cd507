package filter

import (
	"bytes"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
)

// A Source is how the values that a chunk may have been copied from were compressed.
type Source struct {
	Bound   codec.Bound // zero if it is not known
	Options []gosz.Option
	Fills   int // how many the options declare
}

// EncodeExactly returns an archive that decodes to the chunk's own bits. Values that were copied from a lossy source
// are where its codec put them, so that codec keeps them as small as they were. Computed ones need a lossless codec.
// The last options hold for either.
func (s Source) EncodeExactly(a codec.Array, where ...gosz.Option) ([]byte, error) {
	var best []byte
	var err error
	if a.Type.IsInteger() {
		best, err = gosz.CompressArray(nil, a, codec.Bound{}, slices.Concat(s.Options, where)...)
	} else {
		best, err = shuffled(a, where)
	}
	if s.Bound.Value == 0 {
		// NCO hands on the bound of only a file's first variable.
		s.Bound = codec.Abs(likelyBound(a))
	}
	if err != nil || s.Bound.Value == 0 {
		return best, err
	}
	same, err := s.encodeUnchanged(a, where)
	if same != nil && len(same) < len(best) {
		best = same
	}
	return best, err
}

// encodeUnchanged returns the lossy codec's archive of a chunk, or nil if that would change a bit of it.
func (s Source) encodeUnchanged(a codec.Array, where []gosz.Option) ([]byte, error) {
	// To keep the mean also keeps the values that were moved for it, though the list may no longer say so.
	options := append(slices.Concat(s.Options, where), gosz.WithZstd(), gosz.WithKeptMean())
	room := wire.MaxDeclaredFills - s.Fills
	back := make([]byte, len(a.Data))
	// The extremes of the old chunks lie between the codec's steps, and a new chunk may span several of those.
	// So a second try keeps the few values that the first one moved, as fill values.
	for range 2 {
		stored, err := gosz.CompressArray(nil, a, s.Bound, options...)
		if err == nil {
			err = gosz.DecompressInto(back, stored, where...)
		}
		if err != nil || bytes.Equal(back, a.Data) {
			return stored, err
		}
		moved := movedValues(a, back, room)
		if len(moved) > room {
			break
		}
		options = append(options, gosz.WithFill(moved...))
	}
	return nil, nil
}

// movedValues returns the distinct values of a, or parts of complex ones, that differ in back. It stops once it has
// more than so many.
func movedValues(a codec.Array, back []byte, most int) (moved []float64) {
	if a.Type.IsComplex() {
		a = a.Widened()
	}
	size := a.Type.Size()
	for at := 0; at < len(back) && len(moved) <= most; at += size {
		if !bytes.Equal(a.Data[at:at+size], back[at:at+size]) && !slices.Contains(moved, a.At(at/size)) {
			moved = append(moved, a.At(at/size))
		}
	}
	return moved
}

func shuffled(a codec.Array, where []gosz.Option) ([]byte, error) {
	options := append([]gosz.Option{gosz.WithCodec("zstd"), gosz.WithoutFillDetection()}, where...)
	return gosz.CompressArray(nil, a, codec.Bound{}, options...)
}

// asWords returns bytes as an array of the widest elements that fit, for the sake of the shuffle. Most such chunks
// hold integers of 64 bits.
func asWords(data []byte) codec.Array {
	elements := codec.Uint8
	if len(data)%8 == 0 {
		elements = codec.Float64
	} else if len(data)%4 == 0 {
		elements = codec.Float32
	}
	return codec.Array{Type: elements, Shape: codec.Shape{len(data) / elements.Size()}, Data: data}
}
