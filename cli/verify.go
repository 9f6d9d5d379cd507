package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/axes"
	"github.com/gosz/gosz/internal/quality"
	"github.com/gosz/gosz/stage/survey"
)

// A verification is what the flags ask of one.
type verification struct {
	hint arrayio.Hint
	work workFlags
}

func verifyCommand() *cobra.Command {
	var v verification
	cmd := &cobra.Command{
		Use:   "verify ORIGINAL ARCHIVE",
		Short: "Check every value of an archive against the original and the bound",
		Args:  operands(2),
		RunE:  func(cmd *cobra.Command, args []string) error { return v.run(cmd, args[0], args[1]) },
	}
	addVariableFlag(cmd, &v.hint.Variable)
	addEndianFlag(cmd, &v.hint.Order)
	v.work.add(cmd)
	return cmd
}

func (v *verification) run(cmd *cobra.Command, original, path string) error {
	var h archive.Header
	var c comparer
	options, stop := v.work.start(cmd)
	err := withArchive(cmd, path, options, func(a archiveReader) error {
		h = a.Head()
		file, err := v.open(cmd, original, h)
		if err != nil {
			return fmt.Errorf("%s is not the original of %s: %w", original, path, err)
		}
		if c, err = newComparer(file, h); err == nil {
			_, err = a.WriteTo(&c)
		}
		return cmp.Or(err, file.Close())
	})
	if stop(); err != nil {
		return err
	}
	q := c.tally.Quality()
	psnr := fmt.Sprintf("%.2f dB", q.PSNR)
	if c.tally.Min > c.tally.Max && q.MaxError > 0 {
		psnr = "unknown, because the archive does not record the range"
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "largest error  %v (%.6g of the bound %v)\nPSNR           %s\nviolations     %d\n",
		q.MaxError, q.MaxErrorOverBound, c.tally.Bound, psnr, q.Violations)
	if q.Violations > 0 {
		return fmt.Errorf("%d of %d values in %s miss the bound", q.Violations, h.Shape.Len(), path)
	} else if h.Bound.Mode == codec.PeakSNR && q.PSNR < h.Bound.Value {
		return fmt.Errorf("%s misses its PSNR of %v dB", path, h.Bound.Value)
	}
	return err
}

// open takes the original's type, shape and variable from the archive.
func (v *verification) open(cmd *cobra.Command, path string, h archive.Header) (*arrayio.File, error) {
	hint := v.hint
	hint.Type, hint.Shape, hint.NoCoordinates = h.Type, axes.Owned(h.Shape, h.Fortran), true
	hint.UsualVariable = h.Metadata["variable"]
	file, err := openArray(cmd, path, hint)
	if err == nil && file.Fortran != h.Fortran && len(h.Shape) > 1 {
		return nil, errors.Join(errors.New("one is in Fortran order and the other in C order"), file.Close())
	}
	return file, err
}

// A comparer takes decoded values, and reads as many of the original's.
type comparer struct {
	original io.Reader
	kind     codec.Type
	buffer   []byte
	tally    quality.Tally
}

func newComparer(file *arrayio.File, h archive.Header) (comparer, error) {
	reference := quality.Reference{Bound: codec.Abs(h.AbsBound), Report: survey.Report{Min: h.Min, Max: h.Max, Fills: h.Fills}}
	if h.Bound.Mode == codec.Pointwise {
		reference.Bound = h.Bound
	}
	if h.Min > h.Max && file.At != nil {
		tally, part := survey.NewTally(codec.Job{Fills: h.Fills, Valid: h.Valid}), make([]byte, 16<<20)
		for offset := 0; offset < file.Size(); offset += len(part) {
			part = part[:min(len(part), file.Size()-offset)]
			if _, err := file.At.ReadAt(part, int64(offset)); err != nil {
				return comparer{}, err
			}
			tally.Add(codec.Array{Type: file.Type, Data: part})
		}
		reference.Report = tally.Report()
	}
	return comparer{original: file.Reader(), kind: file.Type, tally: quality.Tally{Reference: reference}}, nil
}

func (c *comparer) Write(decoded []byte) (int, error) {
	for piece := range slices.Chunk(decoded, 16<<20) {
		c.buffer = slices.Grow(c.buffer[:0], len(piece))[:len(piece)]
		if _, err := io.ReadFull(c.original, c.buffer); err != nil {
			return 0, fmt.Errorf("reading the original: %w", err)
		}
		if err := c.tally.Add(codec.Array{Type: c.kind, Data: c.buffer}, codec.Array{Type: c.kind, Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(decoded), nil
}
