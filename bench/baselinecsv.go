package bench

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/base/wire"
)

func readBaselines(bySource map[string]string) (all []Row, err error) {
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		rows, err := readBaseline(bySource[source], source)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// readBaseline reads results that were measured elsewhere, and gives their rows a source.
//
// It takes what [Results.WriteCSV] writes, or any CSV with the columns codec (or peer, with any version and mode),
// field, rel_bound or abs_bound, and ratio. It also reads psnr_db, max_err_over_bound, violations, compress_gbs and
// decompress_gbs. A row with no ratio is a failure. Semicolons or tabs may separate the cells.
func readBaseline(data, source string) ([]Row, error) {
	decoded, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded)
	for _, separator := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord = separator, -1
		// A blank before a quote would otherwise be an error. With tabs, trimming would swallow empty cells.
		reader.TrimLeadingSpace = separator != '\t'
		if columns := findColumns(reader); columns != nil {
			return readRows(reader, columns, source)
		}
	}
	return nil, fmt.Errorf("%s has no line of column names with field and ratio", source)
}

// findColumns skips any title, and returns the names of the columns, or nil.
func findColumns(reader *csv.Reader) []string {
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		columns := keysOf(cells)
		if err == nil && slices.Contains(columns, "ratio") && slices.Contains(columns, "field") {
			return columns
		}
	}
}

func keysOf(cells []string) (keys []string) {
	for _, cell := range cells {
		keys = append(keys, spelling.Key(strings.TrimSpace(cell)))
	}
	return keys
}

func readRows(reader *csv.Reader, columns []string, source string) (rows []Row, err error) {
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		// Files that were joined end to end repeat their column names.
		if strings.TrimSpace(strings.Join(cells, "")) == "" || slices.Equal(keysOf(cells), columns) {
			continue
		}
		r := record{columns: columns, cells: cells, decimalComma: reader.Comma == ';'}
		row := r.row()
		if r.err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("%s, line %d: %w", source, line, r.err)
		}
		row.Source = source
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no rows below its column names", source)
	}
	return rows, nil
}

// A record is one line of a baseline. It keeps the first error in reading it.
type record struct {
	columns, cells []string
	decimalComma   bool
	err            error
}

func (r *record) fail(format string, args ...any) { r.err = cmp.Or(r.err, fmt.Errorf(format, args...)) }

// text returns a cell, without the quote that guards a formula. It is empty if there is no such column.
func (r *record) text(column string) string {
	at := slices.Index(r.columns, spelling.Key(column))
	if at < 0 || at >= len(r.cells) {
		return ""
	}
	if slices.Contains(r.columns[at+1:], r.columns[at]) {
		r.fail("two columns have the name %s", column)
	}
	return strings.TrimPrefix(strings.TrimSpace(r.cells[at]), "'")
}

// blanks are what R, pandas, spreadsheets and people write for a figure that they do not have.
var blanks = []string{"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}

// number returns a cell's figure, or the fallback if it has none.
func (r *record) number(column string, fallback float64) float64 {
	text := r.text(column)
	if slices.Contains(blanks, strings.ToLower(text)) {
		return fallback
	}
	if r.decimalComma {
		text = strings.Replace(text, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		r.fail("%s is %q, which is not a plain number", column, r.text(column))
	}
	return x
}

func (r *record) row() Row {
	if len(r.cells) > len(r.columns) && strings.Join(r.cells[len(r.columns):], "") != "" {
		r.fail("%d cells stand under %d column names", len(r.cells), len(r.columns))
	}
	name := cmp.Or(r.text("codec"), r.text("peer"))
	if name == "" || r.text("field") == "" {
		r.fail("the codec or the field is missing")
	}
	name += " " + r.text("version") + " " + strings.TrimPrefix(r.text("mode"), "default")

	unknown := math.NaN()
	row := Row{
		Codec:    strings.Join(strings.Fields(name), " "),
		Device:   cmp.Or(r.text("device"), r.text("timing")),
		Resolved: r.text("resolved"),
		Field:    r.text("field"),
		Bound:    r.bound(),
		AbsBound: r.number("abs_bound", 0),
		Ratio:    r.number("ratio", 0),
	}
	row.PSNR = r.number("psnr_db", unknown)
	row.SSIM = r.number("ssim", unknown)
	row.MaxErrorOverBound = r.number("max_err_over_bound", unknown)
	row.MaxError, row.NRMSE, row.Bias, row.Autocorrelation = unknown, unknown, unknown, unknown
	row.Compress.Median = 1e9 * r.number("compress_gbs", 0)
	row.Decompress.Median = 1e9 * r.number("decompress_gbs", 0)

	switch violations := r.number("violations", unknown); {
	case math.IsNaN(violations):
		row.Unchecked = true
	case violations < 0 || violations > wire.MaxElements || violations != math.Trunc(violations):
		r.fail("violations is %q, which is not a count", r.text("violations"))
	default:
		row.Violations = int(violations)
	}
	if row.Ratio <= 0 {
		row.Device = r.text("device")
		row.Failure = cmp.Or(r.text("failure"), strings.TrimPrefix(r.text("timing"), "failed: "), "no result")
	}
	return row
}

// bound returns the one that was asked for. Beside another, abs_bound is only what that came to.
func (r *record) bound() codec.Bound {
	for _, mode := range []codec.Mode{codec.Relative, codec.Pointwise, codec.PeakSNR, codec.Absolute} {
		if value := r.number(mode.String()+"_bound", math.NaN()); !math.IsNaN(value) {
			bound := codec.Bound{Mode: mode, Value: value}
			r.err = cmp.Or(r.err, bound.Check())
			return bound
		}
	}
	r.fail("the bound is missing: give rel_bound, abs_bound, pwrel_bound or psnr_bound")
	return codec.Bound{}
}
