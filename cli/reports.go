package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
)

// reportFlags name where a comparison's results go.
type reportFlags struct {
	csv, json, html, plots string
	force                  bool
}

func (f *reportFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.csv, "csv", "", "write the rows to this `file`, or - for standard output")
	flags.StringVar(&f.json, "json", "", "write the rows and the machine to this `file`, or - for standard output")
	flags.StringVar(&f.html, "html", "", "write one self-contained page of figures and tables to this `file`")
	flags.StringVar(&f.plots, "plots", "", "write each figure as SVG and as PDF into this `folder`")
	flags.BoolVarP(&f.force, "force", "f", false, "replace outputs that exist")
}

func (f *reportFlags) check(inputs []string) error {
	seen := map[string]bool{}
	for _, path := range []string{f.csv, f.json, f.html} {
		if path == "" {
			continue
		} else if seen[filepath.Clean(path)] {
			return fmt.Errorf("two reports cannot both go to %s", path)
		} else if len(path) > 2 && path[:2] == "--" {
			return fmt.Errorf("%s is a flag, where a report's file name is due: give - for standard output", path)
		}
		seen[filepath.Clean(path)] = true
		if err := (&output{path, f.force}).check(inputs...); err != nil {
			return err
		}
	}
	if entries, err := os.ReadDir(f.plots); f.plots != "" && err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	} else if len(entries) > 0 && !f.force {
		return fmt.Errorf("%s is not empty: give --force to replace the figures in it", f.plots)
	}
	return nil
}

// write goes on after a failure, so that a long run keeps as many of its reports as it can.
func (f *reportFlags) write(cmd *cobra.Command, results bench.Results, inputs []string) (err error) {
	// A page shows slices of the fields, so it is as private as the first of them.
	source := append(inputs, "")[0]
	// A reader that closes standard output ends the program, so what goes there comes after the files.
	toStandard := results.WriteTable
	defer func() { err = errors.Join(err, toStandard(cmd.OutOrStdout())) }()
	save := func(path string, fill func(io.Writer) error) {
		if path == standard {
			toStandard = fill
		} else if path != "" {
			err = errors.Join(err, (&output{path, f.force}).write(cmd, source, fill))
		}
	}
	save(f.csv, results.WriteCSV)
	save(f.json, results.WriteJSON)
	save(f.html, func(w io.Writer) error { return report.WriteHTML(w, results) })
	if f.plots == "" {
		return err
	}
	if errFolder := os.MkdirAll(f.plots, 0o777); errFolder != nil {
		return errors.Join(err, errFolder)
	}
	for _, figure := range report.Figures(results) {
		save(filepath.Join(f.plots, figure.Name+".svg"), figure.WriteSVG)
		save(filepath.Join(f.plots, figure.Name+".pdf"), figure.WritePDF)
	}
	return err
}
