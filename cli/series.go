package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/seek"
	"github.com/gosz/gosz/internal/files/arrayio"
)

var errSeriesInPipe = errors.New("the archive is a series, whose length a pipe gives last: save it as a file")

// compressSeries compresses raw steps as they arrive, until the input ends or a signal comes.
func (c *compression) compressSeries(cmd *cobra.Command, path string) (info gosz.Info, err error) {
	options, err := c.options()
	switch {
	case err != nil:
		return info, err
	case c.bound.NeedsRange():
		return info, fmt.Errorf("a series has no end yet, and %v needs the whole array: give --abs or --pwrel", c.bound)
	case c.input.hint.Shape == nil:
		return info, errors.New("give the shape of one step of the series with --shape")
	}
	name, r, done, err := openInput(cmd, path)
	if err != nil {
		return info, err
	}
	defer done()
	// A signal ends the input, and not the work. Even a file passes for a pipe, whose size need not be that of a step.
	ctx := cmd.Context()
	if !c.out.isStream() {
		mustFinish.RLock()
		defer mustFinish.RUnlock()
	}
	cmd.SetContext(context.WithoutCancel(ctx))
	defer func() {
		if cmd.SetContext(ctx); ctx.Err() != nil {
			if err != nil {
				note(cmd, "%v", err)
			}
			err = context.Cause(ctx)
		}
	}()
	file, err := arrayio.OpenReader(name, newEndingReader(ctx, r), c.input.hint)
	if err != nil {
		return info, err
	}
	if file.Format != arrayio.Raw {
		return info, fmt.Errorf("%s is a %s file, but a series takes raw values", name, file.Format)
	}
	// The output is made, or replaced, only once there are values that pass the checks.
	values := bufio.NewReaderSize(file.Stream, 1<<20)
	if _, err := values.Peek(1); errors.Is(err, io.EOF) {
		return info, fmt.Errorf("%s is empty", name)
	} else if err != nil {
		return info, err
	}
	work, stop := c.work.start(cmd)
	defer stop()
	// The series learns of a signal only once it has taken what was on its way.
	taking, stopTaking := context.WithCancel(cmd.Context())
	defer stopTaking()
	options = append(append(options, work...), gosz.WithContext(taking))
	// An empty series shows whether the memory and the device will do.
	trial, err := gosz.NewSeries(io.Discard, file.Type, file.Shape, c.bound, options...)
	if err != nil {
		return info, err
	}
	if err := trial.Close(); err != nil {
		return info, err
	}
	err = c.out.grow(cmd, func(w io.Writer) error {
		series, err := gosz.NewSeries(w, file.Type, file.Shape, c.bound, options...)
		if err != nil {
			return err
		}
		taken, errCopy := io.Copy(series, struct{ io.Reader }{values})
		if int(taken)%(file.Shape.Len()*file.Type.Size()) != 0 && isSoonDone(ctx) {
			stopTaking()
		}
		err = cmp.Or(errCopy, series.Close())
		info = series.Info()
		return err
	})
	return info, err
}

// grow is [output.write] for a file that is in its place from the start, and stays whatever happens.
func (o *output) grow(cmd *cobra.Command, fill func(io.Writer) error) error {
	if o.isStream() {
		return o.write(cmd, fill)
	}
	if err := o.create(cmd.Context(), func(draft) error { return nil }); err != nil {
		return err
	}
	file, err := os.OpenFile(o.path, os.O_WRONLY, 0)
	if err != nil {
		return o.cannotWrite(err)
	}
	return cmp.Or(fill(file), file.Sync(), file.Close())
}

// openInput opens a file, or standard input, and returns what messages call it.
func openInput(cmd *cobra.Command, path string) (name string, r io.Reader, done func(), err error) {
	if path == standard {
		return standardInput, cmd.InOrStdin(), func() {}, nil
	}
	file, err := os.Open(path)
	return path, file, func() { _ = file.Close() }, err // It is only read.
}

// withRecovery is [withArchive] for what is left of an archive that was cut off.
func withRecovery(cmd *cobra.Command, path string, options []gosz.Option, use func(gosz.Recovery) error) error {
	name, r, done, err := openInput(cmd, path)
	if err != nil {
		return err
	}
	defer done()
	section := seek.Rest(r)
	if section == nil {
		return fmt.Errorf("%s is a pipe, and --recover reads an archive twice: save it as a file", name)
	}
	found, err := gosz.Recover(section, section.Size(), options...)
	if err == nil {
		err = use(found)
	}
	if errors.Is(err, codec.ErrCorrupt) || errors.Is(err, gosz.ErrUnknownCodec) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

// describeRecovery says how much was found, and how much of it makes whole steps.
func describeRecovery(found gosz.Recovery) string {
	h := found.File.Header
	text := fmt.Sprintf("recovered %d whole chunk(s)", found.Chunks)
	if !h.Series {
		text += fmt.Sprintf(" of %d", h.Chunks())
	}
	if len(h.Shape) == 0 {
		return text
	}
	text += fmt.Sprintf(", which hold %d whole step(s) along the slowest axis", found.Steps[0].End)
	if extra := found.Values - found.Steps.Shape().Len(); extra > 0 {
		text += fmt.Sprintf(" and the first %d values of the next, which --region can read", extra)
	}
	return text
}
