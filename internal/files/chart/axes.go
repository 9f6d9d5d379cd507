package chart

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// NewPlot returns an empty plot with a title and the labels of its axes.
func NewPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.Title.TextStyle.Font, p.Title.Padding = Typeface(9.5).Font, 5
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = Typeface(9).Font, Typeface(8).Font
		axis.Padding, axis.Label.Padding = 0, 3
		axis.Tick.Length, axis.Tick.Marker = 3, roundTicks{}
	}
	return p
}

// AddGrid draws faint lines at the ticks, under what is added later.
func AddGrid(p *plot.Plot) {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = RGB(0xe4e4e4), RGB(0xe4e4e4)
	p.Add(grid)
}

// roundTicks are about five multiples of 1, 2 or 5 times a power of ten.
type roundTicks struct{}

func (roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6 {
			step *= factor
		}
	}
	for k := math.Ceil(low / step); k*step <= high && len(ticks) < 10; k++ {
		value := k*step + 0 // Adding zero turns −0 into 0.
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', 6, 64)})
	}
	return ticks
}

// WholeTicks are for an axis of indices.
type WholeTicks struct{}

// Ticks returns the round numbers that are whole.
func (WholeTicks) Ticks(low, high float64) []plot.Tick {
	isFraction := func(t plot.Tick) bool { return t.Value != math.Round(t.Value) }
	return slices.DeleteFunc(roundTicks{}.Ticks(low, high), isFraction)
}

// logTicks label 1, 2 and 5 times the powers of ten, or fewer on a long axis and more on a short one.
type logTicks struct{}

func (logTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	decades := math.Log10(high / low)
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for digit := 1.0; digit < 10; digit++ {
			tick := plot.Tick{Value: digit * math.Pow(10, power)}
			if decades > 6 && (digit > 1 || math.Mod(power, math.Ceil(decades/6)) != 0) {
				continue
			}
			if digit == 1 || decades < 2.5 && (digit == 2 || digit == 5) || decades < 0.7 {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 6, 64)
			}
			if tick.Value >= low && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// PadLinear leaves a margin round the data.
func PadLinear(axis *plot.Axis) {
	margin := max(0.06*(axis.Max-axis.Min), 0.01*math.Abs(axis.Max), 1e-9)
	axis.Min, axis.Max = axis.Min-margin, axis.Max+margin
}

// PadLogarithmic makes an axis logarithmic, and leaves a margin round the data.
func PadLogarithmic(axis *plot.Axis) {
	margin := max(math.Pow(axis.Max/axis.Min, 0.06), 1.3)
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, logTicks{}
	axis.Min, axis.Max = axis.Min/margin, axis.Max*margin
}
