package gosz

import (
	"errors"
	"maps"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/survey"
)

// Info describes an archive.
type Info struct {
	archive.Header
	Codecs []string // each codec that wrote a chunk, with its options, as [WithCodec] takes it
	// Choices holds what the codecs chose from the data, such as a route, and any pass, with each value that some chunk took.
	Choices map[string][]string
	Size    int // in bytes
}

// Ratio returns the array's size over the archive's.
func (i Info) Ratio() float64 { return float64(i.ArraySize()) / float64(i.Size) }

// Inspect checks an archive's checksums and describes it, without decoding it. Its codecs need not be registered.
func Inspect(data []byte) (Info, error) {
	source, err := archive.OpenBytes(data)
	if err != nil {
		return Info{}, err
	}
	return (&File{Header: source.Header, source: source, size: len(data)}).Inspect()
}

// Inspect is the function [Inspect], a chunk at a time.
func (f *File) Inspect() (Info, error) {
	info, err := inspect(f.source, newSettings(f.opts))
	info.Size = f.size
	return info, err
}

// Inspect is the function [Inspect], in place of reading the values.
func (r *Reader) Inspect() (Info, error) {
	info, err := inspect(r.source, r.settings)
	info.Size = r.source.Size()
	return info, err
}

func inspect(source archive.Source, s *settings) (Info, error) {
	info := Info{Header: source.Head()}
	var buffer []byte
	for i := range info.Chunks() {
		stored, err := source.Load(i, &buffer)
		if err := errors.Join(err, s.ctx.Err()); err != nil {
			return Info{}, err
		}
		frame, pass, err := stored.Open()
		if err != nil {
			return Info{}, err
		}
		chunk, err := describe(frame)
		if err != nil {
			return Info{}, err
		}
		chunk.pass = pass
		info.add(chunk)
	}
	return info, nil
}

// A chunkInfo is one chunk's codec and choices.
type chunkInfo struct {
	spec    string
	choices codec.Options
	pass    archive.Pass
}

// describe returns all of that but the pass, which a frame does not record.
func describe(data []byte) (chunkInfo, error) {
	frame, err := codec.OpenFrame(data, Lookup)
	if err != nil && !errors.Is(err, ErrUnknownCodec) {
		return chunkInfo{}, err
	}
	chunk := chunkInfo{spec: codec.Spec(frame.Header.Codec, frame.Header.Options)}
	if frame.Job.Codec != nil {
		chunk.spec = codec.Spec(frame.Header.Codec, frame.Job.Options)
	}
	explainer, ok := frame.Job.Codec.(codec.Explainer)
	if !ok {
		return chunk, nil
	}
	frame.Header.Options = frame.Job.Options
	chunk.choices, err = explainer.Explain(frame.Header, frame.Payload)
	return chunk, err
}

func (i *Info) add(chunk chunkInfo) {
	choices := codec.Options{}
	if chunk.pass != archive.NoPass {
		choices["pass"] = chunk.pass.String()
	}
	maps.Copy(choices, chunk.choices)
	note := func(list []string, item string) []string {
		if slices.Contains(list, item) {
			return list
		}
		return append(list, item)
	}
	if i.Codecs = note(i.Codecs, chunk.spec); i.Choices == nil {
		i.Choices = map[string][]string{}
	}
	for name, value := range choices {
		i.Choices[name] = note(i.Choices[name], value)
	}
}

// Trace returns a codec's intermediate results on an array, taken as one frame: its quant codes and its exceptions.
func Trace(a Array, bound Bound, opts ...Option) (codec.Trace, error) {
	job, err := NewJob(a.Type, a.Shape, bound, opts...)
	if err := errors.Join(err, a.Check()); err != nil {
		return codec.Trace{}, err
	}
	if job, err = survey.Of(a, job).Apply(job).Chosen(a); err != nil {
		return codec.Trace{}, err
	}
	return job.Trace(a)
}
