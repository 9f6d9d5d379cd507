package repack

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/evidence"
)

// Headings are those of [Finding.Cells].
var Headings = []string{"variable", "type", "shape", "ratio", "bound", "largest error", "bias", "mask", "result"}

// BoundText says what the variable is held to.
func (f *Finding) BoundText() string {
	switch b := f.Bound; {
	case b == nil:
		return "exact"
	case f.LevelShare > 0:
		return fmt.Sprintf("levelrel %.4g", f.LevelShare)
	case f.PlusShare > 0:
		return fmt.Sprintf("abs %.4g + pwrel %.4g", b.Value, f.PlusShare)
	case b.Floor > 0:
		return fmt.Sprintf("pwrel %.4g or abs %.4g", b.Value, b.Floor)
	default:
		return fmt.Sprintf("%v %.4g", b.Mode, b.Value)
	}
}

// Cells returns a finding's row of the table.
func (f *Finding) Cells() []string {
	ratio, bound, mask, result := "-", f.BoundText(), "same", "ok"
	if f.Ratio != nil {
		ratio = fmt.Sprintf("%.2f", *f.Ratio)
	}
	switch {
	case f.MaskChanges > 0:
		mask = fmt.Sprintf("%d changed", f.MaskChanges)
	case f.Missing > 0:
		mask = fmt.Sprintf("same, %d missing", f.Missing)
	}
	maxError, bias := fmt.Sprintf("%.4g", f.MaxError), fmt.Sprintf("%.2g", f.Bias)
	if f.Failure != "" && !f.IsComplete {
		bound, maxError, bias, mask = "-", "-", "-", "-" // It failed before all its values were compared.
	}
	if f.Failure != "" {
		result = "FAILED: " + f.Failure
	}
	return []string{
		printable.String(f.Name), f.Type, codec.Shape(f.Shape).String(), ratio, bound, maxError, bias, mask,
		printable.String(result),
	}
}

// Studied returns the findings that have evidence.
func (c Comparison) Studied() []*Finding {
	return slices.DeleteFunc(slices.Clone(c.Variables), func(f *Finding) bool { return f.Evidence == nil })
}

// Marked returns those of them that a reviewer would question.
func (c Comparison) Marked() []*Finding {
	return slices.DeleteFunc(c.Studied(), func(f *Finding) bool { return len(f.Evidence.Marks) == 0 })
}

// WriteTable writes a line for each variable and for each other difference, then the evidence, and then the sizes.
func (c Comparison) WriteTable(w io.Writer) error {
	lines := []string{strings.Join(Headings, "\t")}
	for _, f := range c.Variables {
		lines = append(lines, strings.Join(f.Cells(), "\t"))
	}
	for _, d := range c.Differences {
		lines = append(lines, "FAILED: "+printable.String(d.String()))
	}
	lines = append(lines, c.evidenceLines()...)
	lines = append(lines, fmt.Sprintf("%d bytes from %d, ratio %.2f\n", c.CopySize, c.OriginalSize, c.Ratio()))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, strings.Join(lines, "\n"))
	return errors.Join(err, table.Flush())
}

// evidenceLines returns two tables and the marks, with empty lines around each.
func (c Comparison) evidenceLines() []string {
	if len(c.Studied()) == 0 {
		return nil
	}
	row := func(start string, cells []evidence.Cell) string {
		for _, cell := range cells {
			if start += "\t" + cell.Text; cell.IsMarked {
				start += " (!)"
			}
		}
		return start
	}
	changes := []string{"", "variable\t" + strings.Join(evidence.Headings, "\t")}
	values := []string{"", "variable\tin the\t" + strings.Join(evidence.DistributionHeadings, "\t")}
	marks := []string{""}
	for _, f := range c.Studied() {
		name, e := printable.String(f.Name), f.Evidence
		changes = append(changes, row(name, e.Cells()))
		values = append(values, row(name+"\toriginal", e.Original.Cells()), row("\tcopy", e.Copy.Cells()))
		for _, mark := range e.Marks {
			marks = append(marks, fmt.Sprintf("(!) %s: %s", name, printable.String(mark.Text)))
		}
	}
	return slices.Concat(changes, values, marks)
}
