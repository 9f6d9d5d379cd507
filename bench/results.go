package bench

import (
	"math"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/timing"
	"github.com/gosz/gosz/internal/files/quality"
)

// Results are the rows of a run, and what a reader needs to judge them.
type Results struct {
	Rows      []Row
	Originals map[string]*Slice // by field
	Machine   setup
	GainOver  string   // the codec whose ratios a report divides the others' by; empty for the default codec
	Omissions []string // which rows of baselines were left out, and why
}

// A Row is the result for one codec, device, field and bound.
type Row struct {
	Codec, Device, Field string
	Resolved             string      // the codec that ran, with every option as the data and the device resolved it
	Source               string      // the file that it came from, if it was measured elsewhere
	IsPeer               bool        // whether it is of another project's library
	Bound                codec.Bound // as it was asked for
	AbsBound             float64     // that it came to
	Size                 int         // of the array, in bytes

	Ratio, BitsPerValue float64

	// Quality gives the row MaxError, MaxErrorOverBound, PSNR, NRMSE, SSIM, Bias, Autocorrelation, Violations and the
	// Histogram of the errors. docs/bench.md defines them.
	quality.Quality
	Unchecked bool   // whether it comes from a baseline that does not give its violations
	Errors    *Slice // as shares of the bound

	Compress, Decompress Direction
	Steps                []codec.Step // of the plan, on a GPU
	DeviceMemory         int          // at its peak: the array, room for the largest frame, and the plan's workspace

	Failure string // why the codec has no figures here; empty if it has
}

// A Direction is the figures for compressing or for decompressing. One that was not measured is zero.
type Direction struct {
	Median, Min, Max float64 // in bytes a second; the least and the most are of the slowest and the fastest call

	HostToHost float64       // in bytes a second, between Go slices; on a GPU, through a whole archive
	Stages     []timing.Span // of one call; on the CPU, they share out its time as they do the cores'

	// CopyShare is the array's and the frame's bytes a second, over those that a copy on the device reads and writes.
	CopyShare float64

	Energy float64 // that the whole card uses, in joules for each byte of the array
}

func (r Row) ranOnGPU() bool { return r.Steps != nil }

func countFields(rows []Row) int {
	var names []string
	for _, row := range rows {
		names = appendNew(names, row.Field)
	}
	return len(names)
}

// Series is a key that a row shares with the same codec's rows for other fields and bounds.
func (r Row) Series() string {
	device := r.Device
	// Another program's baseline may have there a remark on how each row was timed.
	if r.Source != "" && !strings.HasPrefix(device, "gpu:") && !strings.HasPrefix(device, "cpu (") {
		device = ""
	}
	return r.Codec + "\x00" + device + "\x00" + r.Source
}

// Means returns a row for each series and bound that has a result on every field, if there are several fields.
// Ratios and speeds are geometric means, PSNR and SSIM arithmetic ones, the error is the largest, and violations are
// summed.
func (r Results) Means() (means []Row) {
	type key struct {
		series string
		bound  codec.Bound
	}
	var order []key
	groups := map[key][]Row{}
	for _, row := range r.Rows {
		if row.Failure != "" {
			continue
		}
		k := key{row.Series(), row.Bound}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], row)
	}
	fields := countFields(r.Rows)
	for _, k := range order {
		if group := groups[k]; fields > 1 && len(group) == fields && countFields(group) == fields {
			means = append(means, meanOf(group))
		}
	}
	return means
}

func meanOf(rows []Row) Row {
	first, count := rows[0], float64(len(rows))
	mean := Row{
		Codec: first.Codec, Device: first.Device, Source: first.Source, Steps: first.Steps,
		Resolved: first.Resolved, Field: "(mean)", Bound: first.Bound,
	}
	for i, product := range mean.ratiosAndSpeeds() {
		*product = 1
		for _, row := range rows {
			*product *= math.Pow(*row.ratiosAndSpeeds()[i], 1/count)
		}
	}
	for _, row := range rows {
		if row.Resolved != first.Resolved {
			mean.Resolved = "(by field)"
		}
		mean.PSNR += row.PSNR / count
		mean.SSIM += row.SSIM / count
		mean.MaxErrorOverBound = max(mean.MaxErrorOverBound, row.MaxErrorOverBound)
		mean.Violations += row.Violations
		mean.Unchecked = mean.Unchecked || row.Unchecked
	}
	return mean
}

func (r *Row) ratiosAndSpeeds() []*float64 {
	c, d := &r.Compress, &r.Decompress
	return []*float64{
		&r.Ratio, &r.BitsPerValue, &c.Median, &d.Median, &c.HostToHost, &d.HostToHost, &c.CopyShare, &d.CopyShare,
		&c.Energy, &d.Energy,
	}
}
