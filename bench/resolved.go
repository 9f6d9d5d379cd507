package bench

import (
	"bytes"
	"maps"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/frame"
)

// specOfFrame returns the codec and the options that a job came to. They are read from the start of the frame that it
// wrote, so that a report cannot name anything but what ran.
func (f *loadedField) specOfFrame(job codec.Job, start []byte) (string, error) {
	header, _, err := frame.ParseHeader(start)
	if err != nil {
		return "", err
	}
	recorded, err := header.Job(gosz.Lookup)
	if err != nil {
		return "", err
	}
	job.Codec, job.Options = recorded.Codec, recorded.Options
	for _, option := range job.Codec.Info().Options {
		if job.Options[option.Name] == codec.Auto {
			job.Options[option.Name] = f.choiceOf(job, option)
		}
	}
	return spelling.Spec(header.Codec, job.Options), nil
}

// choiceOf finds what a codec took for an option that it decides within its payload: the choice that gives the same
// payload. If none does, as where each tile has its own, the option stays auto.
func (f *loadedField) choiceOf(job codec.Job, option codec.Option) string {
	payloadWith := func(value string) []byte {
		job.Options = maps.Clone(job.Options)
		job.Options[option.Name] = value
		data, err := frame.Encode(nil, job, f.array, frame.Extras{})
		if err != nil {
			return nil // The codec would not have taken a choice that fails.
		}
		encoded, _ := frame.Parse(data) // It has just been written.
		return encoded.Payload
	}
	written := payloadWith(codec.Auto)
	for _, choice := range option.Choices {
		if choice != codec.Auto && written != nil && bytes.Equal(payloadWith(choice), written) {
			return choice
		}
	}
	return codec.Auto
}
