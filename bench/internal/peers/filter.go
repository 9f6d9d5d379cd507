package peers

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/hdf5"
)

// A plugin is an HDF5 filter, and what it takes.
type plugin struct {
	name string
	id   int

	// parameters returns the filter's words for a job, and what they mean as ":key=value" settings.
	parameters func(Job) (words []uint32, options string)

	// Where these are not zero, a chunk has at most so many axes, and starts with one of at least such an extent.
	mostAxes, leastExtent int
}

// The words of these two are those that hdf5plugin 6 passes.
var (
	sz3   = plugin{name: "sz3", id: 32024, parameters: sz3Parameters, mostAxes: 4}
	sperr = plugin{name: "sperr", id: 32028, parameters: sperrParameters, mostAxes: 3, leastExtent: 9}
)

// sz3Parameters are the mode, and a bound for each of the four modes as a double with its high word first.
func sz3Parameters(job Job) ([]uint32, string) {
	const absolute = 0
	bound := math.Float64bits(job.Abs)
	return []uint32{absolute, uint32(bound >> 32), uint32(bound), 0, 0, 0, 0, 0, 0}, ":mode=abs"
}

// sperrParameters are a word with the mode and the bound's logarithm, which has a sign and 16 binary places, and a word
// that says which values are missing.
func sperrParameters(job Job) ([]uint32, string) {
	const pointwiseError, negative, one = 3 << 28, 1 << 27, 1 << 16
	// Without this the filter takes HDF5's slowest axis for its fastest, and loses up to three quarters of its ratio.
	const swapAxes = 1 << 31
	logarithm := math.Floor(math.Log2(job.Abs) * one) // Rounding down keeps the bound.
	quality := swapAxes | pointwiseError | uint32(math.Abs(logarithm))
	if logarithm < 0 {
		quality |= negative
	}
	// The filter masks one kind or the other, and takes any other fill value for data.
	const none, nan, huge = 0, 1, 2
	missing := uint32(none)
	for i := 0; i < job.Array.Shape.Len() && missing != nan; i++ {
		if x := job.Array.At(i); math.IsNaN(x) {
			missing = nan
		} else if math.Abs(x) >= 1e35 {
			missing = huge
		}
	}
	return []uint32{quality, missing}, ":mode=pwe:swap=true:missing=" + [...]string{"none", "nan", "1e35"}[missing]
}

// boundWords make a filter's word from the absolute bound.
var boundWords = map[string]func(bound float64) uint32{
	"{abs-low}":  func(bound float64) uint32 { return uint32(math.Float64bits(bound)) },
	"{abs-high}": func(bound float64) uint32 { return uint32(math.Float64bits(bound) >> 32) },
	"{abs-f32}": func(bound float64) uint32 {
		narrow := float32(bound)
		if float64(narrow) > bound {
			narrow = math.Nextafter32(narrow, 0)
		}
		return math.Float32bits(narrow)
	},
}

// ParseFilter reads "NAME: ID,WORD,WORD", as nccopy takes an HDF5 filter and its parameters. A word is a whole number,
// or stands for the absolute bound: {abs-low} and {abs-high} as the halves of a double, and {abs-f32} as a float.
func ParseFilter(text string) (*Peer, error) {
	name, list, _ := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	id, rest, _ := strings.Cut(strings.Join(strings.Fields(strings.ReplaceAll(list, ",", " ")), " "), " ")
	number, err := strconv.ParseUint(id, 10, 16)
	if err != nil || number == 0 || (codec.Info{Name: name}).Check() != nil {
		return nil, errors.New(`write "NAME: ID,WORD,WORD", with the filter's number and any parameters`)
	}
	var makers []func(bound float64) uint32
	for word := range strings.FieldsSeq(strings.ToLower(rest)) {
		maker := boundWords[word]
		value, err := strconv.ParseInt(word, 10, 64)
		if err == nil && value >= math.MinInt32 && value <= math.MaxUint32 {
			maker = func(float64) uint32 { return uint32(value) }
		}
		if maker == nil {
			return nil, fmt.Errorf("%s is not a whole number of 32 bits, {abs-low}, {abs-high} or {abs-f32}", word)
		}
		makers = append(makers, maker)
	}
	parameters := func(job Job) (words []uint32, options string) {
		options = fmt.Sprint(":filter=", number)
		for _, maker := range makers {
			words = append(words, maker(job.Abs))
			options += fmt.Sprint(",", maker(job.Abs))
		}
		return words, options
	}
	return plugin{name: name, id: int(number), parameters: parameters}.peer(), nil
}

func (p plugin) peer() *Peer {
	return &Peer{Name: p.name, Open: p.open, Load: func() error { return probe(task{Filter: hdf5.Filter{ID: p.id}}) }}
}

func (p plugin) open(job Job) (Trip, error) {
	if err := job.check(p.name); err != nil {
		return nil, err
	}
	words, options := p.parameters(job)
	shape := longAxes(job.Array.Shape)
	t := task{Filter: hdf5.Filter{ID: p.id, Parameters: words}, StackedAxes: p.stackedAxes(shape)}
	if t.StackedAxes > 0 {
		options += fmt.Sprint(":chunk=", t.chunk(shape))
	}
	return startTeam(job, t, p.name+options)
}

// stackedAxes returns how many of the slowest axes the filter cannot take, and so must get one index at a time.
func (p plugin) stackedAxes(shape codec.Shape) (count int) {
	const plane = 2
	if p.mostAxes > 0 {
		count = max(len(shape)-p.mostAxes, 0)
	}
	for len(shape)-count > plane && shape[count] < p.leastExtent {
		count++
	}
	return count
}

func (t task) chunk(shape codec.Shape) codec.Shape {
	return slices.Concat(slices.Repeat([]int{1}, t.StackedAxes), shape[t.StackedAxes:])
}

// A filterTrip goes through a dataset in memory.
type filterTrip struct {
	*hdf5.Scratch
	array, decoded []byte
}

func newFilterTrip(t task, a, decoded codec.Array) (libraryTrip, error) {
	shape, chunk := a.Shape, t.chunk(a.Shape)
	// SPERR refuses a dataset of over four axes, whatever its chunks. So the stacked ones are joined.
	if n := t.StackedAxes; n > 1 {
		shape, chunk = slices.Concat(codec.Shape{shape[:n].Len()}, shape[n:]), chunk[n-1:]
	}
	dataset, err := hdf5.NewScratch(a.Type, shape, chunk, t.Filter)
	return filterTrip{dataset, a.Data, decoded.Data}, err
}

func (t filterTrip) Compress() (int, error) { return t.Write(t.array) }
func (t filterTrip) Decompress() error      { return t.Read(t.decoded) }
