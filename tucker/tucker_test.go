package tucker

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

func onCPU(iterations int, ranks ...int) Options {
	o := Defaults()
	o.Device, o.Iterations, o.Tolerance, o.Ranks = gosz.CPU(), iterations, 0, ranks
	return o
}

func decompose(t *testing.T, tensor Tensor, o Options) *Result {
	t.Helper()
	result, err := Decompose(t.Context(), tensor, o)
	require.NoError(t, err)
	return result
}

func (r *Result) last() Iteration { return r.Iterations[len(r.Iterations)-1] }

func everywhere(t *testing.T, test func(t *testing.T, device gosz.Device)) {
	t.Run("cpu", func(t *testing.T) { test(t, gosz.CPU()) })
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		before := device.Allocated()
		test(t, gosz.On(device))
		assert.Equal(t, before, device.Allocated())
	})
}

// The cases cover each order and each width of the kernels.
func TestAgainstTheReference(t *testing.T) {
	for _, c := range []struct {
		shape, ranks []int
		entries      int
	}{
		{[]int{30, 20}, []int{3, 3}, 400},
		{[]int{20, 9, 30}, []int{4, 2, 7}, 2000},
		{[]int{14, 12, 13}, []int{9, 10, 3}, 1200},
		{[]int{12, 5, 18, 6}, []int{2, 3, 16, 4}, 1500},
		{[]int{8, 36, 40}, []int{3, 17, 8}, 1500},
		{[]int{52, 11, 12}, []int{50, 7, 8}, 1000},
		{[]int{5, 4, 6, 3, 7}, []int{2, 3, 2, 1, 3}, 600},
		{[]int{5, 4, 3, 3, 4, 3}, []int{2, 3, 2, 1, 3, 2}, 500},
		{[]int{3, 4, 3, 3, 4, 3, 2}, []int{2, 3, 2, 1, 2, 2, 1}, 500},
		{[]int{3, 4, 3, 5, 3, 2, 4, 3}, []int{2, 2, 1, 3, 2, 2, 2, 2}, 600},
	} {
		s := planted(c.shape, c.entries)
		for _, fixed := range []bool{true, false} {
			if !fixed && product(c.ranks) > 1000 {
				continue // The reference would take long.
			}
			o := onCPU(2, c.ranks...)
			o.Shape, o.FixedCore = c.shape, fixed
			want := reference(t, s, o)
			t.Run(fmt.Sprint(c.ranks, fixed), func(t *testing.T) {
				everywhere(t, func(t *testing.T, device gosz.Device) {
					o.Device = device
					result := decompose(t, s.tensor(), o)
					got, err := result.At(s.indices)
					require.NoError(t, err)
					assert.InDelta(t, 1, fitOf(got, want), 1e-6)
					assert.InDelta(t, 1, fitOf(got, s.predict(&result.Model)), 1e-12)
					assert.InDelta(t, fitOf(got, s.values), result.last().Training.Fit, 1e-9)
					assertOrthonormal(t, result)
				})
			})
		}
	}
}

func assertOrthonormal(t *testing.T, r *Result) {
	t.Helper()
	for mode, rank := range r.Ranks {
		factor := mat.NewDense(r.Shape[mode], rank, r.Factors[mode])
		var gram mat.Dense
		gram.Mul(factor.T(), factor)
		assert.True(t, mat.EqualApprox(&gram, mat.NewDiagDense(rank, slices.Repeat([]float64{1}, rank)), 1e-12))
	}
}

func TestTheWidestKernelsUpdateTheCore(t *testing.T) {
	s, o := planted([]int{60, 9, 55}, 3000), onCPU(1, 50, 4, 40)
	want := decompose(t, s.tensor(), o).last().Training.Fit
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		o.Device = gosz.On(device)
		assert.InDelta(t, want, decompose(t, s.tensor(), o).last().Training.Fit, 1e-6)
	})
}

func TestDefaultsRecoverAPlantedModelInAnyUnits(t *testing.T) {
	s, o := planted([]int{40, 30, 50}, 12000), Defaults()
	o.Device, o.Ranks, o.HoldOut = gosz.CPU(), []int{4}, 0.25
	result := decompose(t, s.tensor(), o)
	last := result.last()
	assert.True(t, result.Converged)
	assert.Greater(t, last.HeldOut.Fit, 0.985)
	assert.InDelta(t, 3000, last.HeldOut.Entries, 150)
	assert.Equal(t, 12000, last.HeldOut.Entries+last.Training.Entries)

	squares := func(s Score) float64 { return s.RMSE * s.RMSE * float64(s.Entries) }
	assert.InEpsilon(t, floats.Distance(s.predict(&result.Model), s.values, 2),
		math.Sqrt(squares(last.Training)+squares(last.HeldOut)), 1e-9)
	for _, unit := range []float64{1e-200, 1e200} {
		scaled := floats.ScaleTo(make([]float64, len(s.values)), unit, s.values)
		assert.InDelta(t, last.HeldOut.Fit, decompose(t, Entries(s.indices, scaled), o).last().HeldOut.Fit, 1e-6)
	}
}

func TestHeldOutValuesDoNotReachTheModel(t *testing.T) {
	s, o := planted([]int{10, 10, 10}, 500), onCPU(2, 2)
	o.HoldOut = 0.5
	want := decompose(t, s.tensor(), o)
	for i := range s.values {
		if hash([]uint32{uint32(s.indices[0][i]), uint32(s.indices[1][i]), uint32(s.indices[2][i])}, o.Seed) < 1<<63 {
			s.values[i] = 1e6
		}
	}
	assert.Equal(t, want.Model, decompose(t, s.tensor(), o).Model)
}

// One row has most of the entries, in more segments than a group holds.
func TestAHeavyRowRepeatsBitForBit(t *testing.T) {
	s, o := planted([]int{2, 150, 140}, 24000), onCPU(1, 2)
	want := decompose(t, s.tensor(), o).last().Training.Fit
	everywhere(t, func(t *testing.T, device gosz.Device) {
		o.Device = device
		first := decompose(t, s.tensor(), o)
		assert.InDelta(t, want, first.last().Training.Fit, 1e-9)
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
		assert.Equal(t, first.Model, decompose(t, s.tensor(), o).Model)
	})
}

func TestAModeLongerThanOneDigitOfTheSort(t *testing.T) {
	s, o := planted([]int{8, 9, 10}, 400), onCPU(2, 2)
	o.FixedCore = true
	// The first mode is solved first, so its random start has no part, but its length moves that of the others.
	o.Shape = []int{200_000, 9, 10}
	want := decompose(t, s.tensor(), o).last().Training.Fit
	for i := range s.values {
		s.indices[0][i] = s.indices[0][i]%3<<16 + s.indices[0][i]/3
	}
	assert.InDelta(t, want, decompose(t, s.tensor(), o).last().Training.Fit, 1e-9)
}

// outOfCore returns a job whose entries fit in neither memory, and whose longest mode takes two stripes.
func outOfCore(t *testing.T) (sample, Options) {
	o := onCPU(1, 2, 2, 4)
	o.HoldOut, o.Memory, o.DeviceMemory, o.SpillFolder = 0.1, minMemory, minMemory, t.TempDir()
	return planted([]int{12, 25, 1500}, 30000), o
}

func assertNoFiles(t *testing.T, folder string) {
	t.Helper()
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestLimitsHoldAndLeaveTheFit(t *testing.T) {
	s, o := outOfCore(t)
	roomy := o
	roomy.Memory, roomy.DeviceMemory = Defaults().Memory, 0
	want := decompose(t, s.tensor(), roomy).last()
	check := func(t *testing.T, device gosz.Device) *Result {
		o.Device = device
		result := decompose(t, s.tensor(), o)
		assert.InDelta(t, want.Training.Fit, result.last().Training.Fit, 1e-8)
		assert.InDelta(t, want.HeldOut.Fit, result.last().HeldOut.Fit, 1e-8)
		assertNoFiles(t, o.SpillFolder)
		return result
	}
	t.Run("cpu", func(t *testing.T) { check(t, gosz.CPU()) })
	t.Run("gpu", func(t *testing.T) {
		device := gosz.On(gputest.Real(t))
		assert.Equal(t, check(t, device).Model, check(t, device).Model)
	})
	// This device has no more memory than the limit.
	t.Run("simulator", func(t *testing.T) { check(t, gosz.On(gputest.SmallSimulator(t))) })
	t.Run("two simulators", func(t *testing.T) {
		assert.Len(t, check(t, gosz.On(gputest.Simulator(t), gputest.SecondSimulator(t))).Devices, 2)
	})
}

func TestTheHostsLimitHolds(t *testing.T) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	s, o := planted([]int{100, 100, 1500}, 150_000), onCPU(1, 2)
	o.Memory, o.SpillFolder = minMemory, t.TempDir()
	before := live()
	o.Progress = func(Iteration) { assert.Less(t, live()-before, o.Memory) }
	decompose(t, s.tensor(), o)
	runtime.KeepAlive(s)
}

func TestAFailedRunLeavesNothing(t *testing.T) {
	s, o := outOfCore(t)
	ctx, cancel := context.WithCancel(t.Context())
	o.Iterations, o.Progress = 2, func(Iteration) { cancel() }
	_, err := Decompose(ctx, s.tensor(), o)
	assert.ErrorIs(t, err, context.Canceled)
	assertNoFiles(t, o.SpillFolder)

	o.SpillFolder = filepath.Join(o.SpillFolder, "absent")
	_, err = Decompose(t.Context(), s.tensor(), o)
	assert.ErrorContains(t, err, "cannot spill")

	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		before := device.Allocated()
		ctx, cancel := context.WithCancel(t.Context())
		s, o := planted([]int{5, 5, 5}, 50), onCPU(2, 2)
		o.Device, o.Progress = gosz.On(device), func(Iteration) { cancel() }
		_, err := Decompose(ctx, s.tensor(), o)
		assert.ErrorIs(t, err, context.Canceled)
		o.DeviceMemory, o.Shape = minMemory, []int{12, 25, 100_000}
		_, err = Decompose(t.Context(), s.tensor(), o)
		assert.ErrorIs(t, err, gpu.ErrOutOfMemory)
		assert.Equal(t, before, device.Allocated())
	})
}

func TestADuplicateIsFoundAcrossSpilledBatches(t *testing.T) {
	s, o := outOfCore(t)
	for _, first := range []int{0, 1, 2, 15000, 29998} {
		for _, mode := range s.indices {
			mode[29999] = mode[first]
		}
		_, err := Decompose(t.Context(), s.tensor(), o)
		assert.Regexp(t, fmt.Sprintf("^entry 29999: .* duplicate of entry %d:", first), err)
	}
}

func TestDegenerateTensors(t *testing.T) {
	everywhere(t, func(t *testing.T, device gosz.Device) {
		for _, text := range []string{"1 1 1 5", "1 1 0\n2 2 0", "1 1 1 2\n2 2 2 3\n3 3 3 4\n40 40 40 5", "7 9 -3"} {
			for _, lambda := range []float64{0, Defaults().Lambda} {
				o := onCPU(3, 10)
				o.Device, o.Lambda = device, lambda
				result := decompose(t, Text(strings.NewReader(text), 0), o)
				assert.InDelta(t, 1, result.last().Training.Fit, 0.01, "%q with lambda %v", text, lambda)
				assertOrthonormal(t, result)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	const good = "1 1 1 1\n2 2 2 2\n"
	for _, c := range []struct {
		text   string
		change func(*Options)
		want   string
	}{
		{"# nothing\n", nil, "no entries"},
		{good + "\n2 2 2 3\n", nil, "line 4: the coordinates [2 2 2] are a duplicate of line 2"},
		{good + "1 4000000000 1 1\nnot read", nil, "line 3: with the index 4000000000, the model"},
		{"50 50 50 50 50 50 50 50 1", func(o *Options) { o.Ranks, o.Memory = []int{50}, 1<<50 }, "is too large"},
		{"1 1 1.7e308\n1 2 1.7e308", nil, "too large for float64"},
		{good, func(o *Options) { o.Shape = []int{2, 1, 2} }, "line 2: with the index 2, it lies outside"},
		{good, func(o *Options) { o.Shape = []int{2, 2} }, "the shape has 2 modes"},
		{good, func(o *Options) { o.Ranks = []int{2, 2} }, "2 ranks are given for a tensor of order 3"},
		{good, func(o *Options) { o.Ranks = []int{51} }, "from 1 to 50"},
		{good, func(o *Options) { o.Lambda = math.NaN() }, "lambda"},
		{good, func(o *Options) { o.HoldOut = 10 }, "less than 1"},
		{good, func(o *Options) { o.HoldOut = 0.999999 }, "all 2 entries are held out"},
		{good, func(o *Options) { o.Memory = 1000 }, "at least 1 MiB"},
		{good, func(o *Options) { o.Device = gosz.GPU(999) }, "no usable GPU"},
	} {
		o := onCPU(1, 2)
		if c.change != nil {
			c.change(&o)
		}
		_, err := Decompose(t.Context(), Text(strings.NewReader(c.text), 0), o)
		assert.ErrorContains(t, err, c.want)
	}
	m := decompose(t, Text(strings.NewReader(good), 3), onCPU(1, 2)).Model
	for want, indices := range map[string][][]int{
		"outside the shape": {{0}, {2}, {0}},
		"have 2 modes":      {{0}, {0}},
		"has 2 indices":     {{0}, {0, 1}, {0}},
	} {
		_, err := m.At(indices)
		assert.ErrorContains(t, err, want)
	}
}
