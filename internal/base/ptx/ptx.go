// Package ptx stores the PTX of a kernel image after its machine code, in a spelling that compresses four times better.
//
// nvcc gives nearly every result a new register. So an unrolled loop repeats in all but its registers' numbers, and
// those leave a compressor nothing to match. As steps from recent numbers, they repeat too.
package ptx

import (
	"bytes"
	"slices"
	"strconv"
)

const separator = "\x00gosz: PTX with relative registers follows\x00"

// Join returns an image with machine code and PTX.
func Join(fatbin, text []byte) []byte {
	return slices.Concat(fatbin, []byte(separator), relative(text))
}

// MachineCode returns the first part of what Join made, or all of any other image.
func MachineCode(image []byte) []byte {
	fatbin, _, _ := bytes.Cut(image, []byte(separator))
	return fatbin
}

// Text returns the PTX of what Join made.
func Text(image []byte) (text []byte, found bool) {
	_, text, found = bytes.Cut(image, []byte(separator))
	return absolute(text), found
}

const (
	// A statement draws on a few runs of registers: its neighbours' results, some arrays and some constants.
	runs = 6
	// A number continues a run if it is this close to the run's last.
	reach = 12
)

// recent holds the last number of each run of one kind of register, from the latest.
type recent [runs]int

// continued returns the run that a number continues, or -1.
func (r *recent) continued(number int) int {
	for run, last := range r {
		if number >= last-reach && number <= last+reach {
			return run
		}
	}
	return -1
}

// note makes a number the latest. If it continues no run, it ends the oldest.
func (r *recent) note(number int) {
	run := r.continued(number)
	if run < 0 {
		run = runs - 1
	}
	copy(r[1:run+1], r[:run])
	r[0] = number
}

// relative replaces each number that continues a run by two bytes, for the run and the step. No PTX has such bytes.
func relative(text []byte) []byte {
	return respell(text, func(out, rest []byte, r *recent) ([]byte, int) {
		number, length := leadingNumber(rest)
		if length == 0 {
			return out, 0
		}
		if run := r.continued(number); run < 0 {
			out = append(out, rest[:length]...)
		} else {
			out = append(out, byte(firstRun+run), byte(noStep+number-r[run]))
		}
		r.note(number)
		return out, length
	})
}

const firstRun, noStep = 0x80, 0xc0

// absolute undoes relative.
func absolute(text []byte) []byte {
	return respell(text, func(out, rest []byte, r *recent) ([]byte, int) {
		number, length := leadingNumber(rest)
		if len(rest) >= 2 && rest[0] >= firstRun && rest[0] < firstRun+runs {
			number, length = r[rest[0]-firstRun]+int(rest[1])-noStep, 2
		}
		if length == 0 {
			return out, 0
		}
		r.note(number)
		return strconv.AppendInt(out, int64(number), 10), length
	})
}

// respell copies text. After each "%" and its letters, spell appends what replaces the bytes that it takes from rest.
func respell(text []byte, spell func(out, rest []byte, r *recent) (longer []byte, taken int)) []byte {
	out, kinds := make([]byte, 0, len(text)+len(text)/2), map[string]*recent{}
	for {
		start := bytes.IndexByte(text, '%') + 1
		if start == 0 {
			return append(out, text...)
		}
		end := start
		for end < len(text) && text[end] >= 'a' && text[end] <= 'z' {
			end++
		}
		r := kinds[string(text[start:end])]
		if r == nil {
			r = new(recent)
			kinds[string(text[start:end])] = r
		}
		var taken int
		out, taken = spell(append(out, text[:end]...), text[end:], r)
		text = text[end+taken:]
	}
}

// leadingNumber reads up to nine digits. It takes none that start with a zero, which would not be written back.
func leadingNumber(text []byte) (number, length int) {
	for length < min(len(text), 9) && text[length] >= '0' && text[length] <= '9' && text[0] != '0' {
		number, length = 10*number+int(text[length]-'0'), length+1
	}
	return number, length
}
