package frame

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/stage/trait"
)

// A Resolver finds a codec by the name in a frame.
type Resolver func(name string) (codec.Codec, error)

// Only returns the resolver that takes any name for one codec.
func Only(c codec.Codec) Resolver { return func(string) (codec.Codec, error) { return c, nil } }

// A Frame is a whole frame in host memory.
type Frame struct {
	Header  codec.Header
	Payload []byte
	Trailer Trailer // of format 1, which has none, it holds no range
	Data    []byte  // all of the frame

	Job codec.Job // that decodes it; only [Open] sets it

	cut int // the bytes that a frame from [OpenCut] lacks
}

// Parse splits the frame at the start of data into its parts, and checks its checksum.
func Parse(data []byte) (Frame, error) { return parse(data, 0) }

// parse takes a frame that lacks so many of the last bytes of its codec's payload.
func parse(data []byte, cut int) (Frame, error) {
	h, headerSize, err := ParseHeader(data)
	if err != nil {
		return Frame{}, err
	}
	if err := checkWhole(h, len(data)+cut); err != nil {
		return Frame{}, err
	}
	end := h.Size - cut
	if end < headerSize {
		return Frame{}, damage.Errorf("a frame of %d bytes cannot lack %d", h.Size, cut)
	}
	f := Frame{Header: h, Payload: data[headerSize:end], Trailer: Trailer{Range: noRange}, Data: data[:end], cut: cut}
	if h.Version > 1 {
		f.Payload, f.Trailer, err = cutTrailer(f.Data, headerSize)
	}
	return f, err
}

// Open is [Parse], and finds the frame's codec.
func Open(data []byte, resolve Resolver) (Frame, error) { return OpenCut(data, 0, resolve) }

// OpenCut is [Open] for a frame without the bytes that a [Preview] does not need.
func OpenCut(data []byte, cut int, resolve Resolver) (Frame, error) {
	f, err := parse(data, cut)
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

// Decode fills dst, on the CPU, from the frame at the start of data. The frame must have dst's type and shape.
func Decode(dst codec.Array, data []byte, resolve Resolver) error {
	f, err := Open(data, resolve)
	if err != nil {
		return err
	}
	return f.Decode(dst, Extras{})
}

// Explain returns the choices that an open frame's codec made from the data, if it is a [codec.Explainer].
func (f Frame) Explain() (codec.Options, error) {
	explainer, ok := f.Job.Codec.(codec.Explainer)
	if !ok {
		return nil, nil
	}
	f, isCoded, err := f.inner()
	if !isCoded {
		return nil, err
	}
	f.Header.Options, f.Header.Shape = f.Job.Options, trait.Folded(f.Job.Shape, f.Job.Options, explainer.Info()).Shape
	return explainer.Explain(f.Header, f.Payload)
}

// Decode fills dst on the CPU. It must have the frame's type and shape.
func (f Frame) Decode(dst codec.Array, extras Extras) error {
	if err := dst.Check(); err != nil {
		return err
	}
	if h := f.Header; h.Type != dst.Type || !slices.Equal(h.Shape, dst.Shape) {
		return fmt.Errorf("%w: the frame holds %v %v, not %v %v", codec.ErrMismatch, h.Shape, h.Type,
			dst.Shape, dst.Type)
	}
	if f.cut > 0 {
		return damage.Errorf("the frame has only a preview of its values")
	}
	return f.decode(dst, extras, 0)
}

// decode takes the step of a preview, or zero for all the values.
func (f Frame) decode(dst codec.Array, extras Extras, step int) error {
	coded, isCoded, err := f.inner()
	if err != nil {
		return err
	} else if !isCoded {
		copy(dst.Data, f.Payload[verbatimAt:])
		return nil
	}
	// The codec's own frame says how its values were lowered. The steps that came before that show in the layout.
	info := f.Job.Codec.Info()
	var first steps
	if f.Trailer.Refinement != nil {
		first = append(first, refinement{})
	}
	if isMapped(dst.Type) {
		first = append(first, newTypeMap(f.Job, info))
	}
	if coded.Trailer.Corrections != nil {
		first = append(first, correction{})
	}
	all := append(first, lower(coded.Job, info).steps()...)
	return all.decode(dst, reading{Extras{Clock: extras.Clock}, &f, &coded, step})
}

// payloadFills returns the fill values that the codec's decoder gets. Format 1 had no conventional codes.
func (f *Frame) payloadFills() []float64 {
	if f.Header.Version == 1 || f.Header.LogTransform != nil {
		return f.Trailer.Fills
	}
	return slices.Concat(f.Header.Type.MissingCodes(), f.Trailer.Fills)
}
