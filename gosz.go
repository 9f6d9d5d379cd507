// Package gosz compresses arrays of float32 or float64 so that every value comes back within an error bound.
//
// [Compress] and [Decompress] work on host memory, and use a GPU when that is quicker. [NewPlan] works on arrays that
// are already on a GPU. All devices write the same bytes. Codecs are chosen by name: see [Names] and [Register].
//
// Every function is safe for concurrent use.
package gosz

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/survey"
)

type (
	// Float is the set of element types.
	Float = codec.Float
	// A Shape lists an array's extents in C order: the slowest axis first.
	Shape = codec.Shape
	// A Bound limits the error of every value. [Abs] and [Rel] make one.
	Bound = codec.Bound
	// An Array is an array whose element type is known only at run time.
	Array = codec.Array
)

// Abs returns the bound |x − x'| ≤ e.
func Abs(e float64) Bound { return codec.Abs(e) }

// Rel returns the bound |x − x'| ≤ e·(max − min). NaN, infinities and fill values stay out of the range.
func Rel(e float64) Bound { return codec.Rel(e) }

// Compress appends an archive of values to dst and returns the extended slice.
// Every finite value decodes to within bound; NaN, infinities and fill values decode bit for bit.
// A lossless codec also takes the zero Bound.
// [Inspect] reports the resolved bound and the fill values that were found. On error it returns dst at its old length.
func Compress[T Float](dst []byte, values []T, shape Shape, bound Bound, opts ...Option) ([]byte, error) {
	return CompressArray(dst, codec.ArrayOf(values, shape), bound, opts...)
}

// CompressArray is [Compress] for an array of either type.
func CompressArray(dst []byte, a Array, bound Bound, opts ...Option) ([]byte, error) {
	s := newSettings(opts)
	job, err := s.job(a.Type, a.Shape, bound)
	if err != nil {
		return dst, err
	}
	if err := a.Check(); err != nil {
		return dst, err
	}
	found := survey.Of(a, job.Fills, job.Detect)
	header := archive.Header{
		Type: a.Type, Shape: a.Shape, Bound: job.Bound, AbsBound: found.Resolve(job.Bound), Fills: found.Fills, Min: found.Min, Max: found.Max,
	}
	job.Bound, job.Fills = Abs(header.AbsBound), found.Fills
	if job, err = job.Chosen(a); err != nil {
		return dst, err
	}
	return run(dst, s.device, []codec.Codec{job.Codec}, len(a.Data), func(e engine) ([]byte, error) {
		return archive.Append(dst, header, a.Data, s.pass, func(dst []byte, chunk Array) ([]byte, error) {
			return e.EncodeFrame(dst, job.Codec, chunk, job.Params())
		})
	})
}

// Decompress appends the values in data to dst, and returns the extended slice and their shape. data is an archive, or
// a frame that a plan made. If its type is not T, the error wraps [codec.ErrMismatch]; if it is damaged, [codec.ErrCorrupt].
// Of the options, only [WithDevice] applies. On error it returns dst at its old length.
func Decompress[T Float](dst []T, data []byte, opts ...Option) ([]T, Shape, error) {
	a, err := archive.Open(data)
	if err != nil {
		return dst, nil, err
	}
	if a.Type != codec.TypeOf[T]() {
		return dst, nil, fmt.Errorf("%w: the data holds %v values, not %v", codec.ErrMismatch, a.Type, codec.TypeOf[T]())
	}
	if dst, err = decompress(dst, a, opts); err != nil {
		return dst, nil, err
	}
	return dst, a.Shape, nil
}

// DecompressArray is [Decompress] for data of either type.
func DecompressArray(data []byte, opts ...Option) (Array, error) {
	a, err := archive.Open(data)
	if err != nil {
		return Array{}, err
	}
	elements, err := decompress([]byte(nil), a, opts)
	if err != nil {
		return Array{}, err
	}
	return Array{Type: a.Type, Shape: a.Shape, Data: elements}, nil
}

func decompress[T Float | ~byte](dst []T, a *archive.Archive, opts []Option) ([]T, error) {
	codecs := map[string]codec.Codec{}
	for _, chunk := range a.Chunks {
		c, err := Lookup(chunk.Header.Codec)
		if err != nil {
			return dst, err
		}
		codecs[chunk.Header.Codec] = c
	}
	return run(dst, newSettings(opts).device, slices.Collect(maps.Values(codecs)), a.Shape.Len()*a.Type.Size(), func(e engine) ([]T, error) {
		return archive.Decode(dst, a, func(chunk Array, frame []byte) error { return e.DecodeFrame(chunk, frame, Lookup) })
	})
}

// Info describes an archive.
type Info struct {
	archive.Header
	Codecs []string // each codec that wrote a chunk, with its options, as [WithCodec] takes it
	// Choices holds what the codecs chose from the data, such as a route, and any pass, with each value that some chunk took.
	Choices map[string][]string
	Chunks  int
	Size    int // in bytes
}

// Ratio returns the array's size over the archive's.
func (i Info) Ratio() float64 { return float64(i.Shape.Len()*i.Type.Size()) / float64(i.Size) }

// Inspect checks an archive's checksums and describes it, without decoding it. Its codecs need not be registered.
func Inspect(data []byte) (Info, error) {
	a, err := archive.Open(data)
	if err != nil {
		return Info{}, err
	}
	info := Info{Header: a.Header, Chunks: len(a.Chunks), Size: len(data), Choices: map[string][]string{}}
	for _, chunk := range a.Chunks {
		if spec := codec.Spec(chunk.Header.Codec, chunk.Header.Options); !slices.Contains(info.Codecs, spec) {
			info.Codecs = append(info.Codecs, spec)
		}
		choices, err := explain(chunk)
		if err != nil {
			return Info{}, err
		}
		for name, value := range choices {
			if !slices.Contains(info.Choices[name], value) {
				info.Choices[name] = append(info.Choices[name], value)
			}
		}
	}
	return info, nil
}

func explain(chunk archive.Chunk) (codec.Options, error) {
	choices := codec.Options{}
	if chunk.Pass != archive.NoPass {
		choices["pass"] = chunk.Pass.String()
	}
	job, err := chunk.Header.Job(Lookup)
	if err != nil && !errors.Is(err, ErrUnknownCodec) {
		return nil, err
	}
	explainer, ok := job.Codec.(codec.Explainer)
	if !ok {
		return choices, nil
	}
	frame, err := chunk.Frame()
	if err != nil {
		return nil, err
	}
	_, length, err := codec.ParseHeader(frame)
	if err != nil {
		return nil, err
	}
	own, err := explainer.Explain(job.Header(), frame[length:])
	maps.Copy(choices, own)
	return choices, err
}
