package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
)

// A drawing is results on their way to figures. Its rows are those that have something to draw.
type drawing struct {
	bench.Results
	styles map[string]seriesStyle // by series
	bounds []codec.Bound
	focus  codec.Bound // for the figures that show one bound
	means  []bench.Row // or the rows, if there is one field
}

// A result that misses its bound by more than this factor is wrong, and would flatten the others.
const grossMiss = 100

// figuresOf returns every figure that the results have the data for.
func figuresOf(r bench.Results) []figure {
	d := drawing{Results: r}
	d.Rows = where(r.Rows, func(row bench.Row) bool { return !(row.MaxErrorOverBound > grossMiss) })
	// The means must know of the failures, so as to leave out a codec that lacks a field.
	d.means = d.Means()
	d.Rows = where(d.Rows, func(row bench.Row) bool { return row.Failure == "" && row.Size > 0 })
	if len(d.Rows) == 0 {
		return nil
	}
	if len(fieldsOf(r.Rows)) == 1 {
		d.means = d.Rows
	}
	d.styles = stylesOf(d.Rows)
	for _, group := range groupBy(d.Rows, func(r bench.Row) string { return r.Bound.String() }) {
		d.bounds = append(d.bounds, group[0].Bound)
	}
	d.focus = d.bounds[(len(d.bounds)-1)/2]
	figures := slices.Concat(d.rateDistortion(), d.gains(), d.throughput(), d.stages(), d.histograms(), d.maps())
	makeFileNames(figures)
	return figures
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// makeFileNames makes the figures' names safe, short and distinct, since some contain a field's.
func makeFileNames(figures []figure) {
	uses := map[string]int{}
	for i := range figures {
		name := strings.Trim(unfitForName.ReplaceAllString(figures[i].Name, "-"), "-")
		name = name[:min(len(name), 100)]
		uses[name]++
		if uses[name] > 1 {
			name += fmt.Sprint("_", uses[name])
		}
		figures[i].Name = name
	}
}

func where(rows []bench.Row, keep func(bench.Row) bool) []bench.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r bench.Row) bool { return !keep(r) })
}

// groupBy puts together the rows that have one key, in the order in which the keys first come.
func groupBy(rows []bench.Row, key func(bench.Row) string) (groups [][]bench.Row) {
	for _, row := range rows {
		at := slices.IndexFunc(groups, func(group []bench.Row) bool { return key(group[0]) == key(row) })
		if at < 0 {
			groups = append(groups, []bench.Row{row})
		} else {
			groups[at] = append(groups[at], row)
		}
	}
	return groups
}

func fieldsOf(rows []bench.Row) (names []string) {
	for _, group := range groupBy(rows, byField) {
		names = append(names, group[0].Field)
	}
	return names
}

func byField(r bench.Row) string  { return r.Field }
func byCodec(r bench.Row) string  { return r.Codec }
func byDevice(r bench.Row) string { return r.Device }
func bySource(r bench.Row) string { return r.Source }
func isOwn(r bench.Row) bool      { return r.Source == "" }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// lossy returns this run's rows that have errors to show, at the bound in focus.
func (d drawing) lossy() []bench.Row {
	return where(d.Rows, func(r bench.Row) bool { return isOwn(r) && r.Bound == d.focus && r.MaxError > 0 })
}

// scope says for a caption what the means are over.
func (d drawing) scope() string {
	if fields := fieldsOf(d.Rows); len(fields) > 1 {
		return fmt.Sprintf("over %d fields", len(fields))
	}
	return "on " + printable.String(d.Rows[0].Field)
}

// baselineNote ends the caption of a figure that has rows from elsewhere.
func baselineNote(rows []bench.Row) string {
	if len(where(rows, isOwn)) < len(rows) {
		return " Hollow markers were measured elsewhere."
	}
	return ""
}
