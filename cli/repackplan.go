package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/repack"
)

// The exact variables that a plan explains are the largest, of at least a hundredth of the file's elements each.
const (
	mostExplained  = 20
	explainedShare = 100
)

// planFile is a dry run on one file.
func (r *repacking) planFile(cmd *cobra.Command, in string) error {
	file, err := repack.Open(in)
	if err != nil {
		return err
	}
	all, err := file.DryRun(cmd.Context(), r.Options)
	if err := cmp.Or(err, file.Close()); err != nil {
		return fmt.Errorf("cannot repack %s: %w", in, err)
	}
	return r.report(cmd, repackResult{Original: in, OriginalSize: file.Size, Variables: all})
}

// A repackResult is what became of one file. A dry run has no copy.
type repackResult struct {
	Original     string           `json:"original"`
	Copy         string           `json:"copy,omitempty"`
	OriginalSize int              `json:"original_bytes"`
	CopySize     int              `json:"copy_bytes,omitempty"`
	Variables    []repack.Outcome `json:"variables"`
	Notes        []string         `json:"notes,omitempty"`
}

// report prints a result, or keeps it for the JSON.
func (r *repacking) report(cmd *cobra.Command, result repackResult) error {
	if r.json {
		r.results = append(r.results, result)
		return nil
	}
	start := result.Original + ":"
	if result.Copy != "" {
		start = fmt.Sprintf("%s: %d bytes from %d, ratio %.2f;",
			result.Copy, result.CopySize, result.OriginalSize, ratioOf(result.OriginalSize, result.CopySize))
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), printable.String(start), countOutcomes(result.Variables))
	return cmp.Or(err, printPlan(cmd.OutOrStdout(), result.Variables))
}

// printPlan lists the variables that lose, and says why the large ones that stay exact do.
func printPlan(w io.Writer, all []repack.Outcome) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(o repack.Outcome, what string) {
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%v\t%s\n", // Flush reports a failure.
			printable.String(o.Path), o.Type, o.Shape, printable.String(what))
	}
	for _, o := range all {
		switch {
		case o.Loss == nil:
		case o.Loss.Asked.Mode == o.Loss.Bound.Mode:
			row(o, fmt.Sprintf("lossy, at %v", o.Loss.Asked))
		case o.Loss.Asked.Mode == codec.LevelRelative:
			row(o, fmt.Sprintf("lossy, at %v, which is at most %v %.4g",
				o.Loss.Asked, codec.Absolute, o.Loss.Bound.Value))
		default:
			row(o, fmt.Sprintf("lossy, at %v, which is %v %.4g", o.Loss.Asked, codec.Absolute, o.Loss.Bound.Value))
		}
	}
	for _, o := range largestExact(all) {
		row(o, "exact, since "+string(o.Spared))
	}
	return table.Flush()
}

// largestExact returns the exact variables that a plan explains, from the largest.
func largestExact(all []repack.Outcome) []repack.Outcome {
	least := 0
	for _, o := range all {
		least += o.Size / explainedShare
	}
	needsNoWord := func(o repack.Outcome) bool { return o.Loss != nil || o.Size <= least }
	exact := slices.DeleteFunc(slices.Clone(all), needsNoWord)
	slices.SortStableFunc(exact, func(a, b repack.Outcome) int { return cmp.Compare(b.Size, a.Size) })
	return exact[:min(len(exact), mostExplained)]
}

// countOutcomes returns the end of the line that sums a file up.
func countOutcomes(all []repack.Outcome) string {
	exact := len(slices.DeleteFunc(slices.Clone(all), func(o repack.Outcome) bool { return o.Loss != nil }))
	return fmt.Sprintf("variables: %d lossy, %d exact", len(all)-exact, exact)
}
