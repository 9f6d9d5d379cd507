package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/arrayio"
)

// addBaseline adds the rows that are for the run's fields and bounds. It accounts for all the others in Omissions.
//
// A field's name may keep its file's folder, shape and extension. After a # it may name a variant, such as another way
// to take the range; of a source's variants, the one whose absolute bound is nearest to the run's is taken. A row that
// has only an absolute bound also matches a relative one that came to it.
func (r *Results) addBaseline(rows []Row) {
	own := slices.Clone(r.Rows)
	// A failed row does not know its array's size, so the others come first.
	slices.SortStableFunc(own, func(a, b Row) int { return cmp.Compare(len(a.Failure), len(b.Failure)) })

	var omitted omissions
	var matches []match
	for _, row := range rows {
		sameField := rowsOfField(own, row.Field)
		if len(sameField) == 0 {
			omitted.add(row.Source, "for other fields", row.Field)
		} else if at := indexOfBound(sameField, row.Bound); at < 0 {
			omitted.add(row.Source, "for other bounds", row.Bound.String())
		} else {
			matches = append(matches, match{row, sameField[at]})
		}
	}
	nearest := map[matchKey]match{}
	for _, m := range matches {
		if best, seen := nearest[m.key()]; !seen || m.distance() < best.distance() {
			nearest[m.key()] = m
		}
	}
	for _, m := range matches {
		if m.variant() == nearest[m.key()].variant() {
			r.Rows = append(r.Rows, m.row())
		} else {
			omitted.add(m.theirs.Source, "for a variant with another absolute bound", m.theirs.Field)
		}
	}
	for _, o := range omitted {
		r.Omissions = append(r.Omissions, o.String())
	}
}

// rowsOfField returns the rows whose field a baseline's name stands for. The closest spelling wins.
func rowsOfField(rows []Row, name string) []Row {
	file, _, _ := strings.Cut(name, "#")
	short := arrayio.FieldName(strings.ReplaceAll(file, `\`, "/"))
	for _, isField := range []func(field string) bool{
		func(field string) bool { return field == name || field == file },
		func(field string) bool { return field == short },
		func(field string) bool { return strings.EqualFold(field, short) },
	} {
		found := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return !isField(row.Field) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func indexOfBound(rows []Row, bound codec.Bound) int {
	// Another program may have printed a bound to six digits, or rounded it to float32.
	near := func(x float64) bool { return math.Abs(x-bound.Value) <= 1e-5*bound.Value }
	at := slices.IndexFunc(rows, func(row Row) bool { return row.Bound.Mode == bound.Mode && near(row.Bound.Value) })
	if at < 0 && bound.Mode == codec.Absolute {
		return slices.IndexFunc(rows, func(row Row) bool { return near(row.AbsBound) })
	}
	return at
}

// A match is a baseline's row, and a row of this run that has its field and bound.
type match struct{ theirs, ours Row }

// A matchKey is what the variants of one field have in common.
type matchKey struct {
	source, field string
	bound         codec.Bound
}

func (m match) key() matchKey     { return matchKey{m.theirs.Source, m.ours.Field, m.ours.Bound} }
func (m match) distance() float64 { return math.Abs(m.theirs.AbsBound - m.ours.AbsBound) }

func (m match) variant() string {
	_, variant, _ := strings.Cut(m.theirs.Field, "#")
	return variant
}

// row returns their row under our names.
func (m match) row() Row {
	row := m.theirs
	row.Field, row.Bound, row.Size = m.ours.Field, m.ours.Bound, m.ours.Size
	if row.Failure == "" {
		row.BitsPerValue = m.ours.BitsPerValue * m.ours.Ratio / row.Ratio
	}
	return row
}

// An omission is the rows of one source that were left out for one reason.
type omission struct {
	source, reason string
	count          int
	examples       []string
}

type omissions []omission

func (all *omissions) add(source, reason, example string) {
	at := slices.IndexFunc(*all, func(o omission) bool { return o.source == source && o.reason == reason })
	if at < 0 {
		at = len(*all)
		*all = append(*all, omission{source: source, reason: reason})
	}
	o := &(*all)[at]
	o.count++
	o.examples = appendNew(o.examples, example)
}

func (o omission) String() string {
	const most = 5
	list := strings.Join(o.examples[:min(len(o.examples), most)], ", ")
	if len(o.examples) > most {
		list += fmt.Sprintf(" and %d more", len(o.examples)-most)
	}
	return fmt.Sprintf("%s has %d row(s) that are left out, being %s: %s", o.source, o.count, o.reason, list)
}
