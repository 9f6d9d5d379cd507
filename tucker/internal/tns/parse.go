package tns

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxLine is less than a block, so that what is refused does not depend on the blocks' size.
const maxLine = minBlockSize - 2

// MaxIndex is the largest index, counted from 1.
const MaxIndex = math.MaxUint32

var errOrder = errors.New("the indices and a value")

// endsField marks the bytes that separate fields, end a line or start a comment.
var endsField = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '#': true, '%': true}

// windowsSuffix matches the end of 1.#INF or -1.#IND00, as Microsoft's C library once printed what is not finite.
// Taken for a comment, it would leave the number 1.
var windowsSuffix = regexp.MustCompile(`^#[[:alpha:]]\S*`)

// parse appends the entries of text to e. It returns the number of lines, or of those before the one that is wrong.
func parse(text []byte, e *Entries) (lines int, err error) {
	var fields [MaxOrder + 1][]byte
	for at := 0; at < len(text); lines++ {
		start, count := at, 0
		for at < len(text) {
			if c := text[at]; c == ' ' || c == '\t' {
				at++
				continue
			} else if endsField[c] {
				break
			}
			from := at
			for at < len(text) && !endsField[text[at]] {
				at++
			}
			if text[at-1] == '.' && at < len(text) && text[at] == '#' {
				at += len(windowsSuffix.Find(text[at:]))
			}
			if count < len(fields) {
				fields[count] = text[from:at]
			}
			count++
		}
		for at < len(text) && text[at] != '\n' && text[at] != '\r' {
			at++
		}
		if at-start > maxLine {
			return lines, fmt.Errorf("it is longer than %d bytes, so this is no .tns file", maxLine)
		}
		if at+1 < len(text) && text[at] == '\r' && text[at+1] == '\n' {
			at++
		}
		at++
		if count == 0 {
			continue
		}
		if err := e.add(&fields, count, lines+1); err != nil {
			return lines, err
		}
	}
	return lines, nil
}

func (e *Entries) add(fields *[MaxOrder + 1][]byte, count, line int) error {
	order := count - 1
	switch {
	case count == 1:
		return fmt.Errorf("%s is the only field: an entry is indices and a value, with tabs or spaces between them",
			quote(fields[0]))
	case e.Order != 0 && order != e.Order:
		return fmt.Errorf("found %d fields, but order %d needs %d: %w", count, e.Order, e.Order+1, errOrder)
	case order < MinOrder || order > MaxOrder:
		return fmt.Errorf("found %d fields, but an entry is %d to %d indices and a value", count, MinOrder, MaxOrder)
	}
	var coordinates [MaxOrder]uint32
	for mode, field := range fields[:order] {
		index, ok := number(field)
		switch {
		case !ok || index != math.Trunc(index):
			return fmt.Errorf("the index %s is not a whole number", quote(field))
		case index < 1:
			return fmt.Errorf("the index %s is less than 1, where indices start", quote(field))
		case index > MaxIndex:
			return fmt.Errorf("the index %s is too large: the limit is %d", quote(field), MaxIndex)
		}
		coordinates[mode] = uint32(index - 1)
	}
	value, ok := number(fields[order])
	if !ok {
		return fmt.Errorf("the value %s is not a number such as -1.5 or 2e-3", quote(fields[order]))
	}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("the value %s is not finite: leave a missing entry out", quote(fields[order]))
	}
	e.Order = order
	e.Coordinates = append(e.Coordinates, coordinates[:order]...)
	e.Values = append(e.Values, value)
	e.Lines = append(e.Lines, line)
	return nil
}

// number reads a field, which is not empty. Up to 15 digits and their power of ten are exact in a float64, so one
// division rounds as strconv would, in a third of the time.
func number(field []byte) (float64, bool) {
	const exactDigits = 15
	digits, sign := field, 1.0
	if field[0] == '-' {
		digits, sign = field[1:], -1
	}
	if len(digits) == 0 || len(digits) > exactDigits {
		return anyNumber(field)
	}
	whole, point := 0, -1
	for i, c := range digits {
		switch {
		case c-'0' <= 9:
			whole = whole*10 + int(c-'0')
		case c == '.' && point < 0 && i > 0:
			point = i
		default:
			return anyNumber(field)
		}
	}
	if point < 0 {
		return sign * float64(whole), true
	}
	return sign * float64(whole) / math.Pow10(len(digits)-1-point), true
}

var fortranExponent = strings.NewReplacer("D", "e", "d", "e")

func anyNumber(field []byte) (float64, bool) {
	x, err := strconv.ParseFloat(string(field), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		x, err = strconv.ParseFloat(fortranExponent.Replace(string(field)), 64)
	}
	// A number out of range is an infinity, which the caller names.
	return x, !errors.Is(err, strconv.ErrSyntax)
}

func quote(field []byte) string { return fmt.Sprintf("%.40q", field) }
