package frame

import (
	"encoding/binary"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/frame/refine"
)

// isPlain reports whether the codec saw the array's own values.
func (f Frame) isPlain() bool {
	return !isMapped(f.Header.Type) && f.Header.LogTransform == nil && f.Trailer.Corrections == nil
}

// refinementTerms returns what an open frame says of its refinement. The parts of complex values are refined apart.
func (f Frame) refinementTerms() (refine.Terms, error) {
	if f.Header.Type.IsComplex() {
		inner, isCoded, err := f.inner()
		if !isCoded {
			return refine.Terms{Type: f.Header.Type.Wide()}, err
		}
		f = inner
	}
	return f.ownTerms(), nil
}

// ownTerms is [Frame.refinementTerms] for a frame of real values.
func (f Frame) ownTerms() refine.Terms {
	t := refine.Terms{Type: f.Header.Type, Bound: f.Job.Bound, Range: f.Trailer.Range}
	// Under a log map, the trailer's fill values are numbers.
	if f.Header.LogTransform == nil {
		t.Fills = f.Trailer.Fills
	}
	return t
}

// shift reports false unless an open frame's refinement is a shift.
func (f Frame) shift() (refine.Shift, bool) {
	return refine.ShiftIn(f.ownTerms(), f.Trailer.Refinement)
}

// withRefinement takes the bytes that end in an open frame, and gives that a refinement.
func (f Frame) withRefinement(out, refinement []byte) []byte {
	start := len(out) - len(f.Data)
	_, headerSize, _ := ParseHeader(f.Data) // The frame is open.
	f.Trailer.Refinement = refinement
	return f.Trailer.appendTo(out[:start+headerSize+len(f.Payload)], start)
}

// Unrefined returns the bytes of a frame without its refinement, which kernels can decode.
func (f Frame) Unrefined() ([]byte, error) {
	if f.Trailer.Refinement == nil {
		return f.Data, nil
	}
	f.Trailer.Refinement = nil
	return f.Append(nil)
}

// Refine takes what [Frame.Unrefined] decodes to, and makes it what the open frame does.
func (f Frame) Refine(dst codec.Array) error {
	data := f.Trailer.Refinement
	if data == nil {
		return nil
	} else if d, ok := f.shift(); ok {
		d.Apply(dst, f.ownTerms())
		return nil
	}
	terms, err := f.refinementTerms()
	if err != nil {
		return err
	} else if !dst.Type.IsComplex() {
		return refine.Apply(dst, terms, data)
	}
	size, at := binary.Uvarint(data)
	if at <= 0 || size > uint64(len(data)-at) {
		return damage.Errorf("the refinement of the real parts does not fit the frame")
	}
	parts := realParts(dst)
	for i, own := range [][]byte{data[at:][:size], data[at+int(size):]} {
		if len(own) == 0 {
			continue
		} else if err := refine.Apply(parts[i], terms, own); err != nil {
			return err
		}
	}
	narrow.Join(dst.Data, slices.Concat(parts[0].Data, parts[1].Data), terms.Type.Size())
	return nil
}
