// Package energy reads a GPU's energy counter through NVML. It changes no setting.
package energy

import (
	"fmt"
	"sync"
	"time"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/dynlib"
)

var nvml struct {
	start       func() int32
	find        func(bus string, device *uintptr) int32
	millijoules func(device uintptr, total *uint64) int32
}

var load = sync.OnceValue(func() error {
	search := dynlib.Search{Variable: "GOSZ_LIBNVML", Stems: []string{"libnvidia-ml"}, Versions: []int{1}}
	err := search.Bind(map[string]any{
		"nvmlInit_v2": &nvml.start, "nvmlDeviceGetHandleByPciBusId_v2": &nvml.find,
		"nvmlDeviceGetTotalEnergyConsumption": &nvml.millijoules,
	})
	if err != nil {
		return err
	}
	return check(nvml.start())
})

func check(status int32) error {
	if status != 0 {
		return fmt.Errorf("NVML has failed with status %d", status)
	}
	return nil
}

// A Counter returns the joules that a whole card has used so far. It moves only some ten times a second.
type Counter func() (joules float64, err error)

// Of returns a card's counter, or why it has none.
func Of(card gpu.Info) (Counter, error) {
	if err := load(); err != nil {
		return nil, err
	}
	var device uintptr
	if err := check(nvml.find(card.PCIBus, &device)); err != nil {
		return nil, err
	}
	c := Counter(func() (float64, error) {
		var total uint64
		err := check(nvml.millijoules(device, &total))
		return float64(total) / 1e3, err
	})
	_, err := c()
	return c, err
}

// The counter's moves that are passed over while the load builds up, and those that count. It gets so long for all.
const warmUps, moves, patience = 1, 3, 3 * time.Second

// Watts repeats a call, and returns the card's mean power meanwhile, from one move of the counter to a later one.
// That is zero if the counter does not move.
func (c Counter) Watts(call func() error) (watts float64, err error) {
	done := make(chan float64, 1)
	go func() { done <- c.watch() }()
	for len(done) == 0 && err == nil {
		err = call()
	}
	return <-done, err
}

func (c Counter) watch() float64 {
	var joules []float64
	var times []time.Time
	for begun := time.Now(); len(joules) < 2+warmUps+moves; time.Sleep(time.Millisecond) {
		now, err := c()
		if err != nil || time.Since(begun) > patience {
			return 0
		}
		if len(joules) == 0 || now != joules[len(joules)-1] {
			joules, times = append(joules, now), append(times, time.Now())
		}
	}
	first, last := 1+warmUps, len(joules)-1
	return (joules[last] - joules[first]) / times[last].Sub(times[first]).Seconds()
}
