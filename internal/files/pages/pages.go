// Package pages writes what verify has found for people to pass on: a page for a file or a folder, and a CSV file.
// A page needs no other file.
package pages

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"path/filepath"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/evidence"
	"github.com/gosz/gosz/internal/files/repack"
)

//go:embed *.html
var sources embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"printable":            printable.String,
	"namesakes":            namesakesIn,
	"version":              func() string { return gosz.Version },
	"findingHeadings":      func() []string { return repack.Headings },
	"figureHeadings":       func() []string { return evidence.Headings },
	"distributionHeadings": func() []string { return evidence.DistributionHeadings },
}).ParseFS(sources, "*.html"))

// WriteFile writes the page of one file.
func WriteFile(w io.Writer, c repack.Comparison) error {
	return templates.ExecuteTemplate(w, "file.html", c)
}

// A Folder is how the files of a folder differ from their originals. The command prints its JSON.
type Folder struct {
	Original string              `json:"original"`
	Copy     string              `json:"copy"`
	Passed   bool                `json:"passed"`
	Files    []repack.Comparison `json:"files"`
	Errors   []string            `json:"errors"` // of the files and folders that could not be compared
}

// WriteHTML writes the folder's summary.
func (f Folder) WriteHTML(w io.Writer) error { return templates.ExecuteTemplate(w, "folder.html", f) }

// Total takes all of the files as one.
func (f Folder) Total() (total repack.Comparison) {
	for _, c := range f.Files {
		total.OriginalSize, total.CopySize = total.OriginalSize+c.OriginalSize, total.CopySize+c.CopySize
		total.Variables = append(total.Variables, c.Variables...)
	}
	return total
}

// PathOf returns a file's path from the folder.
func (f Folder) PathOf(c repack.Comparison) string {
	path, _ := filepath.Rel(f.Copy, c.Copy)
	return cmp.Or(path, c.Copy)
}

// namesakes sum up the lossy variables that have one name.
type namesakes struct {
	Name  string
	Count int
	Ratio evidence.Figure
	Worst *evidence.Figures
}

// namesakesIn puts the marked ones first.
func namesakesIn(c repack.Comparison) (rows []namesakes) {
	byName := map[string][]*repack.Finding{}
	for _, f := range c.Studied() {
		byName[f.Name] = append(byName[f.Name], f)
	}
	for name, findings := range byName {
		var all []*evidence.Figures
		var raw, stored int
		for _, f := range findings {
			all, raw, stored = append(all, f.Evidence), raw+f.RawSize, stored+f.CopySize
		}
		ratio := evidence.Figure(raw) / evidence.Figure(stored)
		rows = append(rows, namesakes{name, len(all), ratio, evidence.Worst(all)})
	}
	slices.SortFunc(rows, func(a, b namesakes) int {
		return cmp.Or(min(len(b.Worst.Marks), 1)-min(len(a.Worst.Marks), 1), cmp.Compare(a.Name, b.Name))
	})
	return rows
}
