package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
)

// reportFlags name where the results of a bench go.
type reportFlags struct {
	csv, json, html, plots string
	common                 output // what all the reports share: --force, and the inputs
}

func (f *reportFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parsed(&f.csv, "file", parseReportPath), "csv", "write the rows to this file, or - for standard output")
	flags.Var(parsed(&f.json, "file", parseReportPath), "json",
		"write the rows and the machine to this file, or - for standard output")
	flags.Var(parsed(&f.html, "file", parseReportPath), "html",
		"write one self-contained page of figures and tables to this file")
	flags.Var(parsed(&f.plots, "folder", parseReportPath), "plots",
		"write each figure as SVG and as PDF into this folder")
	flags.BoolVarP(&f.common.force, "force", "f", false, "replace outputs that exist")
}

// parseReportPath catches --json given alone, as the other subcommands take it.
func parseReportPath(path string) (string, error) {
	if strings.HasPrefix(path, "--") {
		return "", errors.New("that is a flag, where a report's file name is due: give - for standard output")
	}
	return path, nil
}

func (f *reportFlags) output(path string) *output {
	out := f.common
	out.path = path
	return &out
}

// prepare checks the paths before the run. Reports show slices and figures of every input, so each one limits them.
func (f *reportFlags) prepare(cmd *cobra.Command, inputs []string) error {
	if err := f.common.protect(cmd, inputs...); err != nil {
		return err
	}
	var earlier []*output
	for _, path := range []string{f.csv, f.json, f.html, f.plots} {
		if path == "" {
			continue
		}
		out := f.output(path)
		if slices.ContainsFunc(earlier, out.clashesWith) {
			return fmt.Errorf("two reports cannot both go to %s", path)
		}
		earlier = append(earlier, out)
		check := out.check
		if path == f.plots {
			check = f.checkPlots
		}
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (f *reportFlags) checkPlots() error {
	entries, err := os.ReadDir(f.plots)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 && !f.common.force {
		return fmt.Errorf("%s is not empty: give --force to replace the figures in it", f.plots)
	}
	return nil
}

// write goes on after a failure, so that a long run keeps as many of its reports as it can.
func (f *reportFlags) write(cmd *cobra.Command, results bench.Results) error {
	var failures []error
	toStandard := results.WriteTable
	save := func(path string, fill func(io.Writer) error) {
		if path == standard {
			toStandard = fill
		} else if path != "" {
			// A figure's name is known only now, so it has not been checked.
			out := f.output(path)
			err := out.check()
			if err == nil {
				err = out.write(cmd, fill)
			}
			failures = append(failures, err)
		}
	}
	save(f.csv, results.WriteCSV)
	save(f.json, results.WriteJSON)
	save(f.html, func(w io.Writer) error { return report.WriteHTML(w, results) })
	if f.plots != "" {
		if err := f.output(f.plots).makeFolder(); err != nil {
			failures = append(failures, err)
		} else {
			report.WritePlots(results, func(name string, fill func(io.Writer) error) {
				save(filepath.Join(f.plots, name), fill)
			})
		}
	}
	// A reader that closes standard output ends the program, so what goes there comes after the files.
	return errors.Join(append(failures, toStandard(cmd.OutOrStdout()))...)
}
