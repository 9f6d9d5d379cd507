package bench

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

// ReadBaseline reads results that were measured elsewhere, and gives their rows a source.
//
// It takes what [Results.WriteCSV] writes, or any CSV with the columns codec (or peer, with any version and mode), field,
// rel_bound or abs_bound, and ratio. It also reads psnr_db, max_err_over_bound, violations, compress_gbs and
// decompress_gbs. A row with no ratio is a failure. Semicolons or tabs may separate the cells.
func ReadBaseline(data []byte, source string) ([]Row, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	for _, separator := range ",;\t" {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma, reader.FieldsPerRecord = separator, -1
		for {
			header, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			for i, name := range header {
				header[i] = codec.Key(strings.TrimSpace(name))
			}
			if err == nil && slices.Contains(header, "ratio") && slices.Contains(header, "field") {
				return readRows(reader, header, source)
			}
		}
	}
	return nil, fmt.Errorf("%s has no line of column names with field and ratio", source)
}

func readRows(reader *csv.Reader, header []string, source string) (rows []Row, err error) {
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if strings.TrimSpace(strings.Join(record, "")) == "" {
			continue
		}
		line, _ := reader.FieldPos(0)
		row, err := readRow(record, header, reader.Comma == ';')
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", source, line, err)
		}
		row.Source = source
		rows = append(rows, row)
	}
}

func readRow(record, header []string, decimalComma bool) (row Row, err error) {
	if len(record) > len(header) && strings.Join(record[len(header):], "") != "" {
		return row, fmt.Errorf("%d cells stand under %d column names", len(record), len(header))
	}
	cell := func(name string) string {
		if at := slices.Index(header, codec.Key(name)); at >= 0 && at < len(record) {
			return strings.TrimPrefix(strings.TrimSpace(record[at]), "'")
		}
		return ""
	}
	number := func(name string, absent float64) float64 {
		text := cell(name)
		if decimalComma {
			text = strings.Replace(text, ",", ".", 1)
		}
		if text == "" {
			return absent
		}
		x, errParse := strconv.ParseFloat(text, 64)
		if errParse != nil {
			err = cmp.Or(err, fmt.Errorf("%s is %q, which is not a plain number", name, cell(name)))
		}
		return x
	}
	name := []string{cmp.Or(cell("codec"), cell("peer")), cell("version"), strings.TrimPrefix(cell("mode"), "default")}
	row = Row{Codec: strings.Join(strings.Fields(strings.Join(name, " ")), " "), Field: cell("field"), Device: cmp.Or(cell("device"), cell("timing"))}
	row.AbsBound, row.Ratio, row.Violations = number("abs_bound", 0), number("ratio", 0), int(number("violations", 0))
	row.PSNR, row.MaxErrorOverBound, row.SSIM = number("psnr_db", math.NaN()), number("max_err_over_bound", math.NaN()), number("ssim", math.NaN())
	row.MaxError, row.NRMSE, row.Bias, row.Autocorrelation = math.NaN(), math.NaN(), math.NaN(), math.NaN()
	row.Compress.Median, row.Decompress.Median = 1e9*number("compress_gbs", 0), 1e9*number("decompress_gbs", 0)
	row.Bound = codec.Abs(row.AbsBound)
	if cell("rel_bound") != "" {
		row.Bound = codec.Rel(number("rel_bound", 0))
	} else if cell("pwrel_bound") != "" {
		row.Bound = codec.PwRel(number("pwrel_bound", 0))
	}
	if !(row.Ratio > 0) {
		row.Failure, row.Device = cmp.Or(cell("failure"), strings.TrimPrefix(cell("timing"), "failed: "), "no result"), cell("device")
	}
	if name[0] == "" || row.Field == "" {
		return row, errors.New("the codec or the field is missing")
	}
	return row, cmp.Or(err, row.Bound.Check())
}

// AddBaseline adds the rows that are for the run's fields and bounds, and returns how many.
//
// A field's name may keep its file's shape and extension. After a # it may name a variant, such as another way to take
// the range; of those, the one whose absolute bounds are nearest to the run's is taken.
func (r *Results) AddBaseline(rows []Row) int {
	type key struct {
		field string
		bound codec.Bound
	}
	own := map[key]Row{}
	for _, row := range r.Rows {
		if row.Source == "" && (row.Failure == "" || own[key{row.Field, row.Bound}].Size == 0) {
			own[key{row.Field, row.Bound}] = row
		}
	}
	match := func(row Row) (Row, bool) {
		name, _, _ := strings.Cut(row.Field, "#")
		if ours, ok := own[key{row.Field, row.Bound}]; ok {
			return ours, true
		}
		ours, ok := own[key{arrayio.FieldName(name), row.Bound}]
		return ours, ok
	}
	nearest, distance := map[key]Row{}, func(a, b Row) float64 { return math.Abs(a.AbsBound - b.AbsBound) }
	for _, row := range rows {
		if ours, ok := match(row); ok {
			if best, seen := nearest[key{ours.Field, row.Bound}]; !seen || distance(row, ours) < distance(best, ours) {
				nearest[key{ours.Field, row.Bound}] = row
			}
		}
	}
	before := len(r.Rows)
	for _, row := range rows {
		if ours, ok := match(row); ok && nearest[key{ours.Field, row.Bound}].Field == row.Field {
			if row.Field, row.Size = ours.Field, ours.Size; row.Failure == "" {
				row.BitsPerValue = ours.BitsPerValue * ours.Ratio / row.Ratio
			}
			r.Rows = append(r.Rows, row)
		}
	}
	return len(r.Rows) - before
}
