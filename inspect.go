package gosz

import (
	"errors"
	"fmt"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/internal/store/chunks"
	"github.com/gosz/gosz/internal/store/container"
)

// Info describes an archive.
type Info struct {
	archive.Header
	Codecs []string // each codec that wrote a chunk, with its options, as [WithCodec] takes it
	// Choices holds what the codecs chose from the data, such as a route, and any pass, with each value that some chunk
	// took.
	Choices map[string][]string
	Size    int // in bytes
}

// Ratio returns the array's size over the archive's.
func (i Info) Ratio() float64 { return float64(i.ArraySize()) / float64(i.Size) }

// Inspect checks an archive's checksums and describes it, without decoding it. Its codecs need not be registered.
func Inspect(data []byte) (Info, error) {
	source, err := container.OpenBytes(data)
	if err != nil {
		return Info{}, err
	}
	return (&File{Header: source.Header, source: source, size: len(data)}).Inspect()
}

// Inspect is the function [Inspect], a chunk at a time.
func (f *File) Inspect() (Info, error) {
	info, err := chunks.Inspect(f.source, &newSettings(f.opts).Config)
	info.Size = f.size
	return Info(info), err
}

// Inspect is the function [Inspect], in place of reading the values.
func (r *Reader) Inspect() (Info, error) {
	info, err := chunks.Inspect(r.source, &r.settings.Config)
	info.Size = r.source.Size()
	return Info(info), err
}

// Trace returns a codec's intermediate results on an array, taken as one frame: its residuals and its exceptions.
func Trace(a Array, bound Bound, opts ...Option) (codec.Trace, error) {
	job, err := NewJob(a.Type, a.Shape, bound, opts...)
	if err := errors.Join(err, a.Check()); err != nil {
		return codec.Trace{}, err
	}
	if bound.IsBudget() {
		return codec.Trace{}, fmt.Errorf("a trace needs an error bound, not the budget %v", bound)
	}
	if job, err = tune.Job(analysis.Of(a, job).Apply(job), a); err != nil {
		return codec.Trace{}, err
	}
	return frame.Trace(job, a)
}
