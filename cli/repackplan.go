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
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", printable.String(in), countOutcomes(all))
	return cmp.Or(err, printPlan(cmd.OutOrStdout(), all))
}

// printPlan lists the variables that lose, and says why the large ones that stay exact do.
func printPlan(w io.Writer, all []repack.Outcome) error {
	table, total := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), 0
	row := func(o repack.Outcome, what string) {
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%v\t%s\n", // Flush reports a failure.
			printable.String(o.Path), o.Type, o.Shape, printable.String(what))
	}
	var exact []repack.Outcome
	for _, o := range all {
		total += o.Size / explainedShare
		switch {
		case o.Loss == nil:
			exact = append(exact, o)
		case o.Loss.Asked.Mode == o.Loss.Bound.Mode:
			row(o, fmt.Sprintf("lossy, at %v", o.Loss.Asked))
		default:
			row(o, fmt.Sprintf("lossy, at %v, which is %v %.4g", o.Loss.Asked, codec.Absolute, o.Loss.Bound.Value))
		}
	}
	slices.SortStableFunc(exact, func(a, b repack.Outcome) int { return cmp.Compare(b.Size, a.Size) })
	for _, o := range exact[:min(len(exact), mostExplained)] {
		if o.Size > total {
			row(o, "exact, since "+string(o.Spared))
		}
	}
	return table.Flush()
}

// countOutcomes returns the end of the line that sums a file up.
func countOutcomes(all []repack.Outcome) string {
	exact := len(slices.DeleteFunc(slices.Clone(all), func(o repack.Outcome) bool { return o.Loss != nil }))
	return fmt.Sprintf("variables: %d lossy, %d exact", len(all)-exact, exact)
}
