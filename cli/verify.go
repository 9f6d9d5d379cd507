package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/repack"
)

// A verification is the flags of one run of verify.
type verification struct {
	hint arrayio.Hint
	work workFlags

	// These are for NetCDF or HDF5 files.
	json    bool
	reports reportFlags
}

func verifyCommand() *cobra.Command {
	var v verification
	cmd := &cobra.Command{
		Use:   "verify ORIGINAL (ARCHIVE | COPY)",
		Short: "Check an archive, or a repacked file or folder, against the original: every value, and all structure",
		Args:  operands(2),
		RunE:  func(cmd *cobra.Command, args []string) error { return v.run(cmd, args[0], args[1]) },
	}
	addVariableFlag(cmd, &v.hint.Variable)
	addEndianFlag(cmd, &v.hint.Order)
	flags := cmd.Flags()
	flags.BoolVar(&v.json, "json", false, "print the figures for a repacked file as JSON")
	flags.Var(parsed(&v.reports.html, "file", parseReportPath), "html",
		"write one self-contained page: a repacked file's figures, plots and maps, or a folder's summary")
	flags.Var(parsed(&v.reports.csv, "file", parseReportPath), "csv",
		"write a row of figures for each variable of a repacked file or folder")
	flags.BoolVarP(&v.reports.common.force, "force", "f", false, "replace those reports if they exist")
	v.work.add(cmd)
	return cmd
}

func (v *verification) run(cmd *cobra.Command, original, path string) error {
	if original == standard && path == standard {
		return errors.New("only one of the original and the archive can be standard input")
	}
	switch {
	case isFolder(original) && isFolder(path):
		return v.runOnFolders(cmd, original, path)
	case isFolder(original):
		return fmt.Errorf("%s is a folder, so %s must be one too", original, path)
	case isFolder(path):
		return v.runOnFiles(cmd, original, filepath.Join(path, filepath.Base(original)))
	}
	errFormat := repack.Identify(path)
	if errFormat == nil {
		return v.runOnFiles(cmd, original, path)
	}
	if v.json || v.hasReports() {
		return fmt.Errorf("--json, --html and --csv are for two NetCDF or HDF5 files: %w", errFormat)
	}
	var c *comparison
	options, stop := v.work.start(cmd)
	err := withArchive(cmd, path, options, func(a archiveReader) (err error) {
		if _, isPipe := a.(*gosz.Reader); isPipe && a.Head().Series {
			return errSeriesInPipe
		}
		file, err := v.open(cmd, original, a.Head())
		if err != nil {
			return fmt.Errorf("%s is not the original of %s: %w", original, path, err)
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		if c, err = newComparison(file, a.Head()); err != nil {
			return err
		}
		if _, err := a.WriteTo(c); err != nil {
			return err
		}
		return c.checkEnd()
	})
	stop()
	if err != nil {
		return err
	}
	return c.report(cmd, path)
}

// open takes the original's type, shape and variable from the archive.
func (v *verification) open(cmd *cobra.Command, path string, h archive.Header) (*arrayio.File, error) {
	hint := v.hint
	hint.Type, hint.Shape = h.Type, axes.Owned(h.Shape, h.Fortran)
	hint.UsualVariable, hint.NoCoordinates = h.Metadata["variable"], true
	file, err := openArray(cmd, path, hint)
	if err == nil && file.Fortran != h.Fortran && len(h.Shape) > 1 {
		return nil, errors.Join(errors.New("one is in Fortran order and the other in C order"), file.Close())
	}
	return file, err
}

// report prints the figures, and returns an error if the archive fails.
func (c *comparison) report(cmd *cobra.Command, path string) error {
	h, q := c.header, c.tally.Quality()
	psnr := fmt.Sprintf("%.2f dB", q.PSNR)
	if c.tally.Min > c.tally.Max && q.MaxError > 0 {
		psnr = "unknown, because the archive does not record the range"
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(),
		"largest error  %v (%.6g of the bound %v)\nPSNR           %s\nviolations     %d\n",
		q.MaxError, q.MaxErrorOverBound, h.ErrorBound(), psnr, q.Violations)
	if first := c.tally.First; first != nil {
		return fmt.Errorf("%d of %d values in %s are wrong: the first, at index %d, was %s and is %s, %s",
			q.Violations, h.Shape.Len(), path, first.Index, formatValue(first.Original, h.Type),
			formatValue(first.Decoded, h.Type), c.explain(first.Original, first.Decoded))
	}
	if h.Bound.Mode == codec.PeakSNR && q.PSNR < h.Bound.Value {
		return fmt.Errorf("%s misses its PSNR of %v dB", path, h.Bound.Value)
	}
	return err
}
