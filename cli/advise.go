package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/repack"
)

const adviseHelp = `Propose an error bound for each field of a NetCDF or HDF5 file, from a sample of it.

Each bound adds no more error than the noise that the field already has. The result is a TOML file, with each bound's
reason and the ratio to expect. Edit it, and give it to gosz repack --bounds.`

func adviseCommand() *cobra.Command {
	o := repack.Options{
		Devices: []gosz.Device{gosz.CPU()}, Memory: gosz.DefaultMemory, DeviceMemory: gosz.DefaultDeviceMemory,
	}
	var out output
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "advise FILE",
		Short:   "Propose a bound for each field of a NetCDF or HDF5 file",
		Long:    adviseHelp,
		Example: "  gosz advise ocean.nc -o bounds.toml\n  gosz repack ocean.nc small.nc --bounds bounds.toml",
		Args:    operands(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return runAdvise(cmd, args[0], out, o, asJSON) },
	}
	cmd.Flags().SortFlags = false
	out.addFlags(cmd, "the TOML `file` to write (default: standard output)")
	cmd.Flags().Var(appended(&o.Vars, "name", parseSelection), "var",
		"more variables to advise on, by name or pattern, or some to leave out, as 'q*:exact'; repeat for more")
	cmd.Flags().BoolVar(&o.Portable, "portable", false, "expect the ratios of repack --portable")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the advice as JSON, and write the TOML file only if -o names it")
	return cmd
}

func parseSelection(list string) ([]bounds.Var, error) {
	vars, err := parseVariables(list)
	if slices.ContainsFunc(vars, func(v bounds.Var) bool { return v.Bound != codec.Bound{} }) {
		return nil, errors.New("advise finds the bounds: write NAME or NAME:exact, and edit the result")
	}
	return vars, err
}

func runAdvise(cmd *cobra.Command, in string, out output, o repack.Options, asJSON bool) (err error) {
	file, err := repack.Open(in)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	names := repack.NewNames()
	names.Add(file)
	if err := names.Check(o); err != nil {
		return fmt.Errorf("%s %w", in, err)
	}
	out.path = cmp.Or(out.path, standard)
	if err := cmp.Or(out.protect(cmd, in), out.check()); err != nil {
		return err
	}

	bar := newProgress(cmd.ErrOrStderr())
	o.Progress = func(done, total int) { bar.show(done, total, cmd.Name()) }
	all, err := file.Advise(cmd.Context(), o)
	if bar.close(); err != nil {
		return fmt.Errorf("cannot advise on %s: %w", in, err)
	}
	entries, summary := adviceEntries(all)
	if entries == nil {
		return fmt.Errorf("%s shows no variable to be a field: select some with --var, "+
			"or see why with gosz repack --dry-run", in)
	}
	title := fmt.Sprintf("Bounds that gosz advise proposes for %s: %s.", filepath.Base(in), summary)
	text := bounds.Format(title, entries)
	if !asJSON || out.path != standard {
		err = out.write(cmd, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	}
	switch {
	case err == nil && asJSON:
		err = printJSON(cmd, map[string]any{"file": in, "variables": all})
	case err == nil && !out.isStream():
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", printable.String(out.path), summary)
	}
	return err
}

// adviceEntries returns an entry for each field, and then for the large variables that stay exact. It returns nil if
// there is no field.
func adviceEntries(all []repack.Advice) (entries []bounds.Entry, summary string) {
	var outcomes []repack.Outcome
	var others []bounds.Entry
	var size, expected int
	for _, a := range all {
		outcomes = append(outcomes, a.Outcome)
	}
	explained := largestExact(outcomes)
	for _, a := range all {
		e := bounds.Entry{Var: bounds.Var{Selector: cf.Selector{Name: a.Name, Exact: a.Loss == nil}}}
		what := fmt.Sprintf("%s %v", a.Type, a.Shape)
		if units := strings.TrimSpace(a.Units); units != "" {
			what += ", in " + units
		}
		if a.Reasons == nil {
			if slices.ContainsFunc(explained, func(o repack.Outcome) bool { return o.Path == a.Path }) {
				e.Comments = []string{fmt.Sprintf("%s. Exact, since %s.", what, a.Spared)}
				others = append(others, e)
			}
			continue
		}
		size, expected = size+a.Size, expected+max(a.Expected, 1)
		e.Comments = []string{fmt.Sprintf("%s. Expect a ratio of %.1f.", what, ratioOf(a.Size, a.Expected))}
		e.Comments = append(e.Comments, a.Reasons...)
		if a.Loss != nil {
			e.Bound = a.Bound
		} else if a.Bound != (codec.Bound{}) {
			e.Comments = append(e.Comments, fmt.Sprintf("Exact at %v, since %s.", a.Bound, a.Spared))
		}
		entries = append(entries, e)
	}
	if entries == nil {
		return nil, ""
	}
	summary = fmt.Sprintf("%d field(s) of %d bytes, at a ratio of about %.1f",
		len(entries), size, ratioOf(size, expected))
	return append(entries, others...), summary
}

func ratioOf(size, compressed int) float64 { return float64(size) / float64(max(compressed, 1)) }
