package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/base/printable"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"gigabytes": func(bytes float64) string { return fmt.Sprintf("%.0f", bytes/1e9) },
	"mebibytes": func(bytes int) int { return (bytes + 1<<20 - 1) >> 20 },
	"figure":    func(x float64) string { return strings.Replace(fmt.Sprintf("%.3g", x), "NaN", "-", 1) },
	"printable": printable.String,
	"table":     bench.Table,
}).Parse(pageText))

// WriteHTML writes one page that has the figures, the tables and the machine, and needs no other file.
func WriteHTML(w io.Writer, r bench.Results) error {
	summary, fields := r.Means(), fieldsOf(r.Rows)
	if len(fields) == 1 {
		summary = r.Rows
	}
	own := where(r.Rows, isOwn)
	violations := 0
	for _, row := range own {
		violations += row.Violations
	}
	return page.Execute(w, map[string]any{
		"Machine":    r.Machine,
		"Fields":     fields,
		"Figures":    figuresOf(r),
		"Summary":    summary,
		"Rows":       r.Rows,
		"Own":        where(own, func(r bench.Row) bool { return r.Failure == "" }),
		"Failures":   where(own, func(r bench.Row) bool { return r.Failure != "" }),
		"Violations": violations,
		"Missing":    groupBy(where(own, func(r bench.Row) bool { return r.Violations > 0 }), byCodec),
		"Sources":    groupBy(where(r.Rows, func(r bench.Row) bool { return !isOwn(r) }), bySource),
		"Omissions":  r.Omissions,
	})
}
