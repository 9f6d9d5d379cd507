package codec

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/frame/corrections"
)

// A Frame is a whole frame in host memory.
type Frame struct {
	Header  Header
	Payload []byte
	Trailer Trailer // of format 1, which has none, it holds no range
	Data    []byte  // all of the frame

	Job Job // that decodes it; only [OpenFrame] sets it
}

// ParseFrame splits the frame at the start of data into its parts, and checks its checksum.
func ParseFrame(data []byte) (Frame, error) {
	h, headerSize, err := ParseHeader(data)
	if err != nil {
		return Frame{}, err
	}
	if err := h.checkWhole(len(data)); err != nil {
		return Frame{}, err
	}
	f := Frame{Header: h, Payload: data[headerSize:h.Size], Trailer: Trailer{Range: noRange}, Data: data[:h.Size]}
	if h.Version > 1 {
		f.Payload, f.Trailer, err = cutTrailer(f.Data, headerSize)
	}
	return f, err
}

// OpenFrame is [ParseFrame], and finds the frame's codec.
func OpenFrame(data []byte, resolve Resolver) (Frame, error) {
	f, err := ParseFrame(data)
	if err == nil {
		f.Job, err = f.Header.Job(resolve)
	}
	return f, err
}

// Append appends the frame that has f's header, payload and trailer, with the size and the checksum that they give.
func (f Frame) Append(dst []byte) ([]byte, error) {
	f.Header.Size = 0
	header, err := f.Header.Append(nil)
	if err != nil {
		return dst, err
	}
	if f.Header.Version != 1 {
		return f.Trailer.appendTo(append(append(dst, header...), f.Payload...), len(dst)), nil
	}
	f.Header.Size = len(header) + len(f.Payload)
	dst, err = f.Header.Append(dst)
	return append(dst, f.Payload...), err
}

// DecodeFrame fills dst, on the CPU, from the frame at the start of data. The frame must have dst's type and shape.
func DecodeFrame(dst Array, data []byte, resolve Resolver) error {
	f, err := OpenFrame(data, resolve)
	if err != nil {
		return err
	}
	return f.Decode(dst, Extras{})
}

// Explain returns the choices that an open frame's codec made from the data, if it is an [Explainer].
func (f Frame) Explain() (Options, error) {
	explainer, ok := f.Job.Codec.(Explainer)
	if !ok {
		return nil, nil
	}
	f, isCoded, err := f.Inner()
	if !isCoded {
		return nil, err
	}
	f.Header.Options, f.Header.Shape = f.Job.Options, f.Job.folded(explainer.Info()).Shape
	return explainer.Explain(f.Header, f.Payload)
}

// Decode fills dst on the CPU. It must have the frame's type and shape.
func (f Frame) Decode(dst Array, extras Extras) error {
	if err := dst.Check(); err != nil {
		return err
	}
	h := f.Header
	if h.Type != dst.Type || !slices.Equal(h.Shape, dst.Shape) {
		return fmt.Errorf("%w: the frame holds %v %v, not %v %v", ErrMismatch, h.Shape, h.Type, dst.Shape, dst.Type)
	}
	if h.Type.isMapped() {
		return f.decodeNested(dst, extras.Clock)
	}
	p := Params{Version: h.Version, Bound: h.Bound, Fills: f.Trailer.Fills, Options: f.Job.Options, Clock: extras.Clock}
	codes := missing.Codes(h.Type.Size())
	var clamp *Visitor
	if h.Numbering != nil {
		clamp = clampVisitor(h.Type, f.Trailer.Range, PwRel(h.Numbering.Bound), slices.Concat(codes, h.Numbering.Fills))
	} else if h.Version > 1 {
		p.Fills = slices.Concat(codes, p.Fills)
		clamp = clampVisitor(h.Type, f.Trailer.Range, Abs(h.Bound), p.Fills)
		p.Visitor = clamp
	}
	lowered, numbering := f.Job.lower()
	if err := lowered.decodeFolded(dst, f.Payload, p); err != nil {
		return err
	}
	if numbering != nil {
		numbering.Inverse(dst.Data)
	}
	clamp.unlessTaken(dst)
	if f.Trailer.Corrections != nil {
		return corrections.Apply(dst.Data, f.Trailer.Corrections, h.Type.Size())
	}
	return nil
}
