package chunks

import (
	"errors"
	"maps"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/container"
)

// Info is gosz.Info.
type Info struct {
	archive.Header
	Codecs  []string
	Choices map[string][]string
	Size    int
}

// Inspect checks each chunk's checksum, and returns all but the archive's size.
func Inspect(source container.Source, config *Config) (Info, error) {
	info := Info{Header: source.Head()}
	var buffer []byte
	// A stream shows the length of a series only with its last chunk.
	for i := 0; i < info.Chunks(); i++ {
		stored, err := source.Load(i, &buffer)
		if err := errors.Join(err, config.Context.Err()); err != nil {
			return Info{}, err
		}
		info.Header = stored.Head()
		frame, pass, err := stored.Open()
		if err != nil {
			return Info{}, err
		}
		chunk, err := config.describe(frame)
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
	pass    container.Pass
}

// describe returns all of that but the pass, which a frame does not record.
func (c *Config) describe(data []byte) (chunkInfo, error) {
	f, err := frame.Parse(data)
	if err != nil {
		return chunkInfo{}, err
	}
	if _, errUnknown := c.Resolve(f.Header.Codec); errUnknown != nil {
		return chunkInfo{spec: spelling.Spec(f.Header.Codec, f.Header.Options)}, nil
	}
	if f.Job, err = f.Header.Job(c.Resolve); err != nil {
		return chunkInfo{}, err
	}
	explained, err := f.Explain()
	// A tuned option may differ from chunk to chunk, so it counts among the choices.
	options, choices := maps.Clone(f.Job.Options), codec.Options{}
	for _, o := range f.Job.Codec.Info().Options {
		if o.Tuned && options[o.Name] != o.Frozen {
			choices[o.Name] = options[o.Name]
		}
		if o.Tuned {
			delete(options, o.Name)
		}
	}
	maps.Copy(choices, explained)
	return chunkInfo{spec: spelling.Spec(f.Header.Codec, options), choices: choices}, err
}

func (i *Info) add(chunk chunkInfo) {
	choices := codec.Options{}
	if chunk.pass != container.NoPass {
		choices["pass"] = chunk.pass.String()
	}
	maps.Copy(choices, chunk.choices)
	note := func(list []string, item string) []string {
		if slices.Contains(list, item) {
			return list
		}
		return append(list, item)
	}
	i.Codecs = note(i.Codecs, chunk.spec)
	if i.Choices == nil {
		i.Choices = map[string][]string{}
	}
	for name, value := range choices {
		i.Choices[name] = note(i.Choices[name], value)
	}
}
