package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/quality"
	"github.com/gosz/gosz/internal/store/analysis"
)

// pieceSize is how many bytes of the original are in memory at a time.
const pieceSize = 16 << 20

// A comparison takes an archive's decoded values, and reads as many of the original's.
type comparison struct {
	header   archive.Header
	file     *arrayio.File
	original io.Reader
	buffer   []byte
	level    []byte // the decoded values so far of a level, whose bound is known only when it is whole
	tally    quality.Tally

	codes     *codeSet // the conventional codes that mark missing data here
	described bool     // whether the archive has the attributes of a NetCDF or HDF5 variable
}

func newComparison(file *arrayio.File, h archive.Header) (*comparison, error) {
	c := &comparison{header: h, file: file, original: file.Reader()}
	codes := h.Type.MissingCodes()
	_, c.described = h.Metadata[arrayio.DescriptionKey]
	c.codes = newCodeSet(codes)

	// A point is missing if the archive or the original says so. The archive alone may not know that it lost some.
	declared := codec.Job{
		Type: h.Type, Fills: slices.Concat(h.Fills, file.Fills), Valid: intersect(h.Valid, file.Valid),
	}
	c.tally.Reference = quality.Reference{
		Bound:  h.ErrorBound(),
		Report: analysis.Report{Min: h.Min, Max: h.Max, Fills: declared.Fills},
		Valid:  declared.Valid,
	}
	c.tally.Forbids = func(x, y float64) bool { return c.changesCode(x, y) || c.losesZero(x, y) || c.unmasks(x) }

	lacksRange := h.Min > h.Max
	if file.At == nil || !lacksRange && h.Version > 1 {
		return c, nil
	}
	declared.Detect = true
	found, err := surveyFile(file, declared)
	if lacksRange {
		c.tally.Min, c.tally.Max = found.Min, found.Max
	}
	if h.Version == 1 {
		// Format 1 did not keep the codes. A height of 999 m is no reason to fail it, but a code that stands out is.
		isNoCode := func(x float64) bool { return !slices.Contains(codes, x) }
		c.codes = newCodeSet(slices.DeleteFunc(found.Fills, isNoCode))
	}
	return c, err
}

// surveyFile finds a file's range and fill values.
func surveyFile(file *arrayio.File, job codec.Job) (analysis.Report, error) {
	eachPiece := func(visit func(data []byte, offset int)) error {
		buffer := make([]byte, min(file.Size(), pieceSize))
		for offset := 0; offset < file.Size(); offset += pieceSize {
			piece := buffer[:min(pieceSize, file.Size()-offset)]
			if _, err := file.At.ReadAt(piece, int64(offset)); err != nil {
				return err
			}
			visit(piece, offset)
		}
		return nil
	}
	job.Type, job.Shape = file.Type, file.Shape
	return analysis.ByParts(job, eachPiece)
}

// A codeSet is asked twice about every value, so it rules most of them out by their leading bits.
type codeSet struct {
	codes    []float64
	prefixes [1 << 16]bool
}

func prefixOf(x float64) uint32 { return math.Float32bits(float32(x)) >> 16 }

func newCodeSet(codes []float64) *codeSet {
	s := &codeSet{codes: codes}
	for _, code := range codes {
		s.prefixes[prefixOf(code)] = true
	}
	return s
}

func (s *codeSet) has(x float64) bool { return s.prefixes[prefixOf(x)] && slices.Contains(s.codes, x) }

// In these, x is a value of the original, and y is what it decoded to.

func (c *comparison) changesCode(x, y float64) bool {
	return x != y && (c.codes.has(x) || c.codes.has(y))
}

func (c *comparison) losesZero(x, y float64) bool { return c.header.ExactZeros && x == 0 && y != 0 }

// unmasks reports whether only the original's attributes make x missing, and a restored file would not have them.
func (c *comparison) unmasks(x float64) bool {
	const netCDFDefaultFill = 0x1.ep122 // needs no attribute
	if c.described || math.IsNaN(x) || x == netCDFDefaultFill {
		return false
	}
	return slices.Contains(c.file.Fills, x) || !c.file.Valid.Contains(x)
}

// explain says what is wrong with a violation.
func (c *comparison) explain(x, y float64) string {
	switch {
	case x == y && c.unmasks(x):
		return "but the archive lacks the attributes by which the original marks it missing: compress that file itself"
	case c.tally.IsSpecial(x) || c.tally.IsSpecial(y) || c.changesCode(x, y):
		return "which changes the mask of missing data"
	case c.losesZero(x, y):
		return "though zeros were to be exact"
	}
	return "which misses the bound"
}

func (c *comparison) Write(decoded []byte) (int, error) {
	if c.header.Bound.Mode != codec.LevelRelative {
		for piece := range slices.Chunk(decoded, pieceSize) {
			if err := c.add(piece); err != nil {
				return 0, err
			}
		}
		return len(decoded), nil
	}
	size := c.header.Bound.Level(c.header.Shape).Len() * c.header.Type.Size()
	for rest := decoded; len(rest) > 0; {
		taken := min(size-len(c.level), len(rest))
		if c.level, rest = append(c.level, rest[:taken]...), rest[taken:]; len(c.level) < size {
			break
		}
		if err := c.add(c.level); err != nil {
			return 0, err
		}
		c.level = c.level[:0]
	}
	return len(decoded), nil
}

// add compares the next piece, which under a bound by level is one level.
func (c *comparison) add(decoded []byte) error {
	c.buffer = slices.Grow(c.buffer[:0], len(decoded))[:len(decoded)]
	_, err := io.ReadFull(c.original, c.buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is shorter than the archive's %d values", c.file.Name, c.header.Shape.Len())
	}
	if err != nil {
		return fmt.Errorf("reading the original: %w", err)
	}
	t := c.header.Type
	original := codec.Array{Type: t, Shape: codec.Shape{len(decoded) / t.Size()}, Data: c.buffer}
	if bound := c.header.Bound; bound.Mode == codec.LevelRelative {
		found := analysis.Of(original, codec.Job{Fills: c.tally.Fills, Valid: c.tally.Valid})
		c.tally.Bound = codec.Abs(found.Resolve(codec.Rel(bound.Value)))
	}
	return c.tally.Add(original, codec.Array{Type: t, Data: decoded})
}

// checkEnd fails if the original goes on. A file's length was checked when it was opened, but a pipe's was not known.
func (c *comparison) checkEnd() error {
	_, err := io.ReadFull(c.original, make([]byte, 1))
	switch {
	case err == nil:
		return fmt.Errorf("%s is longer than the archive's %d values", c.file.Name, c.header.Shape.Len())
	case errors.Is(err, io.EOF):
		return nil
	}
	return fmt.Errorf("reading the original: %w", err)
}
